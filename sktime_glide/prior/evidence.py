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
from sktime_glide.references.path import NEARBY, Reference

MIN_OVERLAP = 4  # rows of the window on which a reference must be judged
RECENT_ERRORS = 8
BASE_OFFSET = 3  # of the level's memories, the one at which a reference is first offered
LARGEST_RATIO = 5.0
LARGEST_CANDIDATE = 300.0  # in scales
# How a step stands out from the rows beside it, and from those further off.
_DETAILS = np.array([[1, -0.5, -0.5, 0, 0], [1, 0, 0, -0.5, -0.5]], np.float32).T
N_DETAILS = _DETAILS.shape[1]  # the last offers: the details that the season does not have
LEAST_WEIGHT = 1e-6  # below it, a smoothed value has no recent row behind it


def judge(
    series: Description, reference: Reference, steps: np.ndarray, default: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return (window, feature) evidence, (window, step, candidate) corrections, and a mask.

    The corrections are to the ``default`` forecast, in scales. The mask is (window, step), and is
    0 where the reference has no value or could not be judged.
    """
    window, weights, per_scale = series.window, series.filters, series.per_scale
    past = window.rescale(reference.past)
    nearby = window.rescale(reference.future.reshape(len(past), -1)).reshape(reference.future.shape)
    future = nearby[..., 0]
    nearby = np.nan_to_num(np.where(nearby == nearby, nearby, future[..., None]), copy=False)
    known = past == past
    seen = window.seen * known
    usable = (future == future) & (seen.sum(1, keepdims=True) >= MIN_OVERLAP)
    past, future = np.nan_to_num(bridge_gaps(past, known), copy=False), np.nan_to_num(future)
    # A spike that the reference foresaw was no bad reading.
    foreseen = np.abs(window.raw - past) < np.abs(window.clean - past)
    restored = (window.raw - window.clean) * foreseen
    actual, adjusted = window.clean + restored, series.views[ADDITIVE] + restored
    plain_past, plain_nearby = past, nearby
    if series.seasons is not None:
        seasons = series.seasons
        profile = seasons.profiles(seasons.cycles(past - seasons.trend(past)))[:, USUAL, None]
        plain_past = past - seasons.unfold(profile[:, 0])
        around = (steps[..., None] + NEARBY).reshape(len(steps), -1)
        plain_nearby = nearby - series.at_phases(profile, around).reshape(nearby.shape)

    error = actual - past
    levels = weights.levels + LEAST_WEIGHT * weights.levels[:, -1:]
    offset, level, plain_level = weighted_mean(np.stack([error, past, plain_past]), seen, levels)
    height = level - window.base
    ratio = (1 + offset / np.maximum(height, TINY)).clip(0, LARGEST_RATIO)[:, USUAL:]
    # The first offer is the reference at the series' level, and the others are changes to it. So
    # where a reference is exact, nothing large has to cancel.
    shift = offset[:, None, BASE_OFFSET, None]
    first = (future - series.centre - default / per_scale)[..., None] + shift
    above_base = (future - window.base)[..., None]
    candidates = [
        first,
        -shift,
        offset[:, None] - shift,
        (above_base * (ratio[:, None] - 1) - shift) * window.positive[..., None],
        plain_nearby[..., :1] - plain_level[:, None] - first,
        future[..., None] - level[:, None, -2:],
        _seasonal_errors(series, (error - offset[:, -1:]) * seen, steps),
        nearby @ _DETAILS,
        plain_nearby @ _DETAILS,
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
    both = np.stack([adjusted, plain_past, error])
    both *= per_scale
    for lag in series.config.evidence_lags:
        evidence += _agreement(changes(both, lag), pairs(seen, lag), memories[lag:], lag)
    return (
        np.hstack(evidence, dtype=np.float32),
        scaled.clip(-LARGEST_CANDIDATE, LARGEST_CANDIDATE),
        usable.astype(np.float32),
    )


def _seasonal_errors(series: Description, errors: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Return (window, step, kind): the reference's centred errors at each step's phase."""
    if series.seasons is None:
        return np.zeros((len(steps), 1, len(series.config.season_decays) + 1), np.float32)
    cycles = series.seasons.cycles(errors)
    profiles = np.concatenate([cycles[:, -1:], series.seasons.profiles(cycles)], 1)
    return series.at_phases(profiles - profiles.mean(-1, keepdims=True), steps)


def _agreement(
    moves: np.ndarray, seen: np.ndarray, weights: np.ndarray, lag: int
) -> list[np.ndarray]:
    """Compare the moves of a series, its reference and their difference, which are overwritten."""
    limit = 2 * CLIP * lag**0.5
    moves.clip(-limit, limit, out=moves)
    moves *= seen
    own, other, error = moves
    product = (own * other) @ weights
    own_square, other_square = np.square(moves[:2], out=moves[:2]) @ weights + 1e-3
    return [
        3 * product / np.sqrt(own_square * other_square),
        2 * product / other_square,
        np.log(np.abs(error, out=error) @ weights / (seen @ weights + 1e-6) + 0.05),
    ]
