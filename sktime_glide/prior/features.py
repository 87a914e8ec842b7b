"""What the prior's network reads of a series: features, and candidate forecasts to weigh."""

from typing import NamedTuple

import numpy as np

from sktime_glide.preprocessing.seasons import fold, phase
from sktime_glide.preprocessing.windows import order_statistics
from sktime_glide.prior import earlier_cycles
from sktime_glide.prior.config import PriorConfig, filters
from sktime_glide.prior.decomposition import TINY, Season, Seasons, Standardised, standardise

RAW, ADDITIVE, MULTIPLICATIVE = range(3)  # the three views of a window
USUAL = 1  # of a list of memories, the one that the default forecast takes
FEW_ROWS, FEW_ROWS_NOISE = 3, 0.1  # with so few rows, noise is guessed as this share of the level
EARLIER_CYCLES = 4
PROFILE_LEVELS = [0, 1, 3]  # of the level's memories, those tried with every seasonal profile
MOVE_LEVELS = (0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98)
MOVE_ROWS = 128
CORRELATION_LAGS = (1, 2, 3, 4, 7)
CLIP = 5.0  # scaled changes count up to this size in correlations
FAR_FROM_ZERO = 50.0  # scales; beyond it, a higher level changes nothing
LARGEST_GROWTH = 2.0  # of the logarithm, in an exponential trend


