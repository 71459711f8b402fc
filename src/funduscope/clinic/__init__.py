"""A clinic's services: patients, intake, corrections, grading and accounts.

Each change is one transaction, with its line in the audit trail. The rules are `referral`'s.
"""
