"""The first stage of a forecast: each series and its references, through the prior."""

from typing import Any, NamedTuple

import numpy as np
import torch

from sktime_glide.graphs.edges import Edges
from sktime_glide.model.clock import follows_sun, on_wall_clock
from sktime_glide.model.config import ModelConfig
from sktime_glide.model.growth import forecast_windows
from sktime_glide.model.rows import Source
from sktime_glide.model.slow_items import with_zeros
from sktime_glide.preprocessing.gaps import last_seen
from sktime_glide.preprocessing.outliers import tame_last_row, without_codes
from sktime_glide.preprocessing.windows import blocks, order_statistics, trailing
from sktime_glide.prior.inputs import Units
from sktime_glide.prior.network import PriorNetwork, PriorOutput
from sktime_glide.references.base import Maker, Observations
from sktime_glide.references.path import Path

SHORT_WINDOW = 128  # while there are no more rows than this, the prior reads no longer a window
LONGEST_SILENCE = 768  # rows after which a series that has stopped is known only by its last value
BULK_LEVELS = (0.1, 0.9)
CLOCK_MARGIN = 8  # hours by which clock changes may move a window
_CELLS_A_STEP, _CELLS_A_BLOCK = 24, 2**18


class PriorForecast(NamedTuple):
    """Tensors and arrays that begin (origin, series)."""

    output: PriorOutput
    units: Units
    window: np.ndarray  # the newest rows, in those units, with 0 in gaps
    doubt: np.ndarray  # (origin, series, step), the deviation that unknown covariates add
    empty: np.ndarray  # (origin, series), whether the series has had no value yet


def fitted_references(
    config: ModelConfig, source: Source, origin: int, wall_clock: bool
) -> list[Any]:
    """Return what each reference has fitted for forecasts from ``origin``."""

    def fitted(position: int, maker: Maker) -> Any:
        anchor = int(config.anchors(np.array(origin), maker.stride, config.refits_of(maker)))

        def fit() -> Any:
            rows = source.before(config, anchor, maker.memory)
            return maker.fit(on_wall_clock(rows)[0] if wall_clock else rows)

        return source.memo.get(("reference", position, wall_clock), anchor, fit)

    makers = enumerate(config.references)
    return [fitted(position, maker) if maker.memory else None for position, maker in makers]


def clock_stride(config: ModelConfig, source: Source, origin: int) -> int:
    """Return the rows in a day if the clocks can change, else 0."""
    first = min(max(origin - config.context, source.buffer.start), origin - 1)
    dates = source.calendar(first, origin)
    changes = dates is not None and config.periods and np.ptp(dates.utc_offset_rows)
    return round(config.periods[0]) if changes else 0


def sun_followers(config: ModelConfig, source: Source, origin: int) -> np.ndarray:
    """Mark the series whose daily shape follows the sun, by the rows before ``origin``."""
    if not (day := clock_stride(config, source, origin)):
        return np.zeros(source.buffer.values.shape[1], bool)
    anchor = int(config.anchors(np.array(origin), day, config.training_refits))
    memory = config.context - day
    return source.memo.get(
        "sun", anchor, lambda: follows_sun(source.before(config, anchor, memory), day)
    )


def observe_for_prior(
    config: ModelConfig, source: Source, origins: np.ndarray, ahead: int, window: int
) -> Observations:
    """Return the rows that forecasts from ``origins`` read."""
    buffer, first = source.buffer, int(origins[0])
    # A series whose newest values are missing is forecast from its last real one.
    silent = np.isnan(buffer.values[max(first - 1 - buffer.start, 0)]).any()
    margin = CLOCK_MARGIN * round(max(config.periods[:1], default=0) / 24)
    needed = first - window - LONGEST_SILENCE * silent - margin
    reach = max((maker.reach for maker in config.references), default=0)
    stop = max(int(origins[-1]), buffer.start + 1)
    rows = source.observe(config, needed - reach, stop, ahead + margin)
    return rows._replace(first_needed=needed)


