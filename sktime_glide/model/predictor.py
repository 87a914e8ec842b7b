"""A fitted network with its graphs: rows in, quantiles out."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sktime_glide.graphs.edges import Edges
from sktime_glide.model.batch import Batch, make_batch
from sktime_glide.model.config import ModelConfig
from sktime_glide.model.graph_stage import GraphFit, Related, fade, fitted_graphs, relate
from sktime_glide.model.local import LocalModel, layer_graph
from sktime_glide.model.prior_stage import SHORT_WINDOW, PriorForecast, clock_stride, prior_forecast
from sktime_glide.model.proposals import graph_moves, on_graph_scale, proposals
from sktime_glide.model.rows import Source
from sktime_glide.nn.lagged import LaggedGraph
from sktime_glide.preprocessing.windows import blocks
from sktime_glide.prior.config import LEVELS
from sktime_glide.prior.inputs import Units
from sktime_glide.prior.network import PriorNetwork
from sktime_glide.uncertainty.marginals import KNOTS, Marginals

_CELLS_A_GROUP, _CELLS_A_CALL = 2**17, 2**20  # origins times series times steps
_LONGEST_SPAN, _SHORTEST_SPAN = 2**21, 64  # rows between a group's origins, times series; rows


class Inputs(NamedTuple):
    """A batch, with what turns its forecasts into the data's units."""

    batch: Batch
    units: Units
    doubt: np.ndarray
    empty: np.ndarray


