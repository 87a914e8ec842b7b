"""The one base class of GLIDE and the baselines: sktime's interface over a model of arrays.

Every use of a private name of sktime's forecasters is here, so when sktime changes its internals,
this is the one file to revise. pandas input does not pass through sktime's own checks: they cost
more than a forecast, and refuse data without saying which row or column is at fault.
"""

import logging
import warnings
from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import replace
from functools import partial, wraps
from importlib import import_module
from importlib.util import find_spec
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import ndtr, roots_hermitenorm
from sktime.datatypes import convert_to
from sktime.forecasting.base import BaseForecaster, ForecastingHorizon
from sktime.utils.validation.forecasting import check_alpha, check_fh

from sktime_glide._checks import check_integer
from sktime_glide.forecasting import containers, rolling
from sktime_glide.forecasting.containers import is_plain, is_unlabelled, n_times
from sktime_glide.forecasting.isolation import Method, all_or_nothing, snapshot
from sktime_glide.frames import Layout, Rows, as_frame
from sktime_glide.frames.absent import refuse_new_absent_zeros
from sktime_glide.frames.buffer import RowBuffer
from sktime_glide.frames.jumps import check_new_rows
from sktime_glide.frames.labelled import LabelledRows
from sktime_glide.frames.layout import Positions
from sktime_glide.transformations.transformer import past_only_columns

logger = logging.getLogger(__name__)

DEFAULT_HORIZON = 12
_HELD_VALUES, _SPARE_ROWS = 2_000_000, 256
_SCORES, _WEIGHTS = roots_hermitenorm(9)  # Gauss-Hermite quadrature over normal scores
_FRAMES = ["pd.DataFrame", "pd-multiindex", "pd_multiindex_hier"]
# What `_interface_state` and `_restore_interface` carry, or `__init__` sets.
_INTERFACE = {
    *("_fh", "_cutoff", "_state", "_is_vectorized", "_y_metadata", "_y_mtype_last_seen"),
    *("_series_name", "_config_dynamic"),
}


def reads_only(method: Method) -> Method:
    """Decorate a method that forecasts: it sees one state, and keeps only a horizon that it got."""

    @wraps(method)
    def guarded(self: GridForecaster, *args: Any, **kwargs: Any) -> Any:
        view = snapshot(self)
        before, result = view._fh, method(view, *args, **kwargs)
        if view._fh is not before:
            self._fh = view._fh
        return result

    return guarded


def distribution_base() -> type:
    """Return the base class of what ``predict_proba`` gives: skpro's, or sktime's stand-in."""
    if find_spec("skpro") is None:
        return import_module("sktime.base._proba._base").BaseDistribution
    return import_module("skpro.distributions.base").BaseDistribution


