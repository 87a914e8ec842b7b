"""Steady growth in proportion to the level, which a root turns into a straight trend."""

import numpy as np

from sktime_glide.preprocessing.scaling import ramp

QUARTERS, SHORTEST_QUARTER = 4, 3  # a window is judged by the mean logarithm of each quarter
POSITIVE_SHARE = 0.95  # of its values; the others are taken for bad readings
CONFIRMING_ROWS = 2  # if so many of the newest are back below the first quarter, growth has ended
LEAST_POWER = 0.1  # this root is all but a logarithm, and keeps zero where it is
# Where each begins to count, and where it counts in full: the growth from the first quarter to the
# last, and the slowest growth between two quarters as a share of the mean one.
GROWTH_FACTORS, STEADINESS = (1.3, 2.0), (0.6, 0.85)


def straightening_power(windows: np.ndarray, period: float) -> np.ndarray:
    """Return the (window, 1) power under which the trend of (window, time) values is straight.

    It is 1 unless a window grows throughout. If ``x ** p`` is a line, the rate of growth falls as
    ``x ** -p``, which gives ``p``: 1 for a linear trend, and 0 for an exponential one.
    """
    power, positive = np.ones((len(windows), 1)), windows > 0
    span = windows.shape[1] - positive.argmax(1)
    usable = positive.sum(1) >= POSITIVE_SHARE * (windows == windows).sum(1)
    chosen = np.flatnonzero(usable & (span >= QUARTERS * SHORTEST_QUARTER))
    means = _quarter_means(windows[chosen], span[chosen, None], period)
    collapsed = np.fmax.reduce(windows[chosen, -CONFIRMING_ROWS:], 1) < np.exp(means[:, 0])
    growth = np.diff(means)
    grows = (growth > 0).all(1) & ~collapsed
    chosen, growth = chosen[grows], growth[grows]
    total, first, last = growth.sum(1), growth[:, 0], growth[:, -1]
    straight = (np.log(first / last) / (total - (first + last) / 2)).clip(LEAST_POWER, 1)
    steadiness = growth.min(1) / growth.mean(1)
    share = ramp(total, *np.log(GROWTH_FACTORS)) * ramp(steadiness, *STEADINESS)
    power[chosen, 0] -= share * (1 - straight)
    return power


def _quarter_means(windows: np.ndarray, span: np.ndarray, period: float) -> np.ndarray:
    """Return the mean logarithms of the newest ``span`` rows, in whole cycles if they hold them."""
    rows = span / QUARTERS
    rows = np.where(rows >= period, rows // period * period, rows)
    edges = windows.shape[1] - (rows * np.arange(QUARTERS, -1, -1)).round().astype(int)
    positive = windows > 0
    running = np.zeros((2, len(windows), windows.shape[1] + 1))
    np.cumsum(np.log(np.where(positive, windows, 1)), 1, out=running[0, :, 1:])
    np.cumsum(positive, 1, out=running[1, :, 1:])
    total, count = np.diff(np.take_along_axis(running, edges[None], -1))
    return total / np.where(count > 0, count, np.nan)


def raised(values: np.ndarray, power: np.ndarray) -> np.ndarray:
    """Raise (window, ...) values to each window's power, keeping their sign."""
    bent = np.flatnonzero(power != 1)
    if not len(bent):
        return values
    values, exponents = values.astype(float), power[bent].reshape(-1, *[1] * (values.ndim - 1))
    values[bent] = np.copysign(np.abs(values[bent]) ** exponents, values[bent])
    return values
