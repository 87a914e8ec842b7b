"""The paper's layers as a correction of the prior."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from sktime_glide.nn.blocks import GatedBlock
from sktime_glide.nn.dense import Dense
from sktime_glide.nn.layer import GLIDELayer
from sktime_glide.nn.temporal import TemporalStack

GATE_GAIN, OUTPUT_GAIN = 0.15, 0.2  # keep the first steps of training gentle
SHAPE_OUTPUTS = 4  # a shift, and log factors on the lower, upper and outer quantiles' gaps


class CorrectionNetwork(nn.Module):
    """Temporal convolutions (C1), one GLIDE layer (C2) and a prediction layer (C3).

    The prediction layer is shared by all steps. It gates candidate corrections of the median,
    and stretches the quantiles. It starts at zero, so an untrained network changes nothing.

    Parameters
    ----------
    n_series : int
        Nodes of the graphs; each gets an embedding.
    window_length : int
        Rows that the convolutions read.
    widths : tuple of int
        Features of each series, features of each step, and candidates.
    hidden_size : int
        Hidden features of each series and step.
    path_order : int
        The longest path of the GLIDE layer.
    generator : torch.Generator
        Source of the initial weights.
    """

    def __init__(
        self,
        n_series: int,
        window_length: int,
        widths: tuple[int, int, int],
        hidden_size: int,
        path_order: int,
        generator: torch.Generator,
    ) -> None:
        super().__init__()
        (series_features, step_features, candidates), half = widths, -(-hidden_size // 2)
        self.widths = widths
        self.temporal = TemporalStack(window_length, -(-half // 2), generator)
        self.read_series = Dense(
            self.temporal.out_features + series_features, hidden_size, generator
        )
        self.embedding = nn.Parameter(torch.zeros(n_series, hidden_size))
        self.before = GatedBlock(hidden_size, generator)
        self.glide = GLIDELayer(hidden_size, half, path_order, generator=generator)
        self.merge = Dense(half, hidden_size, generator)
        self.read_step = Dense(step_features, hidden_size, generator)
        self.series_to_step = Dense(hidden_size, 2 * hidden_size, generator)
        self.prediction = Dense(hidden_size, candidates + SHAPE_OUTPUTS, generator, gain=0)

    def forward(
        self,
        window: Tensor,
        features: Tensor,
        step_features: Tensor,
        candidates: Tensor,
        graphs: tuple[Any, Any],
        series: Tensor | slice = slice(None),
    ) -> tuple[Tensor, Tensor]:
        """Return the (batch, series, step) gated candidates, and the further outputs.

        ``graphs`` are the static and the dynamic one, and ``series`` says which nodes are present.
        """
        hidden = self.read_series(torch.cat([self.temporal(window), features], -1))
        hidden = self.before(hidden + self.embedding[series])
        hidden = hidden + self.merge(self.glide(hidden, *graphs))
        shift, gain = self.series_to_step(hidden)[..., None, :].chunk(2, -1)
        step = functional.silu(self.read_step(step_features) + shift) * (1 + gain)
        gates, shape = self.prediction(step).tensor_split([-SHAPE_OUTPUTS], -1)
        return GATE_GAIN * (gates * candidates).sum(-1), OUTPUT_GAIN * shape
