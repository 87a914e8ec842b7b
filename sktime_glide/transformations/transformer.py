"""TCV as a causal feature."""

import re
from collections.abc import Collection, Hashable, Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from sktime_glide._checks import check_choice, check_integer, listing
from sktime_glide.frames import Layout, Rows
from sktime_glide.graphs.similarity import Similarity
from sktime_glide.graphs.volatility import graph_distance, shares, squared_changes
from sktime_glide.transformations.base import TableTransformer
from sktime_glide.transformations.measures import check_windows, has_pairs

_COLUMN = "tcv"
# The column as a word of its own, or the prefix that sktime's FeatureUnion gives every output.
_OUTPUT_NAME = re.compile(rf"(?<![^\W_]){_COLUMN}(?![^\W_])|TCVTransformer")
_POSITION = re.compile(r"var_\d+")  # what sktime calls the columns of a 3-D array
_ROUNDING = 1e-6


def is_tcv_column(label: Hashable, series: Collection[Hashable] = ()) -> bool:
    """Tell whether a column name is that of a :class:`TCVTransformer` output, which is past-only.

    Parameters
    ----------
    label : hashable
        A column name. The prefixes, suffixes and levels that pandas and sktime add when they
        combine frames are allowed for.
    series : collection, optional
        The names of the series that were transformed. ``output="share"`` gives its columns those
        names, so only they can tell it apart. Numbers are positions, and never match.

    Returns
    -------
    bool

    Examples
    --------
    >>> from sktime_glide.transformations import is_tcv_column
    >>> [is_tcv_column(name) for name in ("tcv", "TCVTransformer__load", "price")]
    [True, True, False]
    """
    if isinstance(label, tuple):
        return label in list(series) or any(is_tcv_column(part, series) for part in label)
    if not isinstance(label, str) or _POSITION.fullmatch(label):
        return False
    return label in list(series) or bool(_OUTPUT_NAME.search(label))


def past_only_columns(
    X: pd.DataFrame, series: Collection[Hashable], listed: Collection[Hashable]
) -> list[Hashable]:
    """Return the ``listed`` columns, and those that a :class:`TCVTransformer` made from the series.

    Columns that only have the series' names count if they are shares: they add up to 1, or to 0.
    """
    named = [label for label in X.columns if is_tcv_column(label)]
    alike = [label for label in X.columns if label not in named and is_tcv_column(label, series)]
    values = X[alike].select_dtypes("floating").to_numpy(float, na_value=0)
    total = values.sum(1)
    if (values >= 0).all() and (total <= 1 + _ROUNDING).all() and (values % 1).any():
        if (np.abs(total - total.round()) <= _ROUNDING).all():
            named += alike
        elif len(alike) < len(series) and not set(alike) <= set(listed):
            raise ValueError(
                f"The columns {listing(alike)} of X are named as series of y, and lie between 0 "
                "and 1. If they are some of TCVTransformer's shares, list them as past "
                "covariates. If they are known ahead, rename them."
            )
    return list(dict.fromkeys([*listed, *named]))


class TCVTransformer(TableTransformer):
    """Measure, at each row, how much the correlation graph has just changed.

    The change at row ``t`` is ``|A[t] - A[t - step_length]|_F / (2 N)``, where ``A[t]`` is the
    similarity graph of the ``window_length`` rows up to ``t``. No later row is read.

    The first ``window_length + step_length + lag - 1`` rows have no pair of windows and are 0.
    Rows whose times follow those of ``fit`` or ``update`` use them as context, so streaming equals
    batch; other rows, and arrays, which have no times, warm up anew. Gaps and flat windows are
    treated as in :func:`tcv`; the output is never NaN. Each instance of a panel is transformed on
    its own.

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

    def _fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        check_windows(self.window_length, self.step_length, self.lag, self.similarity)
        check_choice("output", self.output, ("change", "mean", "share"))
        check_integer("mean_length", self.mean_length, 1)
        self._columns = X.columns
        self._contexts: dict[Any, tuple[Layout, Rows]] = {}
        return self._update(X)

    def _instances(self, X: pd.DataFrame) -> Iterator[tuple[Any, Any, Layout, Rows, Rows]]:
        """Yield each instance's label, positions in ``X``, layout, rows and stored context."""
        if 0 in X.shape:
            raise ValueError(f"X has {len(X)} rows and {X.shape[1]} columns; TCV needs some.")
        outer = list(range(X.index.nlevels - 1))
        for label, where in (
            X.groupby(level=outer).indices.items() if outer else [(None, slice(None))]
        ):
            part = X.iloc[where].droplevel(outer)
            layout, context = self._contexts.get(label, (None, None))
            layout = layout or replace(Layout.infer(part, "X"), columns=self._columns)
            rows = layout.read(part, "X")
            yield label, where, layout, rows, context or rows[:0]

    def _update(self, X: pd.DataFrame, y: Any = None) -> Self:
        contexts = {}
        for label, _, layout, new, old in self._instances(X):
            old = old[~np.isin(old.row, new.row)]
            # Pipelines transform the rows that they have just updated with: keep their context too.
            stops = [new.row[0], max(new.row[-1], old.row.max(initial=new.row[-1])) + 1]
            old, new = self._keep(old, stops), self._keep(new, stops)
            row = np.concatenate([old.row, new.row])
            contexts[label] = layout, Rows(row, 0 * row, np.vstack([old.values, new.values]))
        self._contexts = self._contexts | contexts
        return self

    def _keep(self, rows: Rows, stops: list[int]) -> Rows:
        before = np.subtract.outer(stops, rows.row)
        return rows[((before > 0) & (before <= self._reach())).any(axis=0)]

    def _reach(self) -> int:
        averaged = self.mean_length if self.output == "mean" else 1
        return self.window_length + self.step_length + self.lag + averaged - 2

    def _transform(self, X: pd.DataFrame, y: Any = None) -> pd.DataFrame:
        columns = self._columns if self.output == "share" else [_COLUMN]
        result = np.zeros((len(X), len(columns)))
        for _, where, _, rows, context in self._instances(X):
            first, stop = int(rows.row[0]), int(rows.row[-1]) + 1
            context = self._keep(context, [first])
            start = max(first - self._reach(), min(first, 0)) if len(context.row) else first
            values = rows.values
            if stop - start > len(values):
                placed = rows.dense(start, stop, 1)
                context.write(placed, start)
                values = placed[:, 0]
            if has_pairs(values):
                measured = self._measure(values)
                warm_up = len(values) - len(measured)
                result[where] = np.pad(measured, ((warm_up, 0), (0, 0)))[rows.row - start]
        return pd.DataFrame(result, X.index, columns)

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
