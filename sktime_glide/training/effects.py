"""The direct, linear effect of covariates that are known ahead."""

import numpy as np

from sktime_glide.preprocessing.gaps import fill_forward

_LAGS = 3


def direct_effects(z: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Return (series, covariate) slopes of ``z`` on (time, instance, covariate), gaps filled.

    Each series is regressed on the covariates at the same row, given the recent past of both, so
    a shared trend or cycle is not taken for an effect. Slopes within noise shrink to zero.
    """
    z, known = z[-20_000:], known[-20_000:]
    n_series, n_known = z.shape[1], known.shape[2]
    slopes = np.zeros((n_series, n_known), np.float32)
    lags = min(_LAGS, len(z) // (4 * (n_known + 1)))
    for i in range(n_series if n_known else 0):
        held = fill_forward(z[:, i], 0.0)
        both = np.column_stack([known[:, i * known.shape[1] // n_series], held]).astype(float)
        table = np.hstack([both[lags - k : len(both) - k] for k in range(lags + 1)])
        table = table[~np.isnan(z[lags:, i])]
        spare = len(table) - table.shape[1]
        if spare < 2:
            continue
        table -= table.mean(axis=0)
        x, target = np.delete(table, n_known, axis=1), table[:, n_known]
        inverse = np.linalg.pinv(x.T @ x, rcond=1e-9, hermitian=True)
        weights = inverse @ (x.T @ target)
        variance = np.diag(inverse) * np.square(target - x @ weights).sum() / spare
        slopes[i] = (weights * (1 - 4 * variance / (weights**2 + 1e-30)).clip(0) ** 0.5)[:n_known]
    return slopes
