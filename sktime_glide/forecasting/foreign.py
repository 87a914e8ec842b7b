"""Running another library's model on the rows before an origin."""

import logging
import random
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec

import numpy as np
import torch

from sktime_glide.forecasting.adapter import GridForecaster
from sktime_glide.frames.buffer import RowBuffer, padded


class QuantileBaseline(GridForecaster):
    """Gives quantiles from the newest rows as they are; its point forecast is the median."""

    _tags = {"capability:pred_int": True, "capability:pred_int:insample": True}

    def _quantiles_ahead(
        self, values: np.ndarray, covariates: np.ndarray, steps: int, levels: list[float]
    ) -> np.ndarray:
        """Return (step, series, level), from what :func:`rows_before` gives."""
        raise NotImplementedError

    def _quantiles(
        self, history: RowBuffer, origins: np.ndarray, steps: int, alpha: Sequence[float]
    ) -> np.ndarray:
        forecasts = []
        for origin in map(int, origins):
            length = min(self._context(), max(origin - history.start, 1))
            rows = rows_before(history, origin, length, steps, self._store.known)
            with contained():
                forecasts.append(self._quantiles_ahead(*rows, steps, list(alpha)))
        return np.array(forecasts, float)


def rows_before(
    history: RowBuffer, origin: int, length: int, steps: int, known: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the values before an origin, and the covariates over them and the steps ahead.

    Both are NaN where the history has nothing. So is the future of each covariate that is not
    ``known`` ahead, which the history does hold for an origin in its past.
    """
    first = origin - length - history.start
    covariates = padded(history.covariates, length + steps, first)
    covariates[length:, :, ~known] = np.nan
    return padded(history.values, length, first), covariates


@contextmanager
def global_generators_kept() -> Iterator[None]:
    """Undo what other libraries do to the global random generators."""
    python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        with torch.random.fork_rng(range(torch.cuda.device_count())):
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002


@contextmanager
def contained() -> Iterator[None]:
    """Keep a library's chatter and reseeding to itself."""
    level = logging.root.manager.disable
    logging.disable(logging.INFO)
    try:
        with warnings.catch_warnings(action="ignore"), global_generators_kept():
            yield
    finally:
        logging.disable(level)


def require(module: str, name: str) -> None:
    """Say how to install the library that a model needs, if it is missing."""
    if find_spec(module) is not None:
        return
    remedy = 'install sktime-glide with its benchmark extra: pip install ".[benchmark]"'
    if module == "neuralforecast" and sys.version_info >= (3, 15):
        remedy = f"use Python 3.14, as its dependency ray has no build for later ones, and {remedy}"
    raise ModuleNotFoundError(
        f"{name} needs {module}. To get it, {remedy} in its folder.", name=module
    )
