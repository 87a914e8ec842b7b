"""Resolving the user's settings on the data."""

from typing import Any

import numpy as np
import torch

from sktime_glide import regression
from sktime_glide.frames.buffer import RowBuffer
from sktime_glide.frames.calendar import Calendar
from sktime_glide.graphs.edges import Edges
from sktime_glide.graphs.static import DENSE_GRAPHS, dense_graph, neighbour_graph, random_graph
from sktime_glide.model.clock import STRIDES_A_SEARCH, table_periods
from sktime_glide.model.config import ModelConfig
from sktime_glide.model.linear import whiten
from sktime_glide.model.paper import PaperPredictor
from sktime_glide.model.predictor import Predictor
from sktime_glide.model.rows import Source
from sktime_glide.preprocessing.periods import MOST_ROWS
from sktime_glide.preprocessing.scaling import location_and_scale
from sktime_glide.training.settings import ModelSettings

MAX_HORIZON = 336
WINDOW_LENGTH = 32
ROWS_A_WINDOW_ROW, ROWS_A_LAG = 4, 6  # a short table gets a shorter window, and fewer lags
HISTORY_ROWS, HISTORY_CELLS = (1500, 28_000), 500_000  # the fewest and most; rows times series
HISTORY_YEARS, HISTORY_CYCLES = 3.2, 12  # that are wanted: of the year, and of the long period
GRAPH_ROWS, GRAPH_CELLS = (750, 5000), 400_000
LEAD_LAGS, FAR_LEAD_LAGS, COVARIATE_LEAD_LAGS = 35, 48, 200
SEARCH_BUDGET = 2e12  # multiplications that one search for leaders may take
TRAINING_REFITS, REFITS_A_MEMORY = 4, 8
NEWCOMER_SHARE = 0.15  # a series with values in less of the graph's rows still seeks neighbours


def configure(rows: RowBuffer, calendar: Calendar, settings: ModelSettings) -> ModelConfig:
    """Choose the periods, and how far each part looks."""
    (length, n), instances = rows.values.shape, rows.covariates.shape[1]
    known = np.flatnonzero(settings.known & ~np.array(settings.static)).tolist()
    past = np.flatnonzero(~settings.known).tolist()
    if (periods := settings.periods) is None:
        covariates = rows.covariates[:length][-MOST_ROWS:][..., known].transpose(1, 2, 0)
        periods = table_periods(rows.values[-MOST_ROWS:].T, covariates if known else None, calendar)
    year = calendar.grid.rows_per_year or 0
    cycles = [HISTORY_CYCLES * period for period in periods if period != year]
    history = min(max(HISTORY_YEARS * year, GRAPH_ROWS[1] / 2, *cycles), HISTORY_CELLS / n)
    history = int(np.clip(history, *HISTORY_ROWS))
    horizon = min(settings.horizon, length // 2, MAX_HORIZON)
    nodes = n + instances * len(past)
    memory = int(np.clip(GRAPH_CELLS // nodes, *GRAPH_ROWS))
    lags = max(LEAD_LAGS, min(horizon, FAR_LEAD_LAGS))
    lags = max(FAR_LEAD_LAGS, min(2 * horizon, COVARIATE_LEAD_LAGS)) if past else lags
    affordable = SEARCH_BUDGET // (n * nodes * min(memory, length))
    window = settings.window_length or max(min(WINDOW_LENGTH, length // ROWS_A_WINDOW_ROW), 2)
    regression_memory = regression.memory(n, calendar.grid.rows_per_day)
    stride = max(min(length, memory) // REFITS_A_MEMORY, 1)
    context = memory + stride if settings.dynamic_graph == "lagged" else window
    if settings.use_prior:
        context = max(history, memory, regression_memory) + regression.REACH
        context += STRIDES_A_SEARCH * stride
    return ModelConfig(
        horizon=horizon,
        periods=sorted(periods) if settings.use_prior else [],
        finds_periods=settings.periods is None,
        use_prior=settings.use_prior,
        window_length=window,
        hidden_size=settings.hidden_size,
        path_order=settings.path_order,
        static_graph=settings.static_kind,
        n_neighbors=settings.n_neighbors,
        dynamic_graph=settings.dynamic_graph,
        lead_lags=int(max(min(lags, length // ROWS_A_LAG, affordable), 1)),
        trailing_lags=0,
        known=known,
        past=past,
        fit_start=rows.start,
        fit_stop=rows.stop,
        history_rows=history,
        regression_memory=regression_memory,
        graph_memory=memory,
        stride=stride,
        training_refits=TRAINING_REFITS,
        context=context,
        seed=settings.seed,
        still=np.flatnonzero(settings.known & ~rows.moved()).tolist(),
    )


def static_graph(
    config: ModelConfig, source: Source, choice: str | Edges | None, stop: int
) -> tuple[Edges | None, np.ndarray]:
    """Return the static graph of the rows before ``stop``, and the series too new to have edges."""
    n = source.buffer.values.shape[1]
    settled = np.zeros(n, bool)
    if choice is None or isinstance(choice, Edges):
        return choice, settled
    if choice == "random":
        return random_graph(n, config.n_neighbors, config.seed), settled
    if choice in DENSE_GRAPHS:
        return dense_graph(choice, source.before(config, stop, config.graph_memory).values), settled
    *_, innovations, seen = whiten(config, source, stop)
    late = (seen[:n].mean(1) < NEWCOMER_SHARE) & config.use_prior
    return neighbour_graph(innovations[:n], seen[:n], config.n_neighbors), late


def untrained(
    config: ModelConfig,
    source: Source,
    settings: ModelSettings,
    stop: int,
    network: Any,
    device: torch.device,
) -> Predictor:
    """Return a predictor whose static graph has seen only the rows before ``stop``."""
    static, newcomers = static_graph(config, source, settings.static_graph, stop)
    typical = np.array(location_and_scale(source.buffer.values[: stop - source.buffer.start]))
    kind, labels = Predictor if config.use_prior else PaperPredictor, np.zeros(len(newcomers), int)
    return kind(config, network, None, static, newcomers, labels, typical, device, n_jobs=1)
