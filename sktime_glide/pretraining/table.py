"""A table to pretrain on, and the examples that the forecaster's own code makes of it."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch

from sktime_glide.frames.buffer import RowBuffer
from sktime_glide.frames.calendar import Calendar
from sktime_glide.frames.grid import TimeGrid
from sktime_glide.model.memo import Memo
from sktime_glide.model.rows import Source
from sktime_glide.pretraining.generator.faults import with_fresh_faults
from sktime_glide.training.configuration import configure, untrained
from sktime_glide.training.examples import Examples, drawn_steps, make_examples
from sktime_glide.training.settings import ModelSettings

QUERIES, STEPS_AN_ORIGIN = 480, 2  # of one table
FIRST_ORIGIN, FEWEST_ROWS = (0.55, 0.88), 4  # as a share of the rows
FAR_HORIZONS = {1: 0.8, 3: 0.14, 10: 0.05, 40: 0.01}  # multiples of the usual one, and their odds
BRIEF_SPAN = 8  # rows with origins
NO_GRAPH = 0.06  # the chance that each graph is switched off


class Table(NamedTuple):
    """(time, series) values, with what a user might tell of them."""

    values: np.ndarray
    index: pd.Index
    horizon: int
    covariates: np.ndarray | None = None  # (time, covariate), known ahead
    holidays: str | None = None
    truth: np.ndarray | None = None  # the values without their bad readings
    fresh_faults: bool = False  # whether to spoil some of the rows just before the origins
    first: int | None = None  # the first origin; a random one by default
    brief: bool = False  # whether the origins follow it closely, while something is still new
    emphasis: np.ndarray | None = None  # how much each cell counts; it must follow from its past


def calendar_of(index: pd.Index, holidays: Any = None) -> Calendar:
    """Return the calendar of a regular index."""
    return Calendar.new(TimeGrid.infer(index, "a table"), holidays)


def table_examples(table: Table, rng: np.random.Generator) -> Examples:
    """Fit the closed-form parts on a table's older rows, and forecast the rows after them."""
    (rows, n), values = table.values.shape, table.values
    horizon = table.horizon * rng.choice(list(FAR_HORIZONS), p=list(FAR_HORIZONS.values()))
    first = table.first or int(rows * rng.uniform(*FIRST_ORIGIN))
    first = max(min(first, rows - min(horizon, rows // 2)), FEWEST_ROWS)
    span = min(rows - first, BRIEF_SPAN if table.brief else rows)
    count = min(QUERIES // (STEPS_AN_ORIGIN * n), span)
    origins = first + np.sort(rng.choice(span, count, replace=False))
    each = int(np.clip(QUERIES // (count * n), STEPS_AN_ORIGIN, 3 * STEPS_AN_ORIGIN))
    truth = values if table.truth is None else table.truth
    if table.fresh_faults:
        values, truth = with_fresh_faults(rng, values, truth, origins)

    covariates = None if table.covariates is None else table.covariates[:, None]
    buffer, calendar = RowBuffer.new(values, covariates), calendar_of(table.index, table.holidays)
    settings = ModelSettings(
        horizon=int(horizon),
        known=np.ones(buffer.covariates.shape[-1], bool),
        static_graph=None if rng.random() < NO_GRAPH else "knn",
        dynamic_graph=None if rng.random() < NO_GRAPH else "lagged",
    )
    config = replace(configure(buffer.until(first), calendar, settings), stride=max(first // 3, 8))
    source = Source(buffer, calendar, Memo(buffer))
    predictor = untrained(config, source, settings, first, None, torch.device("cpu"))
    steps = drawn_steps(origins, rows, settings.horizon, each, rng)
    return make_examples(
        predictor, source, origins, steps, rng, truth=truth, emphasis=table.emphasis
    )
