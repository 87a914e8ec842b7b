"""What the local network reads besides the series: the time, covariates and attributes."""

import numpy as np

from sktime_glide.model.config import ModelConfig
from sktime_glide.model.rows import Source
from sktime_glide.preprocessing.covariates import CovariateScaler, fit_covariate_scaler
from sktime_glide.preprocessing.windows import moving_sum
from sktime_glide.references.base import Observations

HARMONICS, MOST_SLOTS = 3, 24  # of a cycle
COVARIATE_SPAN = 3  # rows on each side of a step over which covariates are also averaged
MOST_PAST_COVARIATES, CATEGORY_BUCKETS = 12, 16
PAST_LAGS = 2  # of the changes and of the innovations of each
LARGEST_COVARIATE = 5.0  # in deviations


def past_covariates(config: ModelConfig, state: list[np.ndarray], n: int) -> list[np.ndarray]:
    """Return (origin, instance, feature) recent values of the first past-only covariates."""
    if not config.past:
        return []
    shaped = [x[:, n:].reshape(len(x), -1, len(config.past), x.shape[-1]) for x in state]
    return [x[:, :, :MOST_PAST_COVARIATES, :PAST_LAGS].reshape(*x.shape[:2], -1) for x in shaped]


def attributes(config: ModelConfig, source: Source, origins: int) -> list[np.ndarray]:
    """Return (origin, instance, feature) attributes; categories share a few indicators."""
    newest, parts = source.buffer.covariates[len(source.buffer.values) - 1], []
    for column in config.attributes:
        values = newest[:, column, None]
        if column in config.nominal:
            parts.append(values % CATEGORY_BUCKETS == np.arange(CATEGORY_BUCKETS))
        else:
            parts.append(np.nan_to_num(np.arcsinh(values)) / 2)
    return [part[None].repeat(origins, 0) for part in parts]


def time_features(
    config: ModelConfig,
    rows: Observations,
    targets: np.ndarray,
    positions: np.ndarray,
    steps: np.ndarray,
) -> np.ndarray:
    """Return (origin, step, feature): the step, each period's phase, the weekday and holidays."""
    orders = np.arange(1, HARMONICS + 1)
    cycles = [positions[..., None] / period % 1 * orders for period in config.periods]
    parts = [np.log(steps.clip(max=config.horizon))[..., None] / 2]
    parts += [wave(2 * np.pi * cycle) for cycle in cycles for wave in (np.sin, np.cos)]
    if config.periods and config.periods[0] > 2 * HARMONICS + 1:  # harmonics miss sharp turns
        slots = min(round(config.periods[0]), MOST_SLOTS)
        slot = ((positions + 0.5) / config.periods[0] % 1 * slots).astype(int)
        parts.append(slot[..., None] == np.arange(slots))
    if rows.dates is not None:
        parts.append(rows.dates.weekday[targets, None] == np.arange(7))
        parts.append(rows.dates.holiday_distance[targets, None] == np.arange(-1, 2))
    return np.concatenate(parts, -1, dtype=np.float32)


def known_covariates(
    config: ModelConfig,
    source: Source,
    rows: Observations,
    origins: np.ndarray,
    targets: np.ndarray,
) -> np.ndarray:
    """Return (origin, instance, step, feature): covariates at, just before and just after a step.

    Rows after the end of the horizon are not read, since a forecast need not have them.
    """
    anchor = int(config.anchors(origins[0], config.graph_stride, config.training_refits))

    def chosen(observed: Observations) -> np.ndarray:
        assert observed.covariates is not None
        return observed.covariates[:, config.local_covariates]

    def fit() -> CovariateScaler:
        return fit_covariate_scaler(chosen(source.before(config, anchor, config.graph_memory)))

    z = source.memo.get("covariate scaler", anchor, fit).transform(chosen(rows))[0]
    z = z.clip(-LARGEST_COVARIATE, LARGEST_COVARIATE)
    last = (origins + config.horizon - 1 - rows.start)[:, None]
    before = moving_sum(z.astype(float), targets - COVARIATE_SPAN, COVARIATE_SPAN) / COVARIATE_SPAN
    later = np.minimum(
        targets[..., None] + np.arange(1, COVARIATE_SPAN + 1), np.maximum(last, targets)[..., None]
    )
    now = z[..., targets]
    parts = [now, before - now, z[..., later].mean(-1) - now]
    return np.concatenate(parts, 1).transpose(2, 0, 3, 1)
