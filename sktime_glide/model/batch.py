"""What the local network reads at some origins: the prior's forecast, and what may correct it."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from sktime_glide.graphs.edges import Edges
from sktime_glide.model import context
from sktime_glide.model.analogues import analogue_forecasts
from sktime_glide.model.clock import clock_positions
from sktime_glide.model.config import ModelConfig
from sktime_glide.model.graph_stage import Related, fade, lead_horizon
from sktime_glide.model.prior_stage import PriorForecast
from sktime_glide.model.rows import Source
from sktime_glide.nn.blocks import compress
from sktime_glide.preprocessing.covariates import LONGEST_FADE
from sktime_glide.preprocessing.innovations import Whitener
from sktime_glide.prior.config import MEDIAN
from sktime_glide.prior.network import interval_width

PROPOSALS = ("leads", "trailing")
CHANGE_LAGS, INNOVATION_LAGS = [-2, -3, -5, -9], [-1, -2, -3, -4]
NEIGHBOUR_ORDERS = 2
LARGEST_ANOMALY = 5.0  # in the series' scales
# In the prior's 80% widths: how far a proposal may move it, and the linear forecast's part in one.
LARGEST_PROPOSAL, LARGEST_DISAGREEMENT = 4.0, 0.5
CANDIDATE_KNEE = 0.5  # in widths; a larger candidate counts as its logarithm
SIZE_LIMITS = (1e-3, 1e3)
_LEAST_WIDTH = 1e-4


class Batch(NamedTuple):
    """Tensors that begin (origin, series). Forecasts are in each window's own units."""

    quantiles: Tensor  # (origin, series, step, level), the prior's
    proposals: Tensor  # (origin, series, step, proposal), what the lagged graphs would add
    window: Tensor
    features: Tensor
    step_features: Tensor
    candidates: Tensor  # (origin, series, step, candidate), corrections of the median
    steps: Tensor  # (origin, series, step)
    sources: Tensor  # (origin, series, slot), of the lagged graph
    weights: Tensor
    anomalies: Tensor  # (origin, series, time), from which the paper's dynamic graphs are made
    importance: Tensor  # (origin, series, 1), the window's scale over the series' usual error


class _Standardised(NamedTuple):
    """The prior's forecast on the graphs' scale, which is each series' own and not its window's."""

    median: np.ndarray  # (origin, series, step)
    anomaly: np.ndarray  # the median less the season
    size: np.ndarray  # (origin, series, 1), the window's scale over the innovations'


def _standardised(own: PriorForecast, whitener: Whitener, positions: np.ndarray) -> _Standardised:
    units = own.units
    centre = whitener.forward(units.centre)
    median = own.output.quantiles[..., MEDIAN].cpu().numpy()
    median = whitener.forward(units.centre + units.scale * median)
    size = units.scale / (whitener.slope(centre) * whitener.noise)
    anomaly = median - whitener.season(positions).swapaxes(0, 1)
    return _Standardised(median, anomaly, size.clip(*SIZE_LIMITS))


def _in_window_units(
    moves: list[np.ndarray], median: np.ndarray, whitener: Whitener, scale: np.ndarray
) -> np.ndarray:
    """Turn moves from the median on the graphs' scale into (origin, series, step, move)."""
    moved = median[..., None] + np.stack([0 * median, *moves], -1)
    values = whitener.inverse(moved.reshape(*scale.shape[:2], -1)).reshape(moved.shape)
    per_scale = 1 / np.where(scale > 0, scale, np.inf)
    return ((values[..., 1:] - values[..., :1]) * per_scale[..., None]).clip(-1e9, 1e9)


def _bounded(anomalies: np.ndarray) -> np.ndarray:
    return anomalies.clip(-LARGEST_ANOMALY, LARGEST_ANOMALY)


