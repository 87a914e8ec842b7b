"""D2: the paper's dynamic graphs (Eq. 2 and 3) and their random ablation."""

import torch
from torch import Tensor, nn

_FASTEST_WAVE = 100  # radians for each unit of the input


def bound_graph(graph: Tensor) -> Tensor:
    """Scale down each row whose absolute sum exceeds one, so that no power of the graph grows."""
    return graph / graph.abs().sum(-1, keepdim=True).clamp(min=1)


class LocalGraph(nn.Module):
    """``ReLU(mean over the window of x x' M)``, bounded, with a learned mixing matrix ``M``.

    Parameters
    ----------
    n_series : int
        Series in a window.
    gradient : bool, default=True
        Take ``x`` as the changes from row to row (Eq. 3), not the values (Eq. 2).
    """

    def __init__(self, n_series: int, gradient: bool = True) -> None:
        super().__init__()
        self.gradient = gradient
        self.mixing = nn.Parameter(torch.eye(n_series))

    def forward(self, window: Tensor) -> Tensor:
        """Turn trailing (batch, series, time) windows into (batch, target, source) graphs."""
        x = window.diff() if self.gradient else window
        return bound_graph(torch.relu(x @ (x.mT @ self.mixing / x.shape[-1])))


class RandomGraph(nn.Module):
    """A graph that changes with the window but says nothing about which series are related.

    Each edge's weight is a fixed random wave in the mean of the newest row, so a forecast is
    repeatable.

    Parameters
    ----------
    n_series : int
        Series in a window.
    generator : torch.Generator, optional
        Source of the waves.
    """

    waves: Tensor

    def __init__(self, n_series: int, generator: torch.Generator | None = None) -> None:
        super().__init__()
        waves = torch.rand(2, n_series, n_series, generator=generator, dtype=torch.float32)
        self.register_buffer("waves", _FASTEST_WAVE * waves.to(torch.get_default_dtype()))

    def forward(self, window: Tensor) -> Tensor:
        """Turn (batch, series, time) windows into (batch, target, source) graphs."""
        phase = window[..., -1].mean(-1)[:, None, None]
        return bound_graph(torch.relu(torch.sin(self.waves[0] * phase + self.waves[1])))
