"""From data sets to the items that a network trains on."""