def weighted_mean(values: np.ndarray, seen: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Average (..., window, time) over its real values, with each column of ``weights``."""
    return (values * seen) @ weights / (seen @ weights + 1e-9)


def changes(values: np.ndarray, lag: int) -> np.ndarray:
    """Return differences over ``lag`` rows of the last axis."""
    return values[..., lag:] - values[..., :-lag]


def pairs(seen: np.ndarray, lag: int) -> np.ndarray:
    """Mark the differences over ``lag`` rows that have a real value at both ends."""
    return seen[:, lag:] * seen[:, :-lag]


def by_step(parts: list[np.ndarray], steps: int) -> np.ndarray:
    """Join (window, step or 1, feature) arrays into (window, step, feature)."""
    joined = np.empty((len(parts[0]), steps, sum(part.shape[-1] for part in parts)), np.float32)
    start = 0
    for part in parts:
        joined[..., start : start + part.shape[-1]] = part
        start += part.shape[-1]
    return joined


class Smoothed(NamedTuple):
    """Exponentially weighted statistics of each view: (view, window, memory)."""

    level: np.ndarray
    slope: np.ndarray
    volatility: np.ndarray


class Description:
    """The parts of some windows that do not depend on the step.

    Each window is seen three ways: cleaned, less its additive season, and over its multiplicative
    season. ``centre`` is its recent level, and ``scale`` the size of its moves.
    """

    def __init__(self, windows: np.ndarray, period: float, config: PriorConfig) -> None:
        self.config, self.period = config, period
        self.window = window = standardise(windows, period)
        self.filters = filters(config, windows.shape[1])
        self.seasons = Seasons(window.seen, period, config) if period > 1 else None
        self.phases = fold(windows.shape[1], period).phases
        self.season, self.views = _views(window, self.seasons, len(config.season_decays))
        self.smoothed = self._smooth()
        self.centre = self.smoothed.level[ADDITIVE, :, USUAL, None]
        self.count = window.seen.sum(1, keepdims=True)
        # In-sample seasons flatter a short series, so its plain moves always count for a part.
        plain, adjusted = self.smoothed.volatility[:2, :, -2:].mean(-1, keepdims=True)
        guess = FEW_ROWS_NOISE * np.abs(window.zero) * (self.count <= FEW_ROWS)
        self.scale = 0.8 * np.minimum(plain, adjusted) + 0.2 * plain + guess
        self.per_scale = 1 / (self.scale + TINY)

    def _smooth(self) -> Smoothed:
        seen, weights = self.window.seen, self.filters
        masked, memories = self.views * seen, weights.memories.shape[1]
        level = masked @ weights.levels / (seen @ weights.levels)
        total, (age, square) = seen @ weights.memories, np.hsplit(seen @ weights.ramps, 2)
        covariance = masked @ weights.ramps[:, :memories] * total - masked @ weights.memories * age
        slope = -covariance / (np.abs(square * total - age * age) + 1e-3)
        # A move across a gap counts too, or a series with a gap in every other row would have none.
        moved = seen[:, 1:] * (np.arange(seen.shape[1] - 1) >= seen.argmax(1)[:, None])
        volatility = weighted_mean(np.abs(changes(self.views, 1)), moved, weights.memories[1:])
        return Smoothed(level, slope, volatility)

    def relative(self, values: np.ndarray) -> np.ndarray:
        """Express (window, feature) as distances from the centre, in scales."""
        return (values - self.centre) * self.per_scale

    def log_size(self, sizes: np.ndarray) -> np.ndarray:
        """Express (window, feature) sizes as logarithms of scales."""
        return np.log(sizes * self.per_scale + 0.01)

    def features(self) -> np.ndarray:
        """Return (window, feature)."""
        window, config, rows = self.window, self.config, self.config.recent_rows
        seen, adjusted, memories = window.seen, self.views[ADDITIVE], self.filters.memories
        outliers, in_blocks = window.raw - window.clean, seen @ self.filters.blocks
        level, slope, volatility = (np.hstack(list(part)) for part in self.smoothed)
        spans = [
            self.relative(adjusted[:, -rows:]) * seen[:, -rows:],
            self.relative(window.clean[:, -rows // 2 :]),
            self.relative(self.views[MULTIPLICATIVE, :, -rows // 4 :]),
            changes(adjusted[:, -rows // 2 :], 1) * self.per_scale,
            outliers[:, -4:] * self.per_scale,
            seen[:, -8:],
            weighted_mean(self.relative(adjusted), seen, self.filters.blocks),
            in_blocks / np.diff(config.block_edges),
        ]
        statistics = [
            self.relative(np.hstack([level, window.range])),
            self.relative(window.zero).clip(-FAR_FROM_ZERO, FAR_FROM_ZERO),
            6 * slope * self.per_scale,
            self.log_size(volatility),
            10 * weighted_mean(np.sign(outliers), seen, memories[:, -2:]),
            10 * weighted_mean(outliers != 0, seen, memories[:, -2:]),
            3 * weighted_mean(window.is_zero, seen, memories),
            3 * weighted_mean(changes(window.raw, 1) == 0, pairs(seen, 1), memories[1:]),
        ]
        kind = [
            window.positive,
            window.counts,
            window.counts * np.minimum(self.per_scale / window.unit, 100),
            np.log(self.count) - 4,
            np.log(self.count / self.period) - 2,
            np.full_like(self.count, np.log(self.period)),
        ]
        return np.hstack([*spans, *statistics, *self._dynamics(), *kind], dtype=np.float32)

    def _dynamics(self) -> list[np.ndarray]:
        """Describe how changes grow with their lag, and how they are spread and correlated."""
        seen, slow = self.window.seen, self.filters.memories[:, -2:]
        adjusted, length = self.views[ADDITIVE], seen.shape[1]
        cycle = min(round(self.period), length - 1)
        lagged = [(adjusted, lag) for lag in self.config.change_lags]
        lagged += [(self.window.clean, min(k * cycle, length - 1)) for k in (1, 2)]
        sizes = [
            weighted_mean(np.abs(changes(values, lag)), pairs(seen, lag), slow[lag:])
            for values, lag in lagged
        ]
        real = pairs(seen, 1)
        moves = changes(adjusted, 1) * self.per_scale
        recent = np.where(real[:, -MOVE_ROWS:] > 0, moves[:, -MOVE_ROWS:], np.nan)
        # Jumps that lasted say how likely it is that an odd last row will last too.
        lasting = np.abs(moves) * real
        newest = np.abs(self.window.raw - self.window.clean)[:, -1:] * self.per_scale
        largest = lasting.max(1, keepdims=True)
        jumps = [
            largest,
            3 * newest / (largest + 1),
            (lasting > newest / 2).sum(1, keepdims=True) * (newest > 0),
        ]
        moves = moves.clip(-CLIP, CLIP) * real
        size = np.abs(moves)
        centred = (size - weighted_mean(size, real, slow[1:, -1:])) * real

        def correlation(a: np.ndarray, b: np.ndarray, lag: int) -> np.ndarray:
            return np.einsum("wt,wt->w", a[:, lag:], b[:, : a.shape[1] - lag])

        lags = (*CORRELATION_LAGS, min(cycle, length - 2))
        products = [correlation(moves, moves, lag) for lag in lags]
        products += [correlation(centred, centred, 2), correlation(centred, moves, 1)]
        products += [correlation(centred, np.sign(self.relative(adjusted[:, 1:])), 1)]
        correlations = 3 * np.stack(products, 1) / (correlation(moves, moves, 0)[:, None] + 1)
        spread = np.nan_to_num(order_statistics(recent, MOVE_LEVELS))
        return [self.log_size(np.hstack(sizes)), correlations, spread, *jumps]

    def at_phases(self, profiles: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """Read (window, profile, phase) at (window, step), giving (window, step, profile)."""
        return profiles[np.arange(len(steps))[:, None], :, phase(steps - 1, self.period)]

    def ahead(self, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the default forecast, the candidate corrections of it, and each step's features.

        All are (window, step, ...) and in scales. The default is the centre plus the season.
        """
        window, config = self.window, self.config
        additive, ratio, noise, evidence = (self.at_phases(part, steps) for part in self.season)
        level, slope, _ = (part[:, :, None] for part in self.smoothed)
        centre, base = self.centre[..., None], window.base[..., None]
        usual, factor = additive[..., USUAL, None], ratio[..., USUAL, None]
        far = np.minimum(steps, config.farthest_step).astype(np.float32)[..., None]
        dampings = np.array(config.dampings, np.float32)
        damped = (1 - dampings**far) / (1 - dampings)
        height = np.maximum(level[MULTIPLICATIVE][..., USUAL, None] - base, TINY)
        growth = slope[MULTIPLICATIVE][..., :2] / height * damped[..., -1:]
        real = np.where(window.seen > 0, self.views[ADDITIVE], np.nan)
        medians = [order_statistics(real[:, -span:], (0.5,)) for span in config.median_spans]
        cycles, moved = self._earlier_cycles(steps)
        carried, carry_features = self._carried_over(steps)
        # A level shift bends the mean profiles, but not the median one.
        robust = window.clean - self.season.additive[:, -1].take(self.phases, 1)
        robust = weighted_mean(robust, window.seen, self.filters.levels[:, 1:4])[:, None]
        absolute = [
            robust + additive[..., -1:],
            level[RAW],
            level[MULTIPLICATIVE] + (level[MULTIPLICATIVE] - base) * factor,
            cycles,
            moved,
            window.range[:, None, 1:-1],
        ]
        candidates = [
            *(part - (centre + usual) for part in absolute),
            level[ADDITIVE] - centre,
            carried,
            np.hstack(medians)[:, None] - centre,
            slope[ADDITIVE] * far,
            slope[ADDITIVE][..., :2] * damped,
            slope[MULTIPLICATIVE][..., 1:] * far * (1 + factor),
            np.expm1(growth.clip(-LARGEST_GROWTH, LARGEST_GROWTH)) * height * (1 + factor),
            additive,
            self._other_profiles(additive),
            ratio * height,
            (window.raw - window.clean)[:, None, -1:],
        ]
        per_scale = self.per_scale[..., None]
        mean_noise = self.season.noise.mean(-1)[:, None]
        features = [
            np.log(far),
            2 / far,
            np.sqrt(far / 14),
            np.minimum(far / self.period, 4),
            far / self.count[..., None],
            3 * ratio[..., USUAL:],
            np.log(noise * per_scale + 0.01),
            2 * np.log((noise + 1e-3) / (mean_noise + 1e-3))[..., USUAL:],
            evidence,
            carry_features,
            ((centre + usual - window.zero[..., None]) * per_scale).clip(
                -FAR_FROM_ZERO, FAR_FROM_ZERO
            ),
            (centre + usual - window.range[:, None, -1:]) * per_scale,
        ]
        count = steps.shape[1]
        scaled = by_step(candidates, count) * per_scale
        return (usual * per_scale)[..., 0], scaled, by_step(features, count)

    def _other_profiles(self, ahead: np.ndarray) -> np.ndarray:
        """Return (window, step, kind): how the forecast changes if another profile is the season.

        The level changes with it, since it is measured after the season is taken out.
        """
        profiles, weights = self.season.additive, self.filters.levels[:, PROFILE_LEVELS]
        by_phase = (self.phases == np.arange(profiles.shape[-1])[:, None]) @ (
            weights / weights.sum(0)
        )
        moves = ahead[..., None] - (profiles @ by_phase)[:, None]
        return np.delete(moves - moves[:, :, USUAL, None], USUAL, 2).reshape(*ahead.shape[:2], -1)

    def _carried_over(self, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return (window, step, ...) corrections from how earlier cycles went on, and features."""
        if self.seasons is None:
            widths = earlier_cycles.N_CANDIDATES, earlier_cycles.N_FEATURES
            return tuple(np.zeros((len(steps), 1, k), np.float32) for k in widths)  # type: ignore[return-value]
        slow = self.smoothed.level[ADDITIVE, :, -1:]
        anomalies, profile = self.views[ADDITIVE] - slow, self.season.additive[:, USUAL]
        candidates, features = earlier_cycles.carried_over(self.seasons, anomalies, profile)
        moved = self.at_phases(candidates, steps) + (slow - self.centre)[..., None]
        return moved, self.at_phases(features, steps)

    def _earlier_cycles(self, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the last cycles' values at each step, as they were and moved to the last row."""
        clean, length = self.window.clean, self.window.clean.shape[1]
        starts = length - np.round(self.period * np.arange(1, EARLIER_CYCLES + 1)).astype(int)
        rows = (starts + phase(steps - 1, self.period)[..., None]).clip(0)
        cycles = clean[np.arange(len(steps))[:, None, None], rows]
        return cycles, cycles + (clean[:, -1:] - clean[:, (starts - 1).clip(0)])[:, None]


def _views(
    window: Standardised, seasons: Seasons | None, memories: int
) -> tuple[Season, np.ndarray]:
    """Return the seasonal profiles, and the (view, window, time) views."""
    clean = window.clean
    if seasons is None:
        flat = np.zeros((len(clean), memories + 1, 1), np.float32)
        return Season(flat, flat[:, 1:], flat[:, 1:], flat[:, :1]), np.stack([clean] * 3)
    season = seasons.of(window)
    ratio = seasons.unfold(season.ratio[:, USUAL])
    additive = clean - seasons.unfold(season.additive[:, USUAL])
    return season, np.stack([clean, additive, (clean + window.base * ratio) / (1 + ratio)])
