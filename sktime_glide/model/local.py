"""The trainable part of a model: a network with its graphs, from a batch to quantiles."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sktime_glide.graphs.edges import Edges
from sktime_glide.model.batch import Batch
from sktime_glide.model.config import ModelConfig
from sktime_glide.nn import GLIDELayer, GLIDENetwork, LocalGraph, RandomGraph, WindowNorm
from sktime_glide.nn.correction import CorrectionNetwork
from sktime_glide.nn.sparse import SparseGraph
from sktime_glide.prior.config import LEVELS, MEDIAN
from sktime_glide.prior.network import interval_width, quantiles_around

FAMILIAR, UNFAMILIAR = 1.1, 1.5  # multiples of the envelope
LEAST_ENVELOPE = 0.5
LARGEST_STRETCH = 3.0  # of a gap's logarithm
SPREAD_LEVEL = 0.9  # the paper's network gives the distances to this quantile and its opposite
LEAST_SPREAD_UNIT = 0.1  # of the window's scale, where a series' usual change is smaller
_GAPS, _INNER_GAPS = np.arange(len(LEVELS) - 1), 4  # the inner ones, on each side, span 80%
_CENTRAL_GAPS = slice(LEVELS.index(0.3), LEVELS.index(0.7))  # the unit of the median's shift
# Which gaps between quantiles each of the correction's last three outputs stretches.
_STRETCHED = np.array(
    [_GAPS < MEDIAN, _GAPS >= MEDIAN, np.abs(_GAPS - MEDIAN + 0.5) > _INNER_GAPS], np.float32
)


class LocalModel(nn.Module):
    """What both kinds of network share: the choice of the dynamic graph."""

    network: Any
    takes_any_series = False  # whether it can train on a sample of them

    def __init__(self, config: ModelConfig, n_series: int, generator: torch.Generator) -> None:
        super().__init__()
        self.kind = config.dynamic_graph
        self.graph: nn.Module | None = None
        if self.kind in ("gradient", "raw"):
            self.graph = LocalGraph(n_series, gradient=self.kind == "gradient")
        elif self.kind == "random":
            self.graph = RandomGraph(n_series, generator)

    @property
    def layer(self) -> GLIDELayer:
        """The GLIDE layer."""
        return self.network.glide

    def note(self, batch: Batch) -> None:
        """Take note of a batch that is trained on."""

    def applied(self, batch: Batch, static: Any) -> Tensor:
        """Return the quantiles to forecast with, as opposed to those to train."""
        return self(batch, static)

    def dynamic(self, batch: Batch) -> Any:
        """Return the (origin, target, source) dynamic graph, or None."""
        if self.graph is not None:
            return self.graph(batch.anomalies)
        return SparseGraph(batch.sources, batch.weights).fastest() if self.kind else None


def sparse_graph(edges: Edges, device: torch.device) -> SparseGraph:
    """Return edges as tensors."""
    return SparseGraph(*(torch.tensor(x, device=device) for x in (edges.sources, edges.weights)))


def layer_graph(edges: Edges | None, device: torch.device) -> Any:
    """Return a static graph in the form that the GLIDE layer multiplies by."""
    return edges and sparse_graph(edges, device).fastest()


def _candidate_sizes(batch: Batch) -> Tensor:
    return batch.candidates.abs() / (interval_width(batch.quantiles) + 1e-6)


class Correction(LocalModel):
    """Corrects the quantiles of a batch."""

    stretched: Tensor
    envelope: Tensor  # (series, candidate), the largest that training has seen, in 80% widths

    def __init__(
        self,
        config: ModelConfig,
        n_series: int,
        widths: tuple[int, int, int],
        generator: torch.Generator,
    ) -> None:
        super().__init__(config, n_series, generator)
        sizes = config.hidden_size, config.path_order
        self.network = CorrectionNetwork(n_series, config.window_length, widths, *sizes, generator)
        self.takes_any_series = self.graph is None
        self.register_buffer("stretched", torch.tensor(_STRETCHED), False)
        self.register_buffer("envelope", torch.full((n_series, widths[-1]), LEAST_ENVELOPE))

    def regroup(self, rearranged: Callable[[Tensor], Tensor]) -> None:
        """Rearrange each tensor that has a row for each series."""
        self.envelope = rearranged(self.envelope)
        self.network.embedding = nn.Parameter(rearranged(self.network.embedding))

    def note(self, batch: Batch) -> None:
        """Widen the envelope to a batch that is trained on."""
        largest = _candidate_sizes(batch).amax((0, 2))
        self.envelope = self.envelope.maximum(largest.maximum(largest.median(0).values))

    def applied(self, batch: Batch, static: Any) -> Tensor:
        """Correct the batch, but less and less as its candidates pass the envelope.

        After a break unlike any in training, the network has nothing to go on, and the prior has.
        """
        excess = (_candidate_sizes(batch) / self.envelope[:, None]).amax(-1, keepdim=True)
        familiarity = ((UNFAMILIAR - excess) / (UNFAMILIAR - FAMILIAR)).clamp(0, 1)
        return batch.quantiles.lerp(self(batch, static), familiarity)

    def forward(self, batch: Batch, static: Any, series: Tensor | slice = slice(None)) -> Tensor:
        """Return (origin, series, step, level)."""
        inputs = batch.window, batch.features, batch.step_features, batch.candidates
        gated, shape = self.network(*inputs, (static, self.dynamic(batch)), series)
        gaps = batch.quantiles.diff()
        median = batch.quantiles[..., MEDIAN] + gated
        median = median + shape[..., 0] * gaps[..., _CENTRAL_GAPS].sum(-1)
        stretch = (shape[..., 1:] @ self.stretched).clamp(-LARGEST_STRETCH, LARGEST_STRETCH)
        return quantiles_around(median, gaps * stretch.exp())


def _usual_changes(windows: Tensor) -> Tensor:
    """Return each series' mean change from row to row or, if that is more, across a window."""
    across = (windows[..., -1] - windows[..., 0]).abs().mean(0)
    return windows.diff().abs().mean((0, 2)).maximum(across)


