"""The paper's rivals that no maintained package has, written from their own papers.

Each is built from a ``Problem`` and reads ``window`` rows. It maps (batch, time, series, 2), the
value and the seasonal phase from 0 to 1, to (batch, step, series).
"""

from sktime_glide.benchmarking.networks.dcrnn import DCRNN
from sktime_glide.benchmarking.networks.fouriergnn import FourierGNN
from sktime_glide.benchmarking.networks.lstnet import LSTNet
from sktime_glide.benchmarking.networks.mtgnn import MTGNN
from sktime_glide.benchmarking.networks.reformer import Reformer
from sktime_glide.benchmarking.networks.sfm import SFM
from sktime_glide.benchmarking.networks.tpgnn import TPGNN
from sktime_glide.benchmarking.networks.wavenet import GraphWaveNet

__all__ = ["DCRNN", "MTGNN", "SFM", "TPGNN", "FourierGNN", "GraphWaveNet", "LSTNet", "Reformer"]
