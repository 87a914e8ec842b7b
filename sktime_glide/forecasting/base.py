"""sktime's forecaster interface over a model that works on arrays."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from functools import wraps
from typing import Any, Self

import numpy as np
import pandas as pd
from sktime.datatypes import convert_to
from sktime.forecasting.base import BaseForecaster, ForecastingHorizon
from sktime.utils.validation.forecasting import check_fh

from sktime_glide.frames import Rows, as_frame
from sktime_glide.frames.buffer import RowBuffer
from sktime_glide.frames.labelled import LabelledRows

DEFAULT_HORIZON = 12
MAX_STEPS_AHEAD = 100_000
_FRAMES = ["pd.DataFrame", "pd-multiindex", "pd_multiindex_hier"]
_HELD_VALUES, _SPARE_ROWS = 2_000_000, 256


def all_or_nothing(method: Callable[..., Any]) -> Callable[..., Any]:
    """Make a method leave the forecaster as it was if it raises."""

    @wraps(method)
    def guarded(self: "GridForecaster", *args: Any, **kwargs: Any) -> Any:
        before = dict(self.__dict__)
        try:
            return method(self, *args, **kwargs)
        except BaseException:
            self.__dict__ = before
            raise

    return guarded


class GridForecaster(BaseForecaster):
    """Checks frames at the door, holds a bounded history, and labels forecasts on the way out.

    A subclass sees only arrays. It implements ``_train``, ``_retrain``, ``_forecast`` and
    ``_context``. pandas input does not pass through sktime's own checks: they cost more than a
    forecast, and refuse data without saying which row or column is at fault.
    """

    _tags = {
        "authors": "sktime-glide developers",
        "maintainers": "sktime-glide developers",
        "y_inner_mtype": _FRAMES,
        "X_inner_mtype": _FRAMES,
        "requires-fh-in-fit": False,
        "X-y-must-have-same-index": False,
        "capability:multivariate": True,
        "capability:exogenous": False,
        "capability:missing_values": True,
        "capability:insample": True,
        "capability:update": True,
    }
    _store: LabelledRows
    _fh: ForecastingHorizon | None

    def _train(self, store: LabelledRows, horizon: int) -> None:
        raise NotImplementedError

    def _retrain(self, store: LabelledRows, new_rows: int) -> None:
        """Learn from new rows; by default, from scratch."""
        self._train(store, self._horizon)

    def _forecast(self, history: RowBuffer, origins: np.ndarray, steps: int) -> np.ndarray:
        """Return (origin, step, series), reading only the values before each origin."""
        raise NotImplementedError

    def _context(self) -> int:
        """Return how many rows before an origin its forecast reads."""
        raise NotImplementedError

    def _past_only(self) -> list[Any]:
        return []

    # The way in

    def _as_frame(self, data: Any, name: str) -> pd.DataFrame | None:
        if data is None or (name == "X" and not self.get_tag("capability:exogenous")):
            return None
        if not _is_plain(data):
            X, y, *_ = super()._check_X_y(**{name: data})
            return y if name == "y" else X
        frame = as_frame(data, name)
        if isinstance(data, np.ndarray) and self.is_fitted:
            # An array has no labels: its rows are those after the cutoff.
            layout, coder = self._store.layout, self._store.coder
            columns = coder.columns if name == "X" and coder else layout.columns
            frame.index = layout.grid.times(self._store.history.stop + np.arange(len(frame)))
            frame.columns = columns if len(columns) == frame.shape[1] else frame.columns
        return frame if name == "y" or frame.shape[1] else None

    def _check_X_y(self, X: Any = None, y: Any = None, **_: Any) -> tuple[Any, Any, None, None]:
        frame = self._as_frame(y, "y")
        if frame is not None and not self.is_fitted and _is_plain(y):
            mtype = _FRAMES[min(frame.index.nlevels, 3) - 1]
            mtype = "np.ndarray" if isinstance(y, np.ndarray) else mtype
            self._remember_type("pd.Series" if isinstance(y, pd.Series) else mtype, frame.columns)
            self._series_name = y.name if isinstance(y, pd.Series) else None
        return self._as_frame(X, "X"), frame, None, None

    def _check_X(self, X: Any = None) -> tuple[Any, None]:
        if isinstance(X, np.ndarray) and self._store.coder and len(X) > self._store.history.stop:
            raise ValueError(
                "X is an array longer than the history, so it may hold past rows too. Pass only "
                "the rows after the cutoff, or a DataFrame with times."
            )
        return self._as_frame(X, "X"), None

    def _remember_type(self, mtype: str, columns: pd.Index) -> None:
        self._y_metadata = {"mtype": mtype, "feature_names": columns.tolist()}
        self._y_mtype_last_seen = mtype

    def _update_y_X(self, y: Any, X: Any = None, enforce_index_type: Any = None) -> None:
        if self.get_config()["remember_data"]:
            super()._update_y_X(y, X)

    def _check_fh(self, fh: Any, pred_int: bool = False) -> ForecastingHorizon | None:
        if fh is not None:
            self._fh = check_fh(deepcopy(fh))
        elif self._fh is None and self.is_fitted:
            raise ValueError("No forecasting horizon was given. Pass `fh` to `fit` or `predict`.")
        return self._fh

    def _hold(self, store: LabelledRows) -> None:
        self._store = replace(store, history=store.history.tail(self._capacity))
        self._cutoff = store.cutoff

    def _fit(self, y: pd.DataFrame, X: pd.DataFrame | None, fh: ForecastingHorizon | None) -> Self:
        store = LabelledRows.new(y, X, self._past_only())
        rows, n_series = store.history.values.shape
        farthest = 0 if fh is None else int(store.rows(fh).max()) + 1 - rows
        self._horizon = farthest if farthest > 0 else DEFAULT_HORIZON
        self._train(store, self._horizon)
        self._capacity = max(min(rows, _HELD_VALUES // n_series), self._context() + _SPARE_ROWS)
        self._hold(store)
        return self

    def fit_predict(self, y: Any, X: Any = None, fh: Any = None, X_pred: Any = None) -> Any:
        """Fit, then forecast; the future rows of ``X`` serve if ``X_pred`` is not given."""
        if X_pred is None and isinstance(X, np.ndarray) and X.ndim <= 2:
            X_pred = X[len(y) :]
        return self.fit(y, X, fh).predict(X=X if X_pred is None else X_pred)

    update = all_or_nothing(BaseForecaster.update)

    def _update(
        self, y: pd.DataFrame, X: pd.DataFrame | None = None, update_params: bool = True
    ) -> Self:
        self._absorb(*self._store.read(y, X), update_params)
        return self

    def _absorb(self, y: Rows, X: Rows | None, update_params: bool) -> None:
        store = self._store.merged(y, X, keep=self._capacity)
        if update_params:
            self._retrain(store, max(store.history.stop - self._store.history.stop, 1))
        self._hold(store)

    # The way out

    def _earliest(self, history: RowBuffer) -> int:
        """Return the first row whose forecast needs no row that has been dropped."""
        return history.start + self._context() * history.trimmed

    def _check_reach(self, history: RowBuffer, row: int) -> None:
        if row < self._earliest(history):
            first = self._store.layout.grid.times(np.array([self._earliest(history)]))[0]
            raise ValueError(
                f"The rows that this model holds allow forecasts from {first} on. Ask for later "
                "times, or pass the older rows to predict_residuals or predict_rolling."
            )

    def _at_rows(
        self, history: RowBuffer, rows: np.ndarray, forecast: Callable[..., np.ndarray]
    ) -> np.ndarray:
        """Return (row, series, ...): one step ahead for past rows, from the cutoff for others."""
        past, steps = rows[rows < history.stop], rows[rows >= history.stop] - history.stop
        self._check_reach(history, rows[0])
        if len(steps) and steps[-1] >= MAX_STEPS_AHEAD:
            raise ValueError(
                f"fh reaches {steps[-1] + 1} steps ahead; the limit is {MAX_STEPS_AHEAD}."
            )
        parts = [forecast(history, past, 1)[:, 0]] if len(past) else []
        if len(steps):
            parts.append(forecast(history, np.array([history.stop]), int(steps[-1]) + 1)[0, steps])
        return np.concatenate(parts)

    def _labelled(
        self,
        fh: ForecastingHorizon,
        X: Any,
        forecast: Callable[..., np.ndarray],
        columns: Any = None,
    ) -> pd.DataFrame:
        rows = self._store.rows(fh)
        values = self._at_rows(self._store.ahead(X, rows, self._horizon), rows, forecast)
        return self._store.layout.frame(self._finite(values), rows, columns)

    def _finite(self, values: np.ndarray) -> np.ndarray:
        if not np.isfinite(values).all():
            raise ValueError(
                "The forecast is not finite: training diverged, or the data is near the largest "
                "float. Fit again with a lower learning_rate, or rescale y."
            )
        return values

    def _like_y(self, frame: pd.DataFrame) -> Any:
        mtype = self._y_metadata["mtype"]
        if mtype == "pd.Series":
            return frame.iloc[:, 0].rename(self._series_name)
        if mtype in _FRAMES:
            return frame
        return convert_to(frame, mtype, store=self._converter_store_y, store_behaviour="freeze")

    def _predict(self, fh: ForecastingHorizon, X: pd.DataFrame | None) -> pd.DataFrame:
        return self._labelled(fh, X, self._forecast)

    @all_or_nothing
    @wraps(BaseForecaster.predict)
    def predict(self, fh: Any = None, X: Any = None) -> Any:  # noqa: D102
        self.check_is_fitted()
        return self._like_y(self._predict(self._check_fh(fh), self._check_X(X)[0]))

    predict_quantiles = all_or_nothing(BaseForecaster.predict_quantiles)
    predict_interval = all_or_nothing(BaseForecaster.predict_interval)
    predict_var = all_or_nothing(BaseForecaster.predict_var)
    predict_proba = all_or_nothing(BaseForecaster.predict_proba)

    @all_or_nothing
    def update_predict_single(
        self, y: Any = None, fh: Any = None, X: Any = None, update_params: bool = True
    ) -> Any:
        """Take new rows, then forecast; ``X`` covers both the new rows and the horizon."""
        self.check_is_fitted()
        X = self._as_frame(X, "X")
        return self.update(y, X, update_params).predict(fh, X)

    def predict_residuals(self, y: Any = None, X: Any = None) -> Any:
        """Return ``y`` less its forecast, which is one step ahead for rows up to the cutoff.

        Parameters
        ----------
        y : pd.DataFrame or pd.Series, optional
            The actual values; by default the rows that the model holds.
        X : pd.DataFrame, optional
            Covariates for the rows of ``y`` that the model does not hold.
        """
        self.check_is_fitted()
        store, X = self._store, self._as_frame(X, "X")
        layout, history = store.layout, store.history
        if y is None:
            held = history.since(self._earliest(history))
            frame = layout.frame(held.values, np.arange(held.start, held.stop))
        else:
            frame = as_frame(y, "y") if isinstance(y, np.ndarray) else self._as_frame(y, "y")
        actual = layout.read(frame, "y")
        if actual.row.min() < history.start:
            store = store.merged(actual[actual.row < history.start], store.read(frame, X)[1])
        rows, position = np.unique(actual.row, return_inverse=True)
        history = store.ahead(X, rows, self._horizon)
        fitted = self._at_rows(history, rows, self._forecast).reshape(
            len(rows), layout.n_instances, -1
        )
        residuals = actual.values - self._finite(fitted)[position, actual.instance]
        return self._like_y(pd.DataFrame(residuals, frame.index, layout.columns))


def _is_plain(data: Any) -> bool:
    """Tell frames and 2-D arrays from the containers that sktime has to convert."""
    if isinstance(data, pd.DataFrame):
        return not (data.size and isinstance(data.iat[0, 0], pd.Series))
    return isinstance(data, pd.Series) or (isinstance(data, np.ndarray) and data.ndim <= 2)
