"""The graph convolution that DCRNN, MTGNN and Graph WaveNet share."""

import torch
from torch import Tensor, nn


class Diffusion(nn.Module):
    """Mix features with their first two hops along each graph; a hop keeps ``retain`` of them."""

    def __init__(self, inputs: int, outputs: int, n_graphs: int, retain: float = 0.0) -> None:
        super().__init__()
        self.mix, self.retain = nn.Linear((1 + 2 * n_graphs) * inputs, outputs), retain

    def forward(self, x: Tensor, *graphs: Tensor) -> Tensor:
        """Map (..., series, feature) over (target, source) graphs."""
        hops = [x]
        for graph in graphs:
            hop = x
            for _ in range(2):
                hop = torch.lerp(graph @ hop, x, self.retain) if self.retain else graph @ hop
                hops.append(hop)
        return self.mix(torch.cat(hops, -1))


def random_walk(graph: Tensor) -> Tensor:
    """Scale each row to sum to one."""
    return graph / graph.sum(1, keepdim=True).clamp(min=1e-12)
