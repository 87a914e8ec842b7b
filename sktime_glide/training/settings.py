"""The forecaster's parameters, checked and put in the terms of arrays."""

from dataclasses import dataclass

import numpy as np
import torch

from sktime_glide.graphs.edges import Edges


@dataclass(frozen=True)
class ModelSettings:
    """What the user asked of the model, and what the index and ``X`` say of the table."""

    horizon: int
    window_length: int | None
    periods: list[float] | None
    calendar_periods: list[float]
    rows_a_day: float | None
    has_holidays: bool
    static_graph: str | Edges | None
    dynamic_graph: str | None
    n_neighbors: int
    path_order: int
    hidden_size: int
    use_prior: bool
    known: np.ndarray  # (covariate,) whether each is known ahead
    static: np.ndarray  # whether it is constant within each instance
    nominal: np.ndarray  # whether it numbers categories
    bounds: np.ndarray  # (2, series)
    seed: int

    @property
    def static_kind(self) -> str | None:
        """The static graph's name, or "given" for the user's own."""
        return "given" if isinstance(self.static_graph, Edges) else self.static_graph


@dataclass(frozen=True)
class TrainingOptions:
    """How long and how fast to train, and where."""

    max_steps: int | None
    batch_size: int | None
    learning_rate: float
    validation_fraction: float
    device: torch.device
    verbose: bool
