"""Sample paths: normal scores with the errors' dependence, read through each step's quantiles."""

import numpy as np

from sktime_glide.preprocessing.windows import blocks
from sktime_glide.uncertainty.dependence import Dependence
from sktime_glide.uncertainty.marginals import Distribution

_CACHED_CELLS = 2**16


def draw_scores(
    dependence: Dependence, steps: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Return (series, step, sample) standard normal scores, at ``steps`` counted from 0."""
    n = len(dependence.responses)
    scores, variances = np.zeros((n, len(steps), count), np.float32), np.zeros((n, len(steps)))

    def normal(*shape: int) -> np.ndarray:
        return rng.standard_normal((*shape, count), np.float32)

    for run in dependence.runs():
        for series, part in dependence.blocks(run, steps, count):
            size, length, coefficients = part.past.shape
            if series.start == 0:
                past, shared = normal(coefficients), normal(part.shared.shape[1], length)
            surprises = part.own[..., None] * normal(size, length)
            surprises += (part.past.reshape(-1, coefficients) @ past).reshape(surprises.shape)
            surprises += np.tensordot(part.shared, shared, 1)
            scores[series] += part.filters @ surprises
            variances[series] += np.vecdot(part.filters @ part.between_steps(), part.filters)
    scores /= np.sqrt(variances[..., None])
    return scores


def paths(distribution: Distribution, scores: np.ndarray) -> np.ndarray:
    """Return the (series, sample, step) values at these scores, for a forecast of one origin."""
    values = np.empty(scores.mT.shape)
    for series in blocks(len(scores), scores[0].size, _CACHED_CELLS):
        values[series] = distribution.of_series(series).at_scores(scores[None, series])[0].mT
    return values
