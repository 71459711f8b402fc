"""Results as tables and reports."""