class PaperModel(LocalModel):
    """The paper's network alone: standardised windows to changes from their last values."""

    widths: Tensor  # (series, 1, step), the spreads before training
    multipliers: Tensor  # (level,), each quantile's distance from the median, in spreads

    def __init__(
        self,
        config: ModelConfig,
        n_series: int,
        generator: torch.Generator,
        windows: Tensor | None = None,
    ) -> None:
        """Measure each series' usual change on ``windows``, unless saved weights will give it."""
        super().__init__(config, n_series, generator)
        shape = config.window_length, config.horizon, config.hidden_size, config.path_order
        self.norm = WindowNorm(torch.ones(n_series) if windows is None else _usual_changes(windows))
        self.network = GLIDENetwork(n_series, *shape, generator=generator)
        self.register_buffer("widths", torch.ones(n_series, 1, config.horizon))
        logistic = torch.tensor(LEVELS).logit() / torch.tensor(SPREAD_LEVEL).logit()
        self.register_buffer("multipliers", logistic)

    def forward(self, batch: Batch, static: Any, series: Tensor | slice = slice(None)) -> Tensor:
        """Return (origin, series, step, level), for steps up to the horizon."""
        normalised, _, scale = self.norm(batch.window)
        change, spreads = self.network(normalised, static, self.dynamic(batch))
        unit = (scale * torch.maximum(self.norm.typical, LEAST_SPREAD_UNIT * scale)).sqrt()
        below, above = (spreads * unit[..., None] * self.widths)[..., None].unbind(-3)
        distances = self.multipliers * torch.where(self.multipliers < 0, below, above)
        quantiles = (change * scale)[..., None] + distances
        return quantiles.gather(2, (batch.steps - 1)[..., None].expand(-1, -1, -1, len(LEVELS)))
