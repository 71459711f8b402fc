"""From a photo to a decision: the model file, inference, findings and batches."""
