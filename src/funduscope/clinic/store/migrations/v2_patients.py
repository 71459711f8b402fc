"""Patients' records across years, readings that are only added, and what outlives a restore."""

SCHEMA = ""