class GridForecaster(BaseForecaster):
    """Validates frames, holds a bounded history, and labels forecasts on the way out.

    A subclass sees only arrays. It implements ``_train``, ``_context``, and ``_forecast`` or
    ``_quantiles``; the other hooks have defaults. Hooks replace a fitted attribute and never change
    it in place, so that a refused call leaves nothing half done.
    """

    _tags: dict[str, Any] = {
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
    _converter_store_y: dict[str, Any]
    _series_name: Any = None

    # Hooks

    def _train(self, store: LabelledRows, horizon: int) -> None:
        raise NotImplementedError

    def _retrain(self, store: LabelledRows, new_rows: int) -> None:
        """Learn from new rows; by default, from scratch."""
        self._train(store, self._horizon)

    def _regroup(self, store: LabelledRows, positions: Positions) -> None:
        """Take in new series, or let some go; by default, train from scratch.

        ``store`` has the new layout, and ``positions`` says where each of its series and
        instances stood before. In ``update`` it has the new rows too. In a backtest it has only
        the rows held so far, in which the new series are all NaN.
        """
        self._train(store, self._horizon)

    def _forecast(self, history: RowBuffer, origins: np.ndarray, steps: int) -> np.ndarray:
        """Return (origin, step, series), reading only the values before each origin."""
        return self._quantiles(history, origins, steps, [0.5])[..., 0]

    def _quantiles(
        self, history: RowBuffer, origins: np.ndarray, steps: int, alpha: Any
    ) -> np.ndarray:
        """Return (origin, step, series, level). The level 0.5 is the point forecast."""
        raise NotImplementedError

    def _variances(self, history: RowBuffer, origins: np.ndarray, steps: int) -> np.ndarray:
        """Return (origin, step, series); by default, by quadrature over a few quantiles."""
        quantiles = self._quantiles(history, origins, steps, ndtr(_SCORES))
        mean = np.average(quantiles, -1, _WEIGHTS, keepdims=True)
        return np.average(np.square(quantiles - mean), -1, _WEIGHTS)

    def _covariance_frame(self, fh: ForecastingHorizon, X: pd.DataFrame | None) -> pd.DataFrame:
        """Answer ``predict_var(cov=True)``: each variable's covariance between the times."""
        raise NotImplementedError("Only each step's own variance is modelled: use cov=False.")

    def _distribution(self, fh: ForecastingHorizon, X: pd.DataFrame | None, marginal: bool) -> Any:
        """Answer ``predict_proba``; by default, a normal around the point forecast."""
        return super()._predict_proba(fh=fh, X=X, marginal=marginal)

    def _context(self) -> int:
        """Return how many rows before an origin its forecast reads."""
        raise NotImplementedError

    def _past_only(self, columns: pd.Index) -> list[Any]:
        """Return the labels of the columns not known ahead, given those of ``X``, if any."""
        return []

    def _holidays(self) -> Any:
        """Return the ``holidays`` parameter, which ``store.calendar`` then reflects."""
        return None

    def _check_names(self, layout: Layout) -> None:
        """Refuse parameters that name unknown series: in ``fit`` only, as some may be dropped."""

    def _pretrain_frames(
        self, y: pd.DataFrame, X: pd.DataFrame | None, fh: ForecastingHorizon | None
    ) -> Any:
        """Learn from a panel, going on from ``self._pretrained``; return what was learned."""
        raise NotImplementedError

    def _with_covariates(self, X: pd.DataFrame | None, rows: np.ndarray) -> RowBuffer:
        """Return the held rows, with the covariates that a forecast of these rows needs."""
        return self._store.ahead(X, rows, self._horizon)

    def _fitted_html(self) -> str:
        """Return the report that a notebook shows below sktime's diagram of the parameters."""
        return ""

    # sktime's public methods

    update = all_or_nothing(BaseForecaster.update)
    pretrain = all_or_nothing(BaseForecaster.pretrain)
    predict_var = reads_only(BaseForecaster.predict_var)
    predict_proba = reads_only(BaseForecaster.predict_proba)

    @reads_only
    @wraps(BaseForecaster.predict)
    def predict(self, fh: Any = None, X: Any = None) -> Any:  # noqa: D102
        return self._like_y(self._predict(*self._request(fh, X)))

    @reads_only
    @wraps(BaseForecaster.predict_quantiles)
    def predict_quantiles(self, fh: Any = None, X: Any = None, alpha: Any = None) -> pd.DataFrame:  # noqa: D102
        fh, X = self._request(fh, X)
        return self._predict_quantiles(fh, X, check_alpha([0.05, 0.95] if alpha is None else alpha))

    @reads_only
    @wraps(BaseForecaster.predict_interval)
    def predict_interval(self, fh: Any = None, X: Any = None, coverage: Any = 0.9) -> pd.DataFrame:  # noqa: D102
        fh, X = self._request(fh, X)
        return self._predict_interval(fh, X, check_alpha(coverage, name="coverage"))

    def fit_predict(self, y: Any, X: Any = None, fh: Any = None, X_pred: Any = None) -> Any:
        """Fit, then forecast; the future rows of ``X`` serve if ``X_pred`` is not given."""
        if X_pred is None and is_unlabelled(X):
            X_pred = containers.rows_from(X, n_times(y))
        return self.fit(y, X, fh).predict(X=X if X_pred is None else X_pred)

    @all_or_nothing
    def update_predict_single(
        self, y: Any = None, fh: Any = None, X: Any = None, update_params: bool = True
    ) -> Any:
        """Take new rows, then forecast; ``X`` covers both the new rows and the horizon."""
        self.check_is_fitted()
        X = self._as_frame(X, "X")
        return self.update(y, X, update_params).predict(fh, X)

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
        return rolling.update_predict(self, y, cv, X, update_params, reset_forecaster)

    @reads_only
    def predict_residuals(self, y: Any = None, X: Any = None) -> Any:
        """Return ``y`` less its forecast, which is one step ahead for rows up to the cutoff.

        Parameters
        ----------
        y : pd.DataFrame or pd.Series, optional
            The actual values; by default the rows that the model holds.
        X : pd.DataFrame, optional
            Covariates for the rows of ``y`` that the model does not hold.
        """
        return rolling.residuals(self, y, X)

    @property
    def fh(self) -> Any:
        """The horizon last passed to ``fit`` or ``predict``, else the constructor's."""
        return vars(self)["fh"] if self._fh is None and "fh" in vars(self) else super().fh

    @fh.setter
    def fh(self, value: Any) -> None:
        # sktime's property is read-only. It hides this entry from everything but `get_params`.
        self.__dict__["fh"], self._fh = value, None

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the constructor's parameters."""
        given = super().get_params(deep)
        return given | {"fh": vars(self)["fh"]} if "fh" in given else given

    # sktime's hooks

    def _fit(self, y: pd.DataFrame, X: pd.DataFrame | None, fh: ForecastingHorizon | None) -> Self:
        columns = pd.Index([]) if X is None else X.columns
        listed = self._past_only(columns)
        past_only = listed if X is None else past_only_columns(X, y.columns, listed)
        store = LabelledRows.new(y, X, past_only, self._holidays())
        rows = len(store.history.values)
        self._horizon = farthest_step(store, fh)
        _warn_of_placeholders(store)
        self._check_names(store.layout)
        self._train(store, self._horizon)
        self._set_capacity(rows, store)
        self._hold(store)
        return self

    def _update(
        self, y: pd.DataFrame, X: pd.DataFrame | None = None, update_params: bool = True
    ) -> Self:
        store, positions = self._store.grown(y, X)
        rows, covariates = store.read(y, X)
        self._check_jumps(rows)
        refuse_new_absent_zeros(store.history, rows, store.layout.n_instances)
        self._absorb(store, rows, covariates, update_params, positions)
        if self._store.history.stop > store.history.stop:
            _warn_of_placeholders(self._store)
        return self

    def _pretrain(
        self, y: pd.DataFrame, X: pd.DataFrame | None = None, fh: ForecastingHorizon | None = None
    ) -> Self:
        self.pretrained_ = self._pretrain_frames(y, X, fh)
        return self

    def _predict(self, fh: ForecastingHorizon, X: pd.DataFrame | None) -> pd.DataFrame:
        return self._labelled(fh, X, self._forecast)

    def _predict_quantiles(
        self, fh: ForecastingHorizon, X: pd.DataFrame | None, alpha: list[float]
    ) -> pd.DataFrame:
        return self._quantile_frame(fh, X, list(alpha), (tuple(alpha),))

    def _predict_interval(
        self, fh: ForecastingHorizon, X: pd.DataFrame | None, coverage: list[float]
    ) -> pd.DataFrame:
        alpha = [0.5 + side * float(share) for share in coverage for side in (-0.5, 0.5)]
        return self._quantile_frame(fh, X, alpha, (tuple(coverage), ("lower", "upper")))

    def _predict_var(
        self, fh: ForecastingHorizon, X: pd.DataFrame | None = None, cov: bool = False
    ) -> pd.DataFrame:
        return self._covariance_frame(fh, X) if cov else self._labelled(fh, X, self._variances)

    def _predict_proba(
        self, fh: ForecastingHorizon, X: pd.DataFrame | None, marginal: bool = True
    ) -> Any:
        return self._distribution(fh, X, marginal)

    def _check_X_y(self, X: Any = None, y: Any = None, **pretraining: Any) -> tuple[Any, ...]:
        follows = not pretraining
        if y is None or self.is_fitted:
            frame = self._as_frame(y, "y", follows)
        elif not is_plain(y):
            frame = self._converted(y, "y")
        else:
            frame = as_frame(y, "y")
            mtype = _FRAMES[min(frame.index.nlevels, 3) - 1]
            mtype = "np.ndarray" if isinstance(y, np.ndarray) else mtype
            self._remember_type("pd.Series" if isinstance(y, pd.Series) else mtype, frame.columns)
            self._series_name = y.name if isinstance(y, pd.Series) else None
        return self._as_frame(X, "X", follows), frame, None, None

    def _check_X(self, X: Any = None) -> tuple[Any, None]:
        if self._store.coder and is_unlabelled(X) and n_times(X) > self._store.history.stop:
            raise ValueError(
                "X has no times and is longer than the history, so it may hold past rows too. "
                "Pass only the rows after the cutoff, or a DataFrame with times."
            )
        return self._as_frame(X, "X"), None

    def _check_fh(self, fh: Any, pred_int: bool = False) -> ForecastingHorizon | None:
        if fh is not None:
            self._fh = check_fh(deepcopy(fh))
        elif self._fh is None and (given := vars(self).get("fh")) is not None:
            try:
                self._fh = check_fh(deepcopy(given))
            except TypeError as error:
                allowed = "an integer, a list of integers, a ForecastingHorizon or None"
                raise ValueError(f"fh must be {allowed}; found {given!r}.") from error
        elif self._fh is None and self.is_fitted:
            raise ValueError("No forecasting horizon was given. Pass `fh` to `fit` or `predict`.")
        return self._fh

    def _update_y_X(self, y: Any, X: Any = None, enforce_index_type: Any = None) -> None:
        if self.get_config()["remember_data"]:
            super()._update_y_X(y, X)

    def _repr_html_inner(self) -> str:
        return super()._repr_html_inner() + (self._fitted_html() if self.is_fitted else "")

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, str]:
        bundle = super()._repr_mimebundle_(**kwargs)
        return bundle | {"text/html": self._repr_html_inner()} if "text/html" in bundle else bundle

    # The way in

    def _request(self, fh: Any, X: Any) -> tuple[ForecastingHorizon, pd.DataFrame | None]:
        """Check the arguments of a forecast, inside a method that is ``reads_only``."""
        self.check_is_fitted()
        return self._check_fh(fh), self._check_X(X)[0]

    def _as_frame(self, data: Any, name: str, follows: bool = True) -> pd.DataFrame | None:
        """Convert any container; if ``follows``, rows without times come after the cutoff."""
        if data is None or (name == "X" and not self.get_tag("capability:exogenous")):
            return None
        frame = as_frame(data, name) if is_plain(data) else snapshot(self)._converted(data, name)
        if name == "X" and not frame.shape[1]:
            return None
        is_unnamed = isinstance(data, pd.Series) and data.name is None
        if name == "y" and is_unnamed and self.is_fitted and self._container == "pd.Series":
            frame = frame.set_axis(self._store.layout.columns, axis=1)
        if follows and is_unlabelled(data) and self.is_fitted:
            return containers.after_cutoff(
                self._store, frame, name, named=not isinstance(data, np.ndarray)
            )
        return frame

    def _converted(self, data: Any, name: str) -> pd.DataFrame:
        """Convert through sktime, which notes the type of ``y`` as it does."""
        containers.refuse_time_column(data, name)
        self._converter_store_y = {}
        X, y, *_ = super()._check_X_y(**{name: data})
        return y if name == "y" else X

    def _remember_type(self, mtype: str, columns: pd.Index) -> None:
        self._y_metadata = {"mtype": mtype, "feature_names": columns.tolist()}
        self._y_mtype_last_seen = mtype

    def _check_jumps(self, y: Rows) -> None:
        check_new_rows(self._store.layout.grid, self._store.history, y.row, self._declared_jump)

    def _declared_jump(self) -> int:
        jump = self.get_config().get("max_jump")
        check_integer("max_jump", jump, 0, optional=True)
        return jump or 0

    def _absorb(
        self,
        store: LabelledRows,
        y: Rows,
        X: Rows | None,
        update_params: bool,
        positions: Positions | None = None,
    ) -> None:
        merged = store.merged(y, X, keep=self._capacity)
        self._admit(merged, positions)
        if update_params:
            self._retrain(merged, max(merged.history.stop - store.history.stop, 1))
        self._hold(merged)

    def _admit(self, store: LabelledRows, positions: Positions | None) -> None:
        if positions is not None:
            kept, held = np.sum(positions.series >= 0), self._store.history.values.shape[1]
            logger.info("%d series join, and %d leave", len(positions.series) - kept, held - kept)
            self._regroup(store, positions)
            self._set_capacity(self._capacity, store)

    def _hold(self, store: LabelledRows) -> None:
        self._store = replace(store, history=store.history.tail(self._capacity))
        self._cutoff = store.cutoff
        if len(columns := store.layout.columns) != len(self._y_metadata["feature_names"]):
            grew_from_series = self._container == "pd.Series"
            self._remember_type("pd.DataFrame" if grew_from_series else self._container, columns)

    def _set_capacity(self, rows: int, store: LabelledRows) -> None:
        most = _HELD_VALUES // store.history.values.shape[1]
        self._capacity = max(min(rows, most), self._context() + _SPARE_ROWS)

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
        if len(steps) and steps[-1] >= rolling.MAX_STEPS_AHEAD:
            raise ValueError(
                f"fh reaches {steps[-1] + 1} steps ahead; the limit is {rolling.MAX_STEPS_AHEAD}."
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
        values = self._at_rows(self._with_covariates(X, rows), rows, forecast)
        return self._store.layout.frame(self._finite(values), rows, columns)

    def _finite(self, values: np.ndarray) -> np.ndarray:
        if not np.isfinite(values).all():
            raise ValueError(
                "The forecast is not finite: training diverged, or the data is near the largest "
                "float. Fit again with a lower learning_rate, or rescale y."
            )
        return values

    def _quantile_frame(
        self,
        fh: ForecastingHorizon,
        X: pd.DataFrame | None,
        alpha: list[float],
        header: tuple[tuple[Any, ...], ...],
    ) -> pd.DataFrame:
        """Return the quantiles; ``header`` holds the column levels below the variable's."""
        if not self.get_tag("capability:pred_int"):
            raise NotImplementedError(f"{type(self).__name__} gives point forecasts only.")
        columns = self._store.layout.header(*header)
        return self._labelled(fh, X, partial(self._quantiles, alpha=alpha), columns)

    def _like_y(self, frame: pd.DataFrame) -> Any:
        """Convert a frame to the container in which ``y`` came."""
        mtype = self._container
        if mtype == "pd.Series":
            return frame.iloc[:, 0].rename(self._series_name)
        if mtype in _FRAMES:
            return frame
        return convert_to(frame, mtype, store=self._converter_store_y, store_behaviour="freeze")

    # State, for saving and copying

    @property
    def _last_fh(self) -> ForecastingHorizon | None:
        """The horizon last passed to ``fit`` or to a forecast."""
        return self._fh

    @property
    def _container(self) -> str:
        """Sktime's name for the type of the fitted ``y``."""
        return self._y_metadata["mtype"]

    @property
    def _pretrained(self) -> Any:
        """What ``pretrain`` last learned, or None."""
        return vars(self).get("pretrained_")

    def _restore_pretrained(self, learned: Any) -> None:
        """Give a loaded forecaster what ``pretrain`` had learned."""
        self.pretrained_, self._pretrained_attrs = learned, ["pretrained_"]
        self._state = "fitted" if self.is_fitted else "pretrained"

    def _interface_state(self) -> dict[str, Any]:
        """Return the arguments of :meth:`_restore_interface`, but for the columns."""
        return {"fh": self._fh, "container": self._container, "series_name": self._series_name}

    def _restore_interface(
        self, columns: pd.Index, fh: ForecastingHorizon | None, container: str, series_name: Any
    ) -> None:
        """Mark a newly constructed forecaster as fitted."""
        self._remember_type(container, columns)
        self._fh, self._series_name = fh, series_name
        self._is_vectorized, self._state = False, "fitted"

    def _other_attributes(self, saved: Iterable[str]) -> dict[str, Any]:
        """Return what a copy needs besides parameters and ``saved``: tags, a subclass's own."""
        known = _INTERFACE | {*saved, *self.get_param_names()}
        others = {name: value for name, value in vars(self).items() if name not in known}
        return others if self.is_fitted else others | {"_state": self._state, "_fh": self._fh}


def farthest_step(store: LabelledRows, fh: ForecastingHorizon | None) -> int:
    """Return the steps to train for: as far as ``fh`` reaches ahead, if it does."""
    farthest = 0 if fh is None else int(store.rows(fh).max()) + 1 - store.history.stop
    return farthest if farthest > 0 else DEFAULT_HORIZON


def _warn_of_placeholders(store: LabelledRows) -> None:
    """Say so if the newest rows hold no value at all, since forecasts start after them."""
    history = store.history
    if not np.isnan(history.values[-1]).all():
        return
    filled = history.start + np.flatnonzero(~np.isnan(history.values).all(axis=1))
    times = store.layout.grid.times(filled[-1:] if len(filled) else np.array([history.start]))
    warnings.warn(
        f"y has no value {'after' if len(filled) else 'since before'} {times[0]}, but its rows run "
        f"to {store.cutoff[0]}, and forecasts start after that. If the empty rows are "
        "placeholders, drop them with dropna(how='all').",
        stacklevel=2,
    )
