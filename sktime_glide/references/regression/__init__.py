"""A sparse regression on the season, the calendar and the covariates known ahead."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sktime_glide.frames.dates import DAYS_A_YEAR
from sktime_glide.preprocessing.covariates import CovariateScaler, fit_covariate_scaler
from sktime_glide.preprocessing.windows import blocks
from sktime_glide.references.base import Observations, Problem
from sktime_glide.references.path import Path
from sktime_glide.references.regression import terms as term_makers
from sktime_glide.references.regression.fitting import Fit, fit_regression
from sktime_glide.references.regression.fixed_dates import date_effects
from sktime_glide.references.regression.terms import CALENDAR, REACH, Terms

LONGEST_MEMORY, SHORTEST_MEMORY, MEMORY_CELLS = 9000, 800, 100_000
LONGEST_YEARS = 8
CALENDAR_DAYS = 100  # without covariates or holidays, fewer days have no calendar to show
MOST_COVARIATE_TERMS = 400
LONG_TERMS, SHORT_TERMS = 60, 24  # selected for one series
REFITS_A_MEMORY = 12
HALF_LIFE_BLOCKS, HALF_LIVES = 2, 5  # of the short memory
RECENCY = 4  # in the long memory, a row this share of it back counts half
LEAST_CYCLES = 1.5  # of a season, to fit its shape
REFITS_A_HALF_LIFE = 8
WEEKLY, DAILY = 1 / 8, 0.5  # more rows a day than these make a table at least weekly, or daily
SHORTEST_BLOCK, LONGEST_BLOCK = 16, 700
_BLOCK_CELLS = 2**23


class Fitted(NamedTuple):
    """A regression fitted on the rows before ``stop``."""

    stop: int
    rows: int
    scaler: CovariateScaler | None
    fit: Fit
    by_date: np.ndarray | None  # (series, date)
    owners: np.ndarray  # (term,)

    def covariate_shares(self, n_covariates: int) -> np.ndarray:
        """Return each covariate's share of the variance of all effects, in the mean series."""
        owners, variances = self.owners[self.fit.terms], self.fit.variances
        shares = variances / (variances.sum(1, keepdims=True) + 1e-300) / len(variances)
        return np.bincount(owners[owners >= 0], shares[owners >= 0], n_covariates)


