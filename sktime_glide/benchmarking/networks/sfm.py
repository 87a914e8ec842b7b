"""The State Frequency Memory (Zhang, Aggarwal and Qi 2017), with an output for every step."""

import math

import torch
from torch import Tensor, nn

from sktime_glide.benchmarking.networks.problem import Problem

_STATES, _FREQUENCIES = 50, 10
# The input, output, state-forget and frequency-forget gates, in that order.
_GATES = [_STATES, _STATES, _STATES, _FREQUENCIES]


class SFM(nn.Module):
    """An LSTM on one series at a time, whose memory is split over frequencies."""

    window = 48
    waves: Tensor

    def __init__(self, problem: Problem) -> None:
        super().__init__()
        sizes = [*_GATES, _STATES]  # the gates, then the proposed memory
        self.from_input = nn.Linear(1, sum(sizes))
        self.from_state = nn.Linear(_STATES, sum(sizes), bias=False)
        self.over_frequencies = nn.Parameter(nn.init.orthogonal_(torch.empty(1, _FREQUENCIES)))
        self.amplitude_bias = nn.Parameter(torch.zeros(_STATES))
        self.head = nn.Linear(_STATES, problem.horizon)
        with torch.no_grad():
            for weight in self.from_input.weight.split(sizes):
                nn.init.xavier_uniform_(weight)
            for weight in self.from_state.weight.split(sizes):
                nn.init.orthogonal_(weight)
            for forget_bias in self.from_input.bias.zero_().split(sizes)[2:4]:
                forget_bias.fill_(1)
        turns = torch.arange(1, self.window + 1).outer(torch.arange(_FREQUENCIES)) % _FREQUENCIES
        angles = 2 * math.pi * turns / _FREQUENCIES
        self.register_buffer("waves", torch.stack([angles.cos(), angles.sin()], 1))

    def forward(self, x: Tensor) -> Tensor:
        """Map (batch, time, series, 2) to (batch, step, series)."""
        rows = self.from_input(x[..., :1].transpose(0, 1).flatten(1, 2))
        state = x.new_zeros(rows.shape[1], _STATES)
        memory = x.new_zeros(2, len(state), _FREQUENCIES, _STATES)  # real and imaginary
        for row, wave in zip(rows, self.waves, strict=True):
            gates, proposal = (row + self.from_state(state)).split([sum(_GATES), _STATES], 1)
            write, read, keep_state, keep_frequency = _hard_sigmoid(gates).split(_GATES, 1)
            kept = keep_frequency[..., None] * keep_state[:, None] * memory
            memory = kept.addcmul(wave[:, None, :, None], (write * proposal.tanh())[:, None])
            power = (self.over_frequencies.T * (memory * memory).sum(0)).sum(1)
            state = read * (power + self.amplitude_bias).tanh()
        return self.head(state).unflatten(0, (len(x), -1)).mT


def _hard_sigmoid(x: Tensor) -> Tensor:
    return (0.2 * x + 0.5).clamp(0, 1)
