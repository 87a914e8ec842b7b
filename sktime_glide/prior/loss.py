"""The pinball loss of the prior and of local training."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from sktime_glide.prior.config import LEVELS
from sktime_glide.prior.inputs import Units

# The tails' losses are small by nature, so they are weighted up to be learned as well.
_LEVEL_WEIGHTS = np.maximum(0.3 / np.sqrt(np.multiply(LEVELS, np.subtract(1, LEVELS))), 1) ** 0.7
_LARGEST_TARGET = 1e6


class Targets(NamedTuple):
    """(..., step) arrays or tensors, in the window's own units."""

    values: Any  # 0 where the weight is
    weights: Any
    censored: Any  # whether any quantile at or below the value is as good: true of a zero


def targets(actual: np.ndarray, units: Units, rng: np.random.Generator) -> Targets:
    """Express actual values, NaN where unknown, in their windows' units.

    A count is spread evenly over the unit around it, so that rounding a quantile of the result
    gives the count's own quantile.
    """
    censored = (actual == 0) & units.rests_on_zero & ~units.counts
    actual = actual + units.counts * rng.uniform(-0.5, 0.5, actual.shape)
    known = (actual == actual) & (units.scale > 0)
    values = np.where(known, actual - units.centre, 0) / np.where(known, units.scale, 1)
    values = values.clip(-_LARGEST_TARGET, _LARGEST_TARGET).astype(np.float32)
    return Targets(values, known.astype(np.float32), censored)


@cache
@torch.inference_mode(False)
def _levels_and_weights(device: torch.device) -> Tensor:
    return torch.tensor(np.array([LEVELS, _LEVEL_WEIGHTS], np.float32), device=device)


def pinball(quantiles: Tensor, truth: Targets, knee: float) -> Tensor:
    """Return the weighted (..., step) pinball loss of (..., step, level) quantiles.

    Beyond ``knee`` scales from the centre, distances grow as logarithms. Quantiles are the same
    on any rising scale, so the best forecast is unchanged, but wild windows cannot dominate.
    """
    levels, weights = _levels_and_weights(quantiles.device)

    def bent(x: Tensor) -> Tensor:
        """Return ``knee * asinh(x / knee)``; torch's own ``asinh`` is several times slower."""
        side = knee * torch.ones_like(x).copysign(x.detach())
        size = x / side
        return side * (size + (size.square() + 1).sqrt()).log()

    miss = bent(truth.values)[..., None] - bent(quantiles)
    miss = torch.where(truth.censored[..., None], miss.clamp(max=0), miss)
    return ((levels * miss + torch.relu(-miss)) * weights).mean(-1) * truth.weights
