"""A stretch of history as tensors, from which windows are gathered a batch at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from sktime_glide.frames.buffer import RowBuffer, padded
from sktime_glide.nn.cycles import CYCLES, MATCH_LENGTH
from sktime_glide.preprocessing.gaps import fill_forward, last_seen
from sktime_glide.preprocessing.scaling import standardise
from sktime_glide.training.plan import Plan

_CHUNK_CELLS = 3 * 2**20
COVARIATE_PAST = 12


class Scales(NamedTuple):
    """How raw rows become standardised ones, free of the covariates' direct effect."""

    mean: np.ndarray  # (series,)
    scale: np.ndarray  # (series,)
    covariate_mean: np.ndarray  # (instance, covariate)
    covariate_scale: np.ndarray  # (instance, covariate)
    persistence: np.ndarray  # (instance, covariate) lag-1 autocorrelation, to fill gaps
    slopes: np.ndarray  # (series, covariate known ahead)

    def covariates(self, raw: np.ndarray) -> np.ndarray:
        """Standardise, and let each gap fade from the last value to the mean."""
        x = standardise(raw, self.covariate_mean, self.covariate_scale).clip(-50, 50)
        if np.isnan(x).any():
            age = np.arange(len(x))[:, None, None] - last_seen(x)
            x = (fill_forward(x, 0.0) * self.persistence**age).astype(np.float32)
        return x

    def effect(self, known: np.ndarray) -> np.ndarray:
        """Return the (time, series) effect of (time, instance, covariate) values."""
        slopes = self.slopes.reshape(known.shape[1], len(self.mean) // known.shape[1], -1)
        return np.einsum("tic,ijc->tij", known, slopes).reshape(len(known), -1)


class Batch(NamedTuple):
    """What the model may read at some origins; each tensor starts (batch, series, ...)."""

    origins: Tensor  # (batch,) the first row of each forecast
    window: Tensor  # the rows before the origin, gaps filled
    age: Tensor  # (batch, series, 1) rows since the last real value
    anomalies: Tensor  # the rows before the origin, less the seasonal mean
    seasonal: Tensor  # that mean over the horizon
    cycles: list[Tensor]  # for each period, (batch, series, cycle, time)
    absent: list[Tensor]  # for each period, (batch, series, cycle)
    unlike: Tensor  # how far each cycle's covariates are from those ahead
    covariates: Tensor  # (batch, series, feature)


class Windows:
    """The rows of a history, standardised, with gaps filled and the seasonal mean known."""

    def __init__(
        self, history: RowBuffer, plan: Plan, scales: Scales, device: torch.device
    ) -> None:
        self.plan, self.device = plan, device
        self.history = history
        rows, known = len(history.values), np.array(plan.known, bool)
        z = standardise(history.values, scales.mean, scales.scale)
        before = np.nan_to_num(standardise(history.latest, scales.mean, scales.scale))
        x = scales.covariates(padded(history.covariates, rows + plan.horizon))
        self.effect = scales.effect(x[..., known]) if known.any() else None
        if self.effect is not None:
            z -= self.effect[:rows]
        filled, seasonal, age = _fill(z, before, plan)
        began = np.where(np.isnan(history.latest), np.isnan(z).argmin(axis=0), -plan.context)

        # Rows before the first repeat it, so that every origin has a whole window.
        self.padding = plan.reach
        self.offset = self.padding - history.start
        self.values, self.seasonal, self.age = map(self._tensor, (filled, seasonal, age))
        self.targets = self._tensor(padded(z, rows + plan.horizon))
        self.began = torch.as_tensor(began + self.padding, device=device)
        self.known, self.past = (self._tensor(x[..., which]) for which in (known, ~known))

    def _tensor(self, array: np.ndarray) -> Tensor:
        """Move time to the last axis, and pad it."""
        array = np.moveaxis(array, 0, -1)
        result = np.empty((*array.shape[:-1], self.padding + array.shape[-1]), np.float32)
        result[..., : self.padding], result[..., self.padding :] = array[..., :1], array
        return torch.from_numpy(result).to(self.device)

    def _take(self, tensor: Tensor, starts: Tensor, length: int) -> Tensor:
        """Gather (batch, ..., [cycle,] time) from (..., time), for (batch, [cycle]) starts."""
        if starts.shape == (1,) and not starts.is_cuda:  # one forecast: a slice, without an index
            start = int(starts) + self.offset
            return tensor[None, ..., start : start + length].clone()
        lanes = torch.arange(0, tensor.numel(), tensor.shape[-1], device=self.device)[:, None]
        index = starts.view(len(starts), 1, -1) + (lanes + self.offset)
        shape = (len(starts), *tensor.shape[:-1], *starts.shape[1:], length)
        if not tensor.numel():
            return tensor.new_empty(shape)
        return tensor.view(-1).unfold(0, length, 1)[index.flatten()].view(shape)

    def chunks(self, origins: Tensor, multiple: int = 1) -> Iterator[Tensor]:
        """Split origins into pieces whose batches stay small, in multiples of ``multiple``."""
        plan = self.plan
        cells = plan.memory + 40 * plan.horizon + plan.n_series + 1000 * bool(plan.periods)
        size = _CHUNK_CELLS // (cells * plan.n_series * multiple)
        return iter(origins.split(max(size, 1) * multiple))

    def target(self, origins: Tensor, stop: int | None = None) -> Tensor:
        """Return the (batch, series, step) truth: NaN in gaps, and from row ``stop`` on."""
        truth = self._take(self.targets, origins, self.plan.horizon)
        if stop is None:
            return truth
        rows = origins[:, None, None] + torch.arange(self.plan.horizon, device=self.device)
        return truth.masked_fill_(rows >= stop, torch.nan)

    def anomalies(self, origins: Tensor, rows: int) -> Tensor:
        """Return the rows before each origin, less the seasonal mean."""
        window = self._take(self.values, origins - rows, rows)
        if self.plan.periods:
            window -= self._take(self.seasonal, origins - rows, rows)
        return window

    def batch(self, origins: Tensor) -> Batch:
        """Gather the inputs at these origins."""
        plan = self.plan
        length = max(plan.memory, plan.window, MATCH_LENGTH)
        window = self._take(self.values, origins - length, length)
        seasonal = unlike = window.new_zeros(1)
        cycles, absent = [], []
        for count, period in zip(CYCLES, plan.periods, strict=False):
            starts = origins[:, None] - period * torch.arange(1, count + 1, device=self.device)
            ahead = min(plan.horizon, period)
            cycles.append(self._take(self.values, starts - MATCH_LENGTH, MATCH_LENGTH + ahead))
            absent.append(starts[:, None] + self.offset <= self.began[:, None])
            if len(cycles) == 1:
                seasonal = repeat_cycle(self._take(self.seasonal, origins, ahead), plan.horizon)
                if any(plan.known):
                    then = self._take(self.known, starts, ahead)
                    now = self._take(self.known, origins, ahead)[..., None, :]
                    unlike = self._by_series((then - now).abs_().mean((2, 4)))
        covariates = window[..., :0]
        if plan.known:
            start = origins - COVARIATE_PAST
            known = self._take(self.known, start, COVARIATE_PAST + plan.horizon)
            past = self._take(self.past, start, COVARIATE_PAST)
            both = torch.cat([known.flatten(2), past.flatten(2)], -1)
            covariates = self._by_series(functional.hardtanh(both, -6, 6))
        age = self._take(self.age, origins - 1, 1).clamp_(max=plan.memory)
        anomalies = self.anomalies(origins, plan.driver_rows)
        if not plan.periods:
            # A series that has settled far from its training mean reverts to its new level.
            seasonal = functional.hardshrink(
                window[..., -plan.memory :].mean(-1, keepdim=True), 2.0
            )
            anomalies -= seasonal
        return Batch(origins, window, age, anomalies, seasonal, cycles, absent, unlike, covariates)

    def _by_series(self, by_instance: Tensor) -> Tensor:
        return by_instance.repeat_interleave(self.plan.n_series // self.plan.n_instances, dim=1)


def repeat_cycle(cycle: Tensor, steps: int) -> Tensor:
    """Repeat the last axis until it has ``steps`` entries."""
    if cycle.shape[-1] == steps:
        return cycle
    return cycle.tile(-(-steps // cycle.shape[-1]))[..., :steps]


def _fill(
    z: np.ndarray, before: np.ndarray, plan: Plan
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return ``z`` without gaps, its seasonal mean, and each cell's rows since a real value.

    A gap holds the last value, moved along the seasonal mean. After a whole cycle, it is that
    mean.
    """
    held, gaps = fill_forward(z, before), np.isnan(z)
    seen = last_seen(z) if gaps.any() else None
    age = np.zeros_like(z) if seen is None else np.arange(len(z), dtype=np.int32)[:, None] - seen
    if not plan.periods:
        return held, z[:1], age
    period = plan.periods[0]
    seasonal = _seasonal_mean(z, held, period, min(plan.horizon, period))
    if seen is not None:
        mean = seasonal[: len(z)]
        moved = held + mean - np.take_along_axis(mean, seen, axis=0)
        held = np.where(gaps, np.where((age > period) | (seen < 0), mean, moved), z)
    return held, seasonal, age


def _seasonal_mean(z: np.ndarray, held: np.ndarray, period: int, ahead: int) -> np.ndarray:
    """Average the real values at the same phase of the last ``CYCLES[0]`` cycles."""
    rows, n = len(z) + ahead, z.shape[1]
    cycles = -(-rows // period)

    def window_sum(cells: np.ndarray) -> np.ndarray:
        running = np.zeros(((cycles + 1) * period, n))
        running[period : period + len(cells)] = cells
        running = running.reshape(-1, period, n)[:cycles]
        np.cumsum(running, axis=0, out=running)
        total = running.astype(np.float32)
        total[CYCLES[0] :] = running[CYCLES[0] :] - running[: -CYCLES[0]]
        return total.reshape(-1, n)[:rows]

    seen = ~np.isnan(z)
    count = window_sum(seen)
    fallback = held[(np.arange(rows) - period).clip(0)]
    return np.divide(window_sum(np.where(seen, z, 0)), count, out=fallback, where=count > 0)
