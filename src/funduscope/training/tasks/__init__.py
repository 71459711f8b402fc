"""What the loop can train: a network, its data and its loss."""
