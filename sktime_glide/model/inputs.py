"""The network's inputs. Pretraining, ``fit``, ``update`` and ``predict`` all get them here."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from joblib import Parallel, delayed

from sktime_glide.graphs.edges import Edges
from sktime_glide.graphs.leads import MOST_LEADERS
from sktime_glide.model.config import ModelConfig
from sktime_glide.model.linear import LinearForecasts, fade, lead_horizon
from sktime_glide.model.own_past import OwnPast, own_past, series_blocks
from sktime_glide.model.rows import Source
from sktime_glide.optimisation.runtime import isolated
from sktime_glide.preprocessing.windows import blocks
from sktime_glide.prior.features import FARTHEST, Queries, described
from sktime_glide.prior.levels import HIGH, LOW, MEDIAN
from sktime_glide.prior.network import Inputs, compress
from sktime_glide.prior.rare import empirical_quantiles, rare_moves
from sktime_glide.prior.support import Support

RECENT_ROWS = 512  # whose quantiles the network reads
LARGEST_MOVE = 30.0  # of a graph, in units
PHASE_SLOTS = (48, 12)  # the most labels of the short period, and of the long one
QUERIES_A_BLOCK = 512  # whose occasions stay in the processor's cache


class Request(NamedTuple):
    """Forecasts to describe, from sorted origins that share their anchor."""

    origins: np.ndarray
    steps: np.ndarray  # (origin, step)
    series: np.ndarray  # sorted


class Surroundings(NamedTuple):
    """What the forecasts of a request are given besides each series' own past."""

    linear: LinearForecasts
    static: Edges | None  # (series, slot)
    dynamic: Edges  # (origin, series, slot)
    support: Support  # (origin, series)
    labels: np.ndarray  # (series,), rows of the network's embedding; 0 for none


class Units(NamedTuple):
    """What turns forecasts into the data's units, for each query."""

    centre: np.ndarray  # NaN for a series that has had no value yet
    unit: np.ndarray
    covariate_deviation: np.ndarray


def phase_labels(config: ModelConfig, positions: np.ndarray) -> np.ndarray:
    """Return (..., period) rows of the embedding, counted from its end, for rows on the clock."""
    labels, first = np.zeros((*positions.shape, len(PHASE_SLOTS)), int), 1
    for at, (period, most) in enumerate(zip(config.periods, PHASE_SLOTS, strict=False)):
        days = round(period / config.periods[0])
        slots = min(round(period), most) if at == 0 or days > most else days
        labels[..., at] = first + ((positions + 0.5) / period % 1 * slots).astype(int)
        first += most
    return labels


def _recent_values(past: OwnPast, series: np.ndarray, cutoffs: np.ndarray) -> np.ndarray:
    """Return the newest (origin, series, time) values, with gaps for sensors' codes."""
    summaries, first = past.history.tape.summaries, max(cutoffs.min() - RECENT_ROWS + 1, 0)
    rows = np.arange(first, cutoffs.max() + 1)
    value, newest, code = (summaries[name][series, first : rows[-1] + 1] for name in _READ)
    values = np.where((newest == rows) & (code == 0), value, np.nan)
    values = np.pad(values, [(0, 0), (RECENT_ROWS, 0)], constant_values=np.nan)
    windows = np.lib.stride_tricks.sliding_window_view(values, RECENT_ROWS, 1)
    return windows[np.arange(len(series)), cutoffs - first + 1]


_READ = "value", "newest", "code"


def _links(
    config: ModelConfig, request: Request, around: Surroundings
) -> tuple[np.ndarray, np.ndarray]:
    """Return (origin, series, graph, slot) edges; sources are offsets among the asked series."""
    n, slots = len(around.labels), max(config.n_neighbors, MOST_LEADERS)
    places = np.full(n, -1)
    places[request.series] = np.arange(len(request.series))
    shape = len(request.origins), len(request.series), 2, slots
    offsets, weights = np.zeros(shape, np.int64), np.zeros(shape, np.float32)
    for at, graph in enumerate((around.static, around.dynamic)):
        if graph is not None:
            edges = Edges(*(part[..., request.series, :] for part in graph))
            edges = edges.strongest(slots).widened(slots).scaled(1)
            sources = places[edges.sources]
            offsets[:, :, at] = (sources - places[request.series, None]) * (sources >= 0)
            weights[:, :, at] = edges.weights * (sources >= 0)
    return offsets, weights


