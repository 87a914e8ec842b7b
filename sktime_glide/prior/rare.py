"""Series that rest on one value, as slow items do on zero.

Their moves fall on too few occasions for the network to count them, so they are counted here.
"""

import numpy as np
from scipy.special import gammaln

from sktime_glide.prior.levels import LEVELS

ENDED_ODDS = 0.02  # that the moves have ended, before the lull since the last one is known
PATTERN_ODDS = 0.05  # that they keep to some phases of the cycle, before those are counted
PHASE_PRIOR = 0.5  # of the Dirichlet law of each phase's share, if they do


def empirical_quantiles(values: np.ndarray) -> np.ndarray:
    """Return the (..., level) quantiles of (..., time) values with gaps."""
    ordered = np.sort(values)
    places = ((~np.isnan(ordered)).sum(-1, keepdims=True).clip(1) - 1) * np.array(LEVELS)
    below, above = (
        np.take_along_axis(ordered, f(places).astype(int), -1) for f in (np.floor, np.ceil)
    )
    return below + (above - below) * (places % 1)


def _keep_to_phases(moved: np.ndarray, phases: np.ndarray, periods: np.ndarray) -> np.ndarray:
    """Mark the queries whose (query, time) moves are likelier to favour some phases than not."""
    counts = np.zeros((len(moved), periods.max(initial=1)))
    np.add.at(counts, (moved.nonzero()[0], phases[moved]), 1)
    total, mass = counts.sum(1), PHASE_PRIOR * periods
    uneven = (gammaln(counts + PHASE_PRIOR) - gammaln(PHASE_PRIOR)).sum(1)
    uneven += gammaln(mass) - gammaln(total + mass)
    return uneven + np.log(PATTERN_ODDS) > -total * np.log(periods)


def rare_moves(
    values: np.ndarray, rest: np.ndarray, steps: np.ndarray, periods: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Read the newest (query, time) values of series that mostly stay at ``rest``.

    Return the (query, level) quantiles of the rows like the target, and the chance that the moves
    have not ended.
    """
    moved, ages = np.abs(values - rest[:, None]) > 0, np.arange(values.shape[1])[::-1]
    periods = np.rint(periods).astype(int).clip(1)
    phases = (steps[:, None] + ages) % periods[:, None]
    unlike = _keep_to_phases(moved, phases, periods)[:, None] & (phases > 0)
    rate = moved.sum(1) / (~np.isnan(values)).sum(1).clip(1)
    lull = np.exp(-rate * moved[:, ::-1].argmax(1))
    like = empirical_quantiles(np.where(unlike, np.nan, values))
    return like, lull / (lull + ENDED_ODDS) * ~np.isnan(like[:, 0])
