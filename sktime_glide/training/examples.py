"""Training examples: inputs and targets at chosen origins, and their loss."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from sktime_glide.training.core import Core, Inputs
from sktime_glide.training.regressions import lagged_graphs
from sktime_glide.training.windows import Batch, Windows

TAIL = 0.1  # the spreads reach to the quantiles TAIL and 1 - TAIL
_SHIFTED = 0.04  # share of training origins that get an artificial level shift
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
    def at(
        self, origins: Tensor, stop: int | None = None, generator: torch.Generator | None = None
    ) -> Example:
        """Gather examples, blind from row ``stop`` on; with a generator, shift some levels."""
        batch, target = self.windows.batch(origins), self.windows.target(origins, stop)
        if generator is not None and self.core.plan.use_candidates:
            self._shift_levels(batch, target, generator)
        graphs = (
            None if self.graphs is None else self.graphs[torch.searchsorted(self.pool, origins)]
        )
        inputs = self.core.inputs(batch, graphs)
        return Example(inputs, (target - inputs.last).nan_to_num_(), (~target.isnan()).float())

    def _shift_levels(self, batch: Batch, target: Tensor, generator: torch.Generator) -> None:
        """Add a lasting step to some series, so that the network learns to follow real ones."""
        plan, device = self.core.plan, target.device
        count = int(_SHIFTED * len(target) + torch.rand((), generator=generator))
        chosen = torch.randperm(len(target), generator=generator)[:count].to(device)
        ago, share = torch.rand(2, count, 1, 1, generator=generator).to(device)
        size, side, pick = torch.rand(3, count, plan.n_series, 1, generator=generator).to(device)
        ago = 2 * (plan.memory / 2) ** ago
        step = 2 * 6**size * (side - share).sign() * (pick < 2 * share) * self.core.norm.typical
        target[chosen] += step
        for window in (batch.window, batch.anomalies):
            window[chosen] += step * (torch.arange(window.shape[-1], 0, -1, device=device) <= ago)
        for cycles, period in zip(batch.cycles, plan.periods, strict=True):
            back = period * torch.arange(1, cycles.shape[2] + 1, device=device)
            cycles[chosen] += (step * (back < ago))[..., None]

    def losses(
        self, origins: Tensor, size: int, stop: int | None, generator: torch.Generator
    ) -> Iterator[Tensor]:
        """Yield the loss of each batch of ``size`` origins."""
        for chunk in self.windows.chunks(origins, size):
            inputs, change, seen = self.at(chunk, stop, generator)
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