@dataclass(frozen=True)
class Predictor:
    """Never changed once made: training on new rows gives a new one."""

    config: ModelConfig
    prior: PriorNetwork | None
    local: LocalModel | None
    lagged: LaggedGraph | None
    static: Edges | None
    newcomers: np.ndarray  # (series,), whether its neighbours are still to be found
    graph_shares: np.ndarray  # (series, proposal)
    local_share: float
    typical: np.ndarray  # (2, series), the mean and deviation in `fit`
    device: torch.device

    def graphs(self, source: Source, origin: int) -> GraphFit:
        """Return the closed-form graphs for forecasts from ``origin``."""
        return fitted_graphs(self.config, source, origin, self.static, self.newcomers)

    def static_at(self, source: Source, origin: int) -> Edges | None:
        """Return the static graph, in which late series have their neighbours so far."""
        return self.graphs(source, origin).static if self.newcomers.any() else self.static

    def groups(self, source: Source, origins: np.ndarray, steps: int) -> Iterator[slice]:
        """Split sorted origins into runs that share every anchor, and fit in memory."""
        config, n = self.config, len(self.newcomers)
        schedules = [(config.graph_stride, config.training_refits)]
        schedules += [(m.stride, config.refits_of(m)) for m in config.references if m.memory]
        probes = [*origins[:: max(config.context // 2, 1)], origins[-1]]
        if day := max(clock_stride(config, source, int(origin)) for origin in probes):
            schedules.append((day, config.training_refits))
        keys = [config.anchors(origins, *schedule) for schedule in schedules]
        keys += [
            origins - source.buffer.start <= SHORT_WINDOW,
            origins // max(_LONGEST_SPAN // n, _SHORTEST_SPAN),
        ]
        edges = [0, *(np.flatnonzero(np.diff(keys).any(0)) + 1), len(origins)]
        for start, stop in pairwise(edges):
            for block in blocks(stop - start, n * steps, _CELLS_A_GROUP):
                yield slice(start + block.start, start + block.stop)

    def related(self, source: Source, origins: np.ndarray, steps: np.ndarray) -> Related:
        """Follow the lagged graphs from one group of origins."""
        fit = self.graphs(source, int(origins[0]))
        return relate(self.config, fit, self.lagged, source, origins, steps)

    def dynamic_edges(self, source: Source, origins: np.ndarray) -> Edges:
        """Return the (origin, series, slot) dynamic graph at each of the sorted origins."""
        parts = []
        for group in self.groups(source, origins, len(self.newcomers)):
            chosen = origins[group]
            steps = np.ones((len(chosen), 1), int)
            if self.local is None or self.local.graph is None:
                parts.append(self.related(source, chosen, steps).dynamic)
            else:
                graph = self.local.graph(self.inputs(source, chosen, steps).batch.anomalies)
                edges = Edges.from_dense(graph.cpu().numpy(), graph.shape[-1])
                parts.append(edges._replace(lags=edges.lags + 1))
        return Edges(*map(np.concatenate, zip(*parts, strict=True)))

    def dynamic_at(self, source: Source, origin: int) -> Edges:
        """Return the (series, slot) dynamic graph at one origin."""
        return Edges(*(part[0] for part in self.dynamic_edges(source, np.array([origin]))))

    def _prior_forecast(
        self, source: Source, origins: np.ndarray, steps: np.ndarray
    ) -> PriorForecast:
        assert self.prior is not None
        static = self.static_at(source, int(origins[0]))
        return prior_forecast(self.config, self.prior, static, source, origins, steps)

    def _batch(
        self, own: PriorForecast, source: Source, origins: np.ndarray, steps: np.ndarray
    ) -> Batch:
        related = self.related(source, origins, steps)
        static = self.layer_static(related.fit.static)
        return make_batch(self.config, own, related, static, source, origins, steps)

    def inputs(self, source: Source, origins: np.ndarray, steps: np.ndarray) -> Inputs:
        """Prepare one group of origins, for (origin, step) steps."""
        own = self._prior_forecast(source, origins, steps)
        return Inputs(self._batch(own, source, origins, steps), own.units, own.doubt, own.empty)

    def moved(self, quantiles: Tensor, proposals: Tensor) -> Tensor:
        """Move quantiles by each series' share of the graphs' proposals."""
        shares = torch.tensor(self.graph_shares, dtype=torch.float32, device=self.device)
        return quantiles + (proposals * shares[:, None]).sum(-1, keepdim=True)

    def with_graphs(self, batch: Batch) -> Batch:
        """Return the batch with its quantiles so moved."""
        return batch._replace(quantiles=self.moved(batch.quantiles, batch.proposals))

    def layer_static(self, static: Edges | None) -> Edges | None:
        """Bound a static graph's rows, so that no power of it grows."""
        return static and static.scaled(1)

    def _corrected(
        self, own: PriorForecast, source: Source, origins: np.ndarray, steps: np.ndarray
    ) -> Tensor:
        """Return the prior's quantiles, as the graphs and the local network correct them."""
        config, fit = self.config, self.graphs(source, int(origins[0]))
        if self.local is not None and self.local_share:
            batch = self.with_graphs(self._batch(own, source, origins, steps))
            static = layer_graph(self.layer_static(fit.static), self.device)
            share = torch.from_numpy(self.local_share * fade(steps, config.horizon)).to(self.device)
            return batch.quantiles.lerp(self.local.applied(batch, static), share[:, None, :, None])
        if not (self.lagged or fit.spillover or fit.leads.weights.any()):
            return own.output.quantiles
        related = self.related(source, origins, steps)
        prior = on_graph_scale(config, own, related, source, origins, steps)
        proposed = proposals(graph_moves(config, prior, related, steps), prior, related)
        return self.moved(own.output.quantiles, torch.from_numpy(proposed).to(self.device))

    def _forecast_group(self, source: Source, origins: np.ndarray, steps: np.ndarray) -> Marginals:
        own = self._prior_forecast(source, origins, steps)
        scaled, units, empty = self._corrected(own, source, origins, steps), own.units, own.empty
        quantiles = units.centre[..., None] + units.scale[..., None] * scaled.cpu().numpy()
        for origin in np.flatnonzero(empty.any(1)):
            quantiles[origin, empty[origin]] = self._for_empty(quantiles[origin], empty[origin])
        known = ~empty[..., None]
        return Marginals(quantiles, own.doubt, units.counts & known, units.rests_on_zero & known)

    def _for_empty(self, quantiles: np.ndarray, empty: np.ndarray) -> np.ndarray:
        """Take a series without values to be like any of the others, or like itself in ``fit``."""
        if empty.all():
            mean, deviation = self.typical[..., None, None]
            return mean + deviation * KNOTS
        return np.quantile(quantiles[~empty][..., 1:-1], LEVELS, axis=(0, 2)).T

    @torch.inference_mode()
    def forecast(self, source: Source, origins: np.ndarray, steps: np.ndarray) -> Marginals:
        """Forecast these steps from each of the sorted origins, reading only earlier values."""
        n, by_steps = len(self.newcomers), []
        for columns in blocks(len(steps), n, _CELLS_A_CALL):
            part = steps[columns]
            groups = (origins[group] for group in self.groups(source, origins, len(part)))
            by_origins = [
                self._forecast_group(source, o, np.tile(part, (len(o), 1))) for o in groups
            ]
            by_steps.append(Marginals(*map(np.concatenate, zip(*by_origins, strict=True))))
        return by_steps[0]._replace(
            quantiles=np.concatenate([one.quantiles for one in by_steps], 2),
            doubt=np.concatenate([one.doubt for one in by_steps], 2),
        )
