"""Roles, sessions, and a mark that keeps sign-in on when the last account is removed."""

SCHEMA = """
ALTER TABLE accounts ADD COLUMN role TEXT NOT NULL DEFAULT 'operator'
    CHECK (role IN ('operator', 'grader', 'administrator'));
UPDATE accounts SET role = 'administrator';  -- until now, every account could do everything

CREATE TABLE sign_in (is_on INTEGER PRIMARY KEY CHECK (is_on = 1));
INSERT INTO sign_in SELECT 1 FROM accounts LIMIT 1;

CREATE TABLE sessions (
    token_hash TEXT PRIMARY KEY,
    account TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
    began REAL NOT NULL,
    last_used REAL NOT NULL
);
"""