def _from_neighbours(
    static: Edges,
    orders: int,
    state: np.ndarray,
    now: np.ndarray,
    ahead: np.ndarray,
    noise: np.ndarray,
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Return candidates and features from the paths of the static graph.

    The candidates are the neighbours' forecast, their forecast change and their newest surprise.
    """
    mixed, candidates, features = np.concatenate([state, now, ahead], -1, dtype=np.float32), [], []
    for _ in range(orders):
        mixed = static.mix(mixed)
        recent, newest, later = np.split(mixed, [state.shape[-1], state.shape[-1] + 1], -1)
        surprise = np.broadcast_to(recent[..., len(CHANGE_LAGS), None] * noise, ahead.shape)
        candidates += [later - ahead, later - newest, surprise]
        features.append(recent)
    return candidates, features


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
    n, output, quantiles = own.empty.shape[1], own.output, own.output.quantiles

    def tensor(array: Any, dtype: Any = np.float32) -> Tensor:
        return torch.from_numpy(np.ascontiguousarray(array, dtype)).to(quantiles.device)

    first = int(origins[0]) - LONGEST_FADE - context.COVARIATE_SPAN
    rows = source.observe(config, first, int(origins[-1]), max(int(steps.max()), config.horizon))
    targets = origins[:, None] + steps - 1 - rows.start
    positions = clock_positions(rows, int(targets.max()) + 1)[targets]
    whitener, signals = related.fit.whitener.first(n), related.signals
    prior = _standardised(own, whitener, positions)
    anomalies, ahead = _bounded(signals.anomalies), _bounded(prior.anomaly)
    # The features hold no level, which would be unlike any in training once a series has drifted.
    changes = signals.anomalies[..., -1:] - signals.anomalies[..., CHANGE_LAGS]
    state = [_bounded(changes), signals.innovations[..., INNOVATION_LAGS]]

    now = anomalies[:, :n, -1:]
    trailing = 0 * ahead if related.trailing is None else related.trailing - prior.anomaly
    linear = (related.autoregression - prior.anomaly) * fade(steps, lead_horizon(config))[:, None]
    moves = [
        related.leads.sum(2),
        trailing * fade(steps, config.horizon)[:, None],
        linear,
        now - ahead,
    ]
    if config.periods:
        analogues = analogue_forecasts(config, whitener, static, source, origins, steps)
        moves += list(np.moveaxis(analogues, -1, 0) - prior.median)
    features = [np.concatenate(state, -1)[:, :n], np.log(prior.size)]
    if static is not None:
        orders = min(config.path_order, NEIGHBOUR_ORDERS)
        candidates, mixed = _from_neighbours(
            static, orders, features[0], now, ahead, whitener.noise
        )
        level = _bounded(prior.median)
        candidates.append(static.mix(level) - level)
        moves, features = moves + candidates, features + mixed
    by_instance = context.past_covariates(config, state, n)
    by_instance += context.attributes(config, source, len(origins))
    features += [part.repeat(n // part.shape[1], 1) for part in by_instance]

    width = interval_width(quantiles) + _LEAST_WIDTH
    offers = [output.offers.movedim(2, -1), quantiles[..., MEDIAN, None]]
    moved = tensor(_in_window_units(moves, prior.median, whitener, own.units.scale))
    in_widths = torch.cat([moved, *offers], -1) / width
    proposals = in_widths[..., : len(PROPOSALS)].clamp(-LARGEST_PROPOSAL, LARGEST_PROPOSAL)
    # What leaders add is measured from the series' linear forecast. The more they explain, the more
    # it matters that the prior's forecast is not quite that one.
    disagreement = in_widths[..., len(PROPOSALS)].clamp(-LARGEST_DISAGREEMENT, LARGEST_DISAGREEMENT)
    explained = np.square(related.fit.leads.weights).sum(1, keepdims=True).clip(max=1)
    proposals[..., 0] += tensor(explained) * disagreement
    squashed = compress(in_widths / CANDIDATE_KNEE)

    time = tensor(context.time_features(config, rows, targets, positions, steps))
    by_step = [
        output.step_state,
        squashed,
        width.log(),
        time[:, None].expand(*ahead.shape, -1),
    ]
    if config.local_covariates:
        known = tensor(context.known_covariates(config, source, rows, origins, targets))
        by_step.append(known.repeat_interleave(n // known.shape[1], 1))
    dynamic = related.dynamic.scaled(1)
    usual_error = (
        whitener.inverse(np.ones((n, 1))) - whitener.inverse(np.zeros((n, 1)))
    ) * np.sqrt(whitener.noise)
    return Batch(
        quantiles,
        proposals * width,
        compress(tensor(own.window)),
        torch.cat([output.series_state, tensor(np.concatenate(features, -1))], -1),
        torch.cat(by_step, -1),
        squashed * (CANDIDATE_KNEE * width),
        tensor(steps, np.int64)[:, None].expand(ahead.shape),
        tensor(dynamic.sources, np.int64),
        tensor(dynamic.weights),
        tensor(anomalies[:, :n, -config.window_length :]),
        tensor((own.units.scale / usual_error).clip(max=SIZE_LIMITS[1])),
    )
