"""What the local network reads at some origins: the prior's forecast, and what may correct it."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from sktime_glide.graphs.edges import Edges
from sktime_glide.graphs.leads import MOST_LEADERS
from sktime_glide.model import graph_stage
from sktime_glide.model.clock import clock_positions
from sktime_glide.model.config import ModelConfig
from sktime_glide.model.graph_stage import GraphFit, Signals
from sktime_glide.model.prior_stage import PriorForecast
from sktime_glide.model.rows import Source
from sktime_glide.nn.blocks import compress
from sktime_glide.nn.lagged import LaggedGraph
from sktime_glide.preprocessing.covariates import LONGEST_FADE
from sktime_glide.preprocessing.windows import moving_sum
from sktime_glide.prior.config import MEDIAN
from sktime_glide.prior.network import interval_width

ANOMALY_LAGS, INNOVATION_LAGS = [-1, -2, -3, -5, -9], [-1, -2, -3, -4]
HARMONICS = 3
COVARIATE_SPAN = 3  # rows on each side of a step over which covariates are also averaged
MOST_PAST_COVARIATES, CATEGORY_BUCKETS = 12, 16
LARGEST_ANOMALY = 5.0  # in the series' scales
LARGEST_CANDIDATE = 12.0  # in the prior's 80% widths
PROPOSALS = ("leads", "trailing")
_SMALL_STEP = 0.01


class Batch(NamedTuple):
    """Tensors that begin (origin, series). Forecasts are in each window's own units."""

    quantiles: Tensor  # (origin, series, step, level), the prior's
    proposals: Tensor  # (origin, series, step, proposal), what the lagged graphs would add
    window: Tensor
    features: Tensor
    step_features: Tensor
    candidates: Tensor  # (origin, series, step, candidate)
    steps: Tensor  # (origin, series, step)
    sources: Tensor  # (origin, series, slot), of the lagged graph
    weights: Tensor
    anomalies: Tensor  # (origin, series, time), from which the paper's dynamic graphs are made
    importance: Tensor  # (origin, series, 1), the window's scale over the series' own


class Related(NamedTuple):
    """What the graphs make of some origins."""

    fit: GraphFit
    signals: Signals
    dynamic: Edges  # (origin, series, slot), between series
    leads: np.ndarray  # (origin, series, slot, step), in the series' scales
    trailing: np.ndarray | None  # (origin, series, step) anomalies


def relate(
    config: ModelConfig,
    fit: GraphFit,
    lagged: LaggedGraph | None,
    source: Source,
    origins: np.ndarray,
    steps: np.ndarray,
) -> Related:
    """Follow the lagged graphs from sorted origins that share their anchor."""
    length, n = graph_stage.signal_rows(config), len(fit.responses)
    signals = graph_stage.recent_signals(config, fit.whitener, source, origins, length)
    leads = graph_stage.lead_effects(config, fit, signals, steps)
    if lagged is not None:
        whitener = fit.whitener.first(n)
        path, edges = graph_stage.trailing_forecast(
            lagged, whitener, signals, steps, config.horizon
        )
        return Related(fit, signals, edges, leads, path)
    between_series = fit.leads.keep(fit.leads.sources < n).widened(MOST_LEADERS)
    edges = Edges(*(part[None].repeat(len(origins), 0) for part in between_series))
    return Related(fit, signals, edges, leads, None)


