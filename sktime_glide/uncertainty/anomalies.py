"""Values that neither their own past nor the other series explain. Arrays are (series, time).

Each value is regressed on its neighbours' twice: with its own last rows, which shows a sudden
fault, and with a row far back, which shows a slow one. No segment's coefficients have seen it.
The worst values are then set aside as gaps, so that their neighbours are judged without them.
"""

import numpy as np
from scipy import special

from sktime_glide.preprocessing.innovations import SHORT_LAGS, fit_whitener
from sktime_glide.preprocessing.scaling import location_and_scale, standardise
from sktime_glide.preprocessing.windows import moving_sum, order_statistics
from sktime_glide.uncertainty.filling import filled
from sktime_glide.uncertainty.neighbours import (
    CLOSEST,
    Neighbourhoods,
    lagged,
    local_ridge,
    smoothed,
)
from sktime_glide.uncertainty.surprises import Surprises

FAR_BACK = 48  # rows
PASSES = 3  # in each, the worst value of a neighbourhood is set aside
SUSPECT = 0.002  # as a p-value
OWN_BLAME = 0.25  # of two series that part ways, the one that left its own course is blamed
LATER_WEIGHT = 0.02  # of later segments, which matter only where earlier ones are few
CROWD_WEIGHT = 0.25  # of the neighbourhood's usual squared move, in a value's variance
ROBUST = 3.0  # in deviations: a miss of this size counts half in a regression
LEVELS = np.array([0.8, 0.99])  # at which the tail of the misses is fitted
OWN_TAIL = 0.8  # a series' say in the shape of its tail; the rest is the table's
WORST_SHARE, HEAVIEST = 0.15, 1.3  # of the reference rows; a factor on the quantiles
RUN_POWER, RARE_RUNS = 3, 4
LIVELY_MOVES = 20  # a series that has moved less often is that much less expected to move
AGREEMENT_LEVEL = 0.1  # the p-value at which the sudden and the slow miss are compared
FREEDOM_SHARE = 0.5  # degrees of freedom for each change of a miss's sign
FEWEST_REFERENCE_ROWS = 200
_FREEDOMS = np.geomspace(200, 0.3, 60)  # of Student's t
_QUANTILES = special.stdtrit(_FREEDOMS, (1 + LEVELS[:, None]) / 2)


