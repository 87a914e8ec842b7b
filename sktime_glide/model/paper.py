"""The predictor of ``use_candidates=False``: the paper's network, with no prior."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from sktime_glide.graphs.edges import Edges
from sktime_glide.model.batch import Batch
from sktime_glide.model.local import layer_graph
from sktime_glide.model.predictor import Inputs, Predictor
from sktime_glide.model.proposals import PROPOSALS
from sktime_glide.model.rows import Source
from sktime_glide.preprocessing.scaling import standardise
from sktime_glide.prior.config import LEVELS, MEDIAN
from sktime_glide.prior.inputs import Units
from sktime_glide.uncertainty.marginals import Marginals


@dataclass(frozen=True)
class PaperPredictor(Predictor):
    """Reads standardised windows with their gaps filled, and rolls forward past its horizon."""

    def layer_static(self, static: Edges | None) -> Edges | None:
        """Scale each row of a static graph to an absolute sum of one."""
        return static and static.scaled(1e-12)

    def inputs(self, source: Source, origins: np.ndarray, steps: np.ndarray) -> Inputs:
        """Prepare one group of origins, for (origin, step) steps."""
        (mean, deviation), length = self.typical, self.config.window_length
        rows = source.buffer.until(max(int(origins[-1]), source.buffer.start + 1))
        rows = rows.since(int(origins[0]) - length)
        places = (origins[:, None] - rows.start + np.arange(-length, 0)).clip(0)
        windows = rows.filled(mean)[places]
        windows[origins == rows.start] = mean  # no row comes before the first
        last = windows[:, -1, :, None]
        window = torch.from_numpy(standardise(windows, mean, deviation)).mT.to(self.device)
        shape, nothing = (*last.shape[:2], steps.shape[1]), window[..., :0]
        edges = Edges(*(np.zeros((*shape[:2], 0)),) * 3)
        if self.config.dynamic_graph == "lagged":
            edges = self.related(source, origins, steps).dynamic.scaled(1)
        batch = Batch(
            quantiles=window.new_zeros((*shape, len(LEVELS))),
            proposals=window.new_zeros((*shape, len(PROPOSALS))),
            window=window,
            features=nothing,
            step_features=nothing,
            candidates=nothing,
            steps=torch.tensor(steps, device=self.device)[:, None].expand(shape),
            sources=torch.tensor(edges.sources, device=self.device),
            weights=torch.tensor(edges.weights, device=self.device),
            anomalies=window,
            importance=window.new_ones(last.shape),
        )
        no = np.zeros(last.shape, bool)
        return Inputs(
            batch, Units(last, deviation[:, None] + no, no, no), np.zeros(shape), no[..., 0]
        )

    def _direct(self, source: Source, origins: np.ndarray, steps: np.ndarray) -> Marginals:
        assert self.local is not None
        batch, units, doubt, _ = self.inputs(source, origins, steps)
        scaled = self.local(batch, layer_graph(self.layer_static(self.static), self.device))
        quantiles = units.centre[..., None] + units.scale[..., None] * scaled.cpu().numpy()
        return Marginals(quantiles, doubt, units.counts, units.rests_on_zero)

    def _forecast_group(self, source: Source, origins: np.ndarray, steps: np.ndarray) -> Marginals:
        if steps.max() <= self.config.horizon:
            return self._direct(source, origins, steps)
        rolled = [self._roll(source, int(origin), steps[0]) for origin in origins]
        return Marginals(*map(np.concatenate, zip(*rolled, strict=True)))

    def _roll(self, source: Source, origin: int, steps: np.ndarray) -> Marginals:
        """Feed medians back in; the widest intervals grow on with the root of the step."""
        horizon, rows = self.config.horizon, source.buffer.until(origin)
        every_step = np.arange(1, horizon + 1)[None]
        memo = source.memo.until(origin, rows)
        parts: list[Marginals] = []
        while len(parts) * horizon < steps.max():
            rows = rows.since(rows.stop - self.config.context)
            parts.append(
                self._direct(Source(rows, source.calendar, memo), np.array([rows.stop]), every_step)
            )
            rows = replace(
                rows, values=np.vstack([rows.values, parts[-1].quantiles[0, ..., MEDIAN].T])
            )
        first = parts[0].quantiles - parts[0].quantiles[..., MEDIAN, None]
        medians = np.concatenate([part.quantiles[..., MEDIAN, None] for part in parts], 2)
        widest = np.take_along_axis(first, np.abs(first).argmax(2, keepdims=True), 2)
        distances = np.concatenate([first, widest], 2)[:, :, steps.clip(max=horizon + 1) - 1]
        distances *= np.sqrt((steps / horizon).clip(1))[:, None]
        quantiles = medians[:, :, steps - 1] + distances
        return parts[0]._replace(quantiles=quantiles, doubt=np.zeros(quantiles.shape[:-1]))
