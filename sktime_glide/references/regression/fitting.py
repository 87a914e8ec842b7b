"""Choosing a few terms for each series, and fitting them robustly."""

from typing import NamedTuple

import numpy as np
import torch

from sktime_glide.graphs.selection import sparse_regression
from sktime_glide.preprocessing.windows import order_statistics

LEVEL_REMOVED = 0.85  # share of each block's mean that is taken out, so that drift is no effect
LOG_OFFSET = 0.02  # share of the mean that is added before taking logarithms
TAME_LEVEL, TAME_FACTOR = 0.97, 2.5  # selection sees values up to this multiple of this quantile
SUPPORT = 1.0  # the t-statistic that a selected term's averaged weight must reach
HUBER = 2.0  # residuals beyond this many mean absolute ones count in proportion, not squared
SHRINKAGE = 1.5  # a term vanishes if its squared t-statistic is below this
PASSES = 3
MOST_DEPENDENCE = 0.985  # of the product of the residuals' and a term's autocorrelations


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


def _less_block_means(x: np.ndarray, block: int, seen: np.ndarray | None = None) -> np.ndarray:
    """Take most of the mean of each ``block`` rows, and the rest of the whole mean, out."""
    rows = x.shape[-1]
    starts = np.append(0, np.arange(rows % block + block, rows, block))
    lengths = np.diff(starts, append=rows)
    counts = lengths if seen is None else np.add.reduceat(seen, starts, -1, dtype=int)
    totals = np.add.reduceat(x, starts, -1)
    whole = totals.sum(-1, keepdims=True) / counts.sum(-1, keepdims=True).clip(1)
    means = whole + LEVEL_REMOVED * (totals / counts.clip(1) - whole)
    return x - means.astype(x.dtype).repeat(lengths, -1)


def _targets(y: np.ndarray, block: int) -> tuple[np.ndarray, ...]:
    """Return each series on two scales, plain and logarithmic: (scale, series, ...) arrays."""
    seen = y == y
    least, low, high, most = np.hsplit(np.nan_to_num(order_statistics(y, (0, 0.01, 0.99, 1))), 4)
    mean = y.clip(low, high).sum(1, where=seen, keepdims=True) / seen.sum(1, keepdims=True).clip(1)
    offset = LOG_OFFSET * mean * (low >= 0)
    logs = np.log(np.maximum(y, 0) + np.where(offset > 0, offset, 1))
    linked = np.stack([y, logs])
    flat, real = linked.reshape(-1, y.shape[1]), np.tile(seen, (2, 1))
    low, centre, high = np.hsplit(np.nan_to_num(order_statistics(flat, (0.01, 0.5, 0.99))), 3)
    unit = np.where(
        high > low, high - low, np.nan_to_num(np.fmax.reduce(np.abs(flat - centre), 1))[:, None]
    )
    unit = np.where(unit > 0, unit, 1)
    z = np.where(real, (flat - centre) / unit, 0).clip(-1e6, 1e6)
    bounded = z.clip((low - centre) / unit - 1, (high - centre) / unit + 1)
    z = (_less_block_means(bounded, block, real) + z - bounded) * real
    jacobian = np.log(unit).reshape(2, -1)
    jacobian[1] += logs.sum(1, where=seen) / seen.sum(1).clip(1)
    jacobian[1, offset[:, 0] <= 0] = np.inf
    return (
        linked,
        z.astype(np.float32).reshape(linked.shape),
        unit.reshape(2, -1, 1),
        jacobian,
        offset,
    )


def _tamed(z: np.ndarray, seen: np.ndarray) -> np.ndarray:
    sizes = np.where(seen, np.abs(z), np.nan).reshape(-1, z.shape[-1])
    limit = TAME_FACTOR * np.nan_to_num(order_statistics(sizes, (TAME_LEVEL,))).reshape(
        *z.shape[:-1], 1
    )
    return z.clip(-limit, limit)


def _select(
    x: np.ndarray, z: np.ndarray, seen: np.ndarray, recency: np.ndarray, most: int
) -> np.ndarray:
    """Return (scale, series, term) weights; those without support are 0.

    All series of an instance share one Gram matrix, with 0 for their gaps.
    """
    instances, root = len(x), np.sqrt(recency)
    coverage = ((seen @ recency) / recency.sum()).clip(1e-6)[:, None]
    worth = (np.square(seen @ recency) / (seen @ recency**2).clip(1e-9)).clip(1)[
        :, None
    ] / coverage**0.5

    def by_instance(array: np.ndarray) -> torch.Tensor:
        array = np.broadcast_to(array, (2, *array.shape[-2:])).reshape(
            2, instances, -1, array.shape[-1]
        )
        return torch.from_numpy(np.concatenate(array, 1, dtype=np.float32))

    design, targets = torch.from_numpy(x * root), by_instance(z * root)
    gram, total = design @ design.mT, targets.square().sum(-1, keepdim=True)
    weights, residual = sparse_regression(
        gram, targets @ design.mT, total, by_instance(worth), most
    )
    strength = (
        weights.square() * gram.diagonal(dim1=1, dim2=2)[:, None] * by_instance(worth) / residual
    )
    chosen = (weights * (strength > SUPPORT**2)).numpy()
    return np.stack(np.split(chosen, 2, 1)).reshape(2, z.shape[1], -1) / coverage


