"""Input validation: a frame becomes an array on a regular grid once, and a frame again once."""

from sktime_glide.frames.covariates import CovariateCoder
from sktime_glide.frames.grid import TimeGrid
from sktime_glide.frames.index import check_times
from sktime_glide.frames.layout import Layout, Rows, read_frame, to_grid
from sktime_glide.frames.values import as_frame, to_floats

__all__ = [
    "CovariateCoder",
    "Layout",
    "Rows",
    "TimeGrid",
    "as_frame",
    "check_times",
    "read_frame",
    "to_floats",
    "to_grid",
]
