"""Quantiles at any level, from the network's spreads and its errors on held-out rows."""

import numpy as np
from scipy.special import expit, logit

from sktime_glide.training.examples import TAIL

KNOTS = np.linspace(-6, 6, 49)  # logits of the levels at which errors are tabulated
_PRIOR_ERRORS = 6  # the logistic prior counts as this many independent errors beyond a level


def error_table(scores: np.ndarray, independent: float) -> np.ndarray:
    """Tabulate quantiles of errors measured in spreads, shrunk to a logistic shape where few.

    ``independent`` is how many independent errors the overlapping ``scores`` are worth.
    """
    prior = KNOTS / logit(1 - TAIL)
    if not len(scores):
        return prior
    levels = expit(KNOTS)
    found = np.quantile(scores, levels)
    width = np.quantile(np.abs(scores), 1 - 2 * TAIL)
    # Spreads fitted to the training rows err on the narrow side: few errors may widen them only.
    prior = prior * max(
        width, (independent * width + _PRIOR_ERRORS) / (independent + _PRIOR_ERRORS)
    )
    beyond = independent * np.minimum(levels, 1 - levels)
    table = (beyond * found + _PRIOR_ERRORS * prior) / (beyond + _PRIOR_ERRORS)
    # The point forecast is the median, and each side grows outward from it.
    low, high = np.split(table, [len(KNOTS) // 2])
    low = np.minimum.accumulate(np.minimum(low, 0)[::-1])[::-1]
    return np.concatenate([low, np.maximum.accumulate(np.append(0, high[1:]))])


def multipliers(table: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """Return each level's distance from the median in spreads; tails go on exponentially."""
    position = logit(alpha.clip(1e-12, 1 - 1e-12))
    inside = position.clip(KNOTS[0], KNOTS[-1])
    return np.interp(inside, KNOTS, table) * np.maximum(np.abs(position) / KNOTS[-1], 1)
