"""Batched sparse regression, and forecasts along the paths of a regression graph."""

import math

import torch
from torch import Tensor

_RIDGE = 0.3  # the prior's weight, in rows


def sparse_regression(
    gram: Tensor, cross: Tensor, total: Tensor, rows: Tensor | float, most: int
) -> tuple[Tensor, Tensor]:
    """Regress each target on a few sources, averaging over how many.

    Sources enter one at a time, best first. Each model size is weighted by its posterior: a
    Gaussian prior on the weights, and a cost of ``log(sources)`` for naming each source. Pure
    noise therefore gets weights near zero.

    Parameters
    ----------
    gram : Tensor
        (..., source, source), ``X'X``.
    cross : Tensor
        (..., target, source), ``Y'X``.
    total : Tensor
        (..., target, 1), each target's sum of squares.
    rows : Tensor or float
        How many independent rows the sums are worth; broadcasts against ``total``.
    most : int
        The most sources for one target.

    Returns
    -------
    weights : Tensor
        (..., target, source).
    residual : Tensor
        (..., target, 1), the sum of squares that the largest model leaves.
    """
    diagonal = gram.diagonal(dim1=-1, dim2=-2)[..., None, :]
    prior = _RIDGE * (diagonal / rows + 1e-6 * diagonal.mean(-1, keepdim=True) + 1e-12)
    gram = gram + torch.diag_embed(prior[..., 0, :])
    norms, prior = (diagonal + prior).expand_as(cross), prior.expand_as(cross)
    residual = total + 1e-12
    tie = cross.new_full((), 1e-20)  # keeps an unused source ahead of a used one
    chosen: list[Tensor] = []
    factors: list[Tensor] = []  # rows of the Cholesky factor of the chosen sources' Gram matrix
    steps, evidence = [], [torch.zeros_like(residual)]
    for _ in range(min(most, cross.shape[-1])):
        gain, source = (torch.addcmul(tie, cross, cross) / norms).max(-1, keepdim=True)
        factor = gram.gather(-2, source.expand_as(cross))
        for earlier in factors:
            factor.addcmul_(earlier, earlier.gather(-1, source), value=-1)
        norm = norms.gather(-1, source)
        factor *= norm.rsqrt()
        step = cross.gather(-1, source) * norm.rsqrt()
        cross = torch.addcmul(cross, factor, step, value=-1)
        norms = torch.addcmul(norms, factor, factor, value=-1).clamp_(min=prior)
        norms.scatter_(-1, source, math.inf)
        smaller = torch.maximum(residual - gain, 1e-6 * residual)
        cost = 0.5 * (norm / prior.gather(-1, source)).log() + math.log(cross.shape[-1])
        evidence.append(evidence[-1] + 0.5 * rows * (residual / smaller).log() - cost)
        residual = smaller
        chosen.append(source)
        factors.append(factor.scatter_(-1, source, norm.sqrt()))
        steps.append(step)
    included = torch.stack(evidence).softmax(0).flip(0).cumsum(0).flip(0)[1:]
    weights: list[Tensor] = []
    for k in reversed(range(len(chosen))):
        value = included[k] * steps[k]
        for source, weight in zip(chosen[k + 1 :], weights, strict=True):
            value = value - factors[k].gather(-1, source) * weight
        weights.insert(0, value / factors[k].gather(-1, chosen[k]))
    dense = torch.zeros_like(cross).scatter_add_(-1, torch.cat(chosen, -1), torch.cat(weights, -1))
    return dense, residual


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
