"""The strongest correlations of each series, found a block of targets at a time."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn.functional import normalize

from sktime_glide.graphs.edges import Edges
from sktime_glide.preprocessing.windows import blocks

_BLOCK_CELLS = 2**23


def strongest_correlations(
    targets: np.ndarray, sources: np.ndarray, lags: Sequence[int], most: int
) -> Edges:
    """Return the ``most`` (source, lag) pairs that correlate best with each target.

    Both are (series, time), centred, with 0 in gaps. A weight is the correlation times the
    root of the share of rows that the pair has in common, so it ranks as the evidence does. The
    sources begin with the targets, none of which is its own source at lag 0.
    """
    y, x = (normalize(torch.from_numpy(signals).float()) for signals in (targets, sources))
    (n, rows), found = x.shape, []
    for block in blocks(len(y), n * len(lags), _BLOCK_CELLS):
        products = x.new_empty((block.stop - block.start, len(lags), n))
        for k, lag in enumerate(lags):
            torch.mm(y[block, lag:], x[:, : rows - lag].T, out=products[:, k])
            if lag == 0:
                products[:, k, block].fill_diagonal_(0)
        products = products.flatten(1)
        best = products.abs().topk(min(most, products.shape[1])).indices
        found.append((best, products.gather(1, best)))
    best, weights = (torch.cat(part).numpy() for part in zip(*found, strict=True))
    return Edges(best % n, weights, np.array(lags)[best // n])
