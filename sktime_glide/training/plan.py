"""What the user asked for, and the shape of model that it resolves to on the data."""

from dataclasses import dataclass

import numpy as np

from sktime_glide.nn.cycles import CYCLES, MATCH_LENGTH
from sktime_glide.nn.lagged import WIDTHS


@dataclass(frozen=True)
class Settings:
    """The forecaster's parameters, checked, in the terms of arrays."""

    horizon: int
    window_length: int | None
    periods: list[int] | None
    period_hints: list[int]
    static_graph: str | np.ndarray | None
    dynamic_graph: str | None
    n_neighbors: int
    path_order: int
    hidden_size: int
    use_candidates: bool
    known: np.ndarray  # (covariate,) whether each is known ahead
    seed: int


@dataclass(frozen=True)
class Budget:
    """How long and how fast to train, and where."""

    max_steps: int | None
    batch_size: int | None
    learning_rate: float
    validation_fraction: float
    device: str
    verbose: bool


@dataclass(frozen=True)
class Plan:
    """Everything, bar the tensors, that decides the forecast. Plain values only: it is saved."""

    n_series: int
    n_instances: int
    horizon: int
    window: int  # rows that the convolutions read
    memory: int  # rows behind the long means
    periods: list[int]
    known: list[bool]
    hidden_size: int
    path_order: int
    static: bool
    dynamic: str | None
    use_candidates: bool
    lags: int  # of the long-run regression graph
    local_lags: int  # of the lagged graph's trailing estimates; 0 where they do not help

    @property
    def driver_rows(self) -> int:
        """Rows that the regression graphs read."""
        return max(self.lags, WIDTHS[-1] + self.local_lags if self.local_lags else 0) + 1

    @property
    def reach(self) -> int:
        """Rows before an origin that a batch reads."""
        cycles = [k * p + MATCH_LENGTH for k, p in zip(CYCLES, self.periods, strict=False)]
        return max([self.memory, self.window, self.driver_rows, MATCH_LENGTH, *cycles])

    @property
    def context(self) -> int:
        """Rows before an origin that can change its forecast, through profiles and gap filling."""
        return self.reach + ((CYCLES[0] + 1) * self.periods[0] if self.periods else 0)
