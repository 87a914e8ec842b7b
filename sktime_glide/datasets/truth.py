"""What a generator knows about its own data."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from sktime_glide._checks import check_integer


def labelled(values: np.ndarray) -> pd.DataFrame:
    """Name generated series s0, s1, ..."""
    return pd.DataFrame(values, columns=[f"s{i}" for i in range(values.shape[1])])


@dataclass(frozen=True)
class Truth:
    """The graphs behind generated data, and the best forecast that they allow.

    Attributes
    ----------
    y : pd.DataFrame
        The data.
    matrices : np.ndarray
        Every graph, as (graph, lag, target, source).
    regime : np.ndarray
        For each row, the graph that produced it.
    cycle : np.ndarray or None
        The graphs' order where they follow a fixed cycle, which the oracle then knows.
    """

    y: pd.DataFrame
    matrices: np.ndarray
    regime: np.ndarray
    cycle: np.ndarray | None = None

    def graph(self, row: int, lag: int = 1) -> pd.DataFrame:
        """Return the weight of each source (column), ``lag`` rows earlier, in each target (row)."""
        if not 1 <= lag <= self.matrices.shape[1]:
            raise ValueError(f"lag must be from 1 to {self.matrices.shape[1]}; found {lag!r}.")
        names = self.y.columns
        weights = self.matrices[self.regime[row], lag - 1]
        return pd.DataFrame(weights, names.rename("target"), names.rename("source"))

    def oracle(self, cutoff: int, horizon: int = 12) -> pd.DataFrame:
        """Forecast the rows after ``cutoff`` from the true graph, blind to random switches."""
        check_integer("horizon", horizon, 1)
        lags = self.matrices.shape[1]
        if not lags - 1 <= cutoff < len(self.y):
            raise ValueError(
                f"cutoff must be from {lags - 1} to {len(self.y) - 1}; found {cutoff}."
            )
        path = list(self.y.to_numpy()[cutoff + 1 - lags : cutoff + 1])
        rows = pd.RangeIndex(cutoff + 1, cutoff + 1 + horizon)
        for row in rows:
            graph = self.regime[cutoff] if self.cycle is None else self.cycle[row % len(self.cycle)]
            path.append(np.einsum("lij,lj->i", self.matrices[graph], path[::-1][:lags]))
        return pd.DataFrame(path[lags:], rows, self.y.columns)
