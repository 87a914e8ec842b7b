"""The rows that a forecaster holds."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sktime_glide.preprocessing.gaps import fill_forward

_FOLD = 64


def least(values: np.ndarray) -> np.ndarray:
    """Return each column's least value, or NaN. NumPy is slow down narrow arrays, so fold them."""
    whole = len(values) // _FOLD * _FOLD
    if whole:
        folded = np.fmin.reduce(values[:whole].reshape(whole // _FOLD, -1)).reshape(_FOLD, -1)
        values = np.concatenate([folded, values[whole:]])
    return np.fmin.reduce(values)


@dataclass(frozen=True)
class RowBuffer:
    """Consecutive rows of the grid, and what must be remembered of those dropped before them.

    The arrays are never written to, so histories may share them.
    """

    start: int
    values: np.ndarray  # (time, series), NaN for gaps
    covariates: np.ndarray  # (time, instance, covariate); may run on past the values
    latest: np.ndarray  # (series,) last value among the dropped rows, or NaN
    lowest: np.ndarray  # (series,) least value among the dropped rows, or NaN

    @classmethod
    def new(cls, values: np.ndarray, covariates: np.ndarray | None = None) -> RowBuffer:
        """Start a history at row 0."""
        nothing = np.full(values.shape[1], np.nan)
        covariates = np.empty((len(values), 1, 0)) if covariates is None else covariates
        return cls(0, values, covariates, nothing, nothing)

    @property
    def stop(self) -> int:
        """The row after the last one: the origin of the next forecast."""
        return self.start + len(self.values)

    @property
    def trimmed(self) -> bool:
        """Whether any value has been dropped."""
        return not np.isnan(self.lowest).all()

    def at(self, rows: np.ndarray) -> np.ndarray:
        """Return (origin, series, step) values at (origin, step) rows; NaN where not held."""
        held = (rows >= self.start) & (rows < self.stop)
        values = self.values[(rows - self.start) * held]
        return np.where(held[..., None], values, np.nan).swapaxes(1, 2)

    def moved(self, columns: Any = slice(None)) -> np.ndarray:
        """Tell which covariates have changed within some instance, up to the last row of values."""
        past = self.covariates[: len(self.values), :, columns]
        return (np.fmax.reduce(past) > np.fmin.reduce(past)).any(0)

    def since(self, start: int) -> RowBuffer:
        """Drop the rows before ``start``."""
        cut = start - self.start
        if cut <= 0 or not len(self.values):
            return self
        dropped = self.values[:cut]
        latest = dropped[-1].copy()
        if (gaps := np.isnan(latest)).any():
            latest[gaps] = fill_forward(dropped[:, gaps], self.latest[gaps])[-1]
        lowest = np.fmin(self.lowest, least(dropped))
        return RowBuffer(start, self.values[cut:], self.covariates[cut:], latest, lowest)

    def until(self, stop: int) -> RowBuffer:
        """Drop the values from row ``stop`` on. Covariates stay, as those known ahead."""
        return replace(self, values=self.values[: stop - self.start])

    def tail(self, rows: int) -> RowBuffer:
        """Keep the newest rows, in arrays of their own."""
        kept = self.since(self.stop - rows)
        covariates = kept.covariates[: len(kept.values)]
        return replace(kept, values=kept.values.copy(), covariates=covariates.copy())

    def regrouped(self, series: np.ndarray, instances: np.ndarray) -> RowBuffer:
        """Take the series and instances at these positions; -1 gives a new one, all NaN."""
        return RowBuffer(
            self.start,
            taken(self.values, series, axis=1),
            taken(self.covariates, instances, axis=1) if self.covariates.size else self.covariates,
            taken(self.latest, series),
            taken(self.lowest, series),
        )

    def filled(self, default: np.ndarray) -> np.ndarray:
        """Return the values filled forward, with ``default`` before a series' first value."""
        return fill_forward(self.values, np.where(np.isnan(self.latest), default, self.latest))


def padded(array: np.ndarray, rows: int, first: int = 0) -> np.ndarray:
    """Copy so many rows from the ``first``, which may be negative; NaN where there are none."""
    result, at = np.full((rows, *array.shape[1:]), np.nan, array.dtype), max(-first, 0)
    part = array[max(first, 0) : max(first + rows, 0)]
    result[at : at + len(part)] = part
    return result


def taken(array: np.ndarray, positions: np.ndarray, axis: int = 0) -> np.ndarray:
    """Take ``positions`` along an axis, with NaN where a position is -1."""
    result = array.take(positions, axis)
    np.moveaxis(result, axis, 0)[positions < 0] = np.nan
    return result
