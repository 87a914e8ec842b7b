"""Fitting a model from scratch."""

import copy
import logging
from dataclasses import replace

import numpy as np
import torch
from joblib import parallel_config

from sktime_glide.frames.buffer import RowBuffer
from sktime_glide.frames.calendar import Calendar
from sktime_glide.model.clock import table_periods
from sktime_glide.model.fitted import FittedModel
from sktime_glide.model.memo import Memo
from sktime_glide.model.paper import PaperPredictor
from sktime_glide.model.predictor import Predictor
from sktime_glide.model.rows import Source
from sktime_glide.optimisation.runtime import isolated
from sktime_glide.preprocessing.periods import MOST_ROWS
from sktime_glide.prior.network import Network
from sktime_glide.training.configuration import configure, untrained
from sktime_glide.training.courses import (
    QUERIES_A_BATCH,
    STEPS_AN_ORIGIN,
    Course,
    network_course,
    paper_course,
    train,
)
from sktime_glide.training.examples import MOST_SERIES
from sktime_glide.training.sampling import MOST_TRAINED_SERIES, sample_panel
from sktime_glide.training.settings import ModelSettings, TrainingOptions
from sktime_glide.training.split import Split, independent_origins, split_origins
from sktime_glide.training.switching import affordable_origins, with_trailing_graph
from sktime_glide.training.updating import regroup
from sktime_glide.uncertainty.errors import ErrorLog, LogSchedule
from sktime_glide.uncertainty.scores import HeldOut, Scorer, deviations

logger = logging.getLogger(__name__)

# The steps on a table of USUAL_CELLS values. They grow as a power of their number, within limits.
STEPS, USUAL_CELLS, EFFORT_POWER, EFFORT_LIMITS = 50, 30_000, 0.4, (0.3, 2.0)
MOST_QUERIES = 50_000  # with more steps than these fill, an example comes more than once
PAPER_WINDOWS, PAPER_STEPS, PAPER_PASSES = 200_000, (60, 600), 8  # windows are origins times series
LEAST_EVIDENCE = 8.0  # independent held-out errors; with fewer, the network stays as it is


def _prior_for(prior: Network, path_order: int, device: torch.device) -> Network:
    """Return the shared network, or a copy on the device, or with shorter or longer paths."""
    if device.type == "cpu" and path_order == prior.sizes.path_order:
        return prior
    network = copy.deepcopy(prior).to(device)
    layer, more = network.decoder.glide, path_order - prior.sizes.path_order
    layer.coefficients.data = torch.nn.functional.pad(layer.coefficients.data, (0, more))
    network.sizes = prior.sizes._replace(path_order=path_order)
    return network


def _course(
    predictor: Predictor,
    source: Source,
    split: Split,
    options: TrainingOptions,
    rng: np.random.Generator,
) -> tuple[Course, int]:
    """Choose how many steps to take, and prepare examples for them."""
    config, n = predictor.config, len(predictor.labels)
    most = affordable_origins(n, config.trailing_lags) if predictor.lagged else np.inf
    if isinstance(predictor, PaperPredictor):
        origins = split.thinned(min(PAPER_WINDOWS // n, most))
        course = paper_course(predictor, source, origins, options, rng)
        steps = np.clip(PAPER_PASSES * len(origins) // course.batch, *PAPER_STEPS)
        return course, options.max_steps or int(steps)
    effort = np.clip((source.buffer.values.size / USUAL_CELLS) ** EFFORT_POWER, *EFFORT_LIMITS)
    steps = options.max_steps or int(STEPS * effort)
    queries = min(steps * QUERIES_A_BATCH, MOST_QUERIES)
    origins = split.thinned(min(queries / (STEPS_AN_ORIGIN * min(n, MOST_SERIES)), most))
    return network_course(predictor, source, origins, options, rng), steps


def fit(
    rows: RowBuffer,
    calendar: Calendar,
    settings: ModelSettings,
    options: TrainingOptions,
    prior: Network,
) -> FittedModel:
    """Train on the older rows, judge and calibrate on the newest, then finish on all of them."""
    with isolated(), parallel_config(n_jobs=options.n_jobs):
        config, source = configure(rows, calendar, settings), Source(rows, calendar, Memo(rows))
        split, n = split_origins(rows, config, options.validation_fraction), rows.values.shape[1]
        network = _prior_for(prior, config.path_order, options.device) if config.use_prior else None
        whole = untrained(config, source, settings, split.row, network, options.device)
        whole = replace(whole, n_jobs=options.n_jobs)
        logger.info(
            "Fitting %d rows of %d series, with periods %s", len(rows.values), n, config.periods
        )
        if n <= MOST_TRAINED_SERIES:
            return _fit_table(whole, source, split, settings, options)

        series, part, sample = sample_panel(whole, source)
        logger.info("Training on a sample of %d series", len(series))
        model = _fit_table(
            part, sample, split, replace(settings, bounds=settings.bounds[:, series]), options
        )
        positions = np.full(n, -1)
        positions[series] = np.arange(len(series))
        model = regroup(model, positions, settings.bounds)
        whole = replace(whole, network=model.predictor.network, labels=model.predictor.labels)
        return replace(model, predictor=whole).remembering(source.memo)


def _fit_table(
    predictor: Predictor,
    source: Source,
    split: Split,
    settings: ModelSettings,
    options: TrainingOptions,
) -> FittedModel:
    config, rows, n = predictor.config, source.buffer, len(predictor.labels)
    rng, records = np.random.default_rng(config.seed), []
    schedule = LogSchedule.choose(config.horizon, config.periods, *rows.values.shape)
    log = ErrorLog.empty(n, len(schedule.steps))

    def note_errors(kept_steps: int) -> None:
        """Log the newest forecasts of rows that the network has not been trained on."""
        nonlocal log
        first = split.row if kept_steps else min(config.anchor(rows.stop - 1), split.row)
        if len(origins := schedule.needed(np.array([rows.stop]), max(first, rows.start + 1))):
            log = ErrorLog.of(
                origins, predictor.forecast(source, origins, np.array(schedule.steps))
            )
        logger.info("Held-out rows kept %d training steps", kept_steps)

    evidence = independent_origins(len(split.newer), config.horizon) * n**0.5
    wanted = evidence >= LEAST_EVIDENCE if options.max_steps is None else options.max_steps
    if options.max_steps != 0:
        predictor = with_trailing_graph(predictor, source, split.older)
    if wanted or not config.use_prior:
        course, steps = _course(predictor, source, split, options, rng)
        predictor = course.predictor
        records = train(course, split, steps, options.verbose, rng, note_errors)
    else:
        note_errors(0)
    log = log.until(rows.stop, schedule.steps) if config.known else log
    model = FittedModel(predictor, schedule, log, rows.stop, settings.bounds, records)
    return judged(model, source, settings, split.row).remembering(source.memo)


def judged(model: FittedModel, source: Source, settings: ModelSettings, first: int) -> FittedModel:
    """Add the score of the logged forecasts from row ``first`` on."""
    config, rows = model.predictor.config, source.buffer
    periods = config.periods
    if not config.use_prior:
        periods = settings.periods or table_periods(
            rows.values[-MOST_ROWS:].T, None, source.calendar
        )
    scorer = Scorer(model.schedule, rows, periods, model.predictor.typical[1], model.bounds)
    score = scorer.score(model.log, first, rows.stop)
    return replace(model, held_out=HeldOut(periods, score, deviations(rows.values)))
