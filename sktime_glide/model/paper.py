"""The model of ``use_candidates=False``: the paper's network, with no pretraining."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sktime_glide.graphs.edges import Edges
from sktime_glide.model.config import ModelConfig
from sktime_glide.model.nested import joined
from sktime_glide.model.predictor import Predictor, dense_edges, support_at, window_graph
from sktime_glide.model.rows import Source
from sktime_glide.nn import GLIDENetwork, WindowNorm
from sktime_glide.nn.sparse import SparseGraph
from sktime_glide.preprocessing.scaling import standardise
from sktime_glide.prior.levels import LEVELS, MEDIAN
from sktime_glide.uncertainty.marginals import Marginals

SPREAD_LEVEL = 0.9  # the network gives the distances to this quantile and its opposite
LEAST_SPREAD_UNIT = 0.1  # of the window's scale, where a series' usual change is smaller


def _usual_changes(windows: Tensor) -> Tensor:
    """Return each series' mean change from row to row or, if that is more, across a window."""
    across = (windows[..., -1] - windows[..., 0]).abs().mean(0)
    return windows.diff().abs().mean((0, 2)).maximum(across)


class PaperModel(nn.Module):
    """Maps standardised windows to the quantiles of the changes from their last values."""

    widths: Tensor  # (series, 1, step), the spreads before training
    multipliers: Tensor  # (level,), each quantile's distance from the median, in spreads

    def __init__(
        self,
        config: ModelConfig,
        n_series: int,
        generator: torch.Generator,
        windows: Tensor | None = None,
    ) -> None:
        """Measure each series' usual change on ``windows``, unless saved weights will give it."""
        super().__init__()
        self.graph = window_graph(config.dynamic_graph, n_series, generator)
        shape = config.window_length, config.horizon, config.hidden_size, config.path_order
        self.norm = WindowNorm(torch.ones(n_series) if windows is None else _usual_changes(windows))
        self.network = GLIDENetwork(n_series, *shape, generator=generator)
        self.register_buffer("widths", torch.ones(n_series, 1, config.horizon))
        logistic = torch.tensor(LEVELS).logit() / torch.tensor(SPREAD_LEVEL).logit()
        self.register_buffer("multipliers", logistic)

    def forward(self, window: Tensor, static: Any, lagged: SparseGraph | None) -> Tensor:
        """Return (origin, series, step, level), for every step of the horizon."""
        normalised, _, scale = self.norm(window)
        dynamic = self.graph(window) if self.graph else lagged and lagged.fastest()
        change, spreads = self.network(normalised, static, dynamic)
        unit = (scale * torch.maximum(self.norm.typical, LEAST_SPREAD_UNIT * scale)).sqrt()
        below, above = (spreads * unit[..., None] * self.widths)[..., None].unbind(-3)
        distances = self.multipliers * torch.where(self.multipliers < 0, below, above)
        return (change * scale)[..., None] + distances

    def hidden_matrices(self) -> list[Tensor]:
        """Return the weights that take Muon's steps."""
        return [
            weight
            for name, weight in self.network.named_parameters()
            if name.endswith("weight") and not name.startswith(("temporal", "prediction"))
        ]


@dataclass(frozen=True)
class PaperPredictor(Predictor):
    """Reads standardised windows with their gaps filled, and rolls forward past its horizon."""

    kept_graph: Edges | None = None  # a lagged graph that release 0.1 fitted once and for all

    def _sparse(self, edges: Edges) -> SparseGraph:
        return SparseGraph(*(torch.tensor(x, device=self.device) for x in edges[:2]))

    def layer_static(self) -> Any:
        """Return the static graph for the GLIDE layer, each row scaled to a sum of one."""
        return self.static and self._sparse(self.static.scaled(1e-12)).fastest()

    def windows(self, source: Source, origins: np.ndarray) -> tuple[Tensor, np.ndarray]:
        """Return the (origin, series, time) windows, and their last values in the data's units."""
        (mean, deviation), length = self.typical, self.config.window_length
        rows = source.buffer.until(max(int(origins[-1]), source.buffer.start + 1))
        rows = rows.since(int(origins[0]) - length)
        places = (origins[:, None] - rows.start + np.arange(-length, 0)).clip(0)
        windows = rows.filled(mean)[places]
        windows[origins == rows.start] = mean  # no row comes before the first
        if self.muted is not None:
            windows = np.where(self.muted[: len(mean)], windows[:, -1:], windows)
        window = torch.from_numpy(standardise(windows, mean, deviation)).mT.to(self.device)
        return window, windows[:, -1, :, None]

    def lagged_graph(self, source: Source, origins: np.ndarray) -> SparseGraph | None:
        """Return the lagged graph at each origin, if that is the dynamic one."""
        if self.config.dynamic_graph != "lagged":
            return None
        return self._sparse(self.dynamic_edges(source, origins).scaled(1))

    def _dynamic_edges(self, source: Source, origins: np.ndarray) -> Edges:
        if self.kept_graph is not None:
            return self.kept_graph.repeated(len(origins))
        if self.config.dynamic_graph == "lagged":
            return super()._dynamic_edges(source, origins)
        return dense_edges(self.network.graph(self.windows(source, origins)[0]))

    def _direct(self, source: Source, origins: np.ndarray) -> np.ndarray:
        window, last = self.windows(source, origins)
        scaled = self.network(window, self.layer_static(), self.lagged_graph(source, origins))
        return last[..., None] + self.typical[1, :, None, None] * scaled.cpu().numpy()

    def _forecast_group(self, source: Source, origins: np.ndarray, steps: np.ndarray) -> Marginals:
        if steps.max() <= self.config.horizon:
            quantiles = self._direct(source, origins)[:, :, steps[0] - 1]
        else:
            quantiles = joined([self._roll(source, int(origin), steps[0]) for origin in origins])
        # As in the paper, nothing is rounded. Only the sign is kept to.
        support = support_at(source, origins)
        free = np.zeros((*support.low.shape, 1))
        low = np.where(support.low[..., None] >= 0, free, -np.inf)
        return Marginals(quantiles, free, low, free + np.inf, free)

    def _roll(self, source: Source, origin: int, steps: np.ndarray) -> np.ndarray:
        """Feed medians back in; the widest intervals grow on with the root of the step."""
        horizon, rows = self.config.horizon, source.buffer.until(origin)
        memo = source.memo.until(origin, rows)
        parts: list[np.ndarray] = []
        while len(parts) * horizon < steps.max():
            rows = rows.since(rows.stop - self.config.context)
            parts.append(self._direct(Source(rows, source.calendar, memo), np.array([rows.stop])))
            rows = replace(rows, values=np.vstack([rows.values, parts[-1][0, ..., MEDIAN].T]))
        first = parts[0] - parts[0][..., MEDIAN, None]
        medians = np.concatenate([part[..., MEDIAN, None] for part in parts], 2)
        widest = np.take_along_axis(first, np.abs(first).argmax(2, keepdims=True), 2)
        distances = np.concatenate([first, widest], 2)[:, :, steps.clip(max=horizon + 1) - 1]
        distances *= np.sqrt((steps / horizon).clip(1))[:, None]
        return medians[:, :, steps - 1] + distances
