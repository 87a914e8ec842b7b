"""The dependence of a fitted model's errors, and the forecasts that use it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sktime_glide.model.clock import clock_positions
from sktime_glide.model.fitted import FittedModel
from sktime_glide.model.rows import Source
from sktime_glide.preprocessing.innovations import Whitener, fit_whitener
from sktime_glide.prior.levels import MEDIAN
from sktime_glide.uncertainty.anomalies import judged
from sktime_glide.uncertainty.conditioning import Conditioned
from sktime_glide.uncertainty.dependence import Dependence, unforeseen_share
from sktime_glide.uncertainty.filling import conformed
from sktime_glide.uncertainty.kernels import Mixture, fit_mixture
from sktime_glide.uncertainty.marginals import Distribution
from sktime_glide.uncertainty.moments import past_variances
from sktime_glide.uncertainty.persistence import fit_responses
from sktime_glide.uncertainty.ragged_edge import delays, nowcasts
from sktime_glide.uncertainty.surprises import Surprises

MOST_ROWS, FEWEST_ROWS, CELLS = 2000, 256, 150_000  # of surprises; cells are rows times series
REFITS, LONGEST_STRIDE = 16, 32  # the kernels' shares are set anew this often in those rows


def _memory(model: FittedModel, source: Source) -> tuple[int, int]:
    """Return how many rows are read, and after how many new ones the shares are set anew."""
    config, n = model.predictor.config, source.buffer.values.shape[1]
    rows = min(max(CELLS // n, FEWEST_ROWS), MOST_ROWS, model.context)
    stride = max(min(min(rows, config.fit_stop - config.fit_start) // REFITS, LONGEST_STRIDE), 1)
    return min(rows, model.context - stride), stride


def _fitted(
    model: FittedModel, source: Source, origin: int, follows: bool
) -> tuple[Whitener, Mixture]:
    config, (memory, stride) = model.predictor.config, _memory(model, source)
    anchor = int(config.anchors(np.array(origin), stride, config.training_refits))

    def fit() -> tuple[Whitener, Mixture]:
        rows = source.before(config, anchor, memory)
        positions = clock_positions(rows, rows.values.shape[1])
        whitener = fit_whitener(rows.values, positions, config.periods)
        surprises = Surprises.of(whitener, rows.values, positions)
        return whitener, fit_mixture(surprises, config.periods, follows)

    return source.memo.get(("dependence", follows, memory), anchor, fit)


def _recent(
    model: FittedModel, source: Source, origin: int, steps: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Return the (series, time) rows before an origin, and positions for ``steps`` more."""
    rows = source.observe(model.predictor.config, origin - _memory(model, source)[0], origin, steps)
    return rows.values, clock_positions(rows, rows.values.shape[1] + steps)


def dependences(
    model: FittedModel, source: Source, origins: np.ndarray, steps: int, follows: bool = True
) -> Iterator[Dependence]:
    """Give the dependence of the next ``steps`` errors from each of the sorted origins.

    Unless ``follows``, all past rows weigh the same.
    """
    whole, schedule = model.logged(source, origins), model.schedule
    for origin in origins.tolist():
        whitener, mixture = _fitted(model, source, origin, follows)
        values, positions = _recent(model, source, origin, steps)
        surprises = Surprises.of(whitener, values, positions[:-steps])
        log = whole.select((whole.origins >= origin - schedule.memory) & (whole.origins < origin))
        scores = log.scores(source.buffer.until(origin), schedule.steps)
        held = log.origins >= origin - values.shape[1]
        stand_ins = (surprises.values / surprises.sizes)[:, log.origins[held] - origin]
        shared = (1 - mixture.own) * unforeseen_share(scores[held, :, 0].T, stand_ins)
        responses = np.ones((len(values), 1), np.float32)
        if steps > 1:
            basic = whitener.responses(max(steps, schedule.steps[-1])) / whitener.noise
            responses = fit_responses(basic, scores, schedule)
        weights = mixture.weights(surprises.positions, positions[-steps:])
        yield Dependence(surprises, shared, responses, weights)