def make_batch(
    config: ModelConfig,
    own: PriorForecast,
    related: Related,
    static: Edges | None,
    source: Source,
    origins: np.ndarray,
    steps: np.ndarray,
) -> Batch:
    """Put the prior's forecast and the graphs' side by side."""
    n, output, units = own.empty.shape[1], own.output, own.units
    whitener, quantiles = related.fit.whitener.first(n), own.output.quantiles
    rows = source.observe(
        config,
        int(origins[0]) - LONGEST_FADE - COVARIATE_SPAN,
        int(origins[-1]),
        max(int(steps.max()), config.horizon),
    )
    targets = origins[:, None] + steps - 1 - rows.start
    positions = clock_positions(rows, int(targets.max()) + 1)[targets]
    # The graphs work on each series' standardised scale, and the prior on each window's.
    centre = whitener.forward(units.centre)
    median = whitener.forward(units.centre + units.scale * quantiles[..., MEDIAN].cpu().numpy())
    season, per_scale = (
        whitener.season(positions).swapaxes(0, 1),
        1 / np.where(units.scale > 0, units.scale, np.inf),
    )
    slope = (
        (whitener.inverse(median + _SMALL_STEP) - whitener.inverse(median))
        * per_scale
        / _SMALL_STEP
    )
    anomalies = related.signals.anomalies.clip(-LARGEST_ANOMALY, LARGEST_ANOMALY)
    now, ahead = anomalies[:, :n, -1:], (median - season).clip(-LARGEST_ANOMALY, LARGEST_ANOMALY)
    trailing = 0 * median if related.trailing is None else season + related.trailing - median
    proposals = [related.leads.sum(2), trailing * graph_stage.fade(steps, config.horizon)[:, None]]

    state = [anomalies[..., ANOMALY_LAGS], related.signals.innovations[..., INNOVATION_LAGS]]
    series_features = [part[:, :n] for part in state]
    candidates, step_features = (
        [*proposals, -ahead, now - ahead],
        [ahead, median.clip(-LARGEST_ANOMALY, LARGEST_ANOMALY)],
    )
    if static is not None:
        mixed = np.concatenate([*series_features, ahead], -1, dtype=np.float32)
        for _ in range(min(config.path_order, 2)):
            mixed = static.mix(mixed)
            recent, later = np.split(mixed, [-steps.shape[1]], -1)
            surprise = recent[..., len(ANOMALY_LAGS), None] * whitener.noise
            candidates += [later - ahead, later - recent[..., :1], 0 * ahead + surprise]
            series_features.append(recent)
    size = units.scale / (
        whitener.inverse(centre + whitener.noise) - whitener.inverse(centre) + 1e-300
    )
    series_features += [
        np.log(size.clip(1e-3, 1e3)),
        centre.clip(-LARGEST_ANOMALY, LARGEST_ANOMALY),
    ]
    by_instance = _past_covariates(config, state, n) + _attributes(config, source, len(origins))
    series_features += [part.repeat(n // part.shape[1], 1) for part in by_instance]

    def tensor(array: Any, dtype: Any = np.float32) -> Tensor:
        return torch.from_numpy(np.ascontiguousarray(array, dtype)).to(quantiles.device)

    limit = LARGEST_CANDIDATE * interval_width(quantiles)
    graph_candidates = tensor(np.stack(candidates, -1) * slope[..., None]).clamp(-limit, limit)
    all_candidates = torch.cat(
        [
            graph_candidates,
            output.offers.movedim(2, -1).clamp(-limit, limit),
            quantiles[..., MEDIAN, None].clamp(-limit, limit),
        ],
        -1,
    )
    shape = (*median.shape, -1)
    by_step = [
        output.step_state,
        compress(all_candidates),
        tensor(np.stack(step_features, -1)),
        tensor(_time_features(config, rows, targets, positions, steps))[:, None].expand(shape),
    ]
    if related.fit.scaler is not None and rows.covariates is not None:
        z = related.fit.scaler.transform(rows.covariates[:, config.local_covariates])[0]
        last = (origins + config.horizon - 1 - rows.start)[:, None]
        by_step.append(
            tensor(_known_covariates(z, targets, last)).repeat_interleave(n // len(z), 1)
        )
    dynamic = related.dynamic.scaled(1)
    return Batch(
        quantiles,
        graph_candidates[..., : len(PROPOSALS)],
        compress(tensor(own.window)),
        torch.cat([output.series_state, tensor(np.concatenate(series_features, -1))], -1),
        torch.cat(by_step, -1),
        all_candidates,
        tensor(steps, np.int64)[:, None].expand(median.shape),
        tensor(dynamic.sources, np.int64),
        tensor(dynamic.weights),
        tensor(anomalies[:, :n, -config.window_length :]),
        tensor(units.scale / _usual_error(whitener)),
    )


def _usual_error(whitener: Any) -> np.ndarray:
    """Return a size of each series' errors, in the data's units, that does not change by window."""
    return whitener.inverse(np.sqrt(whitener.noise)) - whitener.inverse(0 * whitener.noise) + 1e-300


def _past_covariates(config: ModelConfig, state: list[np.ndarray], n: int) -> list[np.ndarray]:
    """Return (origin, instance, feature) recent values of the first past-only covariates."""
    if not config.past:
        return []
    shaped = [x[:, n:].reshape(len(x), -1, len(config.past), x.shape[-1]) for x in state]
    return [x[:, :, :MOST_PAST_COVARIATES, :2].reshape(*x.shape[:2], -1) for x in shaped]


def _attributes(config: ModelConfig, source: Source, origins: int) -> list[np.ndarray]:
    """Return (origin, instance, feature) attributes; categories share a few indicators."""
    newest, parts = source.buffer.covariates[len(source.buffer.values) - 1], []
    for column in config.attributes:
        values = newest[:, column, None]
        if column in config.nominal:
            parts.append(values % CATEGORY_BUCKETS == np.arange(CATEGORY_BUCKETS))
        else:
            parts.append(np.nan_to_num(np.arcsinh(values)) / 2)
    return [part[None].repeat(origins, 0) for part in parts]


def _time_features(
    config: ModelConfig, rows: Any, targets: np.ndarray, positions: np.ndarray, steps: np.ndarray
) -> np.ndarray:
    """Return (origin, step, feature): the step, each period's phase, the weekday and holidays."""
    orders = np.arange(1, HARMONICS + 1)
    cycles = [positions[..., None] / period % 1 * orders for period in config.periods]
    parts = [np.log(steps.clip(max=config.horizon))[..., None] / 2]
    parts += [wave(2 * np.pi * cycle) for cycle in cycles for wave in (np.sin, np.cos)]
    if rows.dates is not None:
        parts.append(rows.dates.weekday[targets, None] == np.arange(7))
        parts.append(rows.dates.holiday_distance[targets, None] == np.arange(-1, 2))
    return np.concatenate(parts, -1, dtype=np.float32)


def _known_covariates(z: np.ndarray, targets: np.ndarray, last: np.ndarray) -> np.ndarray:
    """Return (origin, instance, step, feature): covariates at, just before and just after a step.

    Rows after ``last``, the end of the horizon, are not read, since a forecast need not have them.
    """
    z = z.clip(-LARGEST_ANOMALY, LARGEST_ANOMALY)
    before = moving_sum(z.astype(float), targets - COVARIATE_SPAN, COVARIATE_SPAN) / COVARIATE_SPAN
    later = np.minimum(
        targets[..., None] + np.arange(1, COVARIATE_SPAN + 1), np.maximum(last, targets)[..., None]
    )
    now = z[..., targets]
    parts = [now, before - now, z[..., later].mean(-1) - now]
    return np.concatenate(parts, 1).transpose(2, 0, 3, 1)
