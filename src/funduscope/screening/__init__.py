"""Many photos: inputs, identity, grouping into exams, workers and the journal."""
