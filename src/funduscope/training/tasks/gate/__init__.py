"""Training the gate, which refuses what cannot be graded."""
