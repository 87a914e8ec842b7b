"""Graph estimation on plain (time, series) arrays, with NaN for gaps."""
