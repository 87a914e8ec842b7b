"""Forecasts from many cutoffs: which rows each may see, and how the results are laid out."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sktime.split import ExpandingWindowSplitter, SlidingWindowSplitter
from sktime.utils.validation.forecasting import check_cv, check_fh

from sktime_glide.forecasting.base import MAX_STEPS_AHEAD, GridForecaster
from sktime_glide.forecasting.isolation import all_or_nothing, snapshot
from sktime_glide.frames import Layout, Rows
from sktime_glide.frames.buffer import RowBuffer, padded
from sktime_glide.frames.labelled import LabelledRows
from sktime_glide.frames.tidy import series_columns


class RollingForecaster(GridForecaster):
    """Answers ``update_predict`` from one batch of origins, where sktime would loop."""

    def _from_origins(
        self,
        store: LabelledRows,
        X: pd.DataFrame | None,
        origins: np.ndarray,
        steps: np.ndarray,
        forecast: Callable[..., np.ndarray],
    ) -> np.ndarray:
        """Return (origin, step, series, ...) for positive ``steps``."""
        self._check_reach(store.history, origins[0])
        history = store.ahead(X, np.unique(origins[:, None] + steps - 1), self._horizon)
        return self._finite(forecast(history, origins, int(steps[-1]))[:, steps - 1])

    def _steps(self, fh: Any) -> np.ndarray:
        fh = check_fh(deepcopy(fh))
        steps = self._store.rows(fh) + 1 - self._store.history.stop
        if not fh.is_relative or not 0 < steps[0] <= steps[-1] <= MAX_STEPS_AHEAD:
            raise ValueError(f"fh must be relative steps from 1 to {MAX_STEPS_AHEAD}; found {fh}.")
        return steps

    def _read_later(self, y: Any, X: pd.DataFrame | None) -> tuple[Rows, Rows | None]:
        """Read the rows of a backtest. New series join first, before the model sees any value."""
        store, positions = self._store.grown(y, X)
        rows = store.read(y, X)
        self._admit(store, positions)
        self._hold(store)
        return rows

    @all_or_nothing
    def update_predict(
        self,
        y: Any,
        cv: Any = None,
        X: Any = None,
        update_params: bool = True,
        reset_forecaster: bool = True,
    ) -> Any:
        """Update and forecast at each split of ``y``, as sktime's method of this name does.

        Parameters
        ----------
        y : pd.DataFrame or pd.Series
            Rows that follow, or overlap, those that the model holds.
        cv : sktime splitter, optional
            Gives the cutoffs and the horizon. By default every row is a cutoff, one step ahead.
        X : pd.DataFrame, optional
            Covariates for the rows of ``y`` and for every step ahead.
        update_params : bool, default=True
            Train at each cutoff.
        reset_forecaster : bool, default=True
            Leave the model as it was.

        Returns
        -------
        pd.DataFrame or pd.Series
            For one step, laid out as ``y``. For several, the columns of each cutoff side by side.
        """
        self.check_is_fitted()
        cv = ExpandingWindowSplitter(initial_window=1) if cv is None else check_cv(cv)
        model = snapshot(self) if reset_forecaster else self
        y, X = self._as_frame(y, "y"), self._as_frame(X, "X")
        steps, (rows, covariates) = self._steps(cv.get_fh()), model._read_later(y, X)
        if not reset_forecaster:
            self._check_jumps(rows)
        origins, used = cutoffs(cv, y, rows)
        if update_params:
            values = model._training_at(
                origins, steps, rows[used], covariates, X, int(rows.row.min())
            )
        else:
            store = model._store.merged(rows[used], covariates) if used.any() else model._store
            values = model._from_origins(store, X, origins, steps, model._forecast)
            model._hold(store)
        frame = wide(model._store.layout, values, origins, steps, model._container == "pd.Series")
        return model._like_y(frame) if len(steps) == 1 else frame

    def _training_at(
        self,
        origins: np.ndarray,
        steps: np.ndarray,
        rows: Rows,
        covariates: Rows | None,
        X: pd.DataFrame | None,
        first: int,
    ) -> np.ndarray:
        """Go back to the row ``first``, then train on ``rows`` and forecast, origin by origin."""
        before, forecasts = self._store, []
        blank = Rows(
            np.array([first]), np.zeros(1, int), np.full((1, rows.values.shape[1]), np.nan)
        )
        start = before.merged(blank, None)
        self._store = replace(start, history=start.history.until(first))
        for origin in origins:
            if (new := (rows.row >= first) & (rows.row < origin)).any():
                self._absorb(self._store, rows[new], covariates, update_params=True)
            first = origin
            forecasts.append(
                self._from_origins(self._store, X, origin[None], steps, self._forecast)
            )
        if before.history.stop > self._store.history.stop:
            self._hold(before.merged(rows, covariates) if len(rows.row) else before)
        return np.concatenate(forecasts)


def cutoffs(cv: Any, y: pd.DataFrame, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """Return each split's origin, and which rows of ``y`` some training window holds."""
    grid_rows, position = np.unique(rows.row, return_inverse=True)
    times = y.index if y.index.nlevels == 1 else y.index.unique(-1).sort_values()
    if _skips_no_row(cv) and len(ends := cv.get_cutoffs(times)):
        return grid_rows[ends] + 1, position <= ends[-1]
    used, origins = np.zeros(len(grid_rows), bool), []
    for train, _ in cv.split(times):
        used[train] = True
        origins.append(grid_rows[train[-1]] + 1 if len(train) else grid_rows[0])
    if not origins:
        raise ValueError(f"cv makes no split of the {len(times)} rows of y. Pass more rows.")
    return np.array(origins), used[position]


