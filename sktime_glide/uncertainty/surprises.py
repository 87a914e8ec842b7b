"""One-step errors made comparable across time and series. Arrays are (series, time)."""

from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter

from sktime_glide.preprocessing.innovations import Whitener
from sktime_glide.preprocessing.windows import median_of_five

VOLATILITY_RATE = 0.04
LEAST_VARIANCE = 0.005  # as a share of the usual one, so that a flat stretch is not magnified
LARGEST_SURPRISE = 4.0  # in local deviations
KEPT_VOLATILITY = 0.5  # as a power: a volatile stretch tells more than a calm one, within reason
BAD_READING = 15.0  # in usual deviations, from the median of the five rows around it
FACTORS, FACTOR_SERIES = 4, 64  # from which gaps are filled
FACTOR_RIDGE = 5.0  # in rows
WELL_SEEN = 0.9  # a series gives factors if it has this share of the fullest one's values


class Surprises(NamedTuple):
    """Errors of variance about one."""

    values: np.ndarray  # a gap holds what the other series suggest
    unknown: np.ndarray  # the variance that is left in a gap; 0 elsewhere
    sizes: np.ndarray  # the values' deviation around each row
    seen: np.ndarray
    positions: np.ndarray  # (time,), on the clock

    @classmethod
    def of(cls, whitener: Whitener, rows: np.ndarray, positions: np.ndarray) -> "Surprises":
        """Take each series' season, autoregression and most of its volatility out of its rows."""
        anomalies, seen = whitener.anomalies(rows, positions), rows == rows
        padded = np.pad(anomalies, ((0, 0), (2, 2)), "reflect")
        smooth = median_of_five(*(padded[:, k : k + rows.shape[1]] for k in range(5)))
        bad = np.abs(anomalies - smooth) > BAD_READING * whitener.noise
        seen &= ~bad
        # The first value after a gap carries the errors of the whole gap.
        seen[:, 1:] &= seen[:, :-1].copy()
        seen[:, 0] = False
        unbounded = whitener._replace(limit=np.full_like(whitener.limit, np.inf))
        errors = unbounded.innovations(np.where(bad, smooth, anomalies), seen)
        deviations = _local_deviations(errors, seen)
        sizes = deviations.clip(1, LARGEST_SURPRISE) ** KEPT_VOLATILITY
        values = (errors / deviations).clip(-LARGEST_SURPRISE, LARGEST_SURPRISE) * sizes
        return cls(*_filled(values, seen), sizes, seen, positions)


def _local_deviations(errors: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Return exponentially weighted deviations: the less of those looking back and looking ahead.

    Looking back alone, the calm after a storm would be drowned for a long time.
    """

    def smoothed(x: np.ndarray, start: np.ndarray) -> np.ndarray:
        decay = 1 - VOLATILITY_RATE
        return lfilter([VOLATILITY_RATE], [1, -decay], x, zi=decay * start)[0]

    sums = np.array([errors**2, seen])
    back = smoothed(sums, np.ones_like(sums[..., :1]))
    ahead = smoothed(sums[..., ::-1], back[..., -1:])[..., ::-1]
    variances = np.minimum(*(squares / counts.clip(1e-12) for squares, counts in (back, ahead)))
    return np.sqrt(variances + LEAST_VARIANCE).astype(np.float32)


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
