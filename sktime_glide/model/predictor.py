"""A fitted network with its graphs: rows in, quantiles out."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import nn

from sktime_glide.frames.buffer import least
from sktime_glide.graphs.edges import Edges
from sktime_glide.model.config import ModelConfig
from sktime_glide.model.inputs import Request, Surroundings, Units, network_inputs
from sktime_glide.model.linear import GraphFit, Related, fitted_graphs, linear_forecasts, relate
from sktime_glide.model.nested import joined, map_arrays
from sktime_glide.model.rows import Source
from sktime_glide.nn.dynamic import LocalGraph, RandomGraph
from sktime_glide.nn.lagged import LaggedGraph
from sktime_glide.preprocessing.windows import blocks, trailing
from sktime_glide.prior.levels import KNOTS, LEVELS, MEDIAN
from sktime_glide.prior.network import Evidence, Inputs
from sktime_glide.prior.support import SUPPORT_ROWS, Support, find_support
from sktime_glide.uncertainty.marginals import Marginals

LARGEST_ANOMALY = 5.0  # in the series' scales, as the paper's dynamic graphs read them
_QUERIES_A_GROUP, _QUERIES_A_CALL, _QUERIES_A_DECODING = 2**15, 2**18, 2**10
_WINDOWS_A_GROUP = 2**12  # origins times series


def window_graph(kind: str | None, n_series: int, generator: torch.Generator) -> nn.Module | None:
    """Return the module that makes one of the paper's dynamic graphs from a window, if any."""
    if kind in ("gradient", "raw"):
        return LocalGraph(n_series, gradient=kind == "gradient").float()
    return RandomGraph(n_series, generator).float() if kind == "random" else None


def dense_edges(graphs: torch.Tensor) -> Edges:
    """Return every edge of (origin, target, source) graphs, at lag 1."""
    edges = Edges.from_dense(graphs.cpu().numpy(), graphs.shape[-1])
    return edges._replace(lags=edges.lags + 1)


def support_at(source: Source, origins: np.ndarray) -> Support:
    """Return what each (origin, series) has kept to before the sorted origins."""
    rows, ends = source.buffer, origins - source.buffer.start
    first, n = max(int(ends[0]) - SUPPORT_ROWS, 0), rows.values.shape[1]
    lowest = np.fmin(rows.lowest, least(rows.values[: ends[0]])) if ends[0] else rows.lowest
    lowest = np.fmin.accumulate(np.vstack([lowest, rows.values[ends[0] : ends[-1]]]))[
        ends - ends[0]
    ]
    # A series with no values yet takes the sign of the others.
    lowest = np.where(np.isnan(lowest), np.fmin.reduce(lowest, 1, keepdims=True), lowest)
    recent, parts = rows.values[first : max(ends[-1], 1)].T, []
    length = max(min(SUPPORT_ROWS, int(ends[-1])), 1)
    for block in blocks(n, len(origins) * length, 2**18):
        series = np.arange(block.stop - block.start)
        windows = trailing(recent[block], series[None], (ends - first)[:, None], length)
        found = find_support(windows.reshape(-1, length), lowest[:, block].ravel())
        parts.append(map_arrays(lambda x: x.reshape(len(origins), -1), found))
    return joined(parts, 1)


