"""How far the graphs would move the prior's forecast."""

from typing import NamedTuple

import numpy as np

from sktime_glide.model.clock import clock_positions
from sktime_glide.model.config import ModelConfig
from sktime_glide.model.graph_stage import Related, fade, lead_horizon
from sktime_glide.model.prior_stage import PriorForecast
from sktime_glide.model.rows import Source
from sktime_glide.preprocessing.innovations import Whitener
from sktime_glide.preprocessing.scaling import ramp
from sktime_glide.prior.config import MEDIAN
from sktime_glide.prior.network import interval_width

PROPOSALS = ("leads", "trailing", "neighbours")
LARGEST_PROPOSAL = 4.0  # in the prior's 80% widths
DISAGREEMENT = (0.25, 0.5)  # in widths: where the linear forecast begins to be far off, and is
SHIFT_ROWS, SHIFT = 5, (1.0, 2.0)  # likewise for the median of the newest rows, in deviations
LEAST_WIDTH = 1e-4


class OnGraphScale(NamedTuple):
    """The prior's forecast on the graphs' scale, which is each series' own and not its window's."""

    whitener: Whitener
    positions: np.ndarray  # (origin, step), on the clock
    median: np.ndarray  # (origin, series, step)
    anomaly: np.ndarray  # the median less the season
    width: np.ndarray  # (origin, series, step, 1), of the 80% interval, in the window's units
    scale: np.ndarray  # (origin, series, 1), the window's

    def in_widths(self, moves: list[np.ndarray]) -> np.ndarray:
        """Turn moves from the median on the graphs' scale into (origin, series, step, move)."""
        moved = self.median[..., None] + np.stack([0 * self.median, *moves], -1)
        values = self.whitener.inverse(moved.reshape(*moved.shape[:2], -1)).reshape(moved.shape)
        unit = np.where(self.scale > 0, self.scale, np.inf)[..., None] * self.width
        return ((values[..., 1:] - values[..., :1]) / unit).clip(-1e9, 1e9).astype(np.float32)


def on_graph_scale(
    config: ModelConfig,
    own: PriorForecast,
    related: Related,
    source: Source,
    origins: np.ndarray,
    steps: np.ndarray,
) -> OnGraphScale:
    """Put the prior's forecast of (origin, step) steps on the graphs' scale."""
    whitener, units = related.fit.whitener.first(own.empty.shape[1]), own.units
    first = int(origins[0])
    rows = source.observe(config, first, first, int(origins[-1] + steps.max()) - first)
    targets = origins[:, None] + steps - 1 - rows.start
    positions = clock_positions(rows, int(targets.max()) + 1)[targets]
    quantiles = own.output.quantiles.cpu()
    median = whitener.forward(units.centre + units.scale * quantiles[..., MEDIAN].numpy())
    anomaly = median - whitener.season(positions).swapaxes(0, 1)
    width = interval_width(quantiles).numpy() + LEAST_WIDTH
    return OnGraphScale(whitener, positions, median, anomaly, width, units.scale)


def graph_moves(
    config: ModelConfig, prior: OnGraphScale, related: Related, steps: np.ndarray
) -> np.ndarray:
    """Return (origin, series, step, move) in widths: ``PROPOSALS``, then the linear forecast."""
    trailing = 0 * prior.anomaly if related.trailing is None else related.trailing - prior.anomaly
    linear = (related.autoregression - prior.anomaly) * fade(steps, lead_horizon(config))[:, None]
    trailing = trailing * fade(steps, config.horizon)[:, None]
    return prior.in_widths([related.leads.sum(2), trailing, related.spillover, linear])


def proposals(moves: np.ndarray, prior: OnGraphScale, related: Related) -> np.ndarray:
    """Return (origin, series, step, proposal) in the window's units, from ``graph_moves``."""
    bounded, linear = moves[..., :-1].clip(-LARGEST_PROPOSAL, LARGEST_PROPOSAL), moves[..., -1:]
    apart = ramp(np.abs(linear), *DISAGREEMENT)
    # What leaders add is measured from the series' linear forecast. The more they explain, the more
    # it matters that the prior's forecast is not quite that one; but one far off lacks a cause.
    explained = np.square(related.fit.leads.weights).sum(1, keepdims=True).clip(max=1)
    bounded[..., PROPOSALS.index("leads")] += explained * (linear * (1 - apart))[..., 0]
    # After a level shift the graphs revert to the old level, as the linear forecast does.
    newest = related.signals.anomalies[:, : moves.shape[1], -SHIFT_ROWS:]
    level = np.abs(np.median(newest, -1, keepdims=True)) / (prior.whitener.deviation + 1e-9)
    shifted = ramp(level, *SHIFT).astype(np.float32)[..., None]
    return bounded * (1 - shifted * apart) * prior.width
