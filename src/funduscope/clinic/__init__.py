"""A clinic's services: intake, grading and accounts."""
