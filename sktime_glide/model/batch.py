"""What the local network reads at some origins: the prior's forecast, and what may correct it."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from sktime_glide.graphs.edges import Edges
from sktime_glide.model import context
from sktime_glide.model.analogues import analogue_forecasts
from sktime_glide.model.config import ModelConfig
from sktime_glide.model.graph_stage import Related
from sktime_glide.model.prior_stage import PriorForecast
from sktime_glide.model.proposals import OnGraphScale, graph_moves, on_graph_scale, proposals
from sktime_glide.model.rows import Source
from sktime_glide.nn.blocks import compress
from sktime_glide.preprocessing.covariates import LONGEST_FADE
from sktime_glide.prior.config import MEDIAN

CHANGE_LAGS, INNOVATION_LAGS = [-2, -3, -5, -9], [-1, -2, -3, -4]
_NEWEST_INNOVATION = len(CHANGE_LAGS)  # its place in a node's state: the changes, then those
NEIGHBOUR_ORDERS = 2
USUAL_ROWS = 25  # series are compared less their medians over these, so a lasting gap is no news
LARGEST_ANOMALY = 5.0  # in the series' scales
CANDIDATE_KNEE = 0.5  # in widths; a larger candidate counts as its logarithm
SIZE_LIMITS = (1e-3, 1e3)


class Batch(NamedTuple):
    """Tensors that begin (origin, series). Forecasts are in each window's own units."""

    quantiles: Tensor  # (origin, series, step, level), the prior's
    proposals: Tensor  # (origin, series, step, proposal), what the graphs would add
    window: Tensor
    features: Tensor
    step_features: Tensor
    candidates: Tensor  # (origin, series, step, candidate), corrections of the median
    steps: Tensor  # (origin, series, step)
    sources: Tensor  # (origin, series, slot), of the lagged graph
    weights: Tensor
    anomalies: Tensor  # (origin, series, time), from which the paper's dynamic graphs are made
    importance: Tensor  # (origin, series, 1), the window's scale over the series' usual error


def _bounded(anomalies: np.ndarray) -> np.ndarray:
    return anomalies.clip(-LARGEST_ANOMALY, LARGEST_ANOMALY)


def _from_neighbours(
    static: Edges, orders: int, state: np.ndarray, anomalies: np.ndarray, prior: OnGraphScale
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Return candidates and features from the paths of the static graph.

    The candidates are the neighbours' forecast with and without its season, their forecast change
    and their newest surprise.
    """
    usual = np.median(anomalies[..., -USUAL_ROWS:], -1, keepdims=True)
    now, ahead, level = (
        _bounded(x - usual) for x in (anomalies[..., -1:], prior.anomaly, prior.median)
    )
    mixed = np.concatenate([state, now, ahead], -1, dtype=np.float32)
    candidates, features = [static.mix(level) - level], []
    for _ in range(orders):
        mixed = static.mix(mixed)
        recent, newest, later = np.split(mixed, [state.shape[-1], state.shape[-1] + 1], -1)
        surprise = recent[..., _NEWEST_INNOVATION, None] * prior.whitener.noise
        candidates += [later - ahead, later - newest, np.broadcast_to(surprise, ahead.shape)]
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
    prior, signals = on_graph_scale(config, own, related, source, origins, steps), related.signals
    whitener, units = prior.whitener, own.units
    anomalies, ahead = _bounded(signals.anomalies), _bounded(prior.anomaly)
    # The features hold no level, which would be unlike any in training once a series has drifted.
    changes = signals.anomalies[..., -1:] - signals.anomalies[..., CHANGE_LAGS]
    state = [_bounded(changes), signals.innovations[..., INNOVATION_LAGS]]

    moves = [anomalies[:, :n, -1:] - ahead]
    if config.periods:
        analogues = analogue_forecasts(config, whitener, static, source, origins, steps)
        moves += list(np.moveaxis(analogues, -1, 0) - prior.median)
    size = units.scale / (whitener.slope(whitener.forward(units.centre)) * whitener.noise)
    features = [np.concatenate(state, -1)[:, :n], np.log(size.clip(*SIZE_LIMITS))]
    if static is not None:
        orders = min(config.path_order, NEIGHBOUR_ORDERS)
        recent = signals.anomalies[:, :n]
        candidates, mixed = _from_neighbours(static, orders, features[0], recent, prior)
        moves, features = moves + candidates, features + mixed
    by_instance = context.past_covariates(config, state, n)
    by_instance += context.attributes(config, source, len(origins))
    features += [part.repeat(n // part.shape[1], 1) for part in by_instance]

    width, along_graphs = tensor(prior.width), graph_moves(config, prior, related, steps)
    offers = torch.cat([output.offers.movedim(2, -1), quantiles[..., MEDIAN, None]], -1)
    in_widths = torch.cat(
        [tensor(along_graphs), tensor(prior.in_widths(moves)), offers / width], -1
    )
    squashed = compress(in_widths / CANDIDATE_KNEE)

    time = tensor(context.time_features(config, rows, targets, prior.positions, steps))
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
        tensor(proposals(along_graphs, prior, related)),
        compress(tensor(own.window)),
        torch.cat([output.series_state, tensor(np.concatenate(features, -1))], -1),
        torch.cat(by_step, -1),
        squashed * (CANDIDATE_KNEE * width),
        tensor(steps, np.int64)[:, None].expand(ahead.shape),
        tensor(dynamic.sources, np.int64),
        tensor(dynamic.weights),
        tensor(anomalies[:, :n, -config.window_length :]),
        tensor((units.scale / usual_error).clip(max=SIZE_LIMITS[1])),
    )
