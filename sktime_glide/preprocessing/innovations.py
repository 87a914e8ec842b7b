"""Each series' surprises: what its season and its own past do not foretell.

Graphs are drawn between these, so that a shared trend or season is not taken for an edge.
Arrays are (series, time).
"""

from typing import Any, NamedTuple

import numpy as np

from sktime_glide.preprocessing.ridge import solve_ridge
from sktime_glide.preprocessing.seasons import phase, seasonal_profile
from sktime_glide.preprocessing.windows import (
    blocks,
    bridge_gaps,
    in_threads,
    moving_sum,
    order_statistics,
)

SHORT_LAGS = (1, 2, 3, 4)
LONGEST_LAG = 700
LONGEST_HOLD = 48  # rows of a gap over which the last anomaly is held
LEAST_T_STATISTIC, ROWS_A_LAG = 2.2, 3
SKEW_KNEE = 0.3  # in scales above zero: where the scale turns from linear to logarithmic
SKEW_GAIN = 0.05  # in log-likelihood a row, needed to prefer that scale
PROFILE_CYCLES = 4  # a seasonal profile needs this many
TAIL_LEVEL, LEAST_LIMIT = 0.99, 4.0  # surprises count up to this quantile, or this many deviations
BAD_READING = 3.0  # and not at all beyond this many times that limit
WIDEST_ANOMALY = 4.0  # in fitting, anomalies count up to this many scales
EXCURSION_ROWS = 200  # with fewer, the 1% quantiles could be a single bad reading
NORMAL_RANGE = 3.29  # deviations between the 5% and 95% quantiles
UNIT_ROOT_STATISTIC, UNIT_ROOT_REVERSION = 25.0, 0.2


class Whitener(NamedTuple):
    """Turns values into anomalies, and anomalies into innovations of variance about one."""

    knee: np.ndarray  # (series, 1), above 0 for a series that moves more the higher it stands
    centre: np.ndarray
    scale: np.ndarray
    period: float
    profile: np.ndarray  # (series, phase)
    lags: np.ndarray
    weights: np.ndarray  # (series, lag), of the autoregression
    deviation: np.ndarray  # (series, 1), of the anomalies, in scales
    noise: np.ndarray  # (series, 1), the innovations' deviation, in scales
    limit: np.ndarray
    unit_root: np.ndarray

    def first(self, count: int) -> Whitener:
        """Keep the first series."""
        return self._replace(**{name: getattr(self, name)[:count] for name in _BY_SERIES})

    def forward(self, values: np.ndarray) -> np.ndarray:
        """Standardise (..., series, time) values, on a logarithm-like scale if they are skewed."""
        return (_bend(values, self.knee) - self.centre) / self.scale

    def inverse(self, z: np.ndarray) -> np.ndarray:
        """Undo :meth:`forward`."""
        values, skewed = z * self.scale + self.centre, self.knee[:, 0] > 0
        values[..., skewed, :] = self.knee[skewed] * np.sinh(values[..., skewed, :].clip(-40, 40))
        return values

    def season(self, positions: np.ndarray) -> np.ndarray:
        """Return the (series, ...) seasonal profile at these positions of the clock."""
        return self.profile[:, phase(positions, self.period)]

    def anomalies(self, values: np.ndarray, positions: np.ndarray) -> np.ndarray:
        """Return standardised values less their season; a gap holds the last anomaly."""
        z = (self.forward(values) - self.season(positions)).clip(-1e6, 1e6).astype(np.float32)
        return _held(z, ~np.isnan(z))

    def innovations(self, anomalies: np.ndarray, seen: np.ndarray) -> np.ndarray:
        """Return the autoregression's bounded errors; 0 in gaps and at bad readings."""
        errors = _errors(anomalies, self.lags, self.weights) / self.noise
        usable = _foreseeable(seen, self.lags) & (np.abs(errors) < BAD_READING * self.limit)
        return errors.clip(-self.limit, self.limit) * usable

    def carried(self, anomalies: np.ndarray, ends: np.ndarray, steps: int) -> np.ndarray:
        """Return (origin, series, step): what the rows before each end add to the next ones.

        They are in the innovations' units, so their responses sum to the autoregression's forecast.
        """
        n = len(self.weights)
        carried = np.zeros((len(ends), n, steps), np.float32)
        padded = np.pad(anomalies[:n], [(0, 0), (self.lags[-1], 0)]).T
        for lag, weight in zip(self.lags, (self.weights / self.noise).T, strict=True):
            rows = ends[:, None] + self.lags[-1] - lag + np.arange(min(lag, steps))
            carried[..., :lag] += (padded[rows] * weight).mT
        return carried

    def responses(self, steps: int) -> np.ndarray:
        """Return (series, step): how much of an innovation is left after 0, 1, ... rows."""
        pad = int(self.lags[-1])
        response = np.zeros((len(self.weights), pad + steps), np.float32)
        response[:, pad] = 1
        for row in range(pad + 1, pad + steps):
            carried = np.vecdot(response[:, row - self.lags], self.weights)
            np.minimum(np.maximum(carried, -WIDEST_ANOMALY), WIDEST_ANOMALY, out=response[:, row])
        return response[:, pad:] * self.noise


