"""The optimiser and training loop that every network here shares."""
