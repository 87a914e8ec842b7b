"""Series whose law is simple, so that a forecast can be all but exact: curves and slow items."""

import numpy as np
from scipy.special import expit

from sktime_glide.pretraining.generator import components
from sktime_glide.pretraining.generator.components import Clock
from sktime_glide.pretraining.generator.draws import Draws


def _curve(draw: Draws) -> np.ndarray:
    """Return a constant, line, growth, S-curve, decay or product's life, perhaps upside down."""
    time, kind = draw.time / draw.rows, draw.uniform(0, 1)
    turn = (time - draw.uniform(0.25, 0.8)) * draw.size(7, 30)
    line = draw.size(0.02, 3) + np.where(draw.sometimes(0.7), time, 1 - time)
    curves = {
        0.34: np.ones_like(line),
        0.53: line,
        0.64: np.exp(draw.size(0.5, 6) * time),
        0.85: expit(turn) + draw.sometimes(0.4) * draw.size(0.02, 1),
        0.96: np.exp(-draw.size(3, 20) * time) + draw.size(0.005, 0.5),
    }
    life = np.exp(-np.square(turn) / 4) + draw.size(0.001, 0.3)
    curve = np.select([kind < odds for odds in curves], list(curves.values()), life)
    ceiling = curve.max(1, keepdims=True) * (1 + draw.size(0.02, 1))
    return np.where(draw.sometimes(0.25), ceiling - curve, curve)


def curves(draw: Draws, clock: Clock, factor: np.ndarray, effects: np.ndarray) -> np.ndarray:
    """Return a curve with steady seasons and simple noise; ``effects`` are of size about 1."""
    curve, size = _curve(draw), draw.size(0.03, 0.3)
    level = curve.mean(1, keepdims=True)
    swings = size * effects
    for position, period in enumerate(clock.periods):
        wave = np.sqrt(2) * np.sin(2 * np.pi * (draw.time / period + draw.uniform(0, 1)))
        pattern = np.where(draw.sometimes(0.3), wave, components.shape(draw, draw.time, period))
        swings += draw.sometimes(0.35 if position else 0.6) * draw.size(0.3, 1.5) * size * pattern
    memory = np.where(draw.sometimes(0.75), 0.01, draw.size(0.5, 10))
    noise = draw.smooth(memory, np.where(draw.sometimes(0.8), draw.noise(), draw.shocks()))
    changed = draw.sometimes(0.1) & (draw.time > draw.rows * draw.uniform(0.4, 1))
    noise *= (
        draw.sometimes(0.97) * draw.size(0.002, 0.12) * np.where(changed, draw.size(0.15, 7), 1)
    )
    spikes = draw.sometimes(0.25) * (draw.chance() < draw.size(0.015, 0.08)) * draw.size(0.3, 5)
    spikes *= np.exp(draw.uniform(0, 0.5) * draw.noise())
    unit = np.where(draw.sometimes(0.5), curve, np.minimum(level, 10 * curve.min(1, keepdims=True)))
    mean = (curve + unit * swings) * factor
    values = mean + unit * (noise + spikes) * (factor > 0) - draw.sometimes(0.12) * level
    counts = draw.rng.poisson((mean / level).clip(0, 1e4) * draw.size(0.5, 2000))
    values = np.where(draw.sometimes(0.2), counts, values / level * draw.size(1, 1000))
    return np.where(draw.sometimes(0.07), np.abs(values).cumsum(1), values)


def slow_items(draw: Draws, clock: Clock, factor: np.ndarray) -> np.ndarray:
    """Return rare sales: singly, in lots, of any size or as a flag, with refunds and endings."""
    drift = draw.sometimes(0.35) * draw.size(0.1, 1.2) * draw.smooth(draw.size(5, 300))
    for period in clock.periods[:1]:
        drift += draw.sometimes(0.2) * draw.size(0.2, 2) * components.shape(draw, draw.time, period)
    rate = draw.size(0.01, 4) * np.exp(drift.clip(-6, 4)) * factor
    rate *= ~(draw.sometimes(0.1) & (draw.time > draw.rows * draw.uniform(0.3, 0.95)))
    counts, kind = draw.rng.poisson(rate), draw.uniform(0, 1)
    sizes = draw.size(1, 200) * np.exp(draw.uniform(0.05, 0.9) * draw.noise())
    kinds = [kind < 0.45, kind < 0.55, kind < 0.65, kind < 0.8]
    lots = counts * np.ceil(draw.size(2, 100))
    sales = np.select(
        kinds, [counts, lots, counts > 0, (counts > 0) * np.ceil(sizes)], counts * sizes
    )
    refund = draw.sometimes(0.12) & (draw.chance() < 1.5 / draw.rows)
    sales = np.where(refund, -np.ceil(sales.max(1, keepdims=True) / 3), sales)
    return np.where(draw.sometimes(0.06), -sales, sales)
