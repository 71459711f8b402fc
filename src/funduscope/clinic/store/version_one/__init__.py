"""Reading what release 0.1.0 stored, for the migration to version 2."""
