"""Training examples: inputs and targets at chosen origins, and their loss."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from sktime_glide.training.core import Core, Inputs
from sktime_glide.training.regressions import lagged_graphs
from sktime_glide.training.windows import Windows

TAIL = 0.1  # the spreads reach to the quantiles TAIL and 1 - TAIL
_SPREAD_WEIGHT = 0.5


class Example(NamedTuple):
    """Inputs with what followed them."""

    inputs: Inputs
    change: Tensor  # (batch, series, step) from the last value; 0 where it is unknown
    seen: Tensor  # 1 where it is known


class Examples:
    """Makes examples at a fixed, sorted pool of origins."""

    def __init__(self, core: Core, windows: Windows, pool: Tensor) -> None:
        self.core, self.windows, self.pool = core, windows, pool
        self.graphs = lagged_graphs(core, windows, pool) if core.lagged is not None else None

    @torch.no_grad()
    def at(self, origins: Tensor, stop: int | None = None) -> Example:
        """Gather examples whose targets are blind from row ``stop`` on."""
        batch, target = self.windows.batch(origins), self.windows.target(origins, stop)
        graphs = (
            None if self.graphs is None else self.graphs[torch.searchsorted(self.pool, origins)]
        )
        inputs = self.core.inputs(batch, graphs)
        return Example(inputs, (target - inputs.last).nan_to_num_(), (~target.isnan()).float())

    def losses(self, origins: Tensor, size: int, stop: int | None = None) -> Iterator[Tensor]:
        """Yield the loss of each batch of ``size`` origins."""
        for chunk in self.windows.chunks(origins, size):
            inputs, change, seen = self.at(chunk, stop)
            for parts in zip(
                *(tensor.split(size) for tensor in (*inputs, change, seen)), strict=True
            ):
                example = Example(Inputs(*parts[:-2]), *parts[-2:])
                yield loss(self.core, example)


def loss(core: Core, example: Example) -> Tensor:
    """Return the absolute error of the forecast, plus the pinball loss of its spreads.

    Errors are divided by the root of the window's scale: between judging calm and wild windows
    alike, which learns fastest, and judging them in the data's units, which is what users score.
    """
    anchor, correction, spread = core(example.inputs)
    error = example.change - anchor - correction
    outward = torch.stack([-error, error], -2).detach()
    pinball = (TAIL * spread + torch.relu(outward - spread)).sum(-2)
    weight = example.seen * (example.inputs.scale + 1e-4).rsqrt()
    return (torch.add(error.abs(), pinball, alpha=_SPREAD_WEIGHT) * weight).mean()
