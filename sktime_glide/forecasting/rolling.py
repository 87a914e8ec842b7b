"""Forecasts from many cutoffs: which rows each may see, and how the results are laid out."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sktime.forecasting.base import BaseForecaster
from sktime.split import ExpandingWindowSplitter, SlidingWindowSplitter
from sktime.utils.validation.forecasting import check_fh

from sktime_glide.forecasting.base import MAX_STEPS_AHEAD, GridForecaster, all_or_nothing
from sktime_glide.frames import Layout, Rows
from sktime_glide.frames.buffer import RowBuffer, padded
from sktime_glide.frames.labelled import LabelledRows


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

    update_predict = all_or_nothing(BaseForecaster.update_predict)

    def _predict_moving_cutoff(
        self,
        y: Any,
        cv: Any,
        X: Any = None,
        update_params: bool = True,
        reset_forecaster: bool = True,
    ) -> Any:
        steps, (rows, covariates) = self._steps(cv.get_fh()), self._store.read(y, X)
        origins, used = cutoffs(cv, y, rows)
        before = dict(self.__dict__)
        if update_params:
            first, forecasts = int(rows.row.min()), []
            start = self._store.merged(rows[[rows.row.argmin()]], None)
            self._store = replace(start, history=start.history.until(first))
            for origin in origins:
                if (new := used & (rows.row >= first) & (rows.row < origin)).any():
                    self._absorb(rows[new], covariates, update_params=True)
                first = origin
                forecasts.append(
                    self._from_origins(self._store, X, origin[None], steps, self._forecast)
                )
            values = np.concatenate(forecasts)
            if before["_store"].history.stop > self._store.history.stop:
                self._hold(before["_store"].merged(rows[used], covariates))
        else:
            store = self._store.merged(rows[used], covariates) if used.any() else self._store
            values = self._from_origins(store, X, origins, steps, self._forecast)
            self._hold(store)
        if reset_forecaster:
            self.__dict__ = before
        series = self._y_metadata["mtype"] == "pd.Series"
        frame = wide(self._store.layout, values, origins, steps, series)
        return self._like_y(frame) if len(steps) == 1 else frame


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
        "series": layout.series.to_flat_index()[np.tile(np.arange(n), len(rows))],
    }
    return pd.DataFrame(labels | {k: v.ravel() for k, v in {"actual": actual, **columns}.items()})
