"""Fitting a table: which rows count, which covariate cells are typos, and what a panel pools."""

import math

import numpy as np

from sktime_glide.frames.dates import DAYS_A_YEAR
from sktime_glide.preprocessing.windows import in_threads
from sktime_glide.regression.covariates import TAIL, far_cells, fit_scaler, quantiles
from sktime_glide.regression.design import Design
from sktime_glide.regression.fitting import Fit, fit_series
from sktime_glide.regression.model import Group, Regression, groups
from sktime_glide.regression.pooling import with_pooled_effects

LONGEST_MEMORY, SHORTEST_MEMORY, MEMORY_CELLS = 9000, 1100, 100_000
LONGEST_YEARS, LEAST_YEARLY_ROWS = 8, 200
LEAST_ROWS, LEAST_DAYS, LONGEST_ROW_DAYS = 8, 14, 100
SHORTEST_BLOCK, LONGEST_BLOCK = 16, 700
MOST_COVARIATE_TERMS, COVARIATE_CELLS, WIDE_PANEL_FORMS = 400, 2**23, 8
RESPONSE = 0.2  # a far cell is a typo if the series showed less than this share of its effect
CLEAR = 4.0  # and that effect would have been this many deviations of the noise
RESPONSE_ROWS, NEIGHBOURS = 4, 12  # rows in which to look for it, and on each side for the level


def memory(n_series: int, rows_a_day: float | None) -> int:
    """Return how many rows :func:`fit` should be given."""
    rows = min(max(MEMORY_CELLS // n_series, SHORTEST_MEMORY), LONGEST_MEMORY)
    years = LONGEST_YEARS * DAYS_A_YEAR * rows_a_day if rows_a_day else rows
    return min(rows, max(round(years), LEAST_YEARLY_ROWS))


def _block(design: Design) -> int:
    """Return the rows over which a level is taken to be steady: whole cycles, but not a year."""
    cycles = design.periods
    if design.calendar and design.rows_a_day:
        cycles = design.calendar.grid.calendar_cycles()[:-1]
    cycle = max((round(rows) for rows in cycles if rows <= LONGEST_BLOCK), default=1)
    return cycle * math.ceil(SHORTEST_BLOCK / cycle)


def _forms(x: np.ndarray) -> int:
    """Return in how many forms to try each covariate: fewer with few rows or many instances."""
    if not x.size:
        return 1
    terms = min(x.shape[-1], MOST_COVARIATE_TERMS)
    return max(min(terms // x.shape[1], max(COVARIATE_CELLS // x.size, WIDE_PANEL_FORMS)), 1)


def _fit(values: np.ndarray, design: Design, typos: np.ndarray) -> Regression:
    """Fit every series, without the rows in which its instance has a typo."""
    (n, rows), x = values.shape, np.zeros(typos.shape)
    if design.covariates is not None:
        x = np.where(typos, np.nan, design.covariates)
    if typos.any():
        values = np.where(typos.any(1).repeat(n // len(x), 0), np.nan, values)
    scaler, dates = fit_scaler(x), None
    if design.calendar and (design.rows_a_day or 0) >= 1:
        dates = design.calendar.dates(design.start, design.stop)
        dates = dates if dates and np.ptp(dates.day) > DAYS_A_YEAR else None
    found = np.zeros(n, bool)
    sensitivity, slopes = np.zeros((2, n, x.shape[1]))

    def fit_group(group: Group) -> tuple[Fit, np.ndarray]:
        series, terms = group.series, group.shared.terms
        part = fit_series(values[series].astype(float), terms, group.own, _block(design), dates)
        effects = group.covariate_effects(part.own)
        effects -= effects.mean(-1, keepdims=True)
        z = group.own[:, 0].repeat(len(series) // len(group.own), 0)
        sensitivity[series], slopes[series] = np.vecdot(effects, [effects, z]) / rows
        calendar = part.shared[:, np.array(terms.kinds) != "season"]
        found[series] = calendar.any(1) | part.own.any((1, 2)) | part.by_date.any(1)
        return part, series

    every = groups(design._replace(covariates=x), n, scaler, rows, _forms(x))
    fits, members = zip(*in_threads(fit_group, every), strict=True)
    width = max(part.shared.shape[1] for part in fits)  # sets of holidays differ in their terms
    padded = [
        part._replace(shared=np.pad(part.shared, [(0, 0), (0, width - part.shared.shape[1])]))
        for part in fits
    ]
    order = np.argsort(np.concatenate(members))
    whole = Fit(*(np.concatenate(parts)[order] for parts in zip(*padded, strict=True)))
    last_form = np.flatnonzero(whole.own.any((0, 2))).max(initial=0)
    whole = whole._replace(own=whole.own[:, : last_form + 1])  # the path builds no others
    typos = typos if typos.any() else typos[..., :0]
    regression = Regression(
        design.start, design.stop, design.periods, scaler, typos, whole, sensitivity, found
    )
    return with_pooled_effects(regression, values, ~np.isnan(x).all(-1), slopes)


def _unanswered(without: Regression, values: np.ndarray, design: Design) -> np.ndarray:
    """Mark the cells left out of a fit that should have moved the series, and did not."""
    instance, covariate, time = np.nonzero(without.typos)
    each, rows = len(values) // len(without.typos), values.shape[1]
    blank = without.path(design).values
    expected = without._replace(typos=without.typos[..., :0]).path(design).values - blank

    def at(array: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        series = instance[:, None, None] * each + np.arange(each)[:, None]
        return array[series, (time[:, None, None] + offsets).clip(0, rows - 1)]

    errors, reach = values - blank, NEIGHBOURS + round(2 * TAIL * rows)
    around = at(errors, np.linspace(-reach, reach, 2 * NEIGHBOURS + 1).astype(int))
    low, level, high = quantiles(around, (0.16, 0.5, 0.84))
    noise = (high - low) / 2 + 1e-6 * np.abs(at(blank, np.zeros(1, int))) + 1e-100
    after = np.arange(RESPONSE_ROWS)
    shown, due = np.nan_to_num([at(errors, after) - level, at(expected, after)] / noise)
    size, typos = np.square(due).sum((1, 2)), np.zeros_like(without.typos)
    typos[instance, covariate, time] = (size > CLEAR**2) & (
        (shown * due).sum((1, 2)) < RESPONSE * size
    )
    return typos


def fit(values: np.ndarray, design: Design) -> Regression | None:
    """Fit (series, time) values with NaN in gaps; return None if there is nothing to regress on."""
    rows, x, rows_a_day = values.shape[1], design.covariates, design.rows_a_day or 0
    if x is None or not x.size:
        design, x = design._replace(covariates=None), np.zeros((1, 0, rows))
        if rows_a_day * LONGEST_ROW_DAYS < 1 or rows < LEAST_DAYS * rows_a_day:
            return None
    if rows < LEAST_ROWS:
        return None
    far = far_cells(x)
    regression = _fit(values, design, far)
    if not far.any() or np.array_equal(typos := _unanswered(regression, values, design), far):
        return regression
    return _fit(values, design, typos)
