"""The labelled data that a forecaster holds, and how new frames join it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sktime.forecasting.base import ForecastingHorizon

from sktime_glide._checks import listing
from sktime_glide.frames import CovariateCoder, Layout, Rows, check_times, read_frame
from sktime_glide.frames.buffer import RowBuffer
from sktime_glide.frames.grid import MAX_ROWS_PER_TIME

MIN_ROWS = 4


@dataclass(frozen=True)
class LabelledRows:
    """A history with its labels. Never changed, so a refused call leaves nothing half done."""

    layout: Layout
    coder: CovariateCoder | None
    history: RowBuffer

    @classmethod
    def new(cls, y: pd.DataFrame, X: pd.DataFrame | None, past_only: Any) -> "LabelledRows":
        """Check the training frames, and put them on their grid."""
        if y.index.nlevels > 1:
            check_times(y.index, "y")
        rows = y.index.get_level_values(-1).nunique() if y.index.nlevels > 1 else len(y)
        if rows < MIN_ROWS:
            raise ValueError(f"y has {rows} rows, too few to fit on. Pass at least {MIN_ROWS}.")
        layout, values = read_frame(y)
        if (empty := np.isnan(values).all(axis=0)).any():
            raise ValueError(
                f"y has no values at all for {listing(layout.series[empty])}. Drop them."
            )
        if X is None:
            if past_only:
                raise ValueError(f"past_covariates names {listing(past_only)}, but X is None.")
            return cls(layout, None, RowBuffer.new(values))
        inside = layout.place(X.index, np.empty((len(X), 0)), "X").row
        _check_overlap(inside, np.flatnonzero(~np.isnan(values).all(axis=1)))
        X = X[(inside >= 0) & (inside < len(values))]
        coder = CovariateCoder.infer(X, past_only)
        placed = layout.place(X.index, coder.encode(X), "X")
        covariates = placed.dense(0, len(values), layout.n_instances)
        return cls(layout, coder, RowBuffer.new(values, covariates))

    @property
    def known(self) -> np.ndarray:
        """Whether each coded covariate is known ahead."""
        return np.zeros(0, bool) if self.coder is None else self.coder.known

    def read(self, y: pd.DataFrame, X: pd.DataFrame | None) -> tuple[Rows, Rows | None]:
        """Check new frames against the fitted ones."""
        rows = self.layout.read(y, "y")
        if X is None and self.coder is not None:
            raise ValueError(
                f"X is missing, but fit had the columns {listing(self.coder.columns)}. Pass X for "
                "the new rows, with NaN where a value is unknown."
            )
        if not len(y):
            raise ValueError("y has no rows. Pass at least one.")
        stop = int(rows.row.max()) + 1
        if stop > MAX_ROWS_PER_TIME * (self.history.stop + len(y)):
            raise ValueError(
                f"y has the time {y.index[rows.row.argmax()]}, {stop - self.history.stop} steps "
                f"after the cutoff {self.cutoff[0]}. Correct it or, if it is right, fit again."
            )
        covariates = None if X is None else self._covariates(X, future=False)
        if covariates is not None:
            _check_overlap(covariates.row, rows.row)
        return rows, covariates

    def _covariates(self, X: pd.DataFrame, future: bool) -> Rows:
        if self.coder is None:
            raise ValueError("X was passed, but fit had none. Drop X, or fit again with it.")
        return self.layout.place(X.index, self.coder.encode(X, future), "X")

    def merged(self, y: Rows, X: Rows | None, keep: int | None = None) -> "LabelledRows":
        """Write new rows over the held ones. Covariates after the newest value are left out.

        With ``keep``, rows further back than that many before the new ones are not held.
        """
        old, n_instances = self.history, self.layout.n_instances
        stop = max(old.stop, int(y.row.max()) + 1)
        if keep is None:
            start = min(old.start, int(y.row.min()))
        else:
            start = max(old.start, min(stop, max(int(y.row.min()), old.stop)) - keep)
        old = old.since(min(start, old.stop))
        values = _moved(old.values, old.start, start, stop)
        y.write(values.reshape(len(values), n_instances, -1), start)
        covariates = _moved(old.covariates[: len(old.values)], old.start, start, stop)
        if X is not None:
            X.write(covariates, start)
        history = replace(old, start=start, values=values, covariates=covariates)
        if start < old.start:  # what was remembered of dropped rows may now lie in the future
            history = replace(RowBuffer.new(values, covariates), start=start)
        return replace(self, history=history)

    def ahead(self, X: pd.DataFrame | None, rows: np.ndarray, horizon: int) -> RowBuffer:
        """Add the covariates known ahead, which must cover every future one of ``rows``."""
        history, future = self.history, rows[rows >= self.history.stop]
        if X is not None and self.coder is None:
            self._covariates(X, future=True)
        if not len(future) or not self.known.any():
            return history
        stop, n_instances = int(future.max()) + 1 + horizon, self.layout.n_instances
        covariates = _moved(history.covariates, history.start, history.start, stop)
        given = np.zeros((stop - history.stop, n_instances), bool)
        if X is not None:
            placed = self._covariates(X, future=True)
            placed = placed[(placed.row >= history.stop) & (placed.row < stop)]
            placed.write(covariates, history.start)
            given[placed.row - history.stop, placed.instance] = True
        if (missing := ~given[future - history.stop].T.ravel()).any():
            raise ValueError(
                f"X lacks {missing.sum()} of the rows to forecast: "
                f"{listing(self.layout.index(future)[missing], 12)}. Pass X for every one (NaN "
                "where unknown; to_grid(X) adds absent rows), or list the columns that are not "
                "known ahead in past_covariates."
            )
        return replace(history, covariates=covariates)

    def rows(self, fh: ForecastingHorizon) -> np.ndarray:
        """Return the grid rows that a horizon names."""
        values, last = fh.to_pandas(), self.history.stop - 1
        if fh.is_relative and values.dtype.kind in "iu":
            return last + values.to_numpy(np.int64)
        if fh.is_relative:
            cutoff = self.cutoff[0]
            values = pd.Index([cutoff + offset for offset in values])
        return self.layout.grid.rows(values, "fh")

    @property
    def cutoff(self) -> pd.Index:
        """The time of the newest row."""
        return self.layout.grid.times(np.array([self.history.stop - 1]))


def _check_overlap(x_rows: np.ndarray, y_rows: np.ndarray) -> None:
    if (share := np.isin(y_rows, x_rows).mean()) < 0.5:
        raise ValueError(
            f"X has rows at only {share:.0%} of the times of y. Give both the same index, with "
            "NaN where a covariate is unknown."
        )


def _moved(array: np.ndarray, first: int, start: int, stop: int) -> np.ndarray:
    """Copy an array whose first row is ``first`` into rows ``start`` to ``stop``, NaN elsewhere."""
    result = np.full((stop - start, *array.shape[1:]), np.nan)
    if len(array):
        part = array[: stop - first]
        result[first - start : first - start + len(part)] = part
    return result