def _autocorrelation(x: np.ndarray) -> np.ndarray:
    return np.vecdot(x[..., 1:], x[..., :-1]) / (np.vecdot(x, x) + 1e-12)


def _robust_ridge(
    x: np.ndarray, z: np.ndarray, weight: np.ndarray, start: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Fit (series, slot, time) terms with Huber's weights, and a penalty learned for each slot.

    Returns the coefficients, Gram matrix, its penalised inverse, row weights and residuals.
    """
    coefficients, free, smoothness = start, np.ones_like(start), _autocorrelation(x)
    total, slots = weight.sum(1, keepdims=True) + 1e-9, np.arange(x.shape[1])
    residuals = z - (coefficients[:, None] @ x)[:, 0]
    for _ in range(PASSES):
        sizes = np.abs(_tamed(residuals, weight > 0))
        limit = HUBER * np.vecdot(sizes, weight)[:, None] / total + 1e-6
        robust = weight * np.minimum(limit / (np.abs(residuals) + 1e-12), 1)
        bounded = residuals.clip(-limit, limit) * (weight > 0)
        noise = np.square(bounded * weight).sum(1, keepdims=True) / robust.sum(
            1, keepdims=True
        ).clip(1e-9)
        # A slow term is measured less well against slow errors than the number of rows suggests.
        dependence = (smoothness * _autocorrelation(bounded)[:, None]).clip(0, MOST_DEPENDENCE)
        noise = SHRINKAGE * noise * (1 + dependence) / (1 - dependence)
        weighted = x * robust[:, None]
        gram, cross = (weighted @ x.mT).astype(float), weighted @ z[..., None]
        for _ in range(2):
            penalty = (noise * free + 1e-12) / (coefficients**2 + 1e-20) + 1e-6 * total
            penalised = gram.copy()
            penalised[:, slots, slots] += penalty
            inverse = np.linalg.inv(penalised)
            coefficients = (inverse @ cross)[..., 0].astype(np.float32)
            free = (1 - penalty * inverse[:, slots, slots]).clip(1e-3, 1)
        residuals = z - (coefficients[:, None] @ x)[:, 0]
    return coefficients, gram / total[..., None], inverse, robust, residuals


def fit_regression(
    terms: np.ndarray,
    owners: np.ndarray,
    y: np.ndarray,
    recency: np.ndarray,
    block: int,
    most: int,
    newest: int,
) -> Fit:
    """Regress (series, time) values on (instance, term, time), with a weight for each row.

    A series goes on logarithms if that makes its values more likely. ``optimism`` covers the
    ``newest`` rows.
    """
    n, seen, series = len(y), y == y, np.arange(len(y))
    instance = (series * len(terms) // n)[:, None]
    x = _less_block_means(terms, block)
    linked, z, unit, jacobian, offset = _targets(y, block)
    tamed = _tamed(z, seen)
    selected = _select(x, tamed, seen, recency, most)
    fitted = (selected.reshape(2, len(x), -1, x.shape[1]) @ x).reshape(z.shape)
    error = (np.abs(tamed - fitted) * seen) @ recency
    scale = np.argmin(np.log(error + 1e-9) + jacobian, 0)
    linked, z, unit, selected = (part[scale, series] for part in (linked, z, unit, selected))

    slots = max(int(np.count_nonzero(selected, 1).max()), 1)
    chosen = np.argsort(selected == 0, axis=1, kind="stable")[:, :slots]
    start = np.take_along_axis(selected, chosen, 1)
    weight, own = seen * recency, x[instance, chosen]
    if not seen.all():  # the terms' block means must be over the same rows as the series'
        own = _less_block_means(terms[instance, chosen] * seen[:, None], block, seen[:, None])
    own *= (start != 0)[..., None]
    total = weight.sum(1, keepdims=True) + 1e-9
    own -= own @ weight[..., None] / total[..., None]
    z = z - np.vecdot(tamed[scale, series], weight)[:, None] / total
    coefficients, gram, inverse, robust, residuals = _robust_ridge(own, z, weight, start)

    recent = own[..., -newest:]
    leverage = ((inverse @ recent * recent).sum(1) * robust[:, -newest:]).clip(0, 0.9)
    optimism = residuals[:, -newest:] * leverage / (1 - leverage) * unit
    weights = coefficients * unit
    same_owner = owners[chosen][:, None] == owners[chosen][..., None]
    variances = weights * ((gram * same_owner) @ weights[..., None])[..., 0]
    unexplained = np.nan_to_num(linked - (weights[:, None] @ terms[instance, chosen])[:, 0])
    level = robust * np.exp(np.arange(-y.shape[1], 0).clip(-200 * block) / (4 * block))
    intercept = np.vecdot(unexplained, level)[:, None] / (level.sum(1, keepdims=True) + 1e-300)
    low, high = np.hsplit(np.nan_to_num(order_statistics(linked, (0, 1))), 2)
    margin = np.where(scale[:, None], np.log(2), high - low)
    fit = (
        offset * scale[:, None],
        chosen,
        weights,
        intercept,
        np.hstack([low - margin, high + margin]),
        variances,
    )
    padding = [(0, 0), (0, most - slots)]
    padded = [np.pad(part, padding) if k in (1, 2, 5) else part for k, part in enumerate(fit)]
    return Fit(*padded, optimism, np.where(seen, residuals * unit, np.nan))
