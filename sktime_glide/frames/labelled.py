"""The labelled data that a forecaster holds, and how new frames join it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sktime.forecasting.base import ForecastingHorizon

from sktime_glide._checks import listing
from sktime_glide.frames import CovariateCoder, Layout, Rows, naming, read_frame
from sktime_glide.frames.absent import refuse_absent_zeros
from sktime_glide.frames.buffer import RowBuffer, padded
from sktime_glide.frames.calendar import Calendar
from sktime_glide.frames.grid import MAX_ROWS_PER_TIME
from sktime_glide.frames.holidays import Holidays
from sktime_glide.frames.jumps import check_ends
from sktime_glide.frames.layout import Positions
from sktime_glide.frames.misread import naming_long_tables
from sktime_glide.frames.tidy import without

MIN_ROWS = 4


@dataclass(frozen=True)
class LabelledRows:
    """A history with its labels. Never changed, so a refused call leaves nothing half done."""

    layout: Layout
    coder: CovariateCoder | None
    history: RowBuffer
    holidays: Holidays | naming.HolidaysBySeries | None = None

    @classmethod
    def new(
        cls, y: pd.DataFrame, X: pd.DataFrame | None, past_only: Any, holidays: Any = None
    ) -> LabelledRows:
        """Check the training frames, and put them on their grid."""
        if y.index.nlevels == 1:
            _check_length(len(y))
        layout, values = read_frame(y)
        filled = np.flatnonzero(~np.isnan(values).all(axis=1))
        if not len(filled):
            raise ValueError("y has no values at all: every cell is NaN. Pass at least one.")
        if len(filled) < max(len(values), MIN_ROWS):
            given = layout.grid.rows(y.index.unique(-1).sort_values(), "y")
            _check_length(len(given))
            check_ends(layout.grid, given)
        if len(y) < len(values) * layout.n_instances:
            refuse_absent_zeros(layout.read(y, "y"), "y")
        if holidays is not None and layout.grid.rows_per_day is None:
            raise ValueError(
                "holidays needs dates, but y is indexed by integers. Give y a DatetimeIndex or "
                "PeriodIndex, or leave holidays None."
            )
        if X is None and past_only:
            raise ValueError(f"past_covariates names {listing(past_only)}, but X is None.")
        coder, covariates = (None, None) if X is None else _coded(layout, values, X, past_only)
        if isinstance(holidays := naming.parse(holidays), naming.HolidaysBySeries):
            holidays.check(layout)
        return cls(layout, coder, RowBuffer.new(values, covariates), holidays)

    @property
    def known(self) -> np.ndarray:
        """Whether each coded covariate is known ahead."""
        return np.zeros(0, bool) if self.coder is None else self.coder.known

    @property
    def static(self) -> np.ndarray:
        """Whether each coded covariate is an attribute, constant within each instance."""
        return np.zeros(0, bool) if self.coder is None else self.coder.static

    @property
    def source(self) -> np.ndarray:
        """The position in ``X`` of the column that each coded covariate came from."""
        return np.zeros(0, int) if self.coder is None else self.coder.source

    @property
    def needs_future(self) -> bool:
        """Whether a forecast needs future rows of ``X``."""
        return self.coder is not None and bool((self.known & ~self.static).any())

    @cached_property
    def calendar(self) -> Calendar:
        """The calendar of the rows, with each series' holidays."""
        return Calendar.new(self.layout.grid, self.holidays, self.layout)

    def grown(
        self, y: pd.DataFrame, X: pd.DataFrame | None
    ) -> tuple[LabelledRows, Positions | None]:
        """Make room for the new series of ``y``; the positions are None if it has none."""
        layout = self.layout.grown(y, "y")
        coder = self.coder if X is None or self.coder is None else self.coder.extended(X)
        if layout is self.layout:
            return self if coder is self.coder else replace(self, coder=coder), None
        return replace(self, coder=coder)._regrouped(layout)

    def without(self, names: list[Any]) -> tuple[LabelledRows, Positions]:
        """Leave out the named series, and say where the others stood."""
        return self._regrouped(without(self.layout, names))

    def _regrouped(self, layout: Layout) -> tuple[LabelledRows, Positions]:
        positions = layout.positions_in(self.layout)
        return replace(self, layout=layout, history=self.history.regrouped(*positions)), positions

    def read(self, y: pd.DataFrame, X: pd.DataFrame | None) -> tuple[Rows, Rows | None]:
        """Check new frames against the held ones. A column that ``y`` lacks is read as gaps."""
        if not len(y):
            raise ValueError("y has no rows. Pass at least one.")
        rows = self.layout.read(y, "y", partial=True)
        if X is None and self.coder is None:
            return rows, None
        held = self.history
        unheld = (rows.row >= held.stop) | (rows.row < held.start)
        new = rows.row[unheld & ~np.isnan(rows.values).all(axis=1)]
        if X is not None:
            covariates = self._covariates(X, partial=not len(new))
            if not self.static.all():
                _check_overlap(covariates.row, new)
            return rows, covariates
        if self.coder is not None and len(new) and not self.static.all():
            varying = self.coder.columns.delete(self.coder.attributes)
            raise ValueError(
                f"X is missing, but fit had the columns {listing(varying)}. Pass X for the new "
                "rows, with NaN where a value is unknown."
            )
        return rows, None

    def _covariates(self, X: pd.DataFrame, future: bool = False, partial: bool = False) -> Rows:
        """Code and place ``X``, less the rows of instances that are not held."""
        if self.coder is None:
            raise ValueError("X was passed, but fit had none. Drop X, or fit again with it.")
        with naming_long_tables(X, "X"):
            coded = self.coder.encode(X, future, partial)
            placed = self.layout.place(X.index, coded, "X", strict=False)
        return placed if self.layout.instances is None else placed[placed.instance >= 0]

    def merged(self, y: Rows, X: Rows | None, keep: int | None = None) -> LabelledRows:
        """Write new values over the held ones; a NaN erases nothing.

        Covariates after the newest row of ``y`` are left out. With ``keep``, rows further back
        than that many before the new ones are not held.
        """
        old, n_instances = self.history, self.layout.n_instances
        first, stop = int(y.row.min()), max(old.stop, int(y.row.max()) + 1)
        if keep is None:
            start = min(old.start, first)
        else:
            start = max(old.start, min(stop, max(first, old.stop)) - keep)
        if keep is None and stop - start > MAX_ROWS_PER_TIME * (old.stop + len(y.row)):
            far = self.layout.grid.times(np.array([stop - 1 if stop > old.stop else first]))[0]
            raise ValueError(
                f"y has the time {far}, too far from the cutoff {self.cutoff[0]} to hold the rows "
                "between. Correct it or, if it is right, fit again."
            )
        newest = old.covariates[len(old.values) - 1]
        old = old.since(min(start, old.stop))
        values = padded(old.values, stop - start, start - old.start)
        y.write(values.reshape(len(values), n_instances, -1), start, gaps=False)
        covariates = padded(old.covariates[: len(old.values)], stop - start, start - old.start)
        if not len(old.values):
            covariates[0, :, self.static] = newest.T[self.static]
        if X is not None:
            X.write(covariates, start, gaps=False)
        if self.coder is not None:
            self.coder.carry_attributes(covariates)
        history = replace(old, start=start, values=values, covariates=covariates)
        if start < old.start:  # what was remembered of dropped rows may now lie in the future
            history = replace(RowBuffer.new(values, covariates), start=start)
        return replace(self, history=history)

    def erased(self, cells: pd.DataFrame) -> LabelledRows:
        """Turn the held values into gaps where ``cells`` is true."""
        if not all(pd.api.types.is_bool_dtype(dtype) for dtype in cells.dtypes):
            raise TypeError(
                "cells must be True where a value is to be erased and False elsewhere, as "
                "y.isna() or y < 0 is."
            )
        held = self.history
        marks = self.layout.read(cells, "cells", partial=True)
        marked = marks.dense(held.start, held.stop, self.layout.n_instances) == 1
        values = np.where(marked.reshape(held.values.shape), np.nan, held.values)
        return replace(self, history=replace(held, values=values))

    def ahead(self, X: pd.DataFrame | None, rows: np.ndarray, horizon: int) -> RowBuffer:
        """Add the covariates known ahead, which must cover every future one of ``rows``."""
        history, future = self.history, rows[rows >= self.history.stop]
        if X is not None and self.coder is None:
            self._covariates(X, future=True)
        if self.coder is None or not len(future) or not self.known.any():
            return history
        stop, n_instances = int(future.max()) + 1 + horizon, self.layout.n_instances
        covariates = padded(history.covariates, stop - history.start)
        given = np.zeros((stop - history.stop, n_instances), bool)
        if X is not None:
            placed = self._covariates(X, future=True)
            placed = placed[(placed.row >= history.stop) & (placed.row < stop)]
            placed.write(covariates, history.start)
            given[placed.row - history.stop, placed.instance] = True
            if given.any():  # an instance that has stopped may be left out
                stopped = np.isnan(history.values[-1]).reshape(n_instances, -1).all(axis=1)
                given[:, stopped & ~given.any(axis=0)] = True
        if self.needs_future and (missing := ~given[future - history.stop].T.ravel()).any():
            raise ValueError(
                f"X lacks {missing.sum()} of the rows to forecast: "
                f"{listing(self.layout.index(future)[missing], 12)}. Pass X for every one (NaN "
                "where unknown; to_grid(X) adds absent rows), or list the columns that are not "
                "known ahead in past_covariates."
            )
        self.coder.carry_attributes(covariates[len(history.values) - 1 :])
        return replace(history, covariates=covariates)

    def rows(self, fh: ForecastingHorizon) -> np.ndarray:
        """Return the grid rows that a horizon names."""
        values, last = fh.to_pandas(), self.history.stop - 1
        if fh.is_relative and values.dtype.kind in "iu":
            rows = last + values.to_numpy(np.int64)
            self.layout.grid.check_certain(last + 1, rows)
            return rows
        if fh.is_relative:
            cutoff = self.cutoff[0]
            values = pd.Index([cutoff + offset for offset in values])
        return self.layout.grid.rows(values, "fh")

    @property
    def cutoff(self) -> pd.Index:
        """The time of the newest row."""
        return self.layout.grid.times(np.array([self.history.stop - 1]))


