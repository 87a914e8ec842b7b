"""Series that are mostly zero, such as the sales of slow items.

The prior measures a series in its typical move, which for a slow item is far smaller than one
sale, and its tails are then unreliable. Where sales come at a steady rate, that rate and their
sizes say all there is to know, so they replace it. Any other pattern is left to the prior.
"""

import numpy as np
import torch
from scipy.special import gammaln, logsumexp

from sktime_glide.preprocessing.scaling import ramp
from sktime_glide.preprocessing.seasons import fold
from sktime_glide.preprocessing.windows import order_statistics
from sktime_glide.prior.config import LEVELS
from sktime_glide.prior.inputs import Units
from sktime_glide.references.path import Reference
from sktime_glide.uncertainty.moments import MEAN_WEIGHTS

# The steady rate's share fades over the first two ranges, and grows over the third.
SALE_SHARES = (0.12, 0.2)  # of the rows
LOG_BAYES_FACTORS = (0.0, 2.0)  # of the other patterns, against a steady rate
ROWS = (24, 64)
RECENCY = 4  # in the rate, the newest row counts this many times more than the oldest
PRIOR_SALES = 0.25  # added to those that were seen
ABSURD_SALE = 50  # times the next largest; such a sale is taken for a bad reading
RECENT_ROWS = (3, 12, 48, 128)  # over which the rate may have changed
RATE_SHAPE = 0.5  # of the gamma prior on a group's rate, relative to the window's
SMALL_SALE = 0.1  # the quantile of a series' positive values that stands for its smallest
_ROUNDING = 1e-4  # in scales; what is this far below zero is surely clipped to exactly zero


def with_zeros(
    quantiles: torch.Tensor,
    windows: np.ndarray,
    units: Units,
    period: float,
    references: list[Reference],
) -> torch.Tensor:
    """Correct the prior's (window, step, level) quantiles of the windows that rest on zero."""
    if not units.rests_on_zero.any():
        return quantiles
    quantiles = _snapped_to_zero(quantiles, windows, units)
    sales, rows = (windows > 0).sum(1), (windows == windows).sum(1)
    slowness = (1 - ramp(sales / rows, *SALE_SHARES)) * ramp(rows, *ROWS)
    usable = (units.rests_on_zero & (units.scale > 0))[:, 0] & (sales > 0)
    if not len(slow := np.flatnonzero(usable & (slowness > 0))):
        return quantiles
    windows, units = windows[slow], Units(*(part[slow] for part in units))
    evidence = evidence_of_a_pattern(windows, period, [one.past[slow] for one in references])
    share = slowness[slow] * (1 - ramp(evidence, *LOG_BAYES_FACTORS))
    steady = steady_quantiles(_without_bad_readings(windows), units.counts)
    steady = (steady - units.centre) / units.scale - _ROUNDING
    goal, weight = (torch.from_numpy(x[:, None]).to(quantiles) for x in (steady, share[:, None]))
    quantiles[slow] = quantiles[slow].lerp(goal, weight)
    return quantiles


def _without_bad_readings(windows: np.ndarray) -> np.ndarray:
    largest = np.nanmax(windows, 1, keepdims=True)
    next_largest = np.where(windows < largest, windows, 0).max(1, keepdims=True)
    absurd = (windows > ABSURD_SALE * next_largest) & (next_largest > 0)
    return np.where(absurd | (windows < 0), np.nan, windows)


def _snapped_to_zero(quantiles: torch.Tensor, windows: np.ndarray, units: Units) -> torch.Tensor:
    """Move to zero the quantiles that lie nearer to it than to the series' smallest sales.

    An intermittent series takes no values in between.
    """
    smallest = order_statistics(np.where(windows > 0, windows, np.nan), (SMALL_SALE,))
    marks = (np.array([0 * smallest, smallest / 2]) - units.centre) / units.scale.clip(1e-300)
    # Rounding already does this for counts that start at one.
    marks[:, ~units.rests_on_zero | (units.counts & (smallest <= 1))] = np.nan
    zero, halfway = torch.from_numpy(marks[..., None]).to(quantiles)
    return torch.where(quantiles < halfway, quantiles.minimum(zero - _ROUNDING), quantiles)


