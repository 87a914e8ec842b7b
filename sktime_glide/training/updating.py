"""Going on from a fitted model: training on new rows, and taking in or dropping series."""

import logging
from dataclasses import replace

import numpy as np

from sktime_glide.frames.buffer import RowBuffer, taken
from sktime_glide.frames.calendar import Calendar
from sktime_glide.model.fitted import FittedModel
from sktime_glide.model.linear import MAX_TRAILING_SERIES
from sktime_glide.model.paper import PaperPredictor
from sktime_glide.training.courses import (
    QUERIES_A_BATCH,
    STEPS_AN_ORIGIN,
    network_course,
    paper_course,
    train,
)
from sktime_glide.training.examples import MOST_SERIES
from sktime_glide.training.settings import TrainingOptions
from sktime_glide.training.split import Split, useful_origins

logger = logging.getLogger(__name__)

UPDATE_STEPS, UPDATE_RATE = 24, 0.3  # the rate is a share of that of `fit`
FEWEST_ROWS, FEWEST_HORIZONS = 16, 2  # that must be new, for half of them to judge the training


def refine(
    model: FittedModel, rows: RowBuffer, calendar: Calendar, options: TrainingOptions
) -> FittedModel:
    """Train on the rows that have come since the last training, if they are enough to judge it."""
    predictor, config, n = model.predictor, model.predictor.config, rows.values.shape[1]
    new_rows = rows.stop - model.trained_until
    if options.max_steps == 0 or new_rows < max(FEWEST_ROWS, FEWEST_HORIZONS * config.horizon):
        logger.info("No training: %d rows have come since the last", new_rows)
        return model
    rng = np.random.default_rng([config.seed, abs(rows.stop)])
    earliest = rows.start + config.context * (rows.start > config.fit_start)
    first = rows.stop - min(max(new_rows, config.stride), config.training_refits * config.stride)
    pool = useful_origins(rows, max(first, earliest), config.horizon)
    row = int(pool[-max(min(new_rows, len(pool)) // 2, 1)])
    split, steps = Split(pool[pool < row], pool[pool >= row], row), UPDATE_STEPS
    steps = min(steps, options.max_steps or steps)
    origins = split.thinned(steps * QUERIES_A_BATCH / (STEPS_AN_ORIGIN * min(n, MOST_SERIES)))
    with model.reading(rows, calendar) as source:
        log = model.logged(source, np.array([rows.stop]))
        if isinstance(predictor, PaperPredictor):
            course = paper_course(predictor, source, origins, options, rng)
        else:
            course = network_course(predictor, source, origins, options, rng)
        course = course._replace(rate=UPDATE_RATE * course.rate)
        train(
            course,
            split,
            steps,
            options.verbose,
            rng,
            lambda kept: logger.info(
                "The newest of %d new rows kept %d training steps", new_rows, kept
            ),
        )
    log = log.until(rows.stop, model.schedule.steps) if config.known else log
    changed = replace(model, predictor=course.predictor, log=log, trained_until=rows.stop)
    return changed.remembering(source.memo)


def can_regroup(model: FittedModel, n_series: int) -> bool:
    """Tell whether series can join or leave without training from scratch."""
    predictor = model.predictor
    few_enough = predictor.lagged is None or n_series <= MAX_TRAILING_SERIES
    return predictor.config.use_prior and few_enough


def regroup(model: FittedModel, positions: np.ndarray, bounds: np.ndarray) -> FittedModel:
    """Keep the series at these old positions; -1 gives a new one."""
    predictor, new = model.predictor, positions < 0
    grown = replace(
        predictor,
        static=predictor.static and predictor.static.regrouped(positions, len(predictor.labels)),
        newcomers=np.where(
            new, predictor.config.static_graph == "knn", predictor.newcomers[positions]
        ),
        labels=np.where(new, 0, predictor.labels[positions]),
        typical=np.where(
            new, predictor.typical.mean(1, keepdims=True), predictor.typical[:, positions]
        ),
    )
    log, held_out = model.log.regrouped(positions), model.held_out
    held_out = held_out and held_out._replace(deviations=taken(held_out.deviations, positions, 0))
    blend = model.blend and model.blend.regrouped(positions)
    changed = replace(
        model, predictor=grown, log=log, bounds=bounds, held_out=held_out, blend=blend
    )
    return changed.remembering(None)
