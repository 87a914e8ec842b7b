"""The linear model along the graphs: what other series, and past covariates, add to each."""

from typing import NamedTuple

import numpy as np
import torch

from sktime_glide.graphs.edges import Edges
from sktime_glide.graphs.leads import (
    MOST_LEADERS,
    OFFSET_ROWS,
    accumulate,
    fit_leads,
    foreseen_innovations,
    foretold_share,
    without_offsets,
)
from sktime_glide.graphs.paths import follow_paths
from sktime_glide.graphs.spillover import MOST_STEPS, SPAN, Spillover, fit_spillover
from sktime_glide.graphs.static import neighbour_graph
from sktime_glide.model.clock import clock_positions, periods_at
from sktime_glide.model.config import ModelConfig
from sktime_glide.model.rows import Observations, Source
from sktime_glide.nn.lagged import WIDTHS, LaggedGraph
from sktime_glide.preprocessing.innovations import LONGEST_HOLD, Whitener, fit_whitener
from sktime_glide.preprocessing.windows import blocks, trailing
from sktime_glide.regression.covariates import less_linear_effects

TRAILING_EDGES = 16  # into each series
# The level has shifted if the median of so many rows is this many deviations from it.
SHIFTS = ((48, 1.5), (5, 3.5))
WILD_DRIVER = 7.0  # in deviations; beyond it a value is taken for a bad reading
TRUST_POWER = 4
MAX_TRAILING_SERIES = 500
FEWEST_VALUES = 40  # of a series that has a linear forecast, or half the rows of a short table


class GraphFit(NamedTuple):
    """The closed-form parts of the graphs. Nodes are the series, then the past covariates."""

    whitener: Whitener
    leads: Edges  # into each series, from any node
    responses: np.ndarray  # (series, step)
    static: Edges | None  # in which late series have their neighbours so far
    spillover: Spillover | None
    is_fitted: np.ndarray  # (series,), whether it had enough values
    foretold: np.ndarray  # (series,), the share of its newest surprises that its leaders foretold


class Signals(NamedTuple):
    """(origin, node, time) rows before each origin."""

    anomalies: np.ndarray
    innovations: np.ndarray
    carried: np.ndarray  # (origin, node, step), what the autoregression carries into each


def node_rows(config: ModelConfig, source: Source, rows: Observations) -> np.ndarray:
    """Return (node, time)."""
    if not config.past:
        return rows.values
    past = source.covariates(config.past, rows.start, rows.stop)
    return np.concatenate([rows.values, past.reshape(-1, past.shape[-1])])


class Whitened(NamedTuple):
    """A whitener, with the (node, time) rows that it was fitted on."""

    whitener: Whitener
    anomalies: np.ndarray
    innovations: np.ndarray
    seen: np.ndarray


def whiten(config: ModelConfig, source: Source, anchor: int) -> Whitened:
    """Fit a whitener to the nodes' rows before an anchor."""
    rows, periods = (
        source.before(config, anchor, config.graph_memory),
        periods_at(config, source, anchor),
    )
    nodes, positions = node_rows(config, source, rows), clock_positions(rows, rows.values.shape[1])
    whitener, seen = fit_whitener(nodes, positions, periods), ~np.isnan(nodes)
    anomalies = whitener.anomalies(nodes, positions)
    return Whitened(whitener, anomalies, whitener.innovations(anomalies, seen), seen)


def _spillover_horizon(config: ModelConfig) -> int:
    return min(config.horizon, MOST_STEPS)


def lead_horizon(config: ModelConfig) -> int:
    """Return the steps over which leaders count in full; they fade over as many more."""
    return max(config.horizon, config.lead_lags)


