"""The paper's graph rivals, written from their own papers.

Each maps (batch, time, series, 2), the value and the seasonal phase, to (batch, step, series).
"""

from sktime_glide.benchmarking.networks.dcrnn import DCRNN
from sktime_glide.benchmarking.networks.mtgnn import MTGNN
from sktime_glide.benchmarking.networks.wavenet import GraphWaveNet

__all__ = ["DCRNN", "MTGNN", "GraphWaveNet"]
