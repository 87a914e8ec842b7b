"""Quantiles at any level, from the network's spreads and its errors on held-out rows."""

import numpy as np
import torch
from scipy.special import expit, logit, stdtrit

from sktime_glide.training.core import Core
from sktime_glide.training.examples import TAIL, Example

KNOTS = np.linspace(-6, 6, 49)  # logits of the levels at which errors are tabulated
_PRIOR_ERRORS = 6  # the logistic prior counts as this many independent errors beyond a level


@torch.no_grad()
def calibrate(core: Core, validation: list[Example], rows: int) -> np.ndarray:
    """Set how far the network is trusted, and tabulate its errors, on rows it has not seen."""
    plan = core.plan
    parts = [(*core(one.inputs), one.change, one.seen) for one in validation]
    anchor, correction, spread, change, seen = map(torch.cat, zip(*parts, strict=True))
    miss, shares = change - anchor, torch.linspace(0, 1, 5, device=seen.device)
    errors = torch.stack([((miss - k * correction).abs() * seen).mean((1, 2)) for k in shares])
    independent = min(len(seen), max(2 * rows / (plan.horizon + 1), 1))
    if plan.use_candidates and not core.anchor.any():
        # Nothing simple beat the last value, so the network must do so beyond doubt.
        gain = errors[0] - errors[-1]
        deviation = gain.std() if len(gain) > 1 else torch.inf
        doubt = deviation / independent**0.5 + 0.003 * errors[0].mean()
        needed = stdtrit(max(independent - 1, 1), 0.975)
        core.trust.copy_((gain.mean() / (doubt + 1e-12) - needed).clamp(0, 1))
    elif plan.use_candidates:
        means = errors.mean(1)
        core.trust.copy_(shares[means <= 1.005 * means.min()].max())

    error = miss - core.trust * correction
    side = torch.where(error < 0, spread[..., 0, :], spread[..., 1, :])
    # A series that stands still, such as solar power at night, says nothing about the others.
    informative = (seen > 0) & (side > 0) & change.any(-1, keepdim=True)
    scores = (error / side)[informative].double().cpu().numpy()
    # The fewer the held-out horizons, the less of the future's variety they have shown.
    caution = (1 + 2 / independent) ** 0.5
    return caution * error_table(scores, independent * (plan.n_series * plan.horizon) ** 0.5)


@torch.no_grad()
def mean_width(core: Core, validation: list[Example]) -> float:
    """Return a measure of the spreads' size that no single wide one dominates."""
    return sum(float(core(one.inputs)[2].sqrt().sum()) for one in validation) ** 2 + 1e-30


def error_table(scores: np.ndarray, independent: float) -> np.ndarray:
    """Tabulate quantiles of errors measured in spreads, shrunk to a logistic shape where few.

    ``independent`` is how many independent errors the overlapping ``scores`` are worth.
    """
    prior = KNOTS / logit(1 - TAIL)
    if not len(scores):
        return prior
    levels = expit(KNOTS)
    found = np.quantile(scores, levels)
    width = np.quantile(np.abs(scores), 1 - 2 * TAIL)
    # Spreads fitted to the training rows err on the narrow side: few errors may widen them only.
    prior = prior * max(
        width, (independent * width + _PRIOR_ERRORS) / (independent + _PRIOR_ERRORS)
    )
    beyond = independent * np.minimum(levels, 1 - levels)
    table = (beyond * found + _PRIOR_ERRORS * prior) / (beyond + _PRIOR_ERRORS)
    # The point forecast is the median, and each side grows outward from it.
    low, high = np.split(table, [len(KNOTS) // 2])
    low = np.minimum.accumulate(np.minimum(low, 0)[::-1])[::-1]
    return np.concatenate([low, np.maximum.accumulate(np.append(0, high[1:]))])


def multipliers(table: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """Return each level's distance from the median in spreads; tails go on exponentially."""
    position = logit(alpha.clip(1e-12, 1 - 1e-12))
    inside = position.clip(KNOTS[0], KNOTS[-1])
    return np.interp(inside, KNOTS, table) * np.maximum(np.abs(position) / KNOTS[-1], 1)
