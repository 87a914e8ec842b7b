"""The GLIDE forecaster."""

from copy import deepcopy
from functools import partial
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd
from sktime.forecasting.base import ForecastingHorizon
from sktime.utils.validation.forecasting import check_alpha

from sktime_glide.forecasting import parameters, rolling, saving
from sktime_glide.forecasting.inspection import Inspection
from sktime_glide.frames.buffer import RowBuffer
from sktime_glide.frames.labelled import LabelledRows
from sktime_glide.training import fitting
from sktime_glide.training.preparation import MAX_HORIZON


class GLIDEForecaster(Inspection, rolling.RollingForecaster):
    """Forecast many related series with a graph network that follows changing relationships.

    Temporal convolutions read each series, a GLIDE layer passes features along the paths of a
    static and a dynamic graph, and a prediction layer gives all steps at once, with quantiles.
    The defaults adapt to the data. Gaps and absent rows are allowed anywhere. In a panel or
    hierarchy, every (instance, column) pair is a node of one graph.

    ``update(update_params=False)`` only takes in new rows. ``update_params=True`` also trains for
    up to 40 steps from the current weights. Rows that overlap held ones replace them, and the
    cutoff never moves back.

    Parameters
    ----------
    fh : int, list of int or ForecastingHorizon, optional
        The horizon, if none is passed to ``fit``. The network trains on every step up to the
        farthest: 12 if there is none, and at most 336 or half the rows. Later steps roll forward.
    window_length : int, optional
        Rows that the convolutions read. By default 32, or a quarter of the rows if fewer.
    sp : int or list of int, optional
        One or two seasonal periods; 1 for none. By default they are found in the data.
    static_graph : {"knn", "correlation", "glasso", "random", None} or pd.DataFrame, default="knn"
        The fixed graph. A frame has targets in its rows and sources in its columns, labelled by
        series. Each row is scaled to an absolute sum of one.
    n_neighbors : int, default=8
        Neighbours of each series in the "knn" and "random" static graphs.
    dynamic_graph : {"lagged", "gradient", "raw", "random", None}, default="lagged"
        "lagged" estimates who leads whom from trailing windows. "gradient" and "raw" are the
        paper's Eq. 3 and Eq. 2.
    path_order : int, default=2
        The longest path along which the GLIDE layer passes features.
    hidden_size : int, default=64
        Features of each series.
    use_candidates : bool, default=True
        Give the network candidate forecasts (seasonal profiles, paths of the lagged graph) and
        context to work from. False leaves the paper's network alone with the window.
    past_covariates : list of column names, optional
        Columns of ``X`` that are not known ahead. Their future values are never read.
    max_steps : int, optional
        The most optimiser steps in ``fit``. By default up to 600, fewer on short data.
    batch_size : int, optional
        Forecast origins in a step. By default about 512 divided by the number of series.
    learning_rate : float, default=0.003
        The peak rate.
    validation_fraction : float, default=0.1
        The newest share of rows, up to 4,000, that decides when to stop and calibrates the
        quantiles. Training then goes on with those rows included.
    device : str, default="auto"
        "cpu", "cuda" or "cuda:N"; "auto" takes a GPU if there is one.
    random_state : int, optional
        Seed. On a CPU with the same number of threads, it gives identical forecasts.
    verbose : bool, default=False
        Show a progress bar.

    Examples
    --------
    >>> from sktime_glide import GLIDEForecaster
    >>> from sktime_glide.datasets import make_switching
    >>> y = make_switching(n_timepoints=200, n_series=3, random_state=0)
    >>> forecaster = GLIDEForecaster(fh=list(range(1, 13)), random_state=0).fit(y)
    >>> forecaster.predict().shape
    (12, 3)
    >>> forecaster.predict_interval(coverage=0.8).shape
    (12, 6)
    """

    _tags = {
        "category": ["deep_learning"],
        "capability:exogenous": True,
        "capability:pred_int": True,
        "capability:pred_int:insample": True,
        "capability:random_state": True,
        "property:randomness": "derandomized",
    }

    def __init__(
        self,
        fh: Any = None,
        window_length: int | None = None,
        sp: int | list[int] | None = None,
        static_graph: str | pd.DataFrame | None = "knn",
        n_neighbors: int = 8,
        dynamic_graph: str | None = "lagged",
        path_order: int = 2,
        hidden_size: int = 64,
        use_candidates: bool = True,
        past_covariates: list[Any] | None = None,
        max_steps: int | None = None,
        batch_size: int | None = None,
        learning_rate: float = 0.003,
        validation_fraction: float = 0.1,
        device: str = "auto",
        random_state: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.fh = fh
        self.window_length = window_length
        self.sp = sp
        self.static_graph = static_graph
        self.n_neighbors = n_neighbors
        self.dynamic_graph = dynamic_graph
        self.path_order = path_order
        self.hidden_size = hidden_size
        self.use_candidates = use_candidates
        self.past_covariates = past_covariates
        self.max_steps = max_steps
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.validation_fraction = validation_fraction
        self.device = device
        self.random_state = random_state
        self.verbose = verbose
        super().__init__()

    # sktime's `fh` is a read-only property. The constructor's value is kept under the same name
    # in __dict__, where the property hides it from everything but get_params.

    @property
    def fh(self) -> Any:
        """The horizon last passed to ``fit`` or ``predict``, else the constructor's."""
        return self.__dict__["fh"] if self._fh is None else self._fh

    @fh.setter
    def fh(self, value: Any) -> None:
        self.__dict__["fh"], self._fh = value, None

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the constructor's parameters."""
        return super().get_params(deep) | {"fh": self.__dict__["fh"]}

    def _check_fh(self, fh: Any, pred_int: bool = False) -> ForecastingHorizon | None:
        if fh is not None or self._fh is not None:
            return super()._check_fh(fh, pred_int)
        try:
            return super()._check_fh(self.fh, pred_int)
        except TypeError as error:
            allowed = "an integer, a list of integers, a ForecastingHorizon or None"
            raise ValueError(f"fh must be {allowed}; found {self.fh!r}.") from error

    def _past_only(self) -> list[Any]:
        names = self.past_covariates
        return [] if names is None else list(names) if pd.api.types.is_list_like(names) else [names]

    def _train(self, store: LabelledRows, horizon: int) -> None:
        given = self.get_params(deep=False)
        settings = parameters.settings(given, store, horizon)
        budget = parameters.budget(given, parameters.resolve_device(self.device))
        self._model = fitting.fit(store.history, settings, budget)
        self._horizon, self._seed = self._model.plan.horizon, settings.seed

    def _retrain(self, store: LabelledRows, new_rows: int) -> None:
        budget = parameters.budget(self.get_params(deep=False), str(self._model.core.trust.device))
        self._model = fitting.refine(self._model, store.history, new_rows, self._seed, budget)

    def _context(self) -> int:
        return self._model.plan.context

    def _forecast(
        self, history: RowBuffer, origins: np.ndarray, steps: int, alpha: Any = None
    ) -> np.ndarray:
        if steps > self._horizon and not all(self._model.plan.known):
            raise ValueError(
                f"fh reaches {steps} steps ahead, past the {self._horizon} that were trained. "
                "Rolling forward would need future values of past_covariates. Shorten fh, or fit "
                f"with a longer one: up to half the rows, and at most {MAX_HORIZON}."
            )
        forecast = self._model.forecast(history, origins, steps)
        return forecast.point if alpha is None else self._model.quantiles(forecast, np.array(alpha))

    def _predict_quantiles(
        self, fh: ForecastingHorizon, X: Any, alpha: list[float]
    ) -> pd.DataFrame:
        columns = self._get_columns("predict_quantiles", alpha=alpha)
        return self._labelled(fh, X, partial(self._forecast, alpha=alpha), columns)

    def _predict_var(
        self, fh: ForecastingHorizon, X: Any = None, cov: bool = False
    ) -> pd.DataFrame:
        if cov:
            raise NotImplementedError("Only each step's own variance is modelled: use cov=False.")
        quantiles = partial(self._forecast, alpha=(np.arange(400) + 0.5) / 400)
        return self._labelled(fh, X, lambda *where: quantiles(*where).var(axis=-1))

    def predict_rolling(
        self, y: Any, cutoffs: Any = None, fh: Any = None, X: Any = None, alpha: Any = None
    ) -> pd.DataFrame:
        """Forecast from many cutoffs at once, without training and without changing the model.

        Each forecast reads the rows up to its cutoff, as ``update(update_params=False)`` and
        ``predict`` would. Cutoffs inside the training rows are in-sample for the weights.

        Parameters
        ----------
        y : pd.DataFrame or pd.Series
            Rows that follow, or overlap, those that the model holds.
        cutoffs : array-like of times, optional
            By default, every time of ``y`` for which ``X``, if it is needed, covers the horizon.
        fh : int or list of int, optional
            Steps ahead; by default the model's horizon.
        X : pd.DataFrame, optional
            Covariates for the rows of ``y`` and for every step ahead.
        alpha : float or list of float, optional
            Quantile levels to add, as columns named like ``"q0.1"``.

        Returns
        -------
        pd.DataFrame
            Columns ``cutoff``, ``time``, ``step``, ``series``, ``actual`` and ``forecast``.
            ``actual`` is NaN where it is not known.
        """
        self.check_is_fitted()
        if fh is None:
            fh = self._fh if self._fh is not None and self._fh.is_relative else self._horizon
        steps, X = self._steps(fh), self._as_frame(X, "X")
        rows, covariates = self._store.read(self._as_frame(y, "y"), X)
        store = self._store.merged(rows, covariates)
        grid = store.layout.grid
        chosen = rows.row if cutoffs is None else grid.rows(grid.parse(cutoffs), "cutoffs")
        if cutoffs is None and covariates is not None and store.known.any():
            # Keep at least the first, so that an X that is too short is named as the fault.
            chosen = chosen[chosen <= max(covariates.row.max() - steps[-1], chosen.min())]
        if not len(chosen):
            raise ValueError("cutoffs is empty. Pass at least one time, or None for all.")
        origins = np.unique(chosen) + 1
        if origins[-1] > store.history.stop:
            raise ValueError(f"cutoffs must not pass the last row of y, {store.cutoff[0]}.")
        levels = [] if alpha is None else check_alpha(deepcopy(alpha))
        forecast = partial(self._forecast, alpha=[0.5, *levels])
        values = np.moveaxis(self._from_origins(store, X, origins, steps, forecast), -1, 0)
        columns = dict(zip(["forecast", *(f"q{a}" for a in levels)], values, strict=True))
        return rolling.tidy(store.layout, store.history, origins, steps, columns)

    def save_safetensors(self, path: str | PathLike[str]) -> None:
        """Write the fitted model to one file, atomically, in a format that runs no code."""
        self.check_is_fitted()
        saving.write(saving.to_state(self), path)

    @classmethod
    def load_safetensors(cls, path: str | PathLike[str]) -> Self:
        """Open a file that :meth:`save_safetensors` wrote."""
        return saving.restore(cls.__new__(cls), saving.read(path))

    def __getstate__(self) -> dict[str, Any]:
        remembered = {
            k: v for k, v in vars(self).items() if k in ("_y", "_X", "_converter_store_y")
        }
        return saving.to_state(self) | {"remembered": remembered}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(saving.restore(self, state)).update(state["remembered"])

    @classmethod
    def get_test_params(cls, parameter_set: str = "default") -> list[dict[str, Any]]:
        """Return the settings that sktime's conformance checks use."""
        small = {"max_steps": 2, "hidden_size": 4}
        return [
            small,
            small | {"static_graph": "correlation", "dynamic_graph": "gradient", "sp": 2},
        ]
