"""Choosing a few terms for each series, and fitting them robustly."""

from typing import NamedTuple

import numpy as np
import torch

from sktime_glide.graphs.selection import sparse_regression
from sktime_glide.references.regression import targets
from sktime_glide.references.regression.ridge import robust_ridge

SUPPORT = 1.0  # the t-statistic that a selected term's averaged weight must reach
SPARSE, WHOLE = 0.3, 0.95  # a series with values in a share of rows between these is selected twice
LEVEL_BLOCKS = 4  # the intercept is a mean of the residuals that fades over this many blocks
LOG_MARGIN = np.log(2)  # by how much a logarithm may pass those seen; a plain value, by their range


class Fit(NamedTuple):
    """Each series' regression. Arrays begin with the series."""

    log_offset: np.ndarray  # (series, 1), above 0 where the regression is on logarithms
    terms: np.ndarray  # (series, slot), positions among the terms
    weights: np.ndarray
    intercept: np.ndarray  # (series, 1)
    limits: np.ndarray  # (series, 2), beyond which no value is believed
    variances: np.ndarray  # (series, slot), each slot's part in its owner's variance
    optimism: np.ndarray  # (series, time), how much each row pulled the fit towards itself
    residuals: np.ndarray  # (series, time), NaN in gaps

    def inverse(self, linked: np.ndarray) -> np.ndarray:
        """Return (series, time) values in the data's units."""
        linked, logs = linked.clip(self.limits[:, :1], self.limits[:, 1:]), self.log_offset > 0
        return np.where(logs, np.exp(linked * logs) - self.log_offset, linked)


def _select(
    x: np.ndarray, z: np.ndarray, seen: np.ndarray, recency: np.ndarray, most: int
) -> np.ndarray:
    """Return (scale, series, term) weights; those without support are 0.

    All series of an instance share one Gram matrix, so ``z`` must hold a guess in their gaps.
    """
    instances, root, weight = len(x), np.sqrt(recency), (seen @ recency)[:, None]
    coverage = (weight / recency.sum()).clip(1e-6)
    effective_rows = (weight**2 / (seen @ recency**2)[:, None].clip(1e-9)).clip(1)

    def by_instance(array: np.ndarray) -> torch.Tensor:
        """Turn ([scale,] series, any) into (instance, scale * series, any)."""
        both = np.broadcast_to(array, (2, *array.shape[-2:]))
        parts = both.reshape(2, instances, -1, array.shape[-1])
        return torch.from_numpy(np.concatenate(parts, 1, dtype=np.float32))

    design, y = torch.from_numpy(x * root), by_instance(z * root)
    gram, rows = design @ design.mT, by_instance(effective_rows / coverage**0.5)
    total = y.square().sum(-1, keepdim=True)
    weights, residual = sparse_regression(gram, y @ design.mT, total, rows, most)
    t_squared = weights.square() * gram.diagonal(dim1=1, dim2=2)[:, None] * rows / residual
    supported = (weights * (t_squared > SUPPORT**2)).numpy()
    return np.stack(np.split(supported, 2, 1)).reshape(2, z.shape[1], -1)


def _choose(
    x: np.ndarray, y: np.ndarray, recency: np.ndarray, block: int, most: int
) -> tuple[targets.Scaled, np.ndarray]:
    """Return each series on the scale that makes it more likely, and its terms' weights there."""
    seen, scaled = y == y, targets.on_both_scales(y, block)
    z = targets.tamed(scaled.standardised, seen)

    def values_of(weights: np.ndarray) -> np.ndarray:
        return (weights.reshape(2, len(x), -1, x.shape[1]) @ x).reshape(z.shape)

    # Zeros in the gaps shrink every weight, and make a strong effect look like noise.
    coverage = ((seen @ recency) / recency.sum()).clip(1e-6)[:, None]
    selected = _select(x, z, seen, recency, most) / coverage
    if (gappy := (coverage < WHOLE) & (coverage > SPARSE)).any():
        refilled = _select(x, np.where(seen, z, values_of(selected)), seen, recency, most)
        selected = np.where(gappy, refilled, selected)
    fitted = values_of(selected)
    error = (np.abs(z - fitted) * seen) @ recency
    best = np.argmin(np.log(error + 1e-9) + scaled.log_jacobian, 0), np.arange(len(y))
    return targets.Scaled(*(part[best] for part in scaled)), selected[best]


def fit_regression(
    terms: np.ndarray,
    owners: np.ndarray,
    y: np.ndarray,
    recency: np.ndarray,
    block: int,
    most: int,
    newest: int,
) -> Fit:
    """Regress (series, time) values on up to ``most`` of the (instance, term, time) terms.

    ``recency`` weighs the rows, the level is taken to be steady over ``block`` of them, and
    ``optimism`` covers the ``newest``.
    """
    x, seen = targets.less_block_means(terms, block), y == y
    (linked, z, unit, _, log_offset), selected = _choose(x, y, recency, block, most)
    slots = max(int(np.count_nonzero(selected, 1).max()), 1)
    chosen = np.argsort(selected == 0, axis=1, kind="stable")[:, :slots]
    start = np.take_along_axis(selected, chosen, 1)
    own_terms = terms[(np.arange(len(y)) * len(terms) // len(y))[:, None], chosen]
    # The terms' means must be over the same rows as the series'.
    own = targets.less_block_means(own_terms * seen[:, None], block, seen[:, None])
    weight = seen * recency
    shares = weight / (weight.sum(1, keepdims=True) + 1e-9)
    own = (own - own @ shares[..., None]) * (start != 0)[..., None]
    ridge = robust_ridge(own, z - np.vecdot(targets.tamed(z, seen), shares)[:, None], weight, start)

    weights = ridge.coefficients * unit
    same_owner = owners[chosen][:, None] == owners[chosen][..., None]
    variances = weights * ((ridge.covariance * same_owner) @ weights[..., None])[..., 0]
    unexplained = np.nan_to_num(linked - (weights[:, None] @ own_terms)[:, 0])
    fading = np.exp((np.arange(-y.shape[1], 0) / (LEVEL_BLOCKS * block)).clip(-50))
    level = ridge.row_weights * fading
    low, high = targets.quantile_columns(linked, (0, 1))
    margin, unused = np.where(log_offset > 0, LOG_MARGIN, high - low), [(0, 0), (0, most - slots)]
    return Fit(
        log_offset=log_offset,
        terms=np.pad(chosen, unused),
        weights=np.pad(weights, unused),
        intercept=(np.vecdot(unexplained, level) / (level.sum(1) + 1e-300))[:, None],
        limits=np.hstack([low - margin, high + margin]),
        variances=np.pad(variances, unused),
        optimism=ridge.optimism(own, newest) * unit,
        residuals=np.where(seen, ridge.residuals * unit, np.nan),
    )
