"""DCRNN (Li et al. 2018), without scheduled sampling."""

import torch
from torch import Tensor, nn

from sktime_glide.benchmarking.networks.diffusion import Diffusion, random_walk
from sktime_glide.benchmarking.networks.problem import Problem

_UNITS = 64


class _Cell(nn.Module):
    """A GRU cell whose matrix products are diffusion convolutions."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.gates = Diffusion(inputs + _UNITS, 2 * _UNITS, 2)
        self.proposal = Diffusion(inputs + _UNITS, _UNITS, 2)
        nn.init.ones_(self.gates.mix.bias)

    def forward(self, x: Tensor, state: Tensor, graphs: Tensor) -> Tensor:
        reset, keep = self.gates(torch.cat([x, state], -1), *graphs).sigmoid().chunk(2, -1)
        proposal = self.proposal(torch.cat([x, reset * state], -1), *graphs).tanh()
        return torch.lerp(proposal, state, keep)


class DCRNN(nn.Module):
    """A two-layer recurrent encoder and decoder that diffuse both ways over a given graph."""

    window = 12
    graphs: Tensor

    def __init__(self, problem: Problem) -> None:
        super().__init__()
        graph, self.horizon = problem.graph, problem.horizon
        self.register_buffer("graphs", torch.stack([random_walk(graph), random_walk(graph.T)]))
        self.encoder = nn.ModuleList([_Cell(2), _Cell(_UNITS)])
        self.decoder = nn.ModuleList([_Cell(1), _Cell(_UNITS)])
        self.head = nn.Linear(_UNITS, 1)

    def _step(self, cells: nn.ModuleList, x: Tensor, states: list[Tensor]) -> Tensor:
        for layer, cell in enumerate(cells):
            x = states[layer] = cell(x, states[layer], self.graphs)
        return x

    def forward(self, x: Tensor) -> Tensor:
        """Map (batch, time, series, 2) to (batch, step, series)."""
        states = [x.new_zeros(len(x), x.shape[2], _UNITS)] * 2
        for row in x.unbind(1):
            self._step(self.encoder, row, states)
        outputs = [torch.zeros_like(x[:, 0, :, :1])]
        for _ in range(self.horizon):
            outputs.append(self.head(self._step(self.decoder, outputs[-1], states)))
        return torch.cat(outputs[1:], -1).mT
