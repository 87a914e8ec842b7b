"""Deep baselines from other libraries: neuralforecast's models, and Chronos-2."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
import torch

from sktime_glide.benchmarking.windowed import WindowForecaster, global_generators_kept
from sktime_glide.forecasting.parameters import resolve_seed
from sktime_glide.frames.labelled import LabelledRows

_SILENT = dict.fromkeys(
    ["enable_progress_bar", "enable_checkpointing", "enable_model_summary", "logger"], False
)


@contextmanager
def _contained() -> Iterator[None]:
    """Keep a library's chatter and reseeding to itself."""
    level = logging.root.manager.disable
    logging.disable(logging.INFO)
    try:
        with warnings.catch_warnings(action="ignore"), global_generators_kept():
            yield
    finally:
        logging.disable(level)


def _long(z: np.ndarray) -> pd.DataFrame:
    rows, n = z.shape
    columns = {"unique_id": np.arange(n).repeat(rows), "ds": np.tile(np.arange(rows), n)}
    return pd.DataFrame(columns | {"y": z.T.ravel()})


class NeuralForecastAdapter(WindowForecaster):
    """One neuralforecast model over all series, stopped early on the newest tenth of the rows.

    Parameters
    ----------
    model : str
        A class name in ``neuralforecast.models``.
    max_steps : int, default=1000
        The most optimiser steps.
    input_size : int, default=96
        Rows of context; at most a third of the training rows.
    model_params : dict, optional
        Further arguments of the model.
    random_state : int, optional
        Seed.
    """

    _tags = {"capability:random_state": True, "property:randomness": "derandomized"}

    def __init__(
        self,
        model: str,
        max_steps: int = 1000,
        input_size: int = 96,
        model_params: dict[str, Any] | None = None,
        random_state: int | None = None,
    ) -> None:
        self.model = model
        self.max_steps = max_steps
        self.input_size = input_size
        self.model_params = model_params
        self.random_state = random_state
        super().__init__()

    def _learn(self, z: np.ndarray, store: LabelledRows) -> None:
        from neuralforecast import NeuralForecast, models

        kind = getattr(models, self.model)
        # TimeXer and TimeMixer cut the window into equal patches.
        self._window = min(self.input_size, len(z) // 48 * 16 or len(z) // 3)
        options = {
            "h": max(self._horizon, 2),
            "input_size": self._window,
            "max_steps": self.max_steps,
            "val_check_steps": min(self.max_steps, 100),
            "early_stop_patience_steps": 3,
            "random_seed": resolve_seed(self.random_state) % 2**31,
            **({"n_series": z.shape[1]} if kind.MULTIVARIATE else {}),
            **_SILENT,
            **(self.model_params or {}),
        }
        with _contained():
            self._fitted = NeuralForecast([kind(**options)], freq=1)
            self._fitted.fit(_long(z), val_size=max(min(len(z) // 10, 1500), options["h"]))

    def _ahead(self, window: np.ndarray, origin: int) -> np.ndarray:
        with _contained():
            forecast = self._fitted.predict(_long(window))
        return forecast.iloc[:, -1].to_numpy().reshape(window.shape[1], -1).T


class Chronos2(WindowForecaster):
    """sktime's pretrained ``Chronos2Forecaster``, given the newest rows at every cutoff.

    Parameters
    ----------
    context_length : int, default=512
        Rows of context.
    model_path : str, default="amazon/chronos-2"
        A Hugging Face name or a folder.
    """

    def __init__(self, context_length: int = 512, model_path: str = "amazon/chronos-2") -> None:
        self.context_length = context_length
        self.model_path = model_path
        super().__init__()

    def _learn(self, z: np.ndarray, store: LabelledRows) -> None:
        self._window = min(self.context_length, len(z))

    def _ahead(self, window: np.ndarray, origin: int) -> np.ndarray:
        from sktime.forecasting.chronos2 import Chronos2Forecaster

        forecaster = Chronos2Forecaster(self.model_path, {"torch_dtype": torch.float32}, seed=0)
        with _contained():
            steps = list(range(1, self._horizon + 1))
            return forecaster.fit(pd.DataFrame(window)).predict(steps).to_numpy()
