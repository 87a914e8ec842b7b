"""Whole made-up series: components added up, then bent into the shapes that real data takes."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from sktime_glide.frames.dates import DAYS_A_YEAR
from sktime_glide.prior.generator import components
from sktime_glide.prior.generator.components import Clock
from sktime_glide.prior.generator.draws import Draws, typical_move


class Table(NamedTuple):
    """Series, and what regressions on their causes and calendar would make of them."""

    values: np.ndarray
    explained: list[np.ndarray]


def _seasons(draw: Draws, clock: Clock) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the seasons, the part of them that a calendar foretells, and the holidays' part."""
    foretold = strays = holidays = np.zeros((draw.n_series, draw.rows))
    within_day = clock.rows_a_day > 1
    for position, told in enumerate(clock.periods[:1] if within_day else clock.periods):
        # The period that the prior is told is sometimes absent, or a little wrong.
        period = told * draw.rng.choice([1, draw.rng.uniform(0.97, 1.03)], p=[0.98, 0.02])
        pattern, stray = components.season(draw, period)
        size = draw.size(0.5, 25) if within_day else draw.size(0.15, 8 if position else 14)
        size *= draw.sometimes(0.6 if position else 0.85)
        if within_day:
            stray += components.daily_weather(draw, clock, pattern)
        foretold, strays = foretold + size * pattern, strays + size * stray * draw.sometimes(0.88)
    if clock.rows_a_day:
        weekend, holiday = components.days_off(draw, clock)
        if within_day:  # a day off flattens the day's shape, lowers it and changes it
            size = foretold.std(1, keepdims=True)
            lowest = foretold.min(1, keepdims=True) - size * draw.uniform(0, 1.5)
            other = components.shape(draw, draw.time, clock.rows_a_day) * draw.uniform(0, 0.8)
            effect = (lowest - foretold + size * other) * draw.uniform(0.05, 0.9)
        else:
            effect = draw.size(1, 12) * np.sign(draw.uniform(-4, 1))
            foretold = np.where(draw.sometimes(0.4), 0.15 * foretold, foretold)
        effect = effect * draw.sometimes(0.65)
        foretold = foretold + effect * weekend
        holidays = (
            effect * (holiday - weekend).clip(0) * draw.sometimes(0.75) * draw.uniform(0.5, 1.1)
        )
    if within_day:
        year = 2 * np.pi * (draw.time / (DAYS_A_YEAR * clock.rows_a_day) + draw.uniform(0, 1))
        foretold = foretold + draw.size(0.3, 10) * np.sin(year)
    return foretold + strays + holidays, foretold, holidays


class _Link:
    """Leaves a sum of components as it is, or bends it into growth, a share or counts."""

    def __init__(self, draw: Draws, x: np.ndarray, clock: Clock) -> None:
        self.draw, self.kind = draw, draw.uniform(0, 1)
        self.mean, self.deviation = x.mean(1, keepdims=True), x.std(1, keepdims=True) + 1e-9
        self.level = np.where(draw.sometimes(0.75), draw.size(2.5, 50), draw.uniform(-2, 2))
        self.floor = np.where(draw.sometimes(0.1), draw.uniform(-1.5, 1) - self.level, -np.inf)
        self.growth, self.steepness = draw.size(0.05, 1.8), draw.size(0.7, 3)
        self.overshoot, self.bias = draw.uniform(0, 0.08), draw.uniform(-1.5, 1)
        small = draw.sometimes(0.6)
        self.rate = np.where(small, draw.size(0.1, 15), draw.size(15, 3000))
        self.daylight: np.ndarray | float = 1.0
        if clock.rows_a_day > 1:
            sun = np.sin(2 * np.pi * (draw.time / clock.rows_a_day + draw.uniform(0, 1)))
            sun = (sun + draw.uniform(-0.4, 0.4)).clip(0) ** draw.uniform(0.3, 1.5)
            self.daylight = np.where(draw.sometimes(0.08), sun, 1)
        elif clock.periods and clock.periods[0] < 20:
            is_open = draw.resized(round(clock.periods[0])).chance() > 0.2
            is_open |= draw.sometimes(0.96)
            self.daylight = is_open[:, draw.time % is_open.shape[1]]
        self.counts = self.kind > 0.77
        self.growth *= ~(self.counts & draw.sometimes(0.17))  # a steady rate

    def expected(self, x: np.ndarray) -> np.ndarray:
        z = (x - self.mean) / self.deviation
        plain = z + self.level
        plain = np.where(np.isfinite(self.floor), (z - self.floor - self.level).clip(0), plain)
        capped = expit(z * self.steepness + self.bias) * (1 + 2 * self.overshoot) - self.overshoot
        grown = np.exp((z * self.growth).clip(-12, 7)) * self.rate
        kinds = [self.kind < 0.4, self.kind < 0.49]
        return np.select(kinds, [plain, capped.clip(0, 1)], grown) * self.daylight

    def observed(self, x: np.ndarray) -> np.ndarray:
        draw, values = self.draw, self.expected(x)
        counted = self.counts[:, 0]
        clumping = np.where(draw.sometimes(0.3), 1e4, draw.size(0.7, 100))[counted]
        rate = values[counted] * draw.rng.gamma(clumping, 1 / clumping, values[counted].shape)
        values[counted] = draw.rng.poisson(rate.clip(0, 1e7))
        intermittent = draw.sometimes(0.07) & (self.kind > 0.49)
        odds = draw.uniform(-3, 1.5) + draw.size(0.05, 1.5) * draw.smooth(draw.size(3, 100))
        return np.where(intermittent & (draw.chance() > expit(odds)), 0, values)


def make_table(draw: Draws, clock: Clock, explanations: int) -> Table:
    """Make series, with this many imperfect explanations of each."""
    own = components.own_motion(draw, clock)
    seasons, foretold, holidays = _seasons(draw, clock)
    x, explained = own + seasons, []
    if explanations:
        unit = typical_move(own)
        size = np.where(draw.sometimes(0.85), draw.size(0.2, 8), draw.size(8, 60))
        effect = draw.sometimes(0.65) * unit * size * components.causes(draw, clock)
        drift = draw.sometimes(0.75) * draw.size(0.02, 0.5) * draw.smooth(draw.size(10, 500))
        x = x + effect * np.exp(drift)
        # A regression is wrong in its slopes, and has fitted some noise.
        spurious = np.roll(components.causes(draw, clock), 1, 0) * unit * draw.size(0.01, 0.8)
        has_season = draw.sometimes(0.95) * (1 + draw.sometimes(0.6) * draw.uniform(-0.2, 0.1))
        for _ in range(explanations):
            noise = unit * draw.size(0.01, 0.6) * draw.smooth(draw.size(0.2, 30))
            guess = foretold * has_season + holidays * draw.sometimes(0.65) * draw.uniform(0.6, 1.1)
            guess += effect * (1 + draw.sometimes(0.6) * draw.uniform(-0.4, 0.2)) + spurious + noise
            explained.append(guess + (x - guess).mean(1, keepdims=True))
    link = _Link(draw, x, clock)
    return Table(link.observed(x).astype(float), [link.expected(guess) for guess in explained])
