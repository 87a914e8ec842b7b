"""Similarity graphs of windows (Definition 2) and their nearest neighbours (Definition 1)."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from scipy.stats import rankdata

from sktime_glide._checks import check_choice
from sktime_glide.graphs.pairwise import pairwise_pearson, pairwise_spearman

Similarity = str | Callable[[np.ndarray], Any]


def check_similarity(similarity: Similarity) -> None:
    """Refuse an unknown similarity."""
    if not callable(similarity):
        check_choice("similarity", similarity, ("pearson", "spearman"), "a function of a window")


def _centred(windows: torch.Tensor, gaps: bool, ranks: bool) -> tuple[torch.Tensor, torch.Tensor]:
    """Return (..., time, series) windows less their means, and the norms that are only rounding."""
    if ranks:
        ranked = rankdata(windows.nan_to_num(nan=np.inf).numpy(), axis=-2)
        windows = torch.from_numpy(ranked).masked_fill_(windows.isnan(), np.nan)
    length = windows.shape[-2]
    mean = windows.nanmean(-2, keepdim=True) if gaps else windows.sum(-2, keepdim=True) / length
    centred = torch.sub(windows, mean, out=windows.new_empty(windows.shape))
    # The mean of equal numbers can miss them by a few units in the last place.
    rounding = mean.abs_().mul_(8 * np.finfo(float).eps * length**0.5)
    return centred.nan_to_num_() if gaps else centred, rounding


def _inverse_norms(squares: torch.Tensor, rounding: torch.Tensor) -> torch.Tensor:
    norm = squares.sqrt()
    return torch.where(norm > rounding, norm.reciprocal(), 0.0)


def unit_windows(windows: torch.Tensor, gaps: bool, ranks: bool) -> torch.Tensor:
    """Centre (..., time, series) windows and scale them to length one: ``Z'Z`` is the correlation.

    A gap counts as its window's mean, so it adds nothing. A flat or empty series becomes zeros.
    """
    centred, rounding = _centred(windows, gaps, ranks)
    return centred.mul_(_inverse_norms(centred.square().sum(-2, keepdim=True), rounding))


def correlations(now: torch.Tensor, before: torch.Tensor, gaps: bool, ranks: bool) -> torch.Tensor:
    """Return the correlation of each series in ``now`` with each in ``before``."""
    if before is not now:
        return unit_windows(now, gaps, ranks).mT @ unit_windows(before, gaps, ranks)
    centred, rounding = _centred(now, gaps, ranks)
    graphs = centred.mT @ centred
    diagonal = graphs.diagonal(dim1=-2, dim2=-1)
    scale = _inverse_norms(diagonal[..., None, :].contiguous(), rounding)
    graphs.mul_(scale).mul_(scale.mT)
    diagonal.fill_(1)
    return graphs


def custom_graph(function: Callable[..., Any], now: np.ndarray, before: np.ndarray) -> np.ndarray:
    """Call a user's similarity on a window; with a lag, on both windows side by side."""
    window = torch.tensor(now if before is now else np.hstack([now, before]))
    window = torch.where(window.isnan(), window.nanmean(0).nan_to_num(), window)
    graph = np.asarray(function(window.numpy()), float)
    if graph.shape != (window.shape[1],) * 2:
        raise ValueError(
            f"similarity must return a {window.shape[1]} x {window.shape[1]} matrix for a window "
            f"of {len(window)} rows by {window.shape[1]} series; found shape {graph.shape}."
        )
    n = now.shape[1]
    return np.nan_to_num(graph[:n, -n:], posinf=0.0, neginf=0.0)


def similarity_matrix(
    values: np.ndarray, similarity: Similarity = "pearson", lag: int = 0
) -> np.ndarray:
    """Return the similarity of series ``i`` to series ``j`` taken ``lag`` rows earlier.

    A correlation uses the rows where both series exist, so with gaps the matrix need not be
    positive semidefinite.
    """
    now = values[lag:]
    before = values[:-lag] if lag else now
    if callable(similarity):
        return custom_graph(similarity, now, before)
    ranks = similarity == "spearman"
    if np.isnan(values).any():
        pairwise = pairwise_spearman(now, before) if ranks else pairwise_pearson(now, before)
        if not lag:
            np.fill_diagonal(pairwise, 1)
        return pairwise
    left = torch.tensor(now)
    graph = correlations(left, torch.tensor(before) if lag else left, False, ranks)
    return graph.clamp_(-1, 1).numpy()


def nearest_neighbours(strength: np.ndarray, k: int) -> np.ndarray:
    """Mark each row's ``k`` largest entries off the diagonal; ``k`` clamps to what there is."""
    strength = np.where(np.eye(len(strength), dtype=bool), -np.inf, strength)
    nearest = np.argsort(-strength, axis=1, kind="stable")[:, : min(k, len(strength) - 1)]
    keep = np.zeros(strength.shape, bool)
    np.put_along_axis(keep, nearest, True, axis=1)
    return keep
