"""The network's inputs. Pretraining, ``fit``, ``update`` and ``predict`` all get them here."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from joblib import Parallel, delayed
from torch import Tensor

from sktime_glide.graphs.edges import Edges
from sktime_glide.graphs.leads import MOST_LEADERS
from sktime_glide.model.config import ModelConfig
from sktime_glide.model.linear import LinearForecasts, fade, lead_horizon
from sktime_glide.model.nested import joined, map_arrays
from sktime_glide.model.own_past import own_past, series_blocks
from sktime_glide.model.rows import Source
from sktime_glide.optimisation.runtime import isolated
from sktime_glide.preprocessing.windows import blocks
from sktime_glide.prior.features import FARTHEST, Queries, described
from sktime_glide.prior.network import Inputs, compress
from sktime_glide.prior.recent import Recent
from sktime_glide.prior.support import Support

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


def _phase_labels(config: ModelConfig, positions: np.ndarray) -> np.ndarray:
    """Return (..., period) rows of the embedding, counted from its end, for rows on the clock."""
    labels, first = np.zeros((*positions.shape, len(PHASE_SLOTS)), int), 1
    for at, (period, most) in enumerate(zip(config.periods, PHASE_SLOTS, strict=False)):
        days = round(period / config.periods[0])
        slots = min(round(period), most) if at == 0 or days > most else days
        labels[..., at] = first + ((positions + 0.5) / period % 1 * slots).astype(int)
        first += most
    return labels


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


class _Scale(NamedTuple):
    """Turns (query, ...) distances in the data's units into tensors in each query's own."""

    factor: np.ndarray  # (query, 1); 0 for a series that has never moved

    def __call__(self, distances: np.ndarray, limit: float = FARTHEST) -> Tensor:
        return _tensor(distances * self.factor, limit)


def _tensor(values: np.ndarray, limit: float = FARTHEST) -> Tensor:
    return torch.from_numpy(np.nan_to_num(values).clip(-limit, limit)).float()


class _Block:
    """The asked series of one block, with what all their queries share."""

    def __init__(
        self,
        config: ModelConfig,
        source: Source,
        request: Request,
        around: Surroundings,
        block: slice,
    ) -> None:
        origins, steps, asked = self.request = request
        self.config, self.around = config, around
        self.places = np.flatnonzero((asked >= block.start) & (asked < block.stop))
        self.within, self.targets = asked[self.places] - block.start, origins[:, None] + steps - 1
        self.past = own_past(config, source, origins, int(self.targets.max()) + 1, block)
        history = self.past.history
        # A series whose newest values are missing is forecast from its last real one.
        rows = origins[:, None] - 1 - history.start
        cutoffs = history.tape.summaries["newest"][self.within, rows.clip(0)].astype(np.int64)
        self.cutoffs = np.where(rows < 0, -1, cutoffs)
        self.recent = Recent.of(history, self.within, cutoffs.clip(0))
        positions = self.targets + self.past.ahead.offsets[self.targets - history.start]
        self.phases = -_phase_labels(config, positions) * around.labels.any()
        self.shape = (*steps.shape, len(self.places))

    def inputs(self, part: slice, links: tuple[np.ndarray, np.ndarray]) -> tuple[Inputs, Units]:
        """Describe a run of the (origin, step, series) queries."""
        origin, step, at = np.unravel_index(np.arange(part.start, part.stop), self.shape)
        past, linear, support = self.past, self.around.linear, self.around.support
        series, target = self.request.series[self.places[at]], self.targets[origin, step]
        window, cell = (origin, at), (origin, step, series)
        ahead = self.within[at], target - self.request.origins[0]
        row = target - past.history.start
        queries = Queries(self.within[at], self.cutoffs[window], row, past.reference[ahead])
        found = described(past.history, past.ahead, queries)
        unit, level = found.unit[:, None], found.centre[:, None]
        scaled = _Scale(np.divide(1, unit, np.zeros_like(unit), where=unit > 0))
        counted, trust = self.recent.counted(window, queries, past.history.clocks)
        usual = scaled(self.recent.usual[window] - level)
        centre = level + past.set_aside[ahead][:, None]

        forecasts = scaled(linear.forecasts[cell] - centre)
        moves, steps = scaled(linear.moves[cell], LARGEST_MOVE), self.request.steps[origin, step]
        is_fitted, factor = ~np.isnan(linear.forecasts[cell][:, 0]), scaled.factor[:, 0]
        floor = (support.low[origin, series] - centre[:, 0]) * factor.clip(1e-300)
        facts = [
            is_fitted * fade(steps, lead_horizon(self.config)),
            3 * linear.foretold[series],
            support.lot[origin, series] * factor.clip(max=1e100),
            support.direction[origin, series],
            np.exp(floor.clip(max=0) / 4),
        ]
        more = [usual, forecasts, 3 * moves, 3 * moves.abs(), _tensor(np.array(facts).T)]
        own = torch.from_numpy(found.own), compress(torch.cat(more, 1).clamp(-30, 30))
        trailing = scaled(linear.trailing[cell] - centre)
        labels = np.column_stack([self.around.labels[series], self.phases[origin, step]])
        inputs = Inputs(
            own=torch.cat(own, 1),
            occasions=torch.from_numpy(found.occasions),
            used=torch.from_numpy(found.used),
            bases=torch.from_numpy(found.bases),
            errors=torch.from_numpy(found.errors),
            usual=usual,
            counted=torch.column_stack([scaled(counted - level), _tensor(trust)]),
            zero=scaled(-centre),
            linear=forecasts,
            moves=moves,
            trailing=torch.column_stack([trailing, _tensor(linear.trust[cell] * is_fitted)]),
            familiar=torch.from_numpy(fade(steps, self.config.horizon)[:, None]),
            labels=torch.from_numpy(labels),
            sources=torch.from_numpy(links[0][origin, self.places[at]]),
            weights=torch.from_numpy(links[1][origin, self.places[at]]),
        )
        return inputs, Units(centre[:, 0], found.unit, past.covariate_deviation[ahead])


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

    def describe(series: slice) -> Any:
        block, parts = _Block(config, source, request, around, series), []
        for part in blocks(math.prod(block.shape), 1, QUERIES_A_BLOCK):
            inputs, units = block.inputs(part, links)
            parts.append((read(inputs), units))
        return map_arrays(lambda x: x.reshape(*block.shape, *x.shape[1:]), joined(parts))

    found = [describe(wanted[0])]  # this also fits what all blocks share
    if len(wanted) > 1:
        work = delayed(isolated()(describe))
        found += Parallel(n_jobs, require="sharedmem")(map(work, wanted[1:]))
    return map_arrays(lambda x: x.reshape(math.prod(x.shape[:3]), *x.shape[3:]), joined(found, 2))
