"""A fitted model, and its forecasts in the data's own units."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch

from sktime_glide.training.calibration import multipliers
from sktime_glide.training.core import Core
from sktime_glide.training.history import History
from sktime_glide.training.loop import Record
from sktime_glide.training.plan import Plan
from sktime_glide.training.windows import Scales, Windows

_RESTS_ON_ZERO = 0.01  # a least value within this many deviations above zero counts as zero
_STALE_SPREAD = 1.3  # in deviations: as wide as knowing nothing but the series' past range


class Forecast(NamedTuple):
    """Forecasts as (origin, step, series)."""

    point: np.ndarray
    below: np.ndarray  # spread towards low quantiles
    above: np.ndarray
    floor: np.ndarray  # 0 for a series that rests on zero, else -inf


@dataclass(frozen=True)
class Model:
    """Never changed once made: training on new rows gives a new model."""

    core: Core
    scales: Scales
    table: np.ndarray
    records: list[Record]

    @property
    def plan(self) -> Plan:
        """The resolved configuration."""
        return self.core.plan

    def windows(self, history: History, first: int) -> Windows:
        """Prepare a history for origins from ``first`` on."""
        return Windows(history, first, self.plan, self.scales, self.core.trust.device)

    def forecast(self, history: History, origins: np.ndarray, steps: int) -> Forecast:
        """Forecast ``steps`` rows from each of the sorted origins, reading only earlier values."""
        if steps > self.plan.horizon:
            rolled = [self._roll(history.until(int(origin)), steps) for origin in origins]
            return Forecast(*map(np.concatenate, zip(*rolled, strict=True)))
        return Forecast(*(part[:, :steps] for part in self._direct(history, origins)))

    @torch.inference_mode()
    def _direct(self, history: History, origins: np.ndarray) -> Forecast:
        core, scale = self.core, self.scales.scale
        windows = self.windows(history.until(max(origins[-1], history.start + 1)), int(origins[0]))
        parts = []
        for chunk in windows.chunks(torch.as_tensor(origins, device=windows.device)):
            batch = windows.batch(chunk)
            inputs = core.inputs(batch)
            anchor, correction, spread = core(inputs)
            # A series whose newest values are missing is forecast from further back.
            stale = spread * (1 + batch.age[..., None] / core.steps).sqrt()
            spread = torch.maximum(spread, stale.clamp(max=_STALE_SPREAD))
            change = anchor + core.trust * correction
            parts.append((inputs.last.mT, change.mT, *spread.movedim(-2, 0).mT))
        last, change, below, above = (torch.cat(p).cpu().numpy() for p in zip(*parts, strict=True))

        history = windows.history
        newest = (origins - history.start - 1).clip(0)
        level = self.scales.mean + scale * last.astype(float)
        if windows.effect is None:
            # The last value in full precision, where there is one.
            exact = history.values[newest][:, None]
            level = np.where(np.isnan(exact), level, exact)
        else:
            ahead = (origins - history.start)[:, None] + np.arange(self.plan.horizon)
            change = change + windows.effect[ahead]
        lowest = np.fmin(np.fmin.accumulate(history.values)[newest], history.lowest)[:, None]
        floor = np.where((lowest >= 0) & (lowest <= _RESTS_ON_ZERO * scale), 0, -np.inf)
        point = np.maximum(level + scale * change, floor)
        return Forecast(point, scale * below, scale * above, np.broadcast_to(floor, point.shape))

    def _roll(self, history: History, steps: int) -> Forecast:
        """Feed forecasts back in; spreads go on growing with the root of the step."""
        history = history.since(history.stop - self.plan.context)
        first = latest = self._direct(history, np.array([history.stop]))
        points = [first.point]
        while len(points) * self.plan.horizon < steps:
            history = replace(history, values=np.vstack([history.values, latest.point[0]]))
            latest = self._direct(history, np.array([history.stop]))
            points.append(latest.point)
        point = np.concatenate(points, axis=1)[:, :steps]
        growth = np.sqrt(np.arange(self.plan.horizon + 1, steps + 1) / self.plan.horizon)[:, None]
        below, above = (
            np.concatenate([side, side.max(axis=1, keepdims=True) * growth], axis=1)
            for side in (first.below, first.above)
        )
        floor = np.broadcast_to(first.floor[:, :1], point.shape)
        return Forecast(np.maximum(point, floor), below, above, floor)

    def quantiles(self, forecast: Forecast, alpha: np.ndarray) -> np.ndarray:
        """Add a last axis of levels; they never cross, and the median is the point forecast."""
        distance = multipliers(self.table, alpha)
        point, below, above, floor = (part[..., None] for part in forecast)
        return np.maximum(point + distance * np.where(distance < 0, below, above), floor)