def evidence_of_a_pattern(
    windows: np.ndarray, period: float, references: list[np.ndarray]
) -> np.ndarray:
    """Return the log Bayes factor that the (window, time) sales have no steady rate.

    Each alternative splits the rows into groups with rates of their own: the newest and the
    older, those after a sale, those that a reference foretold, or the phases of the season. One
    more is that the item was launched at some row before its first sale.
    """
    seen, sold, length = windows == windows, windows > 0, windows.shape[1]
    sales, rows = sold.sum(1), seen.sum(1)
    expected = seen * (sales / rows)[:, None]
    splits = [np.arange(length) >= length - recent for recent in RECENT_ROWS]
    splits.append(np.pad(sold[:, :-1], [(0, 0), (1, 0)]))
    for past in references:
        middle = (np.fmin.reduce(past, 1) + np.fmax.reduce(past, 1)) / 2
        splits.append(past > middle[:, None])
    logs = [
        sum(_log_bayes_factor(*((x * side).sum(1) for x in (sold, expected))) for side in (s, ~s))
        for s in splits
    ]
    on_sale = (seen & np.logical_or.accumulate(sold, 1)).sum(1)
    logs.append((sales - 1) * np.log(rows / on_sale) - np.log((sales - 1).clip(1)))
    if period > 1:
        cycles = fold(length, period)
        by_phase = _log_bayes_factor(
            *((x[:, cycles.rows] * cycles.inside).sum(1) for x in (sold, expected))
        )
        logs += [by_phase.sum(1), logsumexp(by_phase, 1, 1 / period)]  # all differ, or one does
    return logsumexp(logs, 0, 1 / len(logs))


def _log_bayes_factor(sales: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Compare a Poisson count's chance under a gamma multiple of its mean, and under that mean."""
    shape = RATE_SHAPE + sales
    constant = RATE_SHAPE * np.log(RATE_SHAPE) - gammaln(RATE_SHAPE)
    return constant + gammaln(shape) - shape * np.log(RATE_SHAPE + expected) + expected


def steady_quantiles(windows: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return (window, level) quantiles of sales that go on at each window's rate and sizes.

    A count is spread over the unit around it, as the prior's are. The few levels that fall among
    the sales are then scaled, so that the distribution read between them has the right mean.
    """
    sold, seen = windows > 0, windows == windows
    sales, rows = sold.sum(1, keepdims=True), seen.sum(1, keepdims=True)
    weights = seen * (1 + RECENCY * seen.cumsum(1) / rows)
    recent_sales = rows * np.average(sold, 1, weights, keepdims=True)
    chance = (recent_sales + PRIOR_SALES) / (rows + 1)
    among_sales = (np.array(LEVELS) - 1) / chance + 1  # below 0 for a level among the zeros
    places = np.where(
        among_sales < 0,
        (rows - sales) * np.array(LEVELS) / (1 - chance),
        rows - sales * (1 - among_sales),
    )
    values = np.take_along_axis(np.sort(windows), places.astype(int), 1)
    below, up_to = (
        compare(windows[:, None], values[..., None]).sum(-1) for compare in (np.less, np.less_equal)
    )
    values = values + counts * ((places - below) / (up_to - below) - 0.5)
    zeros = np.minimum(values, counts / 2)
    sizes = values - zeros
    sizes[:, -1] += sizes[:, -1] == 0  # sales too rare for any level still have a mean
    mean = (chance / sales)[:, 0] * np.nansum(windows, 1)
    return zeros + sizes * ((mean - zeros @ MEAN_WEIGHTS).clip(0) / (sizes @ MEAN_WEIGHTS))[:, None]
