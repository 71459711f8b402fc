"""The Python interface: results with their reasons in words."""
