"""One-step errors made comparable across time and series. Arrays are (series, time)."""

from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter

from sktime_glide.preprocessing.innovations import Whitener

VOLATILITY_RATE = 0.04
LEAST_VARIANCE = 0.02  # as a share of the usual one, so that a flat stretch is not magnified
LARGEST_SURPRISE = 4.0  # in deviations
_LARGEST_ERROR = 30.0  # in usual deviations; a bad reading must not silence the rows after it
FACTORS, FACTOR_SERIES = 4, 64  # from which gaps are filled
FACTOR_RIDGE = 5.0  # in rows
WELL_SEEN = 0.9  # a series gives factors if it has this share of the fullest one's values


class Surprises(NamedTuple):
    """Errors of variance about one."""

    values: np.ndarray  # a gap holds what the other series suggest
    unknown: np.ndarray  # the variance that is left in a gap; 0 elsewhere
    seen: np.ndarray
    positions: np.ndarray  # (time,), on the clock

    @classmethod
    def of(cls, whitener: Whitener, rows: np.ndarray, positions: np.ndarray) -> "Surprises":
        """Take each series' season, autoregression and recent volatility out of its rows."""
        seen = rows == rows
        # The first value after a gap carries the errors of the whole gap.
        seen[:, 1:] &= seen[:, :-1].copy()
        seen[:, 0] = False
        unbounded = whitener._replace(limit=np.full_like(whitener.limit, np.inf))
        errors = unbounded.innovations(whitener.anomalies(rows, positions), seen)
        values = _standardised(errors.clip(-_LARGEST_ERROR, _LARGEST_ERROR), seen)
        return cls(*_filled(values, seen), seen, positions)


def _standardised(errors: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Divide by an exponentially weighted deviation, which starts from the usual one."""
    start = np.full((2, len(errors), 1), 1 - VOLATILITY_RATE)
    squares, counts = lfilter(
        [VOLATILITY_RATE], [1, VOLATILITY_RATE - 1], [errors**2, seen], zi=start
    )[0]
    values = errors / np.sqrt(squares / counts.clip(1e-12) + LEAST_VARIANCE)
    return values.clip(-LARGEST_SURPRISE, LARGEST_SURPRISE).astype(np.float32)


def _filled(values: np.ndarray, seen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Regress series with gaps on the others' main factors; return the values and what is unknown.

    With zeros in its gaps, a late starter would seem unrelated to the rest for a long time.
    """
    counts, unknown = seen.sum(1), np.zeros_like(values)
    full = np.flatnonzero(counts >= WELL_SEEN * counts.max())
    partial = np.flatnonzero(counts < WELL_SEEN * counts.max())
    if len(partial):
        donors = values[full[:: -(-len(full) // FACTOR_SERIES)]]
        factors = np.linalg.svd(donors, full_matrices=False)[2][:FACTORS] * values.shape[1] ** 0.5
        own, real, k = values[partial], seen[partial], len(factors)
        gram = (real @ (factors[:, None] * factors).reshape(k * k, -1).T).reshape(-1, k, k)
        loadings = np.linalg.solve(gram + FACTOR_RIDGE * np.eye(k), (own @ factors.T)[..., None])
        guess = loadings[..., 0] @ factors
        left = (np.square(own - guess).sum(1, where=real) + 1) / (counts[partial] + 1)
        values[partial], unknown[partial] = np.where(real, own, guess), left[:, None] * ~real
    return values, unknown