def _skips_no_row(cv: Any) -> bool:
    """Tell the common splitters, whose cutoffs say it all: listing their splits is slow."""
    if type(cv) not in (ExpandingWindowSplitter, SlidingWindowSplitter):
        return False
    lengths = cv.step_length, cv.window_length
    if not all(isinstance(length, int) and length > 0 for length in lengths):
        return False
    if type(cv) is ExpandingWindowSplitter:
        return True
    return cv.start_with_window and cv.initial_window is None and lengths[0] <= lengths[1]


def wide(
    layout: Layout, values: np.ndarray, origins: np.ndarray, steps: np.ndarray, series: bool
) -> pd.DataFrame:
    """Lay (origin, step, series) out as sktime's ``update_predict`` does."""
    if len(steps) == 1:
        return layout.frame(values[:, 0], origins + steps[0] - 1)
    rows, position = np.unique(origins[:, None] + steps - 1, return_inverse=True)
    shape = (len(origins), len(steps), layout.n_instances, -1)
    table = np.full((layout.n_instances, len(rows), len(origins), len(layout.columns)), np.nan)
    table[:, position.reshape(shape[:2]), np.arange(len(origins))[:, None]] = np.moveaxis(
        values.reshape(shape), 2, 0
    )
    times = layout.grid.times(origins - 1).rename(None)
    columns = (
        times if series else pd.MultiIndex.from_product([times, layout.columns.to_flat_index()])
    )
    return pd.DataFrame(table.reshape(-1, len(columns)), layout.index(rows), columns, copy=False)


def tidy(
    layout: Layout,
    history: RowBuffer,
    origins: np.ndarray,
    steps: np.ndarray,
    columns: dict[Any, np.ndarray],
) -> pd.DataFrame:
    """Give one row for each cutoff, step and series; each column is (origin, step, series)."""
    n = history.values.shape[1]
    rows = (origins[:, None] + steps - 1).ravel()
    actual = padded(history.values, int(rows.max()) + 1 - history.start)[rows - history.start]
    labels = {
        "cutoff": layout.grid.times(origins - 1).repeat(len(steps) * n),
        "time": layout.grid.times(rows).repeat(n),
        "step": np.tile(steps.repeat(n), len(origins)),
    }
    values = {name: array.ravel() for name, array in {"actual": actual, **columns}.items()}
    series = series_columns(layout, np.tile(np.arange(n), len(rows)), [*labels, *values])
    return pd.DataFrame(labels | series | values, copy=False)
