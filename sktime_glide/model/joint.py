"""The dependence of a fitted model's errors, as a function of the held rows."""

from collections.abc import Iterator

import numpy as np

from sktime_glide.model.clock import clock_positions
from sktime_glide.model.fitted import FittedModel
from sktime_glide.model.rows import Source
from sktime_glide.preprocessing.innovations import Whitener, fit_whitener
from sktime_glide.uncertainty.dependence import Dependence, weigh_logged
from sktime_glide.uncertainty.errors import ErrorLog
from sktime_glide.uncertainty.kernels import Mixture, fit_mixture
from sktime_glide.uncertainty.persistence import fit_responses
from sktime_glide.uncertainty.surprises import Surprises

MOST_ROWS, FEWEST_ROWS, CELLS = 2000, 256, 150_000  # of surprises; cells are rows times series
REFITS, LONGEST_STRIDE = 16, 32  # the kernels' shares are set anew this often in those rows


def _memory(model: FittedModel) -> tuple[int, int]:
    """Return how many rows are read, and after how many new ones the shares are set anew."""
    config, n = model.predictor.config, len(model.predictor.newcomers)
    rows = min(max(CELLS // n, FEWEST_ROWS), MOST_ROWS, model.context)
    stride = max(min(min(rows, config.fit_stop - config.fit_start) // REFITS, LONGEST_STRIDE), 1)
    return min(rows, model.context - stride), stride


def _fitted(
    model: FittedModel, source: Source, origin: int, follows: bool
) -> tuple[Whitener, Mixture]:
    config, (memory, stride) = model.predictor.config, _memory(model)
    anchor = int(config.anchors(np.array(origin), stride, config.training_refits))

    def fit() -> tuple[Whitener, Mixture]:
        rows = source.before(config, anchor, memory)
        positions = clock_positions(rows, rows.values.shape[1])
        whitener = fit_whitener(rows.values, positions, config.periods)
        surprises = Surprises.of(whitener, rows.values, positions)
        return whitener, fit_mixture(surprises, config.periods, follows)

    return source.memo.get(("dependence", follows, memory), anchor, fit)


def _at_origin(
    model: FittedModel, source: Source, log: ErrorLog, origin: int, steps: int, follows: bool
) -> Dependence:
    whitener, mixture = _fitted(model, source, origin, follows)
    rows = source.observe(model.predictor.config, origin - _memory(model)[0], origin, steps)
    length, schedule = rows.values.shape[1], model.schedule
    positions = clock_positions(rows, length + steps)
    surprises = Surprises.of(whitener, rows.values, positions[:length])
    log = log.select((log.origins >= origin - schedule.memory) & (log.origins < origin))
    scores = log.scores(source.buffer.until(origin), schedule.steps)
    held = log.origins >= rows.start
    gain, logged = weigh_logged(
        scores[held, :, 0].T, surprises, mixture, log.origins[held] - rows.start
    )
    responses = np.ones((len(rows.values), 1), np.float32)
    if steps > 1:
        basic = whitener.responses(max(steps, schedule.steps[-1])) / whitener.noise
        responses = fit_responses(basic, scores, schedule)
    return Dependence(surprises, mixture, gain, logged, responses, positions[length:])


def dependences(
    model: FittedModel, source: Source, origins: np.ndarray, steps: int, follows: bool = True
) -> Iterator[Dependence]:
    """Give the dependence of the next ``steps`` errors from each of the sorted origins.

    Unless ``follows``, all past rows weigh the same.
    """
    log = model.logged(source, origins)
    return (_at_origin(model, source, log, o, steps, follows) for o in origins.tolist())
