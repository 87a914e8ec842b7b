"""What a fitted model is, in plain values. With the weights, it decides every forecast."""

from dataclasses import dataclass

import numpy as np

from sktime_glide.references.base import Maker

BRIEF_REFITS = 3  # a reference with a brief memory is fitted this many times as often in training


@dataclass(frozen=True)
class ModelConfig:
    """The forecaster's parameters, resolved on the data."""

    horizon: int  # steps that local training covers
    periods: list[float]  # the shortest first
    references: list[Maker]
    use_prior: bool  # False for the paper's network alone
    window_length: int
    hidden_size: int
    path_order: int
    static_graph: str | None  # "given" for the user's own
    n_neighbors: int
    dynamic_graph: str | None
    lead_lags: int  # of the long-run lagged graph
    trailing_lags: int  # of the trailing lagged graph; 0 where it does not help
    known: list[int]  # positions of the covariates that are known ahead and vary
    past: list[int]  # of those that are not known ahead
    attributes: list[int]  # of those that are constant within each instance
    nominal: list[int]  # of the attributes that number categories
    local_covariates: list[int]  # positions among `known` that the local network reads
    fit_start: int
    fit_stop: int  # the first origin after `fit`
    graph_memory: int  # rows from which the graphs are estimated
    training_refits: int  # how often, within the rows of `fit`
    context: int  # rows before an origin that can change its forecast
    seed: int

    @property
    def graph_stride(self) -> int:
        """New rows after which the graphs are estimated again."""
        rows = min(self.fit_stop - self.fit_start, self.graph_memory)
        return max(rows // (self.training_refits + 1), 1)

    def anchors(self, origins: np.ndarray, stride: int, refits: int) -> np.ndarray:
        """Return the row before which a closed-form part is fitted, for each origin.

        After ``fit``, a part is fitted again every ``stride`` rows. Within the rows of ``fit`` it
        is fitted ``refits`` times, so that training sees it out of sample, as forecasts will.
        """
        rows = self.fit_stop - self.fit_start
        spacing = -(-rows // (refits + 1))
        earlier = self.fit_start + spacing * ((origins - self.fit_start) // spacing).clip(1)
        later = origins - (origins - self.fit_stop) % stride
        return np.where(origins < self.fit_stop, earlier, later)

    def refits_of(self, maker: Maker) -> int:
        """Return how often a reference is fitted within the rows of ``fit``."""
        brief = 2 * maker.memory < self.fit_stop - self.fit_start
        frequent = brief and 4 * maker.stride < self.graph_stride and self.training_refits > 1
        return (self.training_refits + 1) * (BRIEF_REFITS if frequent else 1) - 1