def _standardised(misses: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """Return the sizes of (row, time) misses, in robust deviations of the usable ones."""
    sizes = np.abs(misses)
    usual = np.nan_to_num(order_statistics(np.where(usable, sizes, np.nan), LEVELS[:1]))
    return sizes / np.maximum(usual / special.ndtri((1 + LEVELS[0]) / 2), 1e-4)


def _misses(
    raw: np.ndarray,
    clean: np.ndarray,
    lags: np.ndarray,
    terms: np.ndarray,
    usable: np.ndarray,
    kernel: np.ndarray,
) -> np.ndarray:
    """Regress one series' (time,) anomalies on the terms and on its own values at these lags.

    Its past is read as it came and with its suspects replaced, and the smaller miss counts. So a
    fault has no echo.
    """
    terms = np.vstack([*(lagged(clean, lag) for lag in lags), terms])
    weights = 1.0 * usable
    for _ in range(2):
        found = local_ridge(clean, terms, weights, kernel)
        as_cleaned = raw - (found * terms).sum(0)
        weights = usable / (1 + (_standardised(as_cleaned[None], usable)[0] / ROBUST) ** 4)
    as_read = as_cleaned - sum(found[k] * lagged(raw - clean, lag) for k, lag in enumerate(lags))
    return np.where(np.abs(as_read) < np.abs(as_cleaned), as_read, as_cleaned)


def _allowances(moves: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """Allow a value more where most of its neighbourhood has just made large moves."""
    crowd = np.zeros(moves.shape)
    for series, near in enumerate(neighbours if neighbours.size else []):
        crowd[series] = np.sort(moves[[series, *near]], 0)[len(near) // 2] ** 2
    return np.sqrt(1 + CROWD_WEIGHT * np.maximum(crowd, smoothed(crowd)))


def _tail_probabilities(misses: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Fit Student's t to each series' reference cells; return the chance of a larger size.

    A series' worst stretch may be a fault, so it can make the tail only a little heavier.
    """
    sizes, signs = np.abs(misses), np.sign(misses) * reference
    rows, length = np.arange(sizes.shape[1]), int(WORST_SHARE * reference.any(0).sum())
    offsets = rows - moving_sum(np.log1p(sizes**2) * reference, rows, length).argmax(1)[:, None]
    whole, found = (
        order_statistics(np.where(cells, sizes, np.nan), LEVELS).clip(1e-3)
        for cells in (reference, reference & ((offsets < 0) | (offsets >= length)))
    )
    found = np.fmin(whole, found * HEAVIEST)
    ratios = np.nan_to_num(np.log(found[:, 1] / found[:, 0]))
    usual = np.sort(ratios)[(len(ratios) - 1) // 2]
    shapes = usual + OWN_TAIL * (ratios - usual)
    index = np.searchsorted(np.log(_QUANTILES[1] / _QUANTILES[0])[:-1], shapes)[:, None]
    scale = found[:, :1] / _QUANTILES[0, index]
    # Misses that linger are few independent ones, so their size is less well known.
    turns = (signs[:, 1:] * signs[:, :-1] < 0).sum(1, keepdims=True)
    freedoms = 1 / (1 / _FREEDOMS[index] + 1 / (FREEDOM_SHARE * turns + 2))
    return 2 * special.stdtr(freedoms, -sizes / scale)


def _either(chances: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Join two tests' p-values. They count as one if they always agree, and as two if never."""
    each = (chances < AGREEMENT_LEVEL) & reference
    tests = (each.any(0).sum(1) + 2) / (each.sum(2).mean(0) + 1)
    return -np.expm1(tests[:, None] * np.log1p(-chances.min(0).clip(max=1 - 1e-12)))


def _frozen_probabilities(values: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Return the share of a series' rows at which it had repeated one value for as long.

    Beyond the longest usual run, that falls as a power, since still spells vary widely in length.
    """
    rows, result = np.arange(values.shape[1]), np.ones(values.shape)
    runs = rows - np.maximum.accumulate(np.where(values == lagged(values, 1), 0, rows), axis=1)
    for series in np.flatnonzero(runs.max(1) > 1):
        run = runs[series]
        lengths = np.bincount(rows - run, minlength=len(rows))  # of the run from each row
        starts = np.argsort(-lengths)[: RARE_RUNS + 1]
        # The longest run may be the fault itself, and a few far longer than the rest earlier ones.
        faults = (lengths[starts] > 3 * lengths[starts[-1]]) & (
            lengths[starts] < WORST_SHARE * len(rows) / RARE_RUNS
        )
        usual = np.sort(run[reference[series] & ~np.isin(rows - run, [starts[0], *starts[faults]])])
        longest = usual.max(initial=0) + 1
        beyond = longest / np.maximum(run / longest, 1) ** RUN_POWER
        share = (len(usual) - np.searchsorted(usual, run) + beyond) / (len(usual) + 1)
        result[series] = np.where(run > 1, share, 1)
    moves = (np.abs(values - lagged(values, 1)) > 0).cumsum(1)
    return result ** (moves / LIVELY_MOVES).clip(max=1)


def judged(
    values: np.ndarray,
    positions: np.ndarray,
    periods: list[float],
    covariates: np.ndarray,
    first: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Return each value's expectation and p-value, which is NaN in a gap.

    ``covariates`` is (instance, covariate, time). The p-values are calibrated on the rows before
    ``first`` or, if those are few, on all.
    """
    seen, rows = ~np.isnan(values), np.arange(values.shape[1])
    seen &= seen.cumsum(1) > len(SHORT_LAGS)  # a series' first values have no past
    apart = (seen & (rows < first)).sum(1) >= FEWEST_REFERENCE_ROWS
    reference = seen & ((rows < first) | ~apart[:, None])
    frozen = _frozen_probabilities(values, reference)
    suspect = frozen < SUSPECT
    instances = np.arange(len(values)) * len(covariates) // len(values)
    covariates = np.nan_to_num(standardise(covariates.T, *location_and_scale(covariates.T)).T)
    for _ in range(PASSES):
        trusted = np.where(suspect, np.nan, values)
        whole = filled(trusted, positions, periods)
        whitener = fit_whitener(whole, positions, periods)
        neighbours, kernel = Neighbourhoods.of(Surprises.of(whitener, trusted, positions), periods)
        kernel = np.tril(kernel, -1) + LATER_WEIGHT * np.triu(kernel, 1)
        clean, raw = (
            whitener.anomalies(x, positions).astype(float)
            for x in (whole, np.where(suspect, values, whole))
        )
        misses = np.zeros((2, *raw.shape))
        for series, near in enumerate(neighbours):
            known, usable = covariates[instances[series]], seen[series] & ~suspect[series]
            close = np.vstack([clean[near[:CLOSEST]], known])
            now = np.vstack([clean[near], known, smoothed(close), np.ones(len(rows))])
            used = (np.abs(whitener.weights[series]) > 1e-3) | np.isin(whitener.lags, SHORT_LAGS)
            for miss, lags in zip(misses, [whitener.lags[used], np.array([FAR_BACK])], strict=True):
                terms = np.vstack([now, lagged(close, lags[0])])
                miss[series] = _misses(raw[series], clean[series], lags, terms, usable, kernel)

        unbounded = whitener._replace(limit=np.full_like(whitener.limit, np.inf))
        sudden, slow = unbounded.innovations(raw, seen), raw - lagged(raw, FAR_BACK)
        moves = np.maximum(_standardised(sudden, reference), _standardised(slow, reference))
        scaled = misses / _allowances(moves, neighbours)
        sizes = np.array([_standardised(x, reference) for x in scaled])
        chances = np.array([_tail_probabilities(x, reference) for x in np.copysign(sizes, scaled)])
        p_values = np.minimum(_either(chances, reference), frozen)
        blame = np.where(seen & ~suspect, np.hypot(sizes.max(0), OWN_BLAME * moves), 0)
        worst = np.array([blame[near].max(0, initial=0) for near in neighbours]) < blame
        earlier, suspect = suspect, seen & (p_values < SUSPECT) & (suspect | worst)
        if (suspect == earlier).all():
            break
    miss = np.take_along_axis(misses, chances.argmin(0)[None], 0)[0]
    expected = whitener.inverse(raw - miss + whitener.season(positions))
    return np.where(earlier, whole, expected), np.where(seen, p_values, np.nan)