def prior_forecast(
    config: ModelConfig,
    prior: PriorNetwork,
    neighbours: Edges | None,
    source: Source,
    origins: np.ndarray,
    steps: np.ndarray,
) -> PriorForecast:
    """Forecast (origin, step) steps from sorted origins that share their anchors."""
    first, n = int(origins[0]), source.buffer.values.shape[1]
    length = SHORT_WINDOW if first - source.buffer.start <= SHORT_WINDOW else prior.config.window
    rows = observe_for_prior(config, source, origins, max(int(steps.max()), config.horizon), length)
    rows, sun = rows._replace(neighbours=neighbours), sun_followers(config, source, first)
    parts, order = [], []
    for wall_clock in (True, False):
        if len(series := np.flatnonzero(sun != wall_clock)):
            on_clock, positions = on_wall_clock(rows) if wall_clock else (rows, np.arange(0))
            fitted = fitted_references(config, source, first, wall_clock)
            paths = [
                one.path(fit, on_clock) for one, fit in zip(config.references, fitted, strict=True)
            ]
            cuts = _cuts(source, rows, on_clock, positions, origins, steps, series)
            cells = length + _CELLS_A_STEP * steps.shape[1]
            parts += [
                _run(config, prior, on_clock, paths, _Cuts(*(a[block] for a in cuts)), length)
                for block in blocks(len(cuts.ends), cells, _CELLS_A_BLOCK)
            ]
            order.append(series)
    by_series = np.argsort(np.concatenate(order)) if len(order) > 1 else slice(None)

    def join(pieces: Any) -> Any:
        if isinstance(pieces[0], tuple):
            return type(pieces[0])(*map(join, zip(*pieces, strict=True)))
        glue = torch.cat if isinstance(pieces[0], torch.Tensor) else np.concatenate
        whole = glue(pieces) if len(pieces) > 1 else pieces[0]
        return whole.reshape(n, len(origins), *whole.shape[1:])[by_series].swapaxes(0, 1)

    return join(parts)


class _Cuts(NamedTuple):
    """Where each window ends and what it forecasts; windows are ordered by series, then origin."""

    series: np.ndarray
    ends: np.ndarray
    steps: np.ndarray
    ages: np.ndarray  # rows between the window's end and the origin
    lone_value: np.ndarray  # for a series long silent, its last value
    silent: np.ndarray


def _cuts(
    source: Source,
    rows: Observations,
    on_clock: Observations,
    positions: np.ndarray,
    origins: np.ndarray,
    steps: np.ndarray,
    series: np.ndarray,
) -> _Cuts:
    cutoffs = origins - 1 - rows.start
    targets = cutoffs[:, None] + steps
    if len(positions):
        cutoffs, targets = np.maximum.accumulate(positions)[cutoffs.clip(0)], positions[targets]
    newest = np.broadcast_to(cutoffs, (len(series), len(origins)))
    if np.isnan(on_clock.values[series[:, None], cutoffs]).any():
        newest = last_seen(on_clock.values[series].T)[cutoffs].T
    silent = (newest < 0) | (cutoffs - newest >= LONGEST_SILENCE) | (origins <= rows.start)
    lone_value = np.full(silent.shape, np.nan)
    if (stopped := silent.any(1)).any():
        buffer, which = source.buffer, series[stopped]
        held = np.vstack([buffer.latest[which], buffer.values[: origins[-1] - buffer.start, which]])
        lone_value[stopped] = np.take_along_axis(held, last_seen(held).clip(0), 0)[
            origins - buffer.start
        ].T
    ends = np.where(silent, cutoffs.clip(0), newest) + 1
    ahead = (targets + 1 - ends[..., None] + LONGEST_SILENCE * silent[..., None]).clip(1)
    return _Cuts(
        series.repeat(len(origins)),
        ends.ravel(),
        ahead.reshape(-1, steps.shape[1]),
        (cutoffs + 1 - ends).clip(0).ravel(),
        lone_value.ravel(),
        silent.ravel(),
    )


def _run(
    config: ModelConfig,
    prior: PriorNetwork,
    rows: Observations,
    paths: list[Path],
    cuts: _Cuts,
    length: int,
) -> PriorForecast:
    series, ends, steps, ages, lone_value, silent = cuts
    windows = without_codes(trailing(rows.values, series, ends, length))
    tame_last_row(windows)
    windows[silent] = np.nan
    windows[silent, -1] = np.nan_to_num(lone_value[silent])
    within = np.where(silent[:, None], 1, steps)
    horizons, bulk = ages[:, None] + config.horizon, order_statistics(windows, BULK_LEVELS)
    references = [path.at(series, ends, length, within, horizons, bulk) for path in paths]
    period = prior.config.folded_period(config.periods)
    output, units = forecast_windows(prior, windows, steps, period, references)
    output = output._replace(
        quantiles=with_zeros(output.quantiles, windows, units, period, references)
    )
    doubt = np.zeros(steps.shape)
    for path in paths:
        if path.doubt is not None:
            doubt = np.maximum(doubt, path.doubt[series[:, None], ends[:, None] + within - 1])
    recent = windows[:, -config.window_length :] - units.centre
    recent = np.nan_to_num(recent / np.where(units.scale > 0, units.scale, np.inf)).clip(-1e6, 1e6)
    return PriorForecast(
        output, units, recent.astype(np.float32), doubt, silent & np.isnan(lone_value)
    )
