"""Changes between the similarity graphs of sliding windows: the terms of Eq. 1."""

import numpy as np
import torch
from torch import Tensor

from sktime_glide.graphs.similarity import Similarity, correlations, custom_graph, unit_windows

_CHUNK_CELLS = 2**19  # windows are handled a cache-sized chunk at a time
_LEAST_CHUNK = 4  # times the overlap between chunks, so that little work is repeated
_CANCELLATION = 1e-5  # below this share of the graphs' own norms, the factored form is redone


def squared_changes(
    values: np.ndarray,
    window: int,
    stride: int = 1,
    apart: int = 1,
    lag: int = 0,
    similarity: Similarity = "pearson",
    by_series: bool = False,
) -> np.ndarray:
    """Return ``|A[k] - A[k - apart]|^2`` for the windows ``k`` that start every ``stride`` rows.

    The result is (change, 1), or (change, series) split by the rows of the difference.
    """
    n = values.shape[1]
    count = max((len(values) - lag - window) // stride + 1 - apart, 0)
    result = np.empty((count, n if by_series else 1))
    factored = n > 2 * window and not callable(similarity)
    cells = n * (window if factored else max(window, n))
    chunk = max(_CHUNK_CELLS // cells, _LEAST_CHUNK * apart)
    for first in range(0, count, chunk):
        stop = min(first + chunk, count)
        rows = values[first * stride : (stop + apart - 1) * stride + window + lag]
        block = torch.from_numpy(np.array(rows, order="C"))
        now = block[lag:].unfold(0, window, stride).mT
        before = block[:-lag].unfold(0, window, stride).mT if lag else now
        gaps, ranks = bool(np.isnan(rows).any()), similarity == "spearman"
        if callable(similarity):
            pairs = zip(now.numpy(), before.numpy(), strict=True)
            graphs = [custom_graph(similarity, a, b if lag else a) for a, b in pairs]
            part = _direct(torch.from_numpy(np.stack(graphs)), apart, by_series)
        elif factored:
            left = unit_windows(now, gaps, ranks)
            right = unit_windows(before, gaps, ranks) if lag else left
            part = _factored(left, right, apart, by_series)
        else:
            part = _direct(correlations(now, before, gaps, ranks), apart, by_series)
        result[first:stop] = part.numpy()
    return result


def _direct(graphs: Tensor, apart: int, by_series: bool) -> Tensor:
    difference = graphs[apart:] - graphs[:-apart]
    difference = difference if by_series else difference.flatten(1)[:, None]
    return difference.square_().sum(-1)


def _factored(left: Tensor, right: Tensor, apart: int, by_series: bool) -> Tensor:
    """Use ``<U'V, P'Q> = <UP', VQ'>``, which needs only window-by-window products."""

    def inner(a: slice, b: slice) -> Tensor:
        gram = right[a] @ right[b].mT
        if by_series:
            return (left[a] * (gram @ left[b])).sum(1)
        other = gram if right is left else left[a] @ left[b].mT
        return (gram * other).sum((1, 2))[:, None]

    new, old = slice(apart, None), slice(None, -apart)
    norms = inner(slice(None), slice(None))
    total = norms[new] + norms[old]
    squares = total - 2 * inner(new, old)
    if right is left and not left[:, 0].all():
        # A flat series is all zeros here, but its self-correlation stays one.
        varies = left.any(1)
        switched = (varies[new] != varies[old]).double()
        squares -= switched if by_series else switched.sum(1, keepdim=True)
    for k in torch.nonzero(squares.sum(1) < _CANCELLATION * total.sum(1)).flatten().tolist():
        pair = left[[k, k + apart]]
        graphs = correlations(pair, pair if right is left else right[[k, k + apart]], False, False)
        squares[k] = _direct(graphs, 1, by_series)
    return squares.clamp_(min=0)


def graph_distance(squares: np.ndarray, n_series: int) -> np.ndarray:
    """Turn ``squared_changes`` into the terms of Eq. 1: the Frobenius norm over ``2N``."""
    return np.sqrt(squares.sum(axis=1)) / (2 * n_series)


def shares(squares: np.ndarray) -> np.ndarray:
    """Divide each change among the series; all zeros where nothing changed."""
    total = squares.sum(axis=1, keepdims=True)
    return np.divide(squares, total, out=np.zeros_like(squares), where=total > 0)
