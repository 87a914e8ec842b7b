"""What the prior's network reads of a reference: how it has fared, and the forecasts it offers."""

import numpy as np

from sktime_glide.preprocessing.windows import bridge_gaps
from sktime_glide.prior.decomposition import TINY
from sktime_glide.prior.features import (
    ADDITIVE,
    CLIP,
    USUAL,
    Description,
    by_step,
    changes,
    pairs,
    weighted_mean,
)
from sktime_glide.references.path import Reference

MIN_OVERLAP = 4  # rows of the window on which a reference must be judged
RECENT_ERRORS = 8
LARGEST_RATIO = 5.0
LARGEST_CANDIDATE = 300.0  # in scales
LEAST_WEIGHT = 1e-6  # below it, a smoothed value has no recent row behind it


def judge(
    series: Description, reference: Reference, steps: np.ndarray, default: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return (window, feature) evidence, (window, step, candidate) corrections, and a mask.

    The corrections are to the ``default`` forecast, in scales. The mask is (window, step), and is
    0 where the reference has no value or could not be judged.
    """
    window, weights, per_scale = series.window, series.filters, series.per_scale
    past, future = window.rescale(reference.past), window.rescale(reference.future)
    known = past == past
    seen = window.seen * known
    usable = (future == future) & (seen.sum(1, keepdims=True) >= MIN_OVERLAP)
    past, future = np.nan_to_num(bridge_gaps(past, known), copy=False), np.nan_to_num(future)
    # A spike that the reference foresaw was no bad reading.
    foreseen = np.abs(window.raw - past) < np.abs(window.clean - past)
    restored = (window.raw - window.clean) * foreseen
    actual, adjusted = window.clean + restored, series.views[ADDITIVE] + restored
    plain_past, plain_future = past, future
    if series.seasons is not None:
        seasons = series.seasons
        profile = seasons.profiles(seasons.cycles(past - seasons.trend(past)))[:, USUAL, None]
        plain_past = past - seasons.unfold(profile[:, 0])
        plain_future = future - series.at_phases(profile, steps)[..., 0]

    error = actual - past
    levels = weights.levels + LEAST_WEIGHT * weights.levels[:, -1:]
    offset, level, plain_level = weighted_mean(np.stack([error, past, plain_past]), seen, levels)
    height = level - window.base
    ratio = (1 + offset / np.maximum(height, TINY)).clip(0, LARGEST_RATIO)[:, USUAL:]
    start = series.centre + default / per_scale
    miss = (future - start)[..., None]
    above_base = (future - window.base)[..., None]
    candidates = [
        miss,
        miss + offset[:, None],
        miss + above_base * (ratio[:, None] - 1) * window.positive[..., None],
        plain_future[..., None] - plain_level[:, None],
        future[..., None] - level[:, None, -2:],
    ]
    scaled = by_step(candidates, steps.shape[1]) * per_scale[..., None]

    memories, centred = weights.memories[:, 1:], error - offset[:, -1:]
    evidence = [
        offset * per_scale,
        (plain_level - plain_level[:, USUAL, None]) * per_scale,
        ((error - offset[:, -2, None]) * seen)[:, -RECENT_ERRORS:] * per_scale,
        series.log_size(weighted_mean(np.abs(error), seen, memories)),
        series.log_size(weighted_mean(np.abs(centred), seen, memories)),
        np.log(seen.sum(1, keepdims=True) + 1) - 4,
        seen[:, -1:],
        np.full_like(per_scale, reference.explanatory),
    ]
    both = np.stack([adjusted, plain_past, error]) * per_scale
    for lag in series.config.evidence_lags:
        evidence += _agreement(changes(both, lag), pairs(seen, lag), memories[lag:], lag)
    return (
        np.hstack(evidence, dtype=np.float32),
        scaled.clip(-LARGEST_CANDIDATE, LARGEST_CANDIDATE),
        usable.astype(np.float32),
    )


def _agreement(
    moves: np.ndarray, seen: np.ndarray, weights: np.ndarray, lag: int
) -> list[np.ndarray]:
    """Compare the moves of a series, of its reference, and of the difference between them."""
    limit = 2 * CLIP * lag**0.5
    own, other, error = moves.clip(-limit, limit) * seen
    own_square, other_square = (own * own) @ weights + 1e-3, (other * other) @ weights + 1e-3
    product = (own * other) @ weights
    return [
        3 * product / np.sqrt(own_square * other_square),
        2 * product / other_square,
        np.log(np.abs(error) @ weights / (seen @ weights + 1e-6) + 0.05),
    ]
