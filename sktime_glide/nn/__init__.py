"""The GLIDE network as plain torch modules.

Tensors are (batch, series, time) or (batch, series, feature). A graph is (target, source), with
an optional batch axis in front: ``graph @ features`` moves features from sources to targets.
"""

from sktime_glide.nn.dynamic import LocalGraph, RandomGraph, bound_graph
from sktime_glide.nn.lagged import LaggedGraph
from sktime_glide.nn.layer import GLIDELayer
from sktime_glide.nn.network import GLIDENetwork
from sktime_glide.nn.normalisation import WindowNorm
from sktime_glide.nn.prediction import PredictionLayer
from sktime_glide.nn.temporal import GatedCausalConv, TemporalStack

__all__ = [
    "GLIDELayer",
    "GLIDENetwork",
    "GatedCausalConv",
    "LaggedGraph",
    "LocalGraph",
    "PredictionLayer",
    "RandomGraph",
    "TemporalStack",
    "WindowNorm",
    "bound_graph",
]
