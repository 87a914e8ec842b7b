"""What goes wrong with real series: bad readings, outages, launches, closures and shifts."""

import numpy as np

from sktime_glide.preprocessing.windows import order_statistics
from sktime_glide.prior.generator.draws import Draws


def _median_move(values: np.ndarray) -> np.ndarray:
    return np.nan_to_num(order_statistics(np.abs(np.diff(values)), (0.6,)))


def _bad_readings(draw: Draws, values: np.ndarray) -> np.ndarray:
    """Return what each cell would hold as a zero, a code, a slipped decimal point or a glitch."""
    kind, move = draw.uniform(0, 1), _median_move(values)
    glitch = values + move * draw.size(8, 3000) * np.sign(draw.uniform(-1, 1))
    return np.select(
        [kind < 0.25, kind < 0.45, kind < 0.5], [0 * values, 10 * values, values / 10], glitch
    )


def with_faults(draw: Draws, values: np.ndarray) -> np.ndarray:
    """Spoil whole series."""
    bad = draw.chance() < draw.sometimes(0.12) * draw.size(0.0005, 0.015)
    bad[:, 1:] |= bad[:, :-1] & draw.sometimes(0.1)
    values = np.where(bad, _bad_readings(draw, values), values)
    out_of_stock = draw.spells(draw.size(60, 1500), draw.size(2, 80))
    whole = (values == np.floor(values)).all(1, keepdims=True)
    values = np.where(
        out_of_stock & (draw.sometimes(0.03) | whole & draw.sometimes(0.2)), 0, values
    )
    values = np.where(
        draw.sometimes(0.04) & (draw.time < draw.rows * draw.uniform(0, 1)), 0, values
    )
    values = np.where(
        draw.sometimes(0.01) & (draw.time > draw.rows * draw.uniform(0, 1)), 0, values
    )
    tick = _median_move(values) * draw.size(0.2, 4) + 1e-9
    values = np.where(draw.sometimes(0.04), np.round(values / tick), values)
    gaps = draw.chance() < draw.sometimes(0.1) * draw.size(0.005, 0.6)
    gaps |= draw.spells(draw.size(50, 1000), draw.size(2, 150)) & draw.sometimes(0.12)
    return np.where(gaps, np.nan, values)


def with_fresh_faults(
    rng: np.random.Generator, windows: np.ndarray, future: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Put a bad reading or a level shift near the end of some windows, where it matters most.

    One odd last row is a bad reading far more often than a shift, and two are mostly a shift.
    """
    windows, future = windows.copy(), future.copy()
    lot, length = rng.random(len(windows)), windows.shape[1]
    shifted, misread = np.flatnonzero(lot < 0.035), np.flatnonzero(lot > 0.965)
    draw = Draws(rng, len(shifted), length)
    after = draw.time >= length - draw.size(1.7, length).astype(int)
    by_ratio = draw.sometimes(0.3)
    ratio = np.where(by_ratio, draw.size(0.15, 6), 1)
    jump = _median_move(windows[shifted]) * draw.size(4, 80) * np.sign(draw.uniform(-1, 1))
    windows[shifted] += after * (windows[shifted] * (ratio - 1) + jump * ~by_ratio)
    future[shifted] += future[shifted] * (ratio - 1) + jump * ~by_ratio
    draw = Draws(rng, len(misread), length)
    bad = draw.time == length - np.where(draw.sometimes(0.6), 1, draw.size(2, 30).astype(int))
    windows[misread] = np.where(bad, _bad_readings(draw, windows[misread]), windows[misread])
    return windows, future
