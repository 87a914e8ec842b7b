"""What followed this point of the cycle before: how anomalies have carried over to each phase.

A warm night says more about tomorrow's peak load than its own size suggests, and yesterday's
peak says more than either. These are the statistics that show it.
"""

import numpy as np

from sktime_glide.prior.decomposition import Seasons

CYCLES, DECAY = 24, 0.93  # the newest cycles that are compared, and the weight kept by each older
SHRINKAGE = 0.15  # of a slope, as a share of its regressor's sum of squares
SHARPNESS = 5.0  # of the weights on earlier cycles by their likeness to the newest
MATCH_DECAY = 3.0  # over one cycle, a row's weight in that likeness falls by e to this power
TINY = 1e-9
N_CANDIDATES, N_FEATURES = 9, 6


def carried_over(
    seasons: Seasons, anomalies: np.ndarray, profile: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return (window, kind, phase) forecasts of the next cycle's anomalies, and their features.

    ``anomalies`` is (window, time), and ``profile`` is the (window, phase) season.
    """
    seen = (seasons.cycles(seasons.seen) * seasons.fold.inside)[:, -CYCLES:]
    cycles = seasons.cycles(anomalies)[:, -CYCLES:] * seen
    newest, width = cycles[:, -1], cycles.shape[-1]
    ages = DECAY ** np.arange(cycles.shape[1] - 1, -1, -1, dtype=np.float32)
    size = np.sqrt(ages @ cycles**2 / (ages @ seen + TINY) + TINY)
    last = anomalies[:, -1:]
    means = cycles.sum(-1, keepdims=True) / seen.sum(-1, keepdims=True).clip(1)

    candidates, features, after = [], [], cycles[:, 1:]
    for regressor in (cycles[..., -1:], cycles, means):
        before = regressor[:, :-1]
        product, square = ages[1:] @ (before * after), ages[1:] @ before**2 + TINY
        candidates.append(product / square / (1 + SHRINKAGE) * regressor[:, -1])
        features.append(2 * product / np.sqrt(square * (ages[1:] @ after**2 + TINY)))

    ramp = np.exp(MATCH_DECAY * np.arange(-width, 0, dtype=np.float32) / width)
    both = seen[:, :-1] * seen[:, -1:]
    distance = (np.abs(cycles[:, :-1] - newest[:, None]) * both) @ ramp / (both @ ramp + TINY)
    matched = both.any(-1)
    distance /= distance.sum(1, keepdims=True) / matched.sum(1, keepdims=True).clip(1) + TINY
    likeness = (np.exp(-SHARPNESS * distance) * matched * ages[1:])[:, None]
    analogue = (likeness @ after)[:, 0] / ((likeness @ seen[:, 1:])[:, 0] + TINY)
    start = (likeness @ cycles[:, :-1, -1:])[:, 0] / (likeness.sum(-1) + TINY)

    swing = np.vecdot(newest, profile)[:, None] / (np.vecdot(profile, profile)[:, None] + TINY)
    padded = np.pad(newest, [(0, 0), (1, 1)], "edge")
    to_last, to_mean = size / size[:, -1:], size / size.mean(1, keepdims=True)
    candidates += [
        analogue,
        analogue - start + last,
        last * to_last.clip(max=4),
        means[:, -1] * to_mean,
        swing.clip(-1, 3) * profile + means[:, -1],
        (padded[:, :-2] + newest + padded[:, 2:]) / 3,
    ]
    features += [np.log(to_last), 2 * np.log(to_mean), newest / size]
    return np.stack(candidates, 1), np.stack(features, 1)