def _block_inputs(
    config: ModelConfig,
    source: Source,
    request: Request,
    around: Surroundings,
    links: tuple[np.ndarray, np.ndarray],
    block: slice,
    read: Callable[[Inputs], Any],
) -> list[Any]:
    """Describe the asked series of one block, as arrays and tensors of (origin, step, series)."""
    origins, steps, asked = request
    places = np.flatnonzero((asked >= block.start) & (asked < block.stop))
    within, targets = asked[places] - block.start, origins[:, None] + steps - 1
    past = own_past(config, source, origins, int(targets.max()) + 1, block)
    history, shape = past.history, (*steps.shape, len(places))
    # A series whose newest values are missing is forecast from its last real one.
    rows = origins[:, None] - 1 - history.start
    cutoffs = history.tape.summaries["newest"][within, rows.clip(0)].astype(np.int64)
    is_empty = (cutoffs < 0) | (rows < 0)
    newest = _recent_values(past, within, cutoffs.clip(0))
    usual = empirical_quantiles(newest)
    rests = usual[..., LOW] == usual[..., HIGH]
    positions = targets + past.ahead.offsets[targets - history.start]
    phases = -phase_labels(config, positions) * around.labels.any()
    reach, linear, support = fade(steps, lead_horizon(config)), around.linear, around.support
    familiar = fade(steps, config.horizon)

    parts = []
    for part in blocks(math.prod(shape), 1, QUERIES_A_BLOCK):
        origin, step, at = np.unravel_index(np.arange(part.start, part.stop), shape)
        series, target, window = asked[places[at]], targets[origin, step], (origin, at)
        cell, ahead = (origin, step, series), (within[at], target - origins[0])
        cutoff = np.where(is_empty[window], -1, cutoffs[window])
        queries = Queries(within[at], cutoff, target - history.start, past.reference[ahead])
        found = described(history, past.ahead, queries)
        spread = usual[window] - found.centre[:, None]
        counted, trust = spread.copy(), np.zeros(len(spread))
        # Moves that the regression explains are no matter of chance.
        if (rare := rests[window] & (queries.reference == 0)).any():
            where, periods = (origin[rare], at[rare]), history.clocks.short[queries.series[rare]]
            rest, distance = usual[where][:, MEDIAN], (queries.target - cutoff)[rare]
            like, trust[rare] = rare_moves(newest[where], rest, distance, periods)
            counted[rare] = like - found.centre[rare, None]
        found = found._replace(centre=found.centre + past.set_aside[ahead])
        centre = found.centre[:, None]
        scale = np.divide(1, found.unit, np.zeros_like(found.unit), where=found.unit > 0)[:, None]

        def scaled(distances: np.ndarray, limit: float = FARTHEST, by: np.ndarray = scale) -> Any:
            return torch.from_numpy(np.nan_to_num(distances * by).clip(-limit, limit)).float()

        recent, zero = scaled(spread), scaled(-centre)
        forecasts, moves = (
            scaled(linear.forecasts[cell] - centre),
            scaled(linear.moves[cell], LARGEST_MOVE),
        )
        is_fitted = ~np.isnan(linear.forecasts[cell][:, 0])
        floor = (support.low[origin, series] - found.centre) * scale[:, 0].clip(1e-300)
        facts = [
            is_fitted * reach[origin, step],
            3 * linear.foretold[series],
            support.lot[origin, series] * scale[:, 0].clip(max=1e100),
            support.direction[origin, series],
            np.exp(floor.clip(max=0) / 4),
        ]
        own = [
            recent,
            forecasts,
            3 * moves,
            3 * moves.abs(),
            scaled(np.array(facts).T, by=np.ones(1)),
        ]
        inputs = Inputs(
            own=torch.cat(
                [torch.from_numpy(found.own), compress(torch.cat(own, 1).clamp(-30, 30))], 1
            ),
            occasions=torch.from_numpy(found.occasions),
            used=torch.from_numpy(found.used),
            bases=torch.from_numpy(found.bases),
            errors=torch.from_numpy(found.errors),
            usual=recent,
            counted=torch.cat([scaled(counted), torch.from_numpy(trust[:, None]).float()], 1),
            zero=zero,
            linear=forecasts,
            moves=moves,
            trailing=torch.cat(
                [
                    scaled(linear.trailing[cell] - centre),
                    torch.from_numpy(linear.trust[cell] * is_fitted).float()[:, None],
                ],
                1,
            ),
            familiar=torch.from_numpy(familiar[origin, step, None]),
            labels=torch.from_numpy(np.column_stack([around.labels[series], phases[origin, step]])),
            sources=torch.from_numpy(links[0][origin, places[at]]),
            weights=torch.from_numpy(links[1][origin, places[at]]),
        )
        parts.append(
            (read(inputs), Units(found.centre, found.unit, past.covariate_deviation[ahead]))
        )
    return map_arrays(lambda x: x.reshape(*shape, *x.shape[1:]), joined(parts))


def map_arrays(function: Callable[..., Any], *trees: Any) -> Any:
    """Apply a function to the matching arrays or tensors of nested tuples."""
    if not isinstance(trees[0], tuple):
        return function(*trees)
    found = (map_arrays(function, *parts) for parts in zip(*trees, strict=True))
    return getattr(type(trees[0]), "_make", tuple)(found)


def joined(trees: list[Any], axis: int = 0) -> Any:
    """Concatenate the matching arrays or tensors of nested tuples."""

    def join(*parts: Any) -> Any:
        return (torch.cat if torch.is_tensor(parts[0]) else np.concatenate)(parts, axis)

    return map_arrays(join, *trees) if len(trees) > 1 else trees[0]


def network_inputs(
    config: ModelConfig,
    source: Source,
    request: Request,
    around: Surroundings,
    read: Callable[[Inputs], Any] = lambda inputs: inputs,
    n_jobs: int = 1,
) -> tuple[Any, Units]:
    """Return the inputs and units of each (origin, step, series), flattened in that order.

    The occasions take most of the memory. So ``read`` gets the inputs a few at a time, and what it
    returns is kept in their place.
    """
    links, every = _links(config, request, around), series_blocks(config, source, request.origins)
    wanted = [one for one in every if np.ptp(request.series.searchsorted([one.start, one.stop]))]
    arguments = config, source, request, around, links
    parts = [_block_inputs(*arguments, wanted[0], read)]  # this also fits what all blocks share
    if len(wanted) > 1:
        work = delayed(isolated()(_block_inputs))
        parts += Parallel(n_jobs, require="sharedmem")(
            work(*arguments, one, read) for one in wanted[1:]
        )
    return map_arrays(lambda x: x.reshape(math.prod(x.shape[:3]), *x.shape[3:]), joined(parts, 2))
