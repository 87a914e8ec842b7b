"""Baselines by name."""

from importlib.util import find_spec
from typing import Any

from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.multioutput import MultiOutputRegressor
from sktime.forecasting.base import BaseForecaster

from sktime_glide._checks import check_integer
from sktime_glide.benchmarking import networks
from sktime_glide.benchmarking.classical import Reduction, SeasonalNaive, VectorAutoregression
from sktime_glide.benchmarking.graph import GraphBaseline
from sktime_glide.benchmarking.neural import Chronos2, NeuralForecastAdapter

# neuralforecast's own defaults, but for sizes that a CPU cannot train and rates that are too slow.
_FEWER_WINDOWS = {"windows_batch_size": 128, "learning_rate": 1e-3}
_NEURAL: dict[str, dict[str, Any]] = {
    "DLinear": {"learning_rate": 3e-3},
    "MLP": {"windows_batch_size": 256},
    "TCN": {},
    "Informer": _FEWER_WINDOWS,
    "Autoformer": _FEWER_WINDOWS,
    "FEDformer": _FEWER_WINDOWS,
    "PatchTST": _FEWER_WINDOWS,
    "StemGNN": {},
    "TimeMixer": {},
    "TimeXer": {"hidden_size": 128, "d_ff": 128},
    "NHITS": {"windows_batch_size": 256},
    "TSMixer": {},
    "iTransformer": {"hidden_size": 128, "d_ff": 128},
}
_CLASSICAL = ("naive", "seasonal naive", "VAR", "ridge", "gradient boosting")
BASELINES = (*_CLASSICAL, *_NEURAL, *networks.__all__, "Chronos-2")


def _key(name: str) -> str:
    return "".join(filter(str.isalnum, str(name))).lower()


_NAMES = {_key(name): name for name in BASELINES} | {
    "lastvalue": "naive",
    "gwavenet": "GraphWaveNet",
}


def _require(module: str, name: str) -> None:
    if find_spec(module) is None:
        raise ModuleNotFoundError(
            f"The {name} baseline needs {module}. Install sktime-glide with its benchmark extra: "
            'pip install ".[benchmark]" in its folder.'
        )


def make_baseline(
    name: str, *, max_steps: int | None = None, random_state: int | None = None, **params: Any
) -> BaseForecaster:
    """Return a baseline as a multivariate sktime forecaster.

    Every baseline standardises by its training rows, fills gaps forward, ignores ``X``, and reads
    new rows on ``update``. ``update_params=True`` fits it again on the rows that it holds.

    Parameters
    ----------
    name : str
        One of ``BASELINES``; case, spaces and hyphens do not matter.
    max_steps : int, optional
        The most optimiser steps or boosting rounds. Baselines that have neither ignore it.
    random_state : int, optional
        Seed. Baselines that draw nothing ignore it.
    **params
        Settings of the underlying model, such as ``sp``, ``window_length``, ``alpha`` or any
        argument of a neuralforecast model.

    Returns
    -------
    sktime.forecasting.base.BaseForecaster
        Not yet fitted.

    Examples
    --------
    >>> from sktime_glide.benchmarking import make_baseline
    >>> from sktime_glide.datasets import make_npr
    >>> make_baseline("VAR").fit(make_npr(random_state=0)).predict([1, 2, 3]).shape
    (3, 10)
    """
    if _key(name) not in _NAMES:
        raise ValueError(f"name must be one of {', '.join(BASELINES)}; found {name!r}.")
    check_integer("max_steps", max_steps, 1, optional=True)
    name = _NAMES[_key(name)]
    trained: dict[str, Any] = {"random_state": random_state}
    trained |= {"max_steps": max_steps} if max_steps else {}
    match name:
        case "naive":
            return SeasonalNaive(sp=1, **params)
        case "seasonal naive":
            return SeasonalNaive(**params)
        case "VAR":
            return VectorAutoregression(**params)
        case "ridge":
            window = params.pop("window_length", 336)
            return Reduction(Ridge(**{"alpha": 10.0} | params), window)
        case "gradient boosting":
            window = params.pop("window_length", 48)
            options = {"max_iter": max_steps or 100, "random_state": random_state} | params
            return Reduction(MultiOutputRegressor(HistGradientBoostingRegressor(**options)), window)
        case "Chronos-2":
            _require("chronos", name)
            return Chronos2(**params)
        case _ if name in _NEURAL:
            _require("neuralforecast", name)
            trained |= {"input_size": params.pop("input_size", 96)}
            return NeuralForecastAdapter(name, model_params=_NEURAL[name] | params, **trained)
    return GraphBaseline(name, **trained, **params)