def _with_nowcasts(
    model: FittedModel, source: Source, origin: int, follows: bool
) -> tuple[Source, np.ndarray]:
    """Return the rows before an origin with their nowcasts, and the share that those explain."""
    values, positions = _recent(model, source, origin)
    newest, explained = nowcasts(values, positions, *_fitted(model, source, origin, follows))
    rows, count, late = source.buffer.until(origin), newest.shape[1], np.flatnonzero(explained)
    if not len(late):
        return source, explained
    table, fills = rows.values.copy(), np.hstack([values[late, :-count], newest[late]])
    table[-count:, late] = conformed(fills, values[late], model.bounds[:, late])[:, -count:].T
    rows = replace(rows, values=table)
    return Source(rows, source.calendar, source.memo.for_nowcasts(rows)), explained


def up_to_date(
    model: FittedModel,
    source: Source,
    origins: np.ndarray,
    steps: int,
    calibrated: bool = True,
    follows: bool = True,
) -> Distribution:
    """Forecast every step, and let each series that is reported late follow those that are in.

    Its forecast from its last report is mixed with that from its nowcasts: the spread by the share
    of variance that those explain, and the median by its root.
    """
    rows, ahead = source.buffer, np.arange(1, steps + 1)
    marginals, low, high = model.distribution(source, origins, ahead, calibrated)
    has_gaps = np.isnan(rows.values[(origins - 1 - rows.start).clip(0)]).any(1)
    quantiles = marginals.quantiles.copy() if has_gaps.any() else marginals.quantiles
    for k in np.flatnonzero(has_gaps & (origins > rows.start)):
        if delays(rows.until(origins[k]).values.T).any():
            filled, explained = _with_nowcasts(model, source, int(origins[k]), follows)
            if explained.any():
                fresh = model.distribution(filled, origins[k, None], ahead, calibrated).marginals
                change, share = fresh.quantiles[0] - quantiles[k], explained[:, None, None]
                move = change[..., MEDIAN, None]
                quantiles[k] += np.sqrt(share) * move + share * (change - move)
    return Distribution(marginals._replace(quantiles=quantiles).monotone(), low, high)


def at_cutoff(
    model: FittedModel, source: Source, steps: int, told: np.ndarray | None, follows: bool
) -> tuple[Distribution, Dependence | Conditioned]:
    """Forecast every step from the last row, given any (series, step) values; NaN is unknown."""
    # What is told must move a step by as much, whichever other steps are asked for.
    least = 0 if told is None else max(told.shape[1], model.predictor.config.horizon)
    origin, count = np.array([source.buffer.stop]), max(steps, least)
    found = up_to_date(model, source, origin, count, True, follows)
    (dependence,) = dependences(model, source, origin, count, follows)
    if told is None:
        return found, dependence
    conditioned = Conditioned(dependence, told)
    return conditioned.distribution(found), conditioned


def noise_variances(
    model: FittedModel, source: Source, follows: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return how far each series is pure noise, from 0 to 1, and the variance of its values."""
    stop = source.buffer.stop
    whitener, values = _fitted(model, source, stop, follows)[0], _recent(model, source, stop)[0]
    return past_variances(whitener, values, model.predictor.typical[1])


def expectations(
    model: FittedModel, source: Source, start: int, stop: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the (time, series) expected values and p-values of some held rows."""
    rows = source.observe(model.predictor.config, start - _memory(model, source)[0], stop)
    columns = list(range(source.buffer.covariates.shape[-1]))
    covariates = source.covariates(columns, rows.start, stop)
    positions, first = clock_positions(rows, stop - rows.start), start - rows.start
    expected, p_values = judged(rows.values, positions, model.periods, covariates, first)
    return expected.T[first:], p_values.T[first:]
