"""MTGNN (Wu et al. 2020), in its multi-step setting."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from sktime_glide.benchmarking.networks.diffusion import Diffusion, random_walk
from sktime_glide.benchmarking.networks.problem import Problem

_KERNELS = (2, 3, 6, 7)
_WIDTH, _SKIP_WIDTH, _HEAD_WIDTH, _NODE_WIDTH = 32, 64, 128, 40
_KERNEL_WIDTH = _WIDTH // len(_KERNELS)
_LENGTHS = (13, 7, 1)  # what each block's widest kernel leaves of the window
_SATURATION, _NEIGHBOURS, _DROPOUT = 3.0, 20, 0.3
_RETAIN, _TIE_NOISE = 0.05, 0.01


def _over_time(x: Tensor) -> Tensor:
    return x.transpose(1, 2).flatten(2)


class _Block(nn.Module):
    def __init__(self, n_series: int, length: int) -> None:
        super().__init__()
        self.inception = nn.ModuleList(
            nn.Linear(_WIDTH * kernel, 2 * _KERNEL_WIDTH) for kernel in _KERNELS
        )
        self.skip = nn.Linear(_WIDTH * length, _SKIP_WIDTH)
        self.inflow, self.outflow = (Diffusion(_WIDTH, _WIDTH, 1, _RETAIN) for _ in range(2))
        self.norm = nn.LayerNorm([length, n_series, _WIDTH])

    def forward(self, x: Tensor, inward: Tensor, outward: Tensor) -> tuple[Tensor, Tensor]:
        widest = _KERNELS[-1]
        length = x.shape[1] - widest + 1
        taps = torch.cat([x[:, k : k + length] for k in range(widest)], -1)
        weight = torch.cat(
            [
                functional.pad(layer.get_parameter("weight"), (_WIDTH * (widest - kernel), 0))
                for layer, kernel in zip(self.inception, _KERNELS, strict=True)
            ]
        )
        bias = torch.cat([layer.get_parameter("bias") for layer in self.inception])
        by_kernel = functional.linear(taps, weight, bias).unflatten(-1, (-1, 2, _KERNEL_WIDTH))
        signal, gate = by_kernel.unbind(-2)
        gated = functional.dropout(
            (signal.tanh() * gate.sigmoid()).flatten(-2), _DROPOUT, self.training
        )
        mixed = self.inflow(gated, inward) + self.outflow(gated, outward) + x[:, -length:]
        return self.norm(mixed), self.skip(_over_time(gated))


class MTGNN(nn.Module):
    """Three dilated inception layers with mix-hop propagation over a learned one-way graph."""

    window = 19

    def __init__(self, problem: Problem) -> None:
        super().__init__()
        n, horizon = problem.n_series, problem.horizon
        self.embeddings = nn.Parameter(torch.randn(2, n, _NODE_WIDTH))
        self.projections = nn.ModuleList(nn.Linear(_NODE_WIDTH, _NODE_WIDTH) for _ in range(2))
        self.lift, self.first_skip = nn.Linear(2, _WIDTH), nn.Linear(2 * self.window, _SKIP_WIDTH)
        self.blocks = nn.ModuleList(_Block(n, length) for length in _LENGTHS)
        self.last_skip = nn.Linear(_WIDTH, _SKIP_WIDTH)
        self.head = nn.Sequential(
            nn.ReLU(),
            nn.Linear(_SKIP_WIDTH, _HEAD_WIDTH),
            nn.ReLU(),
            nn.Linear(_HEAD_WIDTH, horizon),
        )

    def _graph(self) -> Tensor:
        pairs = zip(self.projections, self.embeddings, strict=True)
        first, second = ((_SATURATION * project(nodes)).tanh() for project, nodes in pairs)
        affinity = first @ second.T
        graph = (_SATURATION * (affinity - affinity.T)).tanh().relu()
        ranking = graph + _TIE_NOISE * torch.rand_like(graph) if self.training else graph
        kept = ranking.topk(min(_NEIGHBOURS, len(graph))).indices
        return graph * torch.zeros_like(graph).scatter_(1, kept, 1)

    def forward(self, x: Tensor) -> Tensor:
        """Map (batch, time, series, 2) to (batch, step, series)."""
        graph = self._graph()
        graph = graph + torch.eye(len(graph), device=x.device)
        graphs = random_walk(graph), random_walk(graph.T)
        skips = [self.first_skip(_over_time(functional.dropout(x, _DROPOUT, self.training)))]
        x = self.lift(x)
        for block in self.blocks:
            x, skip = block(x, *graphs)
            skips.append(skip)
        return self.head(self.last_skip(x[:, -1]) + sum(skips)).mT
