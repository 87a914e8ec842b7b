"""FourierGNN (Yi et al. 2023)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from sktime_glide.benchmarking.networks.problem import Problem

_WIDTH, _LAYERS, _TIME_FEATURES = 128, 3, 8
_HEAD_WIDTHS = (64, 256)
_INITIAL_SIZE, _SHRINKAGE = 0.02, 0.01


class FourierGNN(nn.Module):
    """Takes every (series, time) value as a node, and convolves over all of them in Fourier space.

    Each layer's complex operator is diagonal, as in the code behind its authors' results.
    """

    window = 12

    def __init__(self, problem: Problem) -> None:
        super().__init__()
        self.embedding = nn.Parameter(torch.randn(_WIDTH))
        self.gains, self.biases = (
            nn.Parameter(_INITIAL_SIZE * torch.randn(_LAYERS, _WIDTH, 2)) for _ in range(2)
        )
        self.over_time = nn.Parameter(torch.randn(self.window, _TIME_FEATURES))
        self.head = nn.Sequential(
            nn.Linear(_WIDTH * _TIME_FEATURES, _HEAD_WIDTHS[0]),
            nn.LeakyReLU(),
            nn.Linear(*_HEAD_WIDTHS),
            nn.LeakyReLU(),
            nn.Linear(_HEAD_WIDTHS[1], problem.horizon),
        )

    def forward(self, x: Tensor) -> Tensor:
        """Map (batch, time, series, 2) to (batch, step, series)."""
        nodes = x[..., 0].mT.flatten(1)
        total = state = torch.fft.rfft(nodes, norm="ortho")[..., None] * self.embedding
        for gain, bias in zip(self.gains, self.biases, strict=True):
            parts = (torch.view_as_real(state * torch.view_as_complex(gain)) + bias).relu()
            state = torch.view_as_complex(parts)
            total = total + torch.view_as_complex(functional.softshrink(parts, _SHRINKAGE))
        features = torch.fft.irfft(total, nodes.shape[1], dim=1, norm="ortho")
        by_series = features.unflatten(1, (-1, self.window)).mT @ self.over_time
        return self.head(by_series.flatten(2)).mT
