"""Whole made-up tables, under real dates and holidays."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from sktime_glide.frames.dates import SATURDAY, Dates
from sktime_glide.pretraining.generator import components, plain
from sktime_glide.pretraining.generator.components import Clock
from sktime_glide.pretraining.generator.draws import Draws, fade, standardised, typical_move
from sktime_glide.pretraining.generator.events import (
    day_feature,
    events,
    flagged_events,
    holiday_effects,
)
from sktime_glide.pretraining.generator.faults import with_faults
from sktime_glide.pretraining.generator.links import Link, linked
from sktime_glide.pretraining.table import BRIEF_SPAN, FIRST_ORIGIN, Table, calendar_of

COUNTRIES = ("US", "DE", "GB", "FR", "CN", "JP", "BR", "ID", "TR", "AU")
CELLS, SERIES = 14_000, (3, 24)  # of a table, about; its fewest and most series
PLAIN_SHARE, SLOW_SHARE, COVARIATE_SHARE = 0.4, 0.12, 0.22
LED_SHARE = 0.4  # of the other tables, in which most series follow a leader
FRESH_SHARE = 0.42  # of the tables, whose faults lie just before the origins
WHAT_IF_SHARE = 0.45  # of those with covariates, which leave their range just after the origins
WHAT_IF_WEIGHT = 2.5  # of such a table's rows
FLAGGED_SHARE = 0.15  # of the tables, in which a covariate flags rare events
FAR_SHARE = 0.6  # of the plain tables, whose horizon may be as long as their history
# Of the tables with a yearly period, those that are plain and so few years old that it is hard to
# tell a yearly event from a one-off.
YOUNG_SHARE, YOUNG_YEARS = 0.15, (1.3, 2.8)
# In those, a row counts more a year after an event of some size, whether it comes again or not.
ECHO_WEIGHT, USUAL_WEIGHT, LEAST_EVENT = 4.0, 0.5, 0.3
YEARLY = ("QS", "MS", "W", "B", "D")
EVENT_CHANCES = {"young": 0.65, "plain": 0.3, "other": 0.08}  # that a series has yearly events


class Kind(NamedTuple):
    """A kind of table."""

    odds: float
    periods: tuple[float, ...]
    rows: tuple[int, int]  # the fewest and most
    horizon: int


KINDS = {
    "YS": Kind(2, (), (12, 70), 6),
    "QS": Kind(3, (4,), (12, 120), 8),
    "MS": Kind(17, (12,), (24, 200), 14),
    "W": Kind(8, (365.25 / 7,), (40, 600), 14),
    "B": Kind(2, (5, 260.9), (60, 1500), 20),
    "D": Kind(36, (7, 365.25), (150, 2200), 32),
    "h": Kind(13, (24,), (200, 4500), 72),
    "30min": Kind(2, (48,), (400, 4500), 96),
    "15min": Kind(2, (96,), (600, 4500), 200),
    "5min": Kind(2, (288,), (900, 7000), 400),
    "": Kind(14, (), (20, 1500), 24),  # no dates
}


def _days_off(draw: Draws, dates: Dates, within_day: bool) -> np.ndarray:
    """Return how far each row is like a Sunday, from 0 to 1."""
    holiday = day_feature(dates, "holiday") * draw.sometimes(0.7) * draw.uniform(0.5, 1.1)
    holiday += (
        day_feature(dates, "bridge day") * draw.uniform(0, 0.5) * holiday.max(1, keepdims=True)
    )
    weekend = np.where(dates.weekday == SATURDAY, draw.uniform(0.4, 1.2).clip(max=1), 1)
    weekend = weekend * day_feature(dates, "day off") * (dates.weekday >= SATURDAY)
    return np.maximum(weekend * within_day, holiday)


def _seasons(draw: Draws, clock: Clock, days_off: np.ndarray) -> np.ndarray:
    """Return seasons that stray from cycle to cycle, and change on days off."""
    steady = strays = np.zeros((draw.n_series, draw.rows))
    within_day = clock.rows_a_day > 1
    for position, period in enumerate(clock.periods):
        pattern, stray = components.season(draw, period)
        size = draw.size(0.5, 25) if within_day else draw.size(0.15, 8 if position else 14)
        size *= draw.sometimes(0.6 if position else 0.85)
        if within_day:
            stray += components.daily_weather(draw, clock, pattern)
        steady, strays = steady + size * pattern, strays + size * stray * draw.sometimes(0.88)
    effect = draw.size(1, 12) * np.sign(draw.uniform(-4, 1))
    if within_day:  # a day off flattens the day's shape, lowers it and changes it
        size = steady.std(1, keepdims=True)
        lowest = steady.min(1, keepdims=True) - size * draw.uniform(0, 1.5)
        other = components.shape(draw, draw.time, clock.rows_a_day) * draw.uniform(0, 0.8)
        effect = (lowest - steady + size * other) * draw.uniform(0.05, 0.9)
    return steady + strays + effect * draw.sometimes(0.65) * days_off


def _covariates(draw: Draws, clock: Clock, wild: int) -> tuple[np.ndarray, np.ndarray]:
    """Return (covariate, time) inputs, and their (series, time) effect of size about 1.

    From row ``wild`` on, some inputs lie far outside their range.
    """
    own = Draws(draw.rng, int(draw.rng.integers(1, 5)), draw.rows)
    flags = own.spells(own.size(5, 150), own.size(0.5, 8))
    x = np.select(
        [own.sometimes(0.3), own.sometimes(0.2)],
        [flags, own.noise()],
        components.causes(own, clock),
    )
    jump = own.sometimes(0.7) * own.size(3, 30) * np.sign(own.uniform(-1, 2)) * (own.time >= wild)
    z, x = standardised(x) + jump, x + jump * x.std(1, keepdims=True)
    bent = np.select([own.sometimes(0.55), own.sometimes(0.5)], [z, np.tanh(z)], np.abs(z))
    bent = fade(own.sometimes(0.25) * own.uniform(0, 0.8), bent)
    bent = (bent - bent[:, :wild].mean(1, keepdims=True)) / (bent[:, :wild].std(1)[:, None] + 0.05)
    slopes = draw.resized(own.n_series).noise() * (draw.resized(own.n_series).chance() < 0.7)
    drift = draw.sometimes(0.5) * draw.size(0.02, 0.4) * draw.smooth(draw.size(20, 800))
    told = x + own.sometimes(0.2) * own.size(0.05, 0.7) * x[:, :wild].std(1)[:, None] * own.noise()
    return told, slopes @ bent * np.exp(drift)


def generated_table(rng: np.random.Generator) -> Table:
    """Make a table of related series."""
    odds = np.array([kind.odds for kind in KINDS.values()])
    frequency = str(rng.choice(list(KINDS), p=odds / odds.sum()))
    _, periods, (fewest, most), horizon = KINDS[frequency]
    rows = int(fewest * (most / fewest) ** rng.random() ** 0.7)
    first = int(rows * rng.uniform(*FIRST_ORIGIN))
    if young := frequency in YEARLY and rng.random() < YOUNG_SHARE * (1 + (frequency == "MS")):
        first = int(periods[-1] * rng.uniform(*YOUNG_YEARS))
        rows = first + round(periods[-1])
    draw, country = Draws(rng, int(np.clip(CELLS // rows, *SERIES)), rows), rng.choice(COUNTRIES)
    index, dates, rows_a_day = pd.RangeIndex(rows), None, 0.0
    days_off = effects = np.zeros((draw.n_series, rows))
    if frequency:
        end = pd.Timestamp("2012") + pd.Timedelta(days=rng.integers(5000))
        index = pd.date_range(end=end, periods=rows, freq=frequency)
        calendar = calendar_of(index, country)
        dates, rows_a_day = calendar.dates(0, rows), calendar.grid.rows_per_day or 0
    elif rng.random() < 0.6:
        periods = (round(2 * (max(rows / 12, 2)) ** rng.random()),)
    if dates is not None and rows_a_day > 1 / 40:
        days_off = _days_off(draw, dates, rows_a_day >= 1)
        effects = draw.sometimes(0.35) * draw.size(0.7, 4) * holiday_effects(draw, dates)
    clock, covariates = Clock(periods, int(rows_a_day)), None
    what_if = False
    if not young and rng.random() < COVARIATE_SHARE:
        what_if = rng.random() < WHAT_IF_SHARE
        covariates, caused = _covariates(draw, clock, first + BRIEF_SPAN - 1 if what_if else rows)
        effects = effects + draw.size(0.3, 6) * caused

    kind = rng.random() * (PLAIN_SHARE if what_if or young else 1)
    chance = EVENT_CHANCES["young" if young else "plain" if kind < PLAIN_SHARE else "other"]
    factor = events(draw, dates, rows_a_day, first, chance)
    if is_flagged := rng.random() < FLAGGED_SHARE:
        flag, flagged = flagged_events(draw)
        covariates = flag if covariates is None else np.vstack([covariates, flag])
        factor = factor * flagged
    if kind < PLAIN_SHARE:
        effects = effects + draw.sometimes(0.5) * draw.uniform(-3, 2) * days_off
        values = plain.curves(draw, clock, factor, effects)
        if not young and rng.random() < FAR_SHARE:
            horizon = max(horizon, int(rows * rng.random() / 2))
    elif kind < PLAIN_SHARE + SLOW_SHARE:
        values = plain.slow_items(draw, clock, factor * np.exp(effects.clip(-4, 4) / 4))
    else:
        lead = int(min(24, rows / 20) ** rng.random()) if rng.random() < LED_SHARE else 0
        own, horizon = linked(draw, components.own_motion(draw, clock), lead), lead or horizon
        seasons = _seasons(draw, clock, days_off) * (not lead or rng.random() < 0.5)
        x = own + seasons + typical_move(own) * effects
        values = Link(draw, x, clock).observed(x, factor)
    values, truth = with_faults(draw, values.astype(float))
    told = country if frequency and rng.random() < 0.5 else None
    known = None if covariates is None else covariates.T.astype(float)
    fresh = rng.random() < FRESH_SHARE and not (is_flagged or what_if or young)
    table = Table(values.T, index, horizon, known, told, truth.T, fresh, first, fresh or what_if)
    if what_if:
        return table._replace(emphasis=np.full(table.values.shape, WHAT_IF_WEIGHT))
    if not young:
        return table
    after_event = np.roll(np.abs(factor - 1) > LEAST_EVENT, round(periods[-1]), 1)
    return table._replace(emphasis=np.where(after_event, ECHO_WEIGHT, USUAL_WEIGHT).T)
