"""Fitting a model to the user's rows: what to fit, on which rows, and with what share."""
