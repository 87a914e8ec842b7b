"""Dense lagged graphs as regressions, and their paths as forecasts."""

import torch
from torch import Tensor


def lag_matrix(window: Tensor, lags: int) -> tuple[Tensor, Tensor]:
    """Split (..., series, time) into (..., lag * series, row) sources and their targets."""
    length = window.shape[-1]
    sources = [window[..., lags - lag : length - lag] for lag in range(1, lags + 1)]
    return torch.cat(sources, -2), window[..., lags:]


def follow_paths(graph: Tensor, window: Tensor, steps: int) -> Tensor:
    """Forecast (..., series, step) as ``A^k x[t]``: D1's paths, read as a forecast.

    ``graph`` is (..., target, lag * source), lag 1 first. Values are kept within twice the
    window's largest, plus one, so an estimate with a radius above one cannot explode.
    """
    n = graph.shape[-2]
    state = window[..., -(graph.shape[-1] // n) :].flip(-1).mT.flatten(-2)[..., None, :]
    state = state.expand(*torch.broadcast_shapes(graph.shape[:-2], state.shape[:-2]), 1, -1)
    high = 2 * state.abs().amax(-1, keepdim=True) + 1
    low, forward, path = -high, graph.mT, []
    for _ in range(steps):
        path.append((state.contiguous() @ forward).clamp(low, high))
        state = torch.cat([path[-1], state[..., :-n]], -1)
    return torch.cat(path, -2).mT
