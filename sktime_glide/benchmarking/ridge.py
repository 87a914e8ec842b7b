"""A direct ridge regression on each series' own past, tuned on forward folds."""

from itertools import pairwise, product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sktime_glide._checks import check_integer
from sktime_glide.benchmarking.windowed import Window, WindowForecaster, longest_span
from sktime_glide.frames.labelled import LabelledRows

_PENALTIES = 10.0 ** np.arange(-2, 5.5, 0.5)
_WINDOW_DIVISORS = (1, 2, 4, 8, 16, 32, 64)
_FOLD_EDGES = (0.55, 0.7, 0.85, 1.0)  # as shares of the examples
_MOST_TUNING_SERIES = 16
_TIE = 0.01  # the longest window wins among those whose errors are this close to the least


class TunedRidge(WindowForecaster):
    """One regression for each series, all with one setting that is chosen by validation MAE.

    A setting is a penalty, a window of up to ``window_length`` rows, and whether forecasts are
    anchored at the last value or may revert to the mean. The regressions are then fitted again
    on all rows.
    """

    def __init__(self, window_length: int = 336) -> None:
        self.window_length = window_length
        super().__init__()

    def _learn(self, z: np.ndarray, store: LabelledRows) -> None:
        check_integer("window_length", self.window_length, 1)
        longest = min(self.window_length, longest_span(z))
        seen = ~np.isnan(store.history.values)
        lengths = sorted({max(longest // divisor, 1) for divisor in _WINDOW_DIVISORS})
        shapes = list(product(lengths, (True, False)))
        errors = np.zeros((len(shapes), len(_PENALTIES)))
        for k in range(0, z.shape[1], -(-z.shape[1] // _MOST_TUNING_SERIES)):
            past, future = self._examples(z[:, k], seen[:, k], longest)
            errors += [_validation_errors(past[:, -n:], future, anchored) for n, anchored in shapes]
        best = errors.min(axis=1)
        close = np.flatnonzero(best <= (1 + _TIE) * best.min())
        shape = max(close, key=lambda k: (shapes[k][0], -best[k]))
        penalty = errors[shape].argmin()
        self._window, self._anchored = shapes[shape]
        examples = (self._examples(*one, self._window) for one in zip(z.T, seen.T, strict=True))
        self._weights = np.array(
            [_weights(*one, self._anchored, _PENALTIES[[penalty]])[0] for one in examples]
        )

    def _examples(
        self, series: np.ndarray, seen: np.ndarray, length: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return (example, time) and (example, step), but for targets that are mostly filled."""
        rows = sliding_window_view(series, length + self._horizon)
        real = sliding_window_view(seen[length:], self._horizon).mean(axis=1)
        rows = rows[real >= real.max() / 2]
        return rows[:, :length], rows[:, length:]

    def _ahead(self, window: Window) -> np.ndarray:
        features, anchor = _features(window.values.T, self._anchored)
        return (anchor + np.einsum("sf,sfh->sh", features, self._weights)).T


def _features(past: np.ndarray, anchored: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return the window less its anchor, after a column of ones; and the anchor."""
    anchor = past[:, -1:] * anchored
    return np.hstack([np.ones_like(anchor), past - anchor]), anchor


def _weights(
    past: np.ndarray, future: np.ndarray, anchored: bool, penalties: np.ndarray
) -> np.ndarray:
    """Return (penalty, feature, step); one decomposition serves every penalty."""
    features, anchor = _features(past, anchored)
    strengths, directions = np.linalg.eigh(features.T @ features)
    projected = directions.T @ (features.T @ (future - anchor))
    return directions @ (projected / (strengths + penalties[:, None])[..., None])


def _validation_errors(past: np.ndarray, future: np.ndarray, anchored: bool) -> np.ndarray:
    """Return each penalty's absolute error on the folds, each fitted on what ends before it."""
    errors = np.zeros(len(_PENALTIES))
    for start, stop in pairwise(round(edge * len(past)) for edge in _FOLD_EDGES):
        older = slice(max(start - future.shape[1] + 1, 0))
        weights = _weights(past[older], future[older], anchored, _PENALTIES)
        features, anchor = _features(past[start:stop], anchored)
        errors += [np.abs(anchor + features @ w - future[start:stop]).sum() for w in weights]
    return errors
