"""TCV as a causal feature."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sktime.transformations.base import BaseTransformer

from sktime_glide._checks import check_choice, check_integer
from sktime_glide.frames import Layout, Rows, as_frame, check_times, to_floats
from sktime_glide.graphs.similarity import Similarity
from sktime_glide.graphs.volatility import graph_distance, shares, squared_changes
from sktime_glide.transformations.measures import check_windows, has_pairs


class TCVTransformer(BaseTransformer):
    """Measure, at each row, how much the correlation graph has just changed.

    The change at row ``t`` is ``|A[t] - A[t - step_length]|_F / (2 N)``, where ``A[t]`` is the
    similarity graph of the ``window_length`` rows up to ``t``. No later row is read.

    The first ``window_length + step_length + lag - 1`` rows have no pair of windows and are 0.
    Rows that follow those of ``fit`` or ``update`` use them as context, so streaming equals
    batch. Gaps and flat windows are treated as in :func:`tcv`; the output is never NaN. Each
    instance of a panel is transformed on its own.

    Parameters
    ----------
    window_length : int, default=24
        Rows in a window.
    step_length : int, default=1
        Rows between the two windows that are compared.
    output : {"change", "mean", "share"}, default="change"
        The change or its trailing mean, as a column ``"tcv"``; or each series' share of the
        squared change, under the input's column names.
    mean_length : int, default=24
        Changes in the trailing mean. Warm-up rows are left out of it.
    similarity : {"pearson", "spearman"} or callable, default="pearson"
        As in :func:`tcv`.
    lag : int, default=0
        Relate each series to the others ``lag`` rows earlier.

    Examples
    --------
    >>> from sktime_glide import TCVTransformer
    >>> from sktime_glide.datasets import make_npr
    >>> y = make_npr(random_state=0)
    >>> transformer = TCVTransformer().fit(y[:2000])
    >>> transformer.transform(y[2000:]).shape
    (400, 1)
    """

    _tags = {
        "authors": "sktime-glide developers",
        "maintainers": "sktime-glide developers",
        "X_inner_mtype": "pd.DataFrame",
        "fit_is_empty": False,
        "transform-returns-same-time-index": True,
        "capability:multivariate": True,
        "capability:missing_values": True,
        "capability:missing_values:removes": True,
        "capability:categorical_in_X": False,
    }

    def __init__(
        self,
        window_length: int = 24,
        step_length: int = 1,
        output: str = "change",
        mean_length: int = 24,
        similarity: Similarity = "pearson",
        lag: int = 0,
    ) -> None:
        self.window_length = window_length
        self.step_length = step_length
        self.output = output
        self.mean_length = mean_length
        self.similarity = similarity
        self.lag = lag
        super().__init__()

    def update(self, X: Any, y: Any = None, update_params: bool = True) -> Self:
        """Take new rows as context. There are no parameters, so ``update_params`` has no effect."""
        return super().update(X, y, update_params=True)

    def _check_X_y(self, X: Any = None, y: Any = None, return_metadata: bool = False) -> Any:
        try:
            return super()._check_X_y(X, y, return_metadata)
        except TypeError:
            # sktime refuses these first, without saying which time or column is at fault.
            if isinstance(X, pd.DataFrame | pd.Series):
                check_times(X.index, "X")
                to_floats(as_frame(X, "X"), "X")
            raise

    def _fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        check_windows(self.window_length, self.step_length, self.lag, self.similarity)
        check_choice("output", self.output, ("change", "mean", "share"))
        check_integer("mean_length", self.mean_length, 1)
        self._layout = Layout.infer(X, "X")
        rows = self._layout.read(X, "X")
        self._context = self._keep(rows, [rows.row[-1] + 1])
        return self

    def _update(self, X: pd.DataFrame, y: Any = None) -> Self:
        new = self._layout.read(X, "X")
        old = self._context[~np.isin(self._context.row, new.row)]
        row = np.concatenate([old.row, new.row])
        rows = Rows(row, np.zeros_like(row), np.vstack([old.values, new.values]))
        # Pipelines transform the rows that they have just updated with, so keep their context too.
        self._context = self._keep(rows, [new.row[0], row.max() + 1])
        return self

    def _keep(self, rows: Rows, stops: list[int]) -> Rows:
        before = np.subtract.outer(stops, rows.row)
        return rows[((before > 0) & (before <= self._reach())).any(axis=0)]

    def _reach(self) -> int:
        averaged = self.mean_length if self.output == "mean" else 1
        return self.window_length + self.step_length + self.lag + averaged - 2

    def _transform(self, X: pd.DataFrame, y: Any = None) -> pd.DataFrame:
        if 0 in X.shape:
            raise ValueError(f"X has {len(X)} rows and {X.shape[1]} columns; TCV needs some.")
        rows = self._layout.read(X, "X")
        first, stop = int(rows.row[0]), int(rows.row[-1]) + 1
        context = self._keep(self._context, [first])
        follows = first > self._context.row.max()
        start = max(first - self._reach(), 0) if follows else int(context.row.min(initial=first))
        if start == first and stop - first == len(X):
            values = rows.values
        else:
            placed = rows.dense(start, stop, 1)
            context.write(placed, start)
            values = placed[:, 0]
        columns = self._layout.columns if self.output == "share" else ["tcv"]
        result = np.zeros((len(values), len(columns)))
        if has_pairs(values):
            measured = self._measure(values)
            result[len(values) - len(measured) :] = measured
        return pd.DataFrame(result[rows.row - start], X.index, columns)

    def _measure(self, values: np.ndarray) -> np.ndarray:
        by_series = self.output == "share"
        squares = squared_changes(
            values, self.window_length, 1, self.step_length, self.lag, self.similarity, by_series
        )
        if by_series:
            return shares(squares)
        change = pd.DataFrame(graph_distance(squares, values.shape[1]))
        if self.output == "mean":
            change = change.rolling(self.mean_length, min_periods=1).mean()
        return change.to_numpy()

    @classmethod
    def get_test_params(cls, parameter_set: str = "default") -> list[dict[str, Any]]:
        """Return the settings that sktime's conformance checks use."""
        return [
            {"window_length": 4},
            {"window_length": 3, "output": "mean", "similarity": "spearman", "lag": 1},
            {"window_length": 3, "step_length": 2, "output": "share"},
        ]
