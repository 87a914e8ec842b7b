"""The base of all baselines: a map from a standardised window to the steps ahead."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from sktime_glide.forecasting.rolling import RollingForecaster
from sktime_glide.frames.buffer import RowBuffer
from sktime_glide.frames.labelled import LabelledRows
from sktime_glide.preprocessing.periods import find_periods
from sktime_glide.preprocessing.scaling import location_and_scale


class WindowForecaster(RollingForecaster):
    """Standardises by the training rows, fills gaps forward, and always reads the newest rows."""

    _window: int

    def _learn(self, z: np.ndarray, store: LabelledRows) -> None:
        """Fit on the (time, series) rows, and set ``_window``."""
        raise NotImplementedError

    def _ahead(self, window: np.ndarray, origin: int) -> np.ndarray:
        """Map a (time, series) window to one or more steps."""
        raise NotImplementedError

    def _train(self, store: LabelledRows, horizon: int) -> None:
        self._horizon = min(horizon, len(store.history.values) // 3)
        self._mean, self._scale = location_and_scale(store.history.values)
        self._learn(self._standardised(store.history), store)

    def _standardised(self, history: RowBuffer) -> np.ndarray:
        return (history.filled(self._mean) - self._mean) / self._scale

    def _context(self) -> int:
        return self._window

    def _forecast(self, history: RowBuffer, origins: np.ndarray, steps: int) -> np.ndarray:
        history = history.since(int(origins[0]) - self._window)
        z = np.pad(self._standardised(history), ((self._window, 0), (0, 0)), "edge")
        forecasts = []
        for origin in origins:
            path = z[origin - history.start :][: self._window] * (origin > history.start)
            while (done := len(path) - self._window) < steps:
                path = np.vstack([path, self._ahead(path[done:], int(origin) + done)])
            forecasts.append(path[self._window :][:steps])
        return self._mean + self._scale * np.array(forecasts)


def main_period(z: np.ndarray, store: LabelledRows) -> int:
    """Return the strongest seasonal period, or 1."""
    return next(iter(find_periods(z, store.layout.grid.calendar_periods())), 1)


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