def _check_length(rows: int) -> None:
    if rows < MIN_ROWS:
        raise ValueError(f"y has {rows} rows, too few to fit on. Pass at least {MIN_ROWS}.")


def _coded(
    layout: Layout, values: np.ndarray, X: pd.DataFrame, past_only: Any
) -> tuple[CovariateCoder, np.ndarray]:
    """Find the coding of the rows of ``X`` that ``values`` spans, and apply it."""
    with naming_long_tables(X, "X"):
        placed = layout.place(X.index, np.empty((len(X), 0)), "X", strict=False)
        observed = ~np.isnan(values).reshape(len(values), layout.n_instances, -1).all(axis=2)
        inside = (placed.row >= 0) & (placed.row < len(values)) & (placed.instance >= 0)
        if not inside.all():
            X, placed = X[inside], placed[inside]
        _check_overlap(placed.row, np.flatnonzero(observed.any(axis=1)))
    instance = None
    if layout.instances is not None:
        lacking = observed.any(axis=0)
        lacking[placed.instance] = False
        if lacking.mean() > 0.5:
            raise ValueError(
                f"X has no rows for most instances of y: {listing(layout.instances[lacking])}. "
                "Give both the same index, with NaN where a covariate is unknown."
            )
        instance = np.where(observed[placed.row, placed.instance], placed.instance, -1)
    coder = CovariateCoder.infer(X, past_only, instance)
    covariates = replace(placed, values=coder.encode(X)).dense(0, len(values), layout.n_instances)
    coder.carry_attributes(covariates)
    return coder, covariates


def _check_overlap(x_rows: np.ndarray, y_rows: np.ndarray) -> None:
    if len(y_rows) and (share := np.isin(y_rows, x_rows).mean()) < 0.5:
        raise ValueError(
            f"X has rows at only {share:.0%} of the times of y. Give both the same index, with "
            "NaN where a covariate is unknown."
        )
