"""The review database: all SQL, and the migrations."""
