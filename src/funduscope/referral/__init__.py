"""Policies and rules: from findings and history to a decision with its grounds."""
