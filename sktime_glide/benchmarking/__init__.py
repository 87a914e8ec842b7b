"""Compare GLIDE with classical and deep baselines, on sktime's own benchmarking tools."""

from sktime_glide.benchmarking.comparison import compare
from sktime_glide.benchmarking.registry import BASELINES, make_baseline

__all__ = ["BASELINES", "compare", "make_baseline"]
