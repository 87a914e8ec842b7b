"""Closed-form forecasts that also reach back over the window, for the prior to weigh."""
