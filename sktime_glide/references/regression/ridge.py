"""Ridge regression with Huber's weights, and a penalty learned for each term (MacKay's rule)."""

from typing import NamedTuple

import numpy as np

from sktime_glide.references.regression.targets import tamed

HUBER = 2.0  # residuals beyond this many mean absolute ones count in proportion, not squared
SHRINKAGE = 1.5  # a term vanishes if its squared t-statistic is below this
REWEIGHTINGS, PENALTY_UPDATES = 3, 2
MOST_DEPENDENCE = 0.985  # of the product of the residuals' and a term's autocorrelations
MOST_LEVERAGE = 0.9


class Ridge(NamedTuple):
    """Arrays that begin with the series."""

    coefficients: np.ndarray
    covariance: np.ndarray  # of the terms
    inverse: np.ndarray  # of the penalised Gram matrix
    row_weights: np.ndarray
    residuals: np.ndarray

    def optimism(self, x: np.ndarray, rows: int) -> np.ndarray:
        """Return how far each of the newest rows pulled its own fitted value towards itself."""
        recent = x[..., -rows:]
        leverage = (self.inverse @ recent * recent).sum(1) * self.row_weights[:, -rows:]
        leverage = leverage.clip(0, MOST_LEVERAGE)
        return self.residuals[:, -rows:] * leverage / (1 - leverage)


def _autocorrelation(x: np.ndarray) -> np.ndarray:
    return np.vecdot(x[..., 1:], x[..., :-1]) / (np.vecdot(x, x) + 1e-12)


def robust_ridge(x: np.ndarray, z: np.ndarray, weight: np.ndarray, start: np.ndarray) -> Ridge:
    """Regress centred (series, time) values on (series, slot, time) terms, from a first guess."""
    coefficients, free, smoothness = start, np.ones_like(start), _autocorrelation(x)
    total, slots = weight.sum(1, keepdims=True) + 1e-9, np.arange(x.shape[1])
    residuals = z - (coefficients[:, None] @ x)[:, 0]
    for _ in range(REWEIGHTINGS):
        sizes = np.abs(tamed(residuals, weight > 0))
        limit = HUBER * np.vecdot(sizes, weight)[:, None] / total + 1e-6
        robust = weight * np.minimum(limit / (np.abs(residuals) + 1e-12), 1)
        bounded = residuals.clip(-limit, limit) * (weight > 0)
        noise = np.square(bounded * weight).sum(1) / robust.sum(1).clip(1e-9)
        # A slow term is measured less well against slow errors than the number of rows suggests.
        dependence = (smoothness * _autocorrelation(bounded)[:, None]).clip(0, MOST_DEPENDENCE)
        noise = SHRINKAGE * noise[:, None] * (1 + dependence) / (1 - dependence)
        weighted = x * robust[:, None]
        gram, cross = (weighted @ x.mT).astype(float), weighted @ z[..., None]
        for _ in range(PENALTY_UPDATES):
            penalty = (noise * free + 1e-12) / (coefficients**2 + 1e-20) + 1e-6 * total
            penalised = gram.copy()
            penalised[:, slots, slots] += penalty
            inverse = np.linalg.inv(penalised)
            coefficients = (inverse @ cross)[..., 0].astype(np.float32)
            free = (1 - penalty * inverse[:, slots, slots]).clip(1e-3, 1)
        residuals = z - (coefficients[:, None] @ x)[:, 0]
    return Ridge(coefficients, gram / total[..., None], inverse, robust, residuals)
