"""Compare GLIDE with classical, deep and pretrained baselines."""

from sktime_glide.benchmarking.comparison import compare
from sktime_glide.benchmarking.registry import BASELINES, make_baseline

__all__ = ["BASELINES", "compare", "make_baseline"]