def fitted_graphs(
    config: ModelConfig, source: Source, origin: int, static: Edges | None, newcomers: np.ndarray
) -> GraphFit:
    """Return the graphs for forecasts from ``origin``; ``newcomers`` still seek neighbours."""
    anchor = config.anchor(origin)

    def fit() -> GraphFit:
        rows = source.before(config, anchor, config.graph_memory)
        n, (whitener, anomalies, innovations, seen) = (
            len(rows.values),
            whiten(config, source, anchor),
        )
        # A few values do not show a series' own motion, which would then pass for surprises.
        enough = seen.sum(1) >= min(FEWEST_VALUES, max(seen.shape[1] // 2, FEWEST_VALUES // 4))
        innovations *= enough[:, None]
        lags = min(config.lead_lags, rows.values.shape[1] // 4)
        leads = Edges(np.zeros((n, 1), int), np.zeros((n, 1), np.float32), np.zeros((n, 1), int))
        if lags and ((config.dynamic_graph == "lagged" and n > 1) or config.past):
            sources = innovations.copy()
            sources[:n] *= config.dynamic_graph == "lagged"
            targets = innovations[:n]
            if rows.covariates is not None:  # a strong covariate can hide a leader
                targets = less_linear_effects(np.where(seen[:n], targets, np.nan), rows.covariates)
            leads = fit_leads(np.nan_to_num(targets), seen[:n], sources, lags)
        responses = whitener.first(n).responses(2 * lead_horizon(config))
        edges, spillover = static, None
        if edges is not None and newcomers.any() and anchor >= config.fit_stop:
            found = neighbour_graph(innovations[:n], seen[:n], config.n_neighbors)
            edges = edges.overlaid(found, newcomers)
        if edges is not None and config.use_prior:
            early = responses[:, : _spillover_horizon(config)]
            spillover = fit_spillover(edges, anomalies[:n], innovations[:n], early)
        foretold = foretold_share(leads, innovations)
        return GraphFit(whitener, leads, responses, edges, spillover, enough[:n], foretold)

    return source.memo.get("graphs", anchor, fit)


def signal_rows(config: ModelConfig) -> int:
    """Return how many rows of anomalies and innovations a forecast reads."""
    switching = WIDTHS[-1] + config.trailing_lags + 1 if config.trailing_lags else 0
    return max(config.lead_lags + OFFSET_ROWS, SPAN, config.window_length, switching)


def recent_signals(
    config: ModelConfig,
    whitener: Whitener,
    source: Source,
    origins: np.ndarray,
    length: int,
    steps: int = 0,
) -> Signals:
    """Return the ``length`` rows before each of the sorted origins; 0 before the first row."""
    start = int(origins[0]) - length - int(whitener.lags[-1]) - LONGEST_HOLD
    rows = source.observe(config, start, max(int(origins[-1]), source.buffer.start + 1))
    nodes = node_rows(config, source, rows)
    anomalies = whitener.anomalies(nodes, clock_positions(rows, nodes.shape[1]))
    series, ends = np.arange(len(nodes))[None], (origins - rows.start)[:, None]
    both = anomalies, whitener.innovations(anomalies, ~np.isnan(nodes))
    windows = [np.nan_to_num(trailing(x, series, ends, length), copy=False) for x in both]
    return Signals(windows[0], windows[1], whitener.carried(anomalies, ends[:, 0], steps))


def lead_effects(
    config: ModelConfig, fit: GraphFit, signals: Signals, steps: np.ndarray
) -> np.ndarray:
    """Return (origin, series, slot, step): what each long-run edge adds, in the series' scales."""
    reach = lead_horizon(config)
    recent = without_offsets(signals.innovations, config.lead_lags)
    foreseen = foreseen_innovations(fit.leads, recent, min(int(steps.max()), reach))
    return accumulate(foreseen, fit.responses, steps) * fade(steps, reach)[:, None, None]


def fade(steps: np.ndarray, horizon: int) -> np.ndarray:
    """Return 1 up to the horizon, falling to 0 at twice the horizon."""
    return (2 - steps / horizon).clip(0, 1).astype(np.float32)


def drivers(
    anomalies: np.ndarray, whitener: Whitener, cutoff: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return what the trailing graph regresses, and the level that its paths are added to.

    That is the series' anomalies, or their changes where a series drifts. Row ``cutoff`` is the
    last one that is known.
    """
    deviation, drifts = (x[: anomalies.shape[1]] for x in (whitener.deviation, whitener.unit_root))
    known = anomalies[..., : cutoff + 1 or None]
    level = np.zeros_like(known[..., -1:])
    for rows, distance in SHIFTS:
        median = np.median(known[..., -rows:], -1, keepdims=True)
        level = np.where(np.abs(median - level) > distance * deviation, median, level)
    x = np.where(drifts, np.diff(anomalies), anomalies[..., 1:] - level)
    return x * (np.abs(x) < WILD_DRIVER * deviation), np.where(drifts, known[..., -1:], level)


def trailing_blocks(count: int, n_series: int, lags: int) -> list[slice]:
    """Split origins so that the trailing graph's moments stay in the processor's cache."""
    return list(blocks(count, len(WIDTHS) * (n_series * (lags + 1)) ** 2 + 500 * n_series))


def trailing_graphs(lagged: LaggedGraph, x: np.ndarray) -> torch.Tensor:
    """Return (origin, target, lag * source) graphs of (origin, series, time) drivers."""
    windows = torch.from_numpy(x).to(lagged.widths.device)
    return torch.cat(
        [lagged(windows[part]) for part in trailing_blocks(len(x), x.shape[1], lagged.lags)]
    )


def trailing_forecast(
    lagged: LaggedGraph,
    whitener: Whitener,
    signals: Signals,
    steps: np.ndarray,
    horizon: int,
    muted: np.ndarray | None = None,
) -> tuple[np.ndarray, Edges]:
    """Return (origin, series, step) anomalies along the trailing graph's paths, and its edges."""
    n = len(whitener.scale)
    x, level = drivers(signals.anomalies[:, :n], whitener, -1)
    graphs, steps = trailing_graphs(lagged, x), steps.clip(max=2 * horizon)
    if muted is not None:
        x[:, muted[:n]] = 0
    path = (
        follow_paths(graphs, torch.from_numpy(x).to(graphs.device), int(steps.max())).cpu().numpy()
    )
    path = level + np.where(whitener.unit_root, path.cumsum(-1), path)
    weights, places = (
        graphs.cpu(),
        graphs.abs().topk(min(TRAILING_EDGES, graphs.shape[-1])).indices.cpu(),
    )
    edges = Edges(places.numpy() % n, weights.gather(-1, places).numpy(), places.numpy() // n + 1)
    return np.take_along_axis(path, steps[:, None] - 1, -1), edges


class Related(NamedTuple):
    """What the graphs make of some origins."""

    fit: GraphFit
    signals: Signals
    dynamic: Edges  # (origin, series, slot), between series
    leads: np.ndarray  # (origin, series, slot, step), in the series' scales
    autoregression: np.ndarray  # (origin, series, step) anomalies, from each series' own past
    spillover: np.ndarray  # (origin, series, step) anomalies, that the neighbours add
    trailing: np.ndarray | None  # (origin, series, step) anomalies


def relate(
    config: ModelConfig,
    fit: GraphFit,
    lagged: LaggedGraph | None,
    source: Source,
    origins: np.ndarray,
    steps: np.ndarray,
    muted: np.ndarray | None = None,
) -> Related:
    """Follow the lagged graphs from sorted origins of one anchor; ``muted`` nodes bring no news."""
    length, n = signal_rows(config), len(fit.responses)
    reach = min(int(steps.max()), fit.responses.shape[1])
    signals = recent_signals(config, fit.whitener, source, origins, length, reach)
    if muted is not None:
        signals = signals._replace(innovations=signals.innovations * ~muted[:, None])
    leads = lead_effects(config, fit, signals, steps)
    own = accumulate(signals.carried[:, :n], fit.responses, steps)
    added = np.zeros_like(own)
    if fit.spillover is not None:
        added = fit.spillover.effects(signals.anomalies[:, :n], signals.innovations[:, :n], steps)
        added *= fade(steps, _spillover_horizon(config))[:, None]
    if lagged is not None:
        whitener = fit.whitener.first(n)
        path, edges = trailing_forecast(lagged, whitener, signals, steps, config.horizon, muted)
        return Related(fit, signals, edges, leads, own, added, path)
    between_series = fit.leads.keep(fit.leads.sources < n).widened(MOST_LEADERS)
    edges = between_series.repeated(len(origins))
    return Related(fit, signals, edges, leads, own, added, None)


class LinearForecasts(NamedTuple):
    """(origin, step, series, ...) arrays in the data's units; NaN where nothing has been fitted."""

    forecasts: np.ndarray  # from the series' own past, then with its leaders and neighbours
    moves: np.ndarray  # what the leaders add, and what the neighbours do
    trailing: np.ndarray  # along the trailing graph's paths or, without one, the long-run graph's
    trust: np.ndarray  # (origin, step, series) in that forecast, from 0 to 1
    foretold: np.ndarray  # (series,), as in `GraphFit`


def linear_forecasts(
    config: ModelConfig, related: Related, source: Source, origins: np.ndarray, steps: np.ndarray
) -> LinearForecasts:
    """Put the graphs' forecasts of (origin, step) steps in the data's units."""
    n, first = len(related.fit.responses), int(origins[0])
    whitener, targets = related.fit.whitener.first(n), origins[:, None] + steps - 1 - first
    rows = source.observe(config, first, first, int(targets.max()) + 1)
    season = whitener.season(clock_positions(rows, int(targets.max()) + 1)[targets]).swapaxes(0, 1)
    own, foretold = related.autoregression, related.fit.foretold
    led = own + related.leads.sum(2)
    if related.trailing is None:
        # A series that its leaders all but determine follows them, as far ahead as they lead.
        edges = related.fit.leads
        lead = np.take_along_axis(edges.lags, np.abs(edges.weights).argmax(1)[:, None], 1)[:, 0]
        trailing, trust = led, foretold**TRUST_POWER * (steps[..., None] <= lead)
    else:
        trailing, trust = related.trailing, fade(steps, config.horizon)[..., None].repeat(n, -1)
    paths = [own, led + related.spillover, led, own + related.spillover, trailing]
    values = np.moveaxis(whitener.inverse(season + np.array(paths)), (0, 2), (3, 2))
    values[:, :, ~related.fit.is_fitted] = np.nan
    forecasts, moved, along_trailing = np.split(values, [2, 4], -1)
    return LinearForecasts(forecasts, moved - forecasts[..., :1], along_trailing, trust, foretold)