_BY_SERIES = [name for name in Whitener._fields if name not in ("period", "lags")]


def _bend(values: np.ndarray, knee: np.ndarray) -> np.ndarray:
    bent, skewed = values.astype(float), knee[:, 0] > 0
    bent[..., skewed, :] = np.arcsinh(bent[..., skewed, :] / knee[skewed])
    return bent


def _held(z: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Bridge short gaps, with 0 in long ones and before a series' first value."""
    if seen.all():
        return z
    recent = moving_sum(seen, np.arange(z.shape[1]) - LONGEST_HOLD, LONGEST_HOLD + 1)
    return np.where(recent > 0, bridge_gaps(z, seen), 0)


def _foreseeable(seen: np.ndarray, lags: np.ndarray) -> np.ndarray:
    """Mark the values that have a past: the first ones of a late series are no surprise."""
    if seen.all():
        return seen
    ends = np.arange(seen.shape[1]) - lags[lags <= LONGEST_HOLD // 2 + 1].max()
    return seen & (moving_sum(seen, ends.clip(0) - LONGEST_HOLD, LONGEST_HOLD + 1) > 0)


def _errors(anomalies: np.ndarray, lags: np.ndarray, weights: np.ndarray) -> np.ndarray:
    errors = anomalies.copy()
    for lag, weight in zip(lags, weights.T, strict=True):
        errors[:, lag:] -= weight[:, None] * anomalies[:, :-lag]
        errors[:, :lag] -= weight[:, None] * anomalies[:, :1]
    return errors


def location_and_range(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each series' median, and a robust size that is 1 for standard normal values."""
    ranks = np.nan_to_num(order_statistics(values, (0, 0.01, 0.05, 0.5, 0.95, 0.99, 1)))
    least, lower, low, median, high, higher, most = np.hsplit(ranks, 7)
    # A series that is mostly still is measured by its excursions, which are not bad readings.
    excursions = np.maximum(higher - median, median - lower) / WIDEST_ANOMALY
    width = np.maximum((high - low) / NORMAL_RANGE, excursions * (values.shape[1] > EXCURSION_ROWS))
    width = np.where(width > 0, width, (most - least) / NORMAL_RANGE)
    return median, np.where(width > 0, width, np.abs(median) + (median == 0))


def _skew_knee(values: np.ndarray) -> np.ndarray:
    """Give a knee to the positive series whose changes it makes clearly more likely."""
    knee = SKEW_KNEE * location_and_range(values)[1]
    least, most = np.hsplit(np.nan_to_num(order_statistics(values, (0.01, 0.99))), 2)
    plain = (values.clip(least, most) / knee).astype(np.float32)
    seen = ~np.isnan(np.diff(plain))
    rows = seen.sum(1, keepdims=True).clip(1)

    def mean(x: np.ndarray) -> np.ndarray:
        return x.sum(1, where=seen, keepdims=True) / rows

    def roughness(x: np.ndarray) -> np.ndarray:
        return np.log(mean(np.abs(np.diff(x))) + 1e-12)

    gain = roughness(plain) - roughness(np.arcsinh(plain)) - mean(np.log1p(plain[:, 1:] ** 2)) / 2
    # A series that sits on zero would gain from any bend, however it moves above it.
    return knee * ((least >= 0) & (most > least) & (gain > SKEW_GAIN + 3 / rows))


def has_unit_root(anomalies: np.ndarray) -> np.ndarray:
    """Mark the series whose rows cannot tell their rate of reversion from zero."""
    moves = np.square(np.diff(anomalies)).mean(1, keepdims=True)
    reversion = moves / (2 * anomalies.var(1, keepdims=True) + 1e-12)
    return (reversion * anomalies.shape[1] < UNIT_ROOT_STATISTIC) & (
        reversion < UNIT_ROOT_REVERSION
    )


def autoregression_lags(periods: list[float], rows: int) -> list[int]:
    """Return the newest lags, and those around each period that the rows hold several of."""
    cycles = [round(p) for p in periods if p <= min(rows / PROFILE_CYCLES, LONGEST_LAG)]
    short = SHORT_LAGS[: max(rows // 12, 1)]
    return sorted({*short, *(cycle + k for cycle in cycles for k in (-1, 0, 1) if cycle + k)})


def fit_whitener(values: np.ndarray, positions: np.ndarray, periods: list[float]) -> Whitener:
    """Fit to (series, time) values, whose rows are at these positions of the clock."""
    by_block = (values[block] for block in blocks(len(values), 4 * values.shape[1]))
    parts = in_threads(lambda part: _fit_block(part, positions, periods), by_block)
    joined: dict[str, Any] = {
        name: np.concatenate([getattr(one, name) for one in parts]) for name in _BY_SERIES
    }
    return parts[0]._replace(**joined)


def _autoregression(anomalies: np.ndarray, seen: np.ndarray, lags: np.ndarray) -> np.ndarray:
    """Return (series, lag) weights, fitted again without the lags that chance could explain."""
    rows, real = anomalies.shape[1], seen[:, None, lags[-1] :]
    both = np.stack([anomalies[:, lags[-1] - lag : rows - lag] for lag in [*lags, 0]], 1)
    moments, count = ((both * real) @ both.mT).astype(float), real.sum(2)
    gram, cross, total = moments[:, :-1, :-1], moments[:, -1:, :-1], moments[:, -1, -1:]
    size = gram.diagonal(0, 1, 2).mean(1, keepdims=True) + 1e-3
    full = solve_ridge(gram, cross, 1e-5 * size)
    noise = (total - np.vecdot(full.weights, cross)) / count.clip(1)
    kept = full.gains()[:, 0] > LEAST_T_STATISTIC**2 * noise
    kept[:, 0] |= np.abs(cross[:, 0, 0]) > total[:, 0] / 2  # collinear lags can hide each other
    weights = solve_ridge(gram, cross, size * np.where(kept, 1e-5, 1e9)).weights[:, 0]
    return (weights * (count > ROWS_A_LAG * len(lags))).astype(np.float32)


def _fit_block(values: np.ndarray, positions: np.ndarray, periods: list[float]) -> Whitener:
    rows, seen, knee = values.shape[1], ~np.isnan(values), _skew_knee(values)
    bent = _bend(values, knee)
    centre, scale = location_and_range(bent)
    z = np.where(seen, (bent - centre) / scale, 0).clip(-WIDEST_ANOMALY, WIDEST_ANOMALY)
    period = next((p for p in periods if p * PROFILE_CYCLES <= rows), 1)
    phases = phase(positions, period)
    profile = seasonal_profile(z, seen, phases, round(period))
    anomalies = _held((z - profile[:, phases]).astype(np.float32), seen)

    lags = np.array(autoregression_lags(periods, rows))
    seen = _foreseeable(seen, lags)
    weights = _autoregression(anomalies, seen, lags)
    sizes = np.where(seen, np.abs(_errors(anomalies, lags, weights)), np.nan)
    tail = np.nan_to_num(order_statistics(sizes, (TAIL_LEVEL,)))
    squares = np.square(np.minimum(sizes, tail)).sum(1, where=seen, keepdims=True)
    noise = (np.sqrt(squares / seen.sum(1, keepdims=True).clip(1)) + 1e-4).astype(np.float32)
    limit = np.maximum(tail / noise, LEAST_LIMIT)
    deviation = np.sqrt(np.square(anomalies).sum(1, where=seen) / seen.sum(1).clip(1))[:, None]
    drifts = has_unit_root(anomalies)
    return Whitener(
        knee, centre, scale, period, profile, lags, weights, deviation, noise, limit, drifts
    )
