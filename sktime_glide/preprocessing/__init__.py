"""Scaling, gaps, outliers and periods, on plain arrays."""
