"""Resolving the user's settings on the data."""

import numpy as np

from sktime_glide.frames.buffer import RowBuffer
from sktime_glide.model.analogues import analogue_reach
from sktime_glide.model.config import ModelConfig
from sktime_glide.model.prior_stage import LONGEST_SILENCE
from sktime_glide.preprocessing.covariates import less_linear_effects
from sktime_glide.preprocessing.growth import raised, straightening_power
from sktime_glide.preprocessing.innovations import LONGEST_HOLD, LONGEST_LAG, location_and_range
from sktime_glide.preprocessing.periods import MOST_ROWS, choose_periods
from sktime_glide.prior.config import PriorConfig
from sktime_glide.references.base import Problem, choose_references
from sktime_glide.training.settings import ModelSettings

MAX_HORIZON = 336
WINDOW_LENGTH = 32
ROWS_A_WINDOW_ROW, ROWS_A_LAG = 4, 6  # a short table gets a shorter window, and fewer lags
GRAPH_MEMORY, LEAST_GRAPH_MEMORY, GRAPH_CELLS = 5000, 750, 400_000
LEAD_LAGS, FAR_LEAD_LAGS, COVARIATE_LEAD_LAGS = 24, 48, 200
# Multiplications that one search for leaders may take, and all those within the rows of `fit`.
SEARCH_BUDGET, TRAINING_SEARCH_BUDGET = 2e12, 2e10
MOST_TRAINING_REFITS, ROWS_A_REFIT, REFIT_CELLS = 7, 50, 4e6
_PERIOD_SERIES, _WIDEST_VALUE = 600, 8.0


def _standardised(values: np.ndarray) -> np.ndarray:
    centre, scale = location_and_range(values)
    return ((values - centre) / scale).clip(-_WIDEST_VALUE, _WIDEST_VALUE).astype(np.float32)


def find_periods(rows: RowBuffer, settings: ModelSettings) -> list[float]:
    """Return the given periods, or those that the calendar and the rows show."""
    if settings.periods is not None:
        return sorted(settings.periods)
    (length, n), known = rows.values.shape, settings.known & ~settings.static
    series, recent = np.arange(0, n, -(-n // _PERIOD_SERIES)), slice(-MOST_ROWS, None)
    values = rows.values[recent, series].T
    # Under steady growth, the last cycles would drown all the others.
    z = _standardised(raised(values, straightening_power(values, 1)))
    periods = choose_periods(z.T, settings.calendar_periods)
    if periods or not known.any():
        return periods
    # A strong covariate can hide a season.
    covariates = rows.covariates[:length][recent][..., known].transpose(1, 2, 0)
    instances = series // (n // len(covariates)) if len(covariates) > 1 else [0]
    z = less_linear_effects(z, covariates[instances])
    return choose_periods(z.T, settings.calendar_periods)


def configure(rows: RowBuffer, settings: ModelSettings, prior: PriorConfig) -> ModelConfig:
    """Choose the periods, the references, and how far the graphs look."""
    (length, n), instances = rows.values.shape, rows.covariates.shape[1]
    known, past = (
        np.flatnonzero(m).tolist() for m in (settings.known & ~settings.static, ~settings.known)
    )
    periods = find_periods(rows, settings) if settings.use_prior else []
    problem = Problem(
        periods,
        prior.folded_period(periods),
        prior.window,
        length,
        n,
        len(known),
        settings.rows_a_day,
        settings.has_holidays,
        settings.static_graph is not None and n > 1,
    )
    references = choose_references(problem) if settings.use_prior else []
    horizon = min(settings.horizon, length // 2, MAX_HORIZON)
    nodes = n + instances * len(past)
    memory = min(max(GRAPH_CELLS // nodes, LEAST_GRAPH_MEMORY), GRAPH_MEMORY)
    search = n * nodes * min(memory, length)
    lags = max(LEAD_LAGS, min(horizon, FAR_LEAD_LAGS))
    lags = max(FAR_LEAD_LAGS, min(2 * horizon, COVARIATE_LEAD_LAGS)) if past else lags
    lags = int(max(min(lags, length // ROWS_A_LAG, SEARCH_BUDGET // search), 1))
    affordable = min(
        TRAINING_SEARCH_BUDGET // (search * lags), REFIT_CELLS // (n * min(memory, length))
    )
    refits = int(max(min(affordable, length // ROWS_A_REFIT, MOST_TRAINING_REFITS), 1))
    window = settings.window_length or max(min(WINDOW_LENGTH, length // ROWS_A_WINDOW_ROW), 2)
    reach = max((maker.reach for maker in references), default=0)
    reads = [
        analogue_reach(periods),
        memory + min(memory, length) // (refits + 1),
        *(maker.memory + maker.stride for maker in references),
        2 * prior.window + LONGEST_SILENCE + reach + round(max(periods[:1], default=0)),
        window + prior.window + LONGEST_LAG + LONGEST_HOLD,
    ]
    return ModelConfig(
        horizon=horizon,
        periods=periods,
        references=references,
        use_prior=settings.use_prior,
        window_length=window,
        hidden_size=settings.hidden_size,
        path_order=settings.path_order,
        static_graph=settings.static_kind,
        n_neighbors=settings.n_neighbors,
        dynamic_graph=settings.dynamic_graph,
        lead_lags=lags,
        trailing_lags=0,
        known=known,
        past=past,
        attributes=np.flatnonzero(settings.static).tolist(),
        nominal=np.flatnonzero(settings.nominal).tolist(),
        local_covariates=[],
        fit_start=rows.start,
        fit_stop=rows.stop,
        graph_memory=memory,
        training_refits=refits,
        context=max(reads) if settings.use_prior or settings.dynamic_graph == "lagged" else window,
        seed=settings.seed,
    )
