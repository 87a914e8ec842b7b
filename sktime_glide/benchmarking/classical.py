"""Classical baselines."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sktime.forecasting.compose import make_reduction

from sktime_glide._checks import check_integer
from sktime_glide.benchmarking.windowed import Window, WindowForecaster, longest_span, periods_of
from sktime_glide.frames.labelled import LabelledRows

_ROWS_PER_WEIGHT, _MOST_WEIGHTS = 4, 2000  # of each of a VAR's equations
_ROWS_AT_ONCE = 4096
_JITTER = 1e-8  # keeps constant or collinear series solvable


class SeasonalNaive(WindowForecaster):
    """Repeat the last ``sp`` rows: the last value if 1, the strongest period found if None."""

    def __init__(self, sp: int | None = None) -> None:
        self.sp = sp
        super().__init__()

    def _learn(self, z: np.ndarray, store: LabelledRows) -> None:
        check_integer("sp", self.sp, 1, optional=True)
        self._window = self.sp or periods_of(z, store)[0]

    def _ahead(self, window: Window) -> np.ndarray:
        return window.values


class VectorAutoregression(WindowForecaster):
    """A least-squares VAR with an intercept, of the order up to ``max_lags`` with the best AIC."""

    def __init__(self, max_lags: int = 48) -> None:
        self.max_lags = max_lags
        super().__init__()

    def _learn(self, z: np.ndarray, store: LabelledRows) -> None:
        check_integer("max_lags", self.max_lags, 1)
        n = z.shape[1]
        most = max(min(self.max_lags, len(z) // (_ROWS_PER_WEIGHT * n), _MOST_WEIGHTS // n), 1)
        rows, size = len(z) - most, 1 + n * most
        moments = np.zeros((size + n, size + n))
        for start in range(0, rows, _ROWS_AT_ONCE):
            block = z[start : start + _ROWS_AT_ONCE + most]
            lags = [block[most - k : len(block) - k] for k in (*range(1, most + 1), 0)]
            table = np.hstack([np.ones((len(lags[0]), 1)), *lags])
            moments += table.T @ table
        moments += _JITTER * rows * np.eye(size + n)

        def weights(order: int) -> np.ndarray:
            used = 1 + n * order
            return np.linalg.solve(moments[:used, :used], moments[:used, size:])

        def aic(order: int) -> float:
            residual = moments[size:, size:] - moments[size:, : 1 + n * order] @ weights(order)
            return float(np.linalg.slogdet(residual)[1] + 2 * order * n * n / rows)

        self._window = min(range(1, most + 1), key=aic)
        self._weights = weights(self._window)

    def _ahead(self, window: Window) -> np.ndarray:
        return np.append(1, window.values[::-1])[None] @ self._weights


class _FromLastValue(RegressorMixin, BaseEstimator):
    """Runs a regressor on windows and targets less the window's last value."""

    def __init__(self, regressor: Any) -> None:
        self.regressor = regressor

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        """Fit on (window, time) and (window, step)."""
        self.regressor_ = clone(self.regressor).fit(
            X - X[:, -1:], y.reshape(len(X), -1) - X[:, -1:]
        )
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Return (window, step)."""
        return self.regressor_.predict(X - X[:, -1:]).reshape(len(X), -1) + X[:, -1:]


class Reduction(WindowForecaster):
    """One of sktime's direct multi-output reducers for each series, on its own past."""

    def __init__(self, regressor: Any, window_length: int) -> None:
        self.regressor = regressor
        self.window_length = window_length
        super().__init__()

    def _learn(self, z: np.ndarray, store: LabelledRows) -> None:
        check_integer("window_length", self.window_length, 1)
        self._window = min(self.window_length, longest_span(z))
        reducer = make_reduction(
            _FromLastValue(self.regressor), "multioutput", self._window, "tabular-regressor"
        )
        steps = list(range(1, self._horizon + 1))
        self._regressors = [reducer.clone().fit(pd.Series(one), fh=steps).estimator_ for one in z.T]

    def _ahead(self, window: Window) -> np.ndarray:
        pairs = zip(self._regressors, window.values.T, strict=True)
        return np.vstack([regressor.predict(past[None]) for regressor, past in pairs]).T
