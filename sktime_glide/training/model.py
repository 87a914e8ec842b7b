"""A fitted model, and its forecasts in the data's own units."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch

from sktime_glide.frames.buffer import RowBuffer, least
from sktime_glide.optimisation.loop import Record
from sktime_glide.training.calibration import multipliers
from sktime_glide.training.core import Core
from sktime_glide.training.plan import Plan
from sktime_glide.training.shifts import without_shifts
from sktime_glide.training.warp import Warp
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
    warp: Warp
    scales: Scales
    table: np.ndarray
    records: list[Record]

    @property
    def plan(self) -> Plan:
        """The resolved configuration."""
        return self.core.plan

    def windows(self, history: RowBuffer, first: int) -> Windows:
        """Prepare a history for origins from ``first`` on."""
        warped = self.warp.history(history.since(first - self.plan.context))
        return Windows(warped, self.plan, self.scales, self.core.trust.device)

    def forecast(self, history: RowBuffer, origins: np.ndarray, steps: int) -> Forecast:
        """Forecast ``steps`` rows from each of the sorted origins, reading only earlier values."""
        if steps > self.plan.horizon:
            rolled = [self._roll(history.until(int(origin)), steps) for origin in origins]
            return Forecast(*map(np.concatenate, zip(*rolled, strict=True)))
        return Forecast(*(part[:, :steps] for part in self._direct(history, origins)))

    def _direct(self, history: RowBuffer, origins: np.ndarray) -> Forecast:
        history = history.until(max(origins[-1], history.start + 1))
        history = history.since(origins[0] - self.plan.context)
        low, point, high = self.warp.inverse(self._band(self.windows(history, origins[0]), origins))
        # The least value so far, at each origin.
        first, newest = (origins[[0, -1]] - history.start - 1).clip(0)
        lowest = np.fmin(history.lowest, least(history.values[: first + 1]))
        running = np.fmin.accumulate(np.vstack([lowest, history.values[first + 1 : newest + 1]]))
        lowest = running[(origins - history.start - 1).clip(0) - first, None]
        unit = np.where(self.warp.knee > 0, self.warp.knee, self.scales.scale)
        floor = np.where((lowest >= 0) & (lowest <= _RESTS_ON_ZERO * unit), 0, -np.inf)
        floor = np.broadcast_to(floor, point.shape)
        return Forecast(np.maximum(point, floor), point - low, high - point, floor)

    @torch.inference_mode()
    def _band(self, windows: Windows, origins: np.ndarray, search: bool = True) -> np.ndarray:
        """Return the warped forecast between the ends of its spreads: (3, origin, step, series)."""
        core, history, scale = self.core, windows.history, self.scales.scale
        parts, done = [], 0
        shifted: dict[int, list[tuple[int, int, float]]] = {}
        for chunk in windows.chunks(torch.as_tensor(origins, device=windows.device)):
            if search:
                shifted |= {done + k: found for k, found in core.shifts(windows, chunk).items()}
            done += len(chunk)
            batch = windows.batch(chunk)
            inputs = core.inputs(batch)
            anchor, correction, spread = core(inputs)
            # A series whose newest values are missing is forecast from further back.
            stale = spread * (1 + batch.age[..., None] / core.steps).sqrt()
            below, above = torch.maximum(spread, stale.clamp(max=_STALE_SPREAD)).unbind(-2)
            change = torch.addcmul(anchor, core.trust, correction)
            parts.append(torch.stack([inputs.last.expand_as(change), below, change, above]).mT)
        last, below, change, above = torch.cat(parts, 1).cpu().numpy() * scale

        level, rows = self.scales.mean + last, origins - history.start
        if windows.effect is None:
            exact = history.values[(rows - 1).clip(0), None]  # not rounded to single precision
            level = np.where(np.isnan(exact), level, exact)
        else:
            level += scale * windows.effect[rows[:, None] + np.arange(self.plan.horizon)]
        level[rows == 0], change[rows == 0] = self.scales.mean, 0  # no row comes before the first
        band = np.stack([change - below, change, change + above]) + level
        for k, found in shifted.items():
            levelled, taken = without_shifts(history.until(origins[k]), found, scale)
            levelled = levelled.since(origins[k] - self.plan.context)
            again = Windows(levelled, self.plan, self.scales, windows.device)
            band[:, k] = self._band(again, origins[k : k + 1], search=False)[:, 0] + taken
        return band

    def _roll(self, history: RowBuffer, steps: int) -> Forecast:
        """Feed forecasts back in; spreads go on growing with the root of the step."""
        history = history.since(history.stop - self.plan.context)
        first = latest = self._direct(history, np.array([history.stop]))
        points = [first.point]
        while len(points) * self.plan.horizon < steps:
            history = replace(history, values=np.vstack([history.values, latest.point[0]]))
            history = history.since(history.stop - self.plan.context)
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
