"""The levels at which quantiles are forecast, and how any other level is read from them."""

import numpy as np
from scipy.special import logit, ndtr, ndtri

_UPPER = (0.6, 0.7, 0.8, 0.9, 0.93, 0.96, 0.977, 0.99, 0.998)
LEVELS = (*(round(1 - level, 3) for level in _UPPER[::-1]), 0.5, *_UPPER)
LOW, MEDIAN, HIGH = (LEVELS.index(level) for level in (0.1, 0.5, 0.9))
KNOTS = ndtri(LEVELS)  # as normal scores
_LEAST_LEVEL = 1e-12


def position(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the lower of the two knots that each normal score is read from, and how far past it.

    Between the knots a quantile is linear in the normal score. Beyond them it goes on linearly in
    the level's logit, which gives exponential tails.
    """
    lower = (np.searchsorted(KNOTS, scores) - 1).clip(0, len(KNOTS) - 2)
    share = (scores - KNOTS[lower]) / np.diff(KNOTS)[lower]
    if (outside := np.abs(scores) > KNOTS[-1]).any():
        depth = -logit(ndtr(-np.abs(scores[outside])).clip(_LEAST_LEVEL))
        beyond = (depth - logit(LEVELS[-1])) / (logit(LEVELS[-1]) - logit(LEVELS[-2]))
        share[outside] = np.where(scores[outside] > 0, 1 + beyond, -beyond)
    return lower, share


def reading(scores: np.ndarray) -> np.ndarray:
    """Return the (level, score) matrix that takes the quantiles to the values at these scores."""
    (lower, share), knots = position(scores), np.eye(len(KNOTS))
    return knots[:, lower] * (1 - share) + knots[:, lower + 1] * share