@dataclass(frozen=True)
class Predictor:
    """The pretrained network, as ``fit`` left it. Never changed: training gives a new one."""

    config: ModelConfig
    network: Any
    lagged: LaggedGraph | None
    static: Edges | None
    newcomers: np.ndarray  # (series,), whether its neighbours are still to be found
    labels: np.ndarray  # (series,), rows of the network's embedding; 0 for a series it has not met
    typical: np.ndarray  # (2, series), the mean and deviation in `fit`
    device: torch.device
    n_jobs: int
    # (node,), those that pass nothing along the graphs; only `explain` mutes any
    muted: np.ndarray | None = field(default=None, kw_only=True)

    def graphs(self, source: Source, origin: int) -> GraphFit:
        """Return the closed-form graphs for forecasts from ``origin``."""
        return fitted_graphs(self.config, source, origin, self.static, self.newcomers)

    def static_at(self, source: Source, origin: int) -> Edges | None:
        """Return the static graph, in which late series have their neighbours so far."""
        return self.graphs(source, origin).static if self.newcomers.any() else self.static

    def groups(self, origins: np.ndarray, steps: int) -> Iterator[slice]:
        """Split sorted origins into runs that share their anchor, and fit in memory."""
        config, n = self.config, len(self.newcomers)
        anchors = config.regression_anchors(origins)
        each = n * max(steps, _QUERIES_A_GROUP // _WINDOWS_A_GROUP)
        for start, stop in pairwise([0, *(np.flatnonzero(np.diff(anchors)) + 1), len(origins)]):
            for block in blocks(stop - start, each, _QUERIES_A_GROUP):
                yield slice(start + block.start, start + block.stop)

    def related(self, source: Source, origins: np.ndarray, steps: np.ndarray) -> Related:
        """Follow the graphs from one group of origins."""
        config, n = self.config, len(self.newcomers)
        fit = self.graphs(source, int(origins[0]))
        found = relate(config, fit, self.lagged, source, origins, steps, self.muted)
        graph = window_graph(config.dynamic_graph, n, torch.Generator().manual_seed(config.seed))
        if graph is None:
            return found
        window = found.signals.anomalies[:, :n, -config.window_length :]
        window = window.clip(-LARGEST_ANOMALY, LARGEST_ANOMALY)
        return found._replace(dynamic=dense_edges(graph(torch.from_numpy(window))))

    def dynamic_edges(self, source: Source, origins: np.ndarray) -> Edges:
        """Return the (origin, series, slot) dynamic graph at each of the sorted origins."""
        groups = (origins[group] for group in self.groups(origins, len(self.newcomers)))
        return joined([self._dynamic_edges(source, chosen) for chosen in groups])

    def _dynamic_edges(self, source: Source, origins: np.ndarray) -> Edges:
        return self.related(source, origins, np.ones((len(origins), 1), int)).dynamic

    def dynamic_at(self, source: Source, origin: int) -> Edges:
        """Return the (series, slot) dynamic graph at one origin."""
        return Edges(*(part[0] for part in self.dynamic_edges(source, np.array([origin]))))

    def surroundings(self, source: Source, origins: np.ndarray, steps: np.ndarray) -> Surroundings:
        """Return what one group's forecasts get from the graphs, for (origin, step) steps."""
        related = self.related(source, origins, steps)
        linear = linear_forecasts(self.config, related, source, origins, steps)
        support = support_at(source, origins)
        static, dynamic = related.fit.static, related.dynamic
        if self.muted is not None:
            static = static and static.keep(~self.muted[static.sources])
            dynamic = dynamic.keep(~self.muted[dynamic.sources])
        return Surroundings(linear, static, dynamic, support, self.labels)

    def on_device(self, inputs: Inputs) -> Inputs:
        """Move inputs to the network's device."""
        return inputs if self.device.type == "cpu" else Inputs(*(x.to(self.device) for x in inputs))

    def look_back(self, inputs: Inputs) -> tuple[Evidence, Inputs]:
        """Run the attention; return its evidence, and the inputs without their occasions."""
        inputs = self.on_device(inputs)
        nothing = inputs.own.new_empty((len(inputs.own), 0))
        rest = inputs._replace(own=nothing, occasions=nothing, errors=nothing)
        return self.network.look_back(inputs), rest

    def _forecast_group(self, source: Source, origins: np.ndarray, steps: np.ndarray) -> Marginals:
        n, around = len(self.newcomers), self.surroundings(source, origins, steps)
        request = Request(origins, steps, np.arange(n))
        found, units = network_inputs(
            self.config, source, request, around, self.look_back, self.n_jobs
        )
        scaled = [
            self.network.decode(*map_arrays(lambda x, b=block: x[n * b.start : n * b.stop], found))
            for block in blocks(steps.size, n, _QUERIES_A_DECODING)
        ]
        quantiles = _in_data_units(torch.cat(scaled).cpu().numpy(), units)
        quantiles = quantiles.reshape(*steps.shape, n, -1).swapaxes(1, 2)
        empty = np.isnan(units.centre).reshape(*steps.shape, n)[:, 0]
        for origin in np.flatnonzero(empty.any(1)):
            quantiles[origin, empty[origin]] = self._for_empty(quantiles[origin], empty[origin])
        return Marginals(quantiles, *(part[..., None] for part in around.support))

    def _for_empty(self, quantiles: np.ndarray, empty: np.ndarray) -> np.ndarray:
        """Take a series without values to be like any of the others, or like itself in ``fit``."""
        if empty.all():
            mean, deviation = self.typical[..., None, None]
            return mean + deviation * KNOTS
        return np.quantile(quantiles[~empty][..., np.abs(KNOTS) < 2], LEVELS, axis=(0, 2)).T

    @torch.inference_mode()
    def forecast(self, source: Source, origins: np.ndarray, steps: np.ndarray) -> Marginals:
        """Forecast these steps from each of the sorted origins, reading only earlier values."""
        by_steps = []
        for columns in blocks(len(steps), len(self.newcomers), _QUERIES_A_CALL):
            part = steps[columns]
            groups = (origins[group] for group in self.groups(origins, len(part)))
            by_steps.append(
                joined(
                    [self._forecast_group(source, o, np.tile(part, (len(o), 1))) for o in groups]
                )
            )
        quantiles = np.concatenate([one.quantiles for one in by_steps], 2)
        return by_steps[0]._replace(quantiles=quantiles)


def _in_data_units(scaled: np.ndarray, units: Units) -> np.ndarray:
    """Return (query, level) quantiles, widened by what is not known of the covariates."""
    centre, unit, covariate_deviation = (part[:, None] for part in units)
    median = scaled[:, MEDIAN, None]
    distances = unit * (scaled - median)
    if covariate_deviation.any():
        distances = np.sign(KNOTS) * np.hypot(distances, KNOTS * covariate_deviation)
    return centre + unit * median + distances
