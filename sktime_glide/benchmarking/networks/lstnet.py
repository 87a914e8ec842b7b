"""LSTNet (Lai et al. 2018), with an output for every step where its authors train one a horizon."""

import torch
from torch import Tensor, nn

from sktime_glide.benchmarking.networks.problem import Problem

_CHANNELS, _UNITS, _SKIP_UNITS, _KERNEL = 100, 100, 5, 6
_HIGHWAY_ROWS, _USUAL_SKIP, _DROPOUT = 24, 24, 0.2


class LSTNet(nn.Module):
    """A convolution over all series, a GRU, a GRU that skips a season, and a linear highway."""

    window = 168

    def __init__(self, problem: Problem) -> None:
        super().__init__()
        n, horizon = problem.n_series, problem.horizon
        repeats = 1 < problem.period <= (self.window - _KERNEL) // 2
        self.skip = problem.period if repeats else _USUAL_SKIP
        self.convolution = nn.Conv1d(n, _CHANNELS, _KERNEL)
        self.recurrent = nn.GRU(_CHANNELS, _UNITS, batch_first=True)
        self.seasonal = nn.GRU(_CHANNELS, _SKIP_UNITS, batch_first=True)
        self.dropout = nn.Dropout(_DROPOUT)
        self.head = nn.Linear(_UNITS + self.skip * _SKIP_UNITS, horizon * n)
        self.highway = nn.Linear(_HIGHWAY_ROWS, horizon)

    def forward(self, x: Tensor) -> Tensor:
        """Map (batch, time, series, 2) to (batch, step, series)."""
        values = x[..., 0].mT  # (batch, series, time)
        features = self.dropout(self.convolution(values).relu()).mT
        cycles = (self.window - _KERNEL) // self.skip
        by_phase = features[:, -cycles * self.skip :].unflatten(1, (cycles, -1)).transpose(1, 2)
        recent = self.recurrent(features)[1][0]
        seasonal = self.seasonal(by_phase.flatten(0, 1))[1].reshape(len(x), -1)
        forecast = self.head(self.dropout(torch.cat([recent, seasonal], 1)))
        linear = self.highway(values[..., -_HIGHWAY_ROWS:]).mT
        return linear + forecast.view(linear.shape)
