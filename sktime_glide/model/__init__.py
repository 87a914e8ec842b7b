"""A fitted model on arrays: its configuration, its batches and the predictor."""
