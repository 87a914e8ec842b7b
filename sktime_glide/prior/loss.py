"""The loss: pinball on every quantile, and a score of the mean and variance that they imply."""

from functools import cache

import numpy as np
import torch
from torch import Tensor

from sktime_glide.prior.levels import HIGH, LEVELS, LOW, reading

# A forecast counts inversely to its width plus NARROW, so that calm and wild ones teach alike.
USUAL_WIDTH, NARROW = 2.5, 0.8  # in units
TAIL_WEIGHT = 0.4  # of the levels beyond the deciles, before they are raised for their rarity
MOMENT_WEIGHT, FAR_SCORE, LEAST_VARIANCE = 0.015, 10.0, 0.02
_SCORES = np.linspace(-3.6, 3.6, 49)


@cache
def _constants(device: torch.device) -> tuple[Tensor, ...]:
    levels, density = np.array(LEVELS), np.exp(-(_SCORES**2) / 2)
    rarity = (0.1 / np.minimum(levels, 1 - levels)) ** 0.5
    weights = np.where(rarity > 1.001, TAIL_WEIGHT * rarity, 1) / 9
    parts = levels, weights, reading(_SCORES), density / density.sum()
    return tuple(torch.tensor(part, dtype=torch.float32, device=device) for part in parts)


def pinball(quantiles: Tensor, truth: Tensor) -> Tensor:
    """Return the loss of each of (..., level) quantiles' forecasts, given the (...) truth."""
    levels, weights, *_ = _constants(quantiles.device)
    miss = truth[..., None] - quantiles
    return torch.maximum(levels * miss, (levels - 1) * miss) @ weights


def training_loss(quantiles: Tensor, truth: Tensor) -> Tensor:
    """Return each forecast's loss, to take the gradient of.

    Its weight does not depend on the truth, so the right quantiles are still the best. It does
    depend on the forecast, so compare two forecasts by :func:`pinball`.
    """
    *_, read, density = _constants(quantiles.device)
    values = quantiles @ read
    mean = values @ density
    variance = (values - mean[:, None]).square() @ density + LEAST_VARIANCE
    score = (truth - mean) * variance.rsqrt()
    # The normal law's log loss, but that one unforeseeable value cannot outweigh a whole batch.
    moments = (FAR_SCORE**2 * (score / FAR_SCORE).square().log1p() + variance.log()) / 2
    width = (quantiles[:, HIGH] - quantiles[:, LOW]).detach()
    return pinball(quantiles, truth) * USUAL_WIDTH / (NARROW + width) + MOMENT_WEIGHT * moments