class Maker(NamedTuple):
    """One regression for each series, with a weight that falls with a row's age."""

    periods: list[float]
    rows_a_day: float | None  # None to leave the calendar out
    memory: int
    stride: int
    half_life: int | None  # None for a slow decay over the whole memory
    block: int  # rows over which the level is taken to be steady
    most: int
    window: int
    reach: int = REACH

    def _terms(
        self, rows: Observations, fitted_rows: int, scaler: CovariateScaler | None
    ) -> tuple[Terms, np.ndarray | None]:
        """Return the terms, and how unknown each covariate is."""
        length = len(rows.dates.day) if rows.dates else rows.covariates.shape[-1]  # type: ignore[union-attr]
        time, dates = rows.start + np.arange(length), rows.dates if self.rows_a_day else None
        periods = [period for period in self.periods if LEAST_CYCLES * period <= fitted_rows]
        shared = [term_makers.season_terms(time, periods), [np.zeros((1, length))]]
        if dates is not None and self.rows_a_day:
            days = fitted_rows / self.rows_a_day
            shared[1] += term_makers.calendar_terms(dates, self.rows_a_day, days)
        if scaler is None or rows.covariates is None:
            return term_makers.join(shared, iter(()), 0), None
        z, unknown = scaler.transform(rows.covariates)
        own = term_makers.covariate_terms(z, scaler, term_makers.modifiers(time, periods, dates))
        kinds = max(min(fitted_rows, MOST_COVARIATE_TERMS) // z.shape[1], 1)
        return term_makers.join(shared, own, kinds), unknown

    def _groups(
        self, rows: Observations, fitted_rows: int, scaler: CovariateScaler | None
    ) -> Iterator[tuple[slice, Terms, np.ndarray | None]]:
        """Yield blocks of series with their terms, so that memory stays bounded."""
        n, cells = len(rows.values), 4 * self.most * rows.values.shape[1]
        if scaler is None or rows.covariates is None or len(rows.covariates) == 1:
            shared = self._terms(rows, fitted_rows, scaler)
            yield from ((block, *shared) for block in blocks(n, cells, _BLOCK_CELLS))
            return
        each = n // len(rows.covariates)
        for block in blocks(len(rows.covariates), 2 * each * cells, _BLOCK_CELLS):
            part = rows._replace(covariates=rows.covariates[block])
            series = slice(block.start * each, block.stop * each)
            yield series, *self._terms(part, fitted_rows, scaler.instances(block))

    def fit(self, rows: Observations) -> Fitted:
        """Fit every series."""
        length = rows.values.shape[1]
        age = np.arange(length - 1, -1, -1, dtype=np.float32)
        recency = (
            0.5 ** (age / self.half_life) if self.half_life else 1 / (1 + RECENCY * age / length)
        )
        scaler = None if rows.covariates is None else fit_covariate_scaler(rows.covariates)
        yearly = (
            (self.rows_a_day or 0) > DAILY and rows.dates and np.ptp(rows.dates.day) > DAYS_A_YEAR
        )
        fits, by_date = [], []
        for block, terms, _ in self._groups(rows, length, scaler):
            fit = fit_regression(
                *terms, rows.values[block], recency, self.block, self.most, self.window
            )
            if yearly and rows.dates:
                by_date.append(date_effects(rows.values[block], fit.residuals, rows.dates))
            fits.append(fit._replace(residuals=fit.residuals[:, :0]))
        fit = Fit(*map(np.concatenate, zip(*fits, strict=True)))
        return Fitted(
            rows.stop,
            length,
            scaler,
            fit,
            np.concatenate(by_date) if by_date else None,
            terms.owners,
        )

    def effects(
        self, fitted: Fitted, rows: Observations
    ) -> Iterator[tuple[slice, np.ndarray, np.ndarray, np.ndarray | None]]:
        """Yield blocks of series with (series, slot, time) effects, their owners and variance."""
        fit = fitted.fit
        slots = int(np.flatnonzero(fit.weights.any(0)).max(initial=0)) + 1
        for block, terms, unknown in self._groups(rows, fitted.rows, fitted.scaler):
            chosen, count = fit.terms[block, :slots], block.stop - block.start
            instance = (np.arange(count) * len(terms.values) // count)[:, None]
            effects = terms.values[instance, chosen] * fit.weights[block, :slots, None]
            owners, variance = terms.owners[chosen], None
            if fitted.by_date is not None and rows.dates:
                effects = np.concatenate(
                    [effects, fitted.by_date[block][:, None, rows.dates.date]], 1
                )
            if unknown is not None and unknown.any():
                shares = fit.variances[block, None, :slots] * (owners >= 0)[:, None]
                variance = (shares @ unknown[instance, owners.clip(0)])[:, 0].clip(0)
            extra = [(0, 0), (0, effects.shape[1] - slots)]
            yield block, effects, np.pad(owners, extra, constant_values=CALENDAR), variance

    def path(self, fitted: Fitted, rows: Observations) -> Path:
        """Return the path. On the rows that were fitted, each is left out of its own value."""
        fit, totals, variances = fitted.fit, [], []
        skipped = max(rows.first_needed - self.reach - rows.start, 0)
        rows = rows.take(rows.start + skipped, slice(skipped, None), rows.values.shape[1] - skipped)
        for _, effects, _, variance in self.effects(fitted, rows):
            totals.append(effects.sum(1))
            variances.append(np.zeros_like(totals[-1]) if variance is None else variance)
        linked, variance = np.concatenate(totals) + fit.intercept, np.concatenate(variances)
        places = fitted.stop - rows.start + np.arange(-fit.optimism.shape[1], 0)
        inside = (places >= 0) & (places < linked.shape[1])
        linked[:, places[inside]] -= fit.optimism[:, inside]
        learned = (
            fit.weights if fitted.by_date is None else np.hstack([fit.weights, fitted.by_date])
        )
        values = np.where(learned.any(1, keepdims=True), fit.inverse(linked), np.nan)
        before = np.full((len(values), skipped), np.nan)
        if not variance.any():
            return Path(np.hstack([before, values]))
        slope = np.fmax(np.where(fit.log_offset > 0, values + fit.log_offset, 1), 0)
        return Path(
            np.hstack([before, values]), doubt=np.hstack([before, np.sqrt(variance) * slope])
        )


def _block(periods: list[float], rows_a_day: float | None) -> int:
    """Return the rows over which a level is taken to be steady: whole cycles, but not a year."""
    cycles = [round(period) for period in periods if period <= LONGEST_BLOCK]
    if rows_a_day is not None and rows_a_day <= 1:
        cycles = cycles[:1] if rows_a_day >= DAILY else []
    cycle = max(cycles, default=1)
    return cycle * -(-SHORTEST_BLOCK // cycle)


def choose(problem: Problem) -> list[Maker]:
    """Take a long memory and, where there are covariates, a short one that follows their drift."""
    per_day = problem.rows_a_day if (problem.rows_a_day or 0) > WEEKLY else None
    has_calendar = per_day and (problem.has_holidays or problem.rows > CALENDAR_DAYS * per_day)
    if not (has_calendar or problem.n_covariates):
        return []
    block = _block(problem.periods, per_day)
    memory = min(max(MEMORY_CELLS // problem.n_series, SHORTEST_MEMORY), LONGEST_MEMORY)
    memory = min(memory, round(LONGEST_YEARS * DAYS_A_YEAR * (per_day or LONGEST_MEMORY)))
    stride = max(min(memory, problem.rows) // REFITS_A_MEMORY, 1)
    # Weeks of hours come from the calendar, which tells the days apart.
    periods = problem.periods
    if per_day and per_day > 1:
        periods = [*periods[:1], DAYS_A_YEAR * per_day]
    long = Maker(periods, per_day, memory, stride, None, block, LONG_TERMS, problem.window)
    half_life = HALF_LIFE_BLOCKS * block
    short = long._replace(
        memory=HALF_LIVES * half_life,
        stride=half_life // REFITS_A_HALF_LIFE,
        half_life=half_life,
        most=SHORT_TERMS,
    )
    return [long, short] if problem.n_covariates else [long]
