"""Graph WaveNet (Wu et al. 2019), with the adaptive graph alone."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from sktime_glide.benchmarking.networks.diffusion import Diffusion
from sktime_glide.benchmarking.networks.problem import Problem

_WIDTH, _SKIP_WIDTH, _HEAD_WIDTH, _NODE_WIDTH = 32, 256, 512, 10
_DILATIONS, _DROPOUT = (1, 2) * 4, 0.3


class _Block(nn.Module):
    def __init__(self, dilation: int) -> None:
        super().__init__()
        self.dilation = dilation
        self.temporal, self.skip = nn.Linear(2 * _WIDTH, 2 * _WIDTH), nn.Linear(_WIDTH, _SKIP_WIDTH)
        self.spatial, self.norm = Diffusion(_WIDTH, _WIDTH, 1), nn.BatchNorm1d(_WIDTH)

    def forward(self, x: Tensor, graph: Tensor) -> tuple[Tensor, Tensor]:
        earlier, now = x[:, : -self.dilation], x[:, self.dilation :]
        signal, gate = self.temporal(torch.cat([earlier, now], -1)).chunk(2, -1)
        gated = signal.tanh() * gate.sigmoid()
        mixed = now + functional.dropout(self.spatial(gated, graph), _DROPOUT, self.training)
        return self.norm(mixed.flatten(0, 2)).view_as(mixed), self.skip(gated[:, -1])


class GraphWaveNet(nn.Module):
    """Eight gated causal convolutions, each followed by diffusion over a learned graph."""

    window = 13

    def __init__(self, problem: Problem) -> None:
        super().__init__()
        n, horizon = problem.n_series, problem.horizon
        self.sources, self.targets = (nn.Parameter(torch.randn(n, _NODE_WIDTH)) for _ in range(2))
        self.lift = nn.Linear(2, _WIDTH)
        self.blocks = nn.ModuleList(_Block(dilation) for dilation in _DILATIONS)
        self.head = nn.Sequential(
            nn.ReLU(),
            nn.Linear(_SKIP_WIDTH, _HEAD_WIDTH),
            nn.ReLU(),
            nn.Linear(_HEAD_WIDTH, horizon),
        )

    def forward(self, x: Tensor) -> Tensor:
        """Map (batch, time, series, 2) to (batch, step, series)."""
        graph = (self.targets @ self.sources.T).relu().softmax(0)
        x, skips = self.lift(x), []
        for block in self.blocks:
            x, skip = block(x, graph)
            skips.append(skip)
        return self.head(sum(skips)).mT
