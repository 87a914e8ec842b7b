"""How a frame's instances, columns and times map to an array of rows by series."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sktime_glide._checks import listing
from sktime_glide.frames.grid import TimeGrid
from sktime_glide.frames.values import align_columns, as_frame, check_times, to_floats


@dataclass(frozen=True)
class Rows:
    """A frame's rows with their places on the grid; any place may be absent."""

    row: np.ndarray  # (n,) row on the grid
    instance: np.ndarray  # (n,) position among the instances
    values: np.ndarray  # (n, column)

    def __getitem__(self, which: Any) -> "Rows":
        return Rows(self.row[which], self.instance[which], self.values[which])

    def write(self, target: np.ndarray, start: int) -> None:
        """Copy into ``target`` (time, instance, column), whose first row is ``start``."""
        inside = (self.row >= start) & (self.row < start + len(target))
        part = self if inside.all() else self[inside]
        target[part.row - start, part.instance] = part.values

    def dense(self, start: int, stop: int, n_instances: int) -> np.ndarray:
        """Return (time, instance, column) for rows ``start`` to ``stop``, NaN where absent."""
        target = np.full((stop - start, n_instances, self.values.shape[1]), np.nan)
        self.write(target, start)
        return target


@dataclass(frozen=True)
class Layout:
    """The labels of a frame. Each (instance, column) pair is one series, instance-major."""

    grid: TimeGrid
    columns: pd.Index
    instances: pd.Index | None

    @classmethod
    def infer(cls, frame: pd.DataFrame, name: str) -> "Layout":
        """Read the grid and labels off a frame, with or without a MultiIndex."""
        if 0 in frame.shape:
            raise ValueError(
                f"{name} has {len(frame)} rows and {frame.shape[1]} columns; it needs at least "
                "one of each."
            )
        check_times(frame.index, name)
        if not isinstance(frame.index, pd.MultiIndex):
            return cls(TimeGrid.infer(frame.index, name), frame.columns, None)
        times = frame.index.remove_unused_levels().levels[-1].sort_values()
        return cls(TimeGrid.infer(times, name), frame.columns, frame.index.droplevel(-1).unique())

    @property
    def n_instances(self) -> int:
        """The number of instances; a plain frame is one."""
        return 1 if self.instances is None else len(self.instances)

    @property
    def series(self) -> pd.Index:
        """The name of each series: its column, or its instance and column."""
        if self.instances is None:
            return self.columns
        names = [*self.instances.names, *self.columns.names]
        return _product(self.instances, self.columns).set_names(names)

    def place(self, index: pd.Index, values: np.ndarray, name: str) -> Rows:
        """Find the grid row and instance of each label of ``index``."""
        check_times(index, name)
        levels = 1 if self.instances is None else self.instances.nlevels + 1
        if index.nlevels != levels:
            raise ValueError(
                f"The index of {name} has {index.nlevels} levels, but that of the fitted data has "
                f"{levels}. Pass the same layout."
            )
        rows = self.grid.rows(index.get_level_values(-1), name)
        if self.instances is None:
            return Rows(rows, np.zeros(len(rows), int), values)
        labels = index.droplevel(-1)
        instance = self.instances.get_indexer(labels)
        if (instance < 0).any():
            raise ValueError(
                f"{name} has instances not seen in fit: {listing(labels[instance < 0].unique())}. "
                "Drop them, or fit again with them included."
            )
        return Rows(rows, instance, values)

    def read(self, frame: pd.DataFrame, name: str) -> Rows:
        """Check a frame with this layout's columns, in any order, and place its rows."""
        values = to_floats(align_columns(frame, self.columns, name), name)
        return self.place(frame.index, values, name)

    def index(self, rows: np.ndarray) -> pd.Index:
        """Return the caller's index for these grid rows."""
        times = self.grid.times(rows)
        return times if self.instances is None else _product(self.instances, times)

    def frame(self, values: np.ndarray, rows: np.ndarray, columns: Any = None) -> pd.DataFrame:
        """Turn (time, series, ...) into the caller's layout; further axes become columns."""
        values = values.reshape(len(rows), self.n_instances, -1).swapaxes(0, 1)
        return pd.DataFrame(
            values.reshape(-1, values.shape[-1]),
            index=self.index(rows),
            columns=self.columns if columns is None else columns,
        )

    def graph(self, weights: np.ndarray) -> pd.DataFrame:
        """Label a (target, source) matrix: entry ``[i, j]`` is the edge from ``j`` to ``i``."""
        return pd.DataFrame(weights, self._role("target"), self._role("source"))

    def graphs(self, weights: np.ndarray, rows: np.ndarray) -> pd.DataFrame:
        """Label (time, target, source) matrices, stacked by time."""
        index = _product(self.grid.times(rows).rename("time"), self._role("target"))
        return pd.DataFrame(weights.reshape(len(index), -1), index, self._role("source"))

    def _role(self, role: str) -> pd.Index:
        series = self.series
        if series.nlevels == 1:
            return series.rename(role)
        return series.set_names([f"{role} {name or k}" for k, name in enumerate(series.names)])


def _product(outer: pd.Index, inner: pd.Index) -> pd.MultiIndex:
    outer, inner = outer.repeat(len(inner)), inner[np.tile(np.arange(len(inner)), len(outer))]
    parts = [part.get_level_values(k) for part in (outer, inner) for k in range(part.nlevels)]
    return pd.MultiIndex.from_arrays(parts)


def read_frame(data: Any, name: str = "y") -> tuple[Layout, np.ndarray]:
    """Return the layout and the (time, series) float64 values on the grid."""
    frame = as_frame(data, name)
    layout = Layout.infer(frame, name)
    rows = layout.read(frame, name)
    stop = int(rows.row.max()) + 1
    if layout.instances is None and stop == len(frame):
        return layout, rows.values
    return layout, rows.dense(0, stop, layout.n_instances).reshape(stop, -1)


def to_grid(data: pd.DataFrame | pd.Series) -> pd.DataFrame | pd.Series:
    """Put a frame on its regular time grid, with NaN where a row is absent.

    sktime's ``evaluate`` pairs forecasts with the truth by position, so on a frame with absent
    rows it scores the wrong times. Apply this to ``y`` and ``X`` before any backtest.

    Parameters
    ----------
    data : pd.DataFrame or pd.Series
        Indexed by integers, dates or periods, or by a MultiIndex that ends in those. Dates on
        weekdays only get the business-day grid, with holidays as gaps.

    Returns
    -------
    pd.DataFrame or pd.Series
        The same values with the frequency set. Every instance of a panel gets the same times.

    Examples
    --------
    >>> import pandas as pd
    >>> from sktime_glide import to_grid
    >>> days = pd.to_datetime(["2024-01-01", "2024-01-02", "2024-01-04"])
    >>> to_grid(pd.Series([1.0, 2.0, 4.0], days)).tolist()
    [1.0, 2.0, nan, 4.0]
    """
    frame = as_frame(data, "data")
    layout = Layout.infer(frame, "data")
    rows = layout.place(frame.index, np.empty((len(frame), 0)), "data").row
    index = layout.index(np.arange(rows.max() + 1))
    return (data if isinstance(data, pd.Series) else frame).reindex(index).set_axis(index)
