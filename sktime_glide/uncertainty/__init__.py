"""Intervals, dependence and sample paths, from recent out-of-sample errors."""
