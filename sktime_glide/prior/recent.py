"""The quantiles of each series' newest values.

Some series rest on one value, as slow items do on zero. Their moves fall on too few occasions for
the network to count them, so they are counted here.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import gammaln

from sktime_glide.prior.features import Queries
from sktime_glide.prior.history import Clocks, History
from sktime_glide.prior.levels import HIGH, LEVELS, LOW, MEDIAN

RECENT_ROWS = 512
ENDED_ODDS = 0.02  # that the moves have ended, before the lull since the last one is known
PATTERN_ODDS = 0.05  # that they keep to some phases of the cycle, before those are counted
PHASE_PRIOR = 0.5  # of the Dirichlet law of each phase's share, if they do


def _quantiles(values: np.ndarray) -> np.ndarray:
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


def _rare_moves(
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
    like = _quantiles(np.where(unlike, np.nan, values))
    return like, lull / (lull + ENDED_ODDS) * ~np.isnan(like[:, 0])


class Recent(NamedTuple):
    """The rows up to some cutoffs."""

    values: np.ndarray  # (origin, series, time), with gaps for sensors' codes
    usual: np.ndarray  # (origin, series, level), their quantiles

    @classmethod
    def of(cls, history: History, series: np.ndarray, cutoffs: np.ndarray) -> Recent:
        """Read these series of a history, up to (origin, series) cutoffs."""
        first, stop = max(cutoffs.min() - RECENT_ROWS + 1, 0), cutoffs.max() + 1
        value, newest, code = (
            history.tape.summaries[name][series, first:stop] for name in ("value", "newest", "code")
        )
        values = np.where((newest == np.arange(first, stop)) & (code == 0), value, np.nan)
        values = np.pad(values, [(0, 0), (RECENT_ROWS, 0)], constant_values=np.nan)
        windows = sliding_window_view(values, RECENT_ROWS, 1)
        values = windows[np.arange(len(series)), cutoffs - first + 1]
        return cls(values, _quantiles(values))

    def counted(
        self, window: tuple[np.ndarray, np.ndarray], queries: Queries, clocks: Clocks
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return (query, level) quantiles, and their weight, which is 0 unless the series rests.

        ``window`` gives each query's origin and series here.
        """
        quantiles, trust = self.usual[window], np.zeros(len(queries.series))
        # Moves that the regression explains are no matter of chance.
        rests = (quantiles[:, LOW] == quantiles[:, HIGH]) & (queries.reference == 0)
        if rests.any():
            values = self.values[window[0][rests], window[1][rests]]
            steps = queries.target - queries.cutoff
            quantiles[rests], trust[rests] = _rare_moves(
                values, quantiles[rests, MEDIAN], steps[rests], clocks.short[queries.series[rests]]
            )
        return quantiles, trust
