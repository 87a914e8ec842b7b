"""Sample paths, means, covariances, conditions and anomalies of a GLIDE forecaster, labelled."""

from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sktime.forecasting.base import ForecastingHorizon

from sktime_glide._checks import RandomState, check_choice, check_integer, resolve_rng
from sktime_glide.forecasting.isolation import snapshot
from sktime_glide.frames.buffer import RowBuffer, padded
from sktime_glide.frames.index import product
from sktime_glide.frames.tidy import series_columns
from sktime_glide.model.joint import (
    at_cutoff,
    dependences,
    expectations,
    noise_variances,
    up_to_date,
)
from sktime_glide.preprocessing.windows import blocks
from sktime_glide.uncertainty import moments
from sktime_glide.uncertainty.conditioning import Conditioned
from sktime_glide.uncertainty.dependence import Dependence
from sktime_glide.uncertainty.marginals import Distribution
from sktime_glide.uncertainty.sampling import paths

if TYPE_CHECKING:
    from sktime_glide.forecasting.glide import GLIDEForecaster

MAX_JOINT_STEPS, MAX_GIVEN_STEPS = 10_000, 1000
MAX_SAMPLED_VALUES, MAX_MATRIX_CELLS = 500_000_000, 100_000_000
FEWEST_JUDGED_ROWS = 30
_CELLS_AT_ONCE = 2**19  # origins times series times steps


def _told(forecaster: Any) -> np.ndarray | None:
    """Return the (series, step) values of a forecaster from ``given``; NaN is unknown."""
    return vars(forecaster).get("_condition")


def _follows(forecaster: GLIDEForecaster) -> bool:
    fixed = forecaster.get_config().get("fixed_dependence", False)
    check_choice("fixed_dependence", fixed, [False, True])
    return not fixed


def given[Forecaster: GLIDEForecaster](forecaster: Forecaster, values: Any) -> Forecaster:
    """Return a copy that holds these future values, besides any that it was given before."""
    forecaster.check_is_fitted()
    copy, store = snapshot(forecaster), forecaster._store
    # sktime changes its settings in place.
    copy.__dict__.update({k: v.copy() for k, v in vars(copy).items() if isinstance(v, dict)})
    if values is None:
        raise TypeError("values is None. Pass future values, shaped as y.")
    rows = store.layout.read(copy._as_frame(values, "y"), "values", partial=True)
    rows, stop = rows[~np.isnan(rows.values).all(axis=1)], store.history.stop
    if not len(rows.row):
        return copy
    if rows.row.min() < stop or rows.row.max() >= stop + MAX_GIVEN_STEPS:
        raise ValueError(
            f"values must lie 1 to {MAX_GIVEN_STEPS} steps after the cutoff, {store.cutoff[0]}. "
            "Drop the others; values up to the cutoff belong in update."
        )
    earlier = store.history.values[:0] if (held := _told(copy)) is None else held.T
    told = padded(earlier, max(len(earlier), int(rows.row.max()) + 1 - stop))
    rows.write(told.reshape(len(told), store.layout.n_instances, -1), stop, gaps=False)
    copy.__dict__["_condition"] = told.T
    return copy


def with_given_rows(forecaster: GLIDEForecaster, rows: np.ndarray) -> np.ndarray:
    """Add the rows of given values, whose own forecasts any forecast after the cutoff needs."""
    told, stop = _told(forecaster), forecaster._store.history.stop
    if told is None or rows.max() < stop:
        return rows
    return np.union1d(rows, stop + np.flatnonzero(~np.isnan(told).all(0)))


def refuse_if_given(forecaster: Any, action: str) -> None:
    """Refuse what a condition, which belongs to one cutoff, would make wrong."""
    if _told(forecaster) is not None:
        raise ValueError(
            f"A forecaster from given() cannot {action}. Use the original one, and call given() "
            "on it again afterwards."
        )


def summarised(
    forecaster: GLIDEForecaster,
    history: RowBuffer,
    origins: np.ndarray,
    steps: int,
    summary: Callable[[Distribution], np.ndarray],
    calibrated: bool = True,
) -> np.ndarray:
    """Return (origin, step, series, ...), given a summary of (origin, series, step, ...)."""
    model, told, follows = forecaster._model, _told(forecaster), _follows(forecaster)
    model, parts = model.aware_of(history), []  # a backtest has rows that no update brought
    with model.reading(history, forecaster._store.calendar) as source:
        if told is not None and origins[0] == history.stop:
            _check_steps(steps)
            found = at_cutoff(model, source, steps, told, follows)[0]
            return summary(found.at_steps(np.arange(steps))).swapaxes(1, 2)
        for block in blocks(len(origins), history.values.shape[1] * steps, _CELLS_AT_ONCE):
            found = up_to_date(model, source, origins[block], steps, calibrated, follows)
            parts.append(summary(found).swapaxes(1, 2))
    return np.concatenate(parts)


def _joint(
    forecaster: GLIDEForecaster, rows: np.ndarray, X: Any
) -> tuple[Distribution, Dependence | Conditioned, np.ndarray]:
    """Return these rows' marginals, their dependence, and their steps counted from 0."""
    store, model, follows = forecaster._store, forecaster._model, _follows(forecaster)
    told, steps = _told(forecaster), rows - store.history.stop
    if steps[0] < 0:
        raise ValueError(
            f"A joint forecast starts after the cutoff, {store.cutoff[0]}. Pass an fh of later "
            "times only."
        )
    _check_steps(farthest := int(steps[-1]) + 1)
    with model.reading(forecaster._with_covariates(X, rows), store.calendar) as source:
        found, dependence = at_cutoff(model, source, farthest, told, follows)
    forecaster._finite(found.marginals.quantiles)
    return found.at_steps(steps), dependence, steps


def means(forecaster: GLIDEForecaster, fh: ForecastingHorizon, X: Any) -> Any:
    """Answer ``predict_mean``."""
    forecast = partial(summarised, forecaster, summary=moments.means)
    return forecaster._like_y(forecaster._labelled(fh, X, forecast))


def samples(
    forecaster: GLIDEForecaster, fh: ForecastingHorizon, X: Any, count: int, seed: RandomState
) -> Any:
    """Answer ``predict_samples``."""
    check_integer("n_samples", count, 1)
    rng = resolve_rng(forecaster.random_state if seed is None else seed)
    rows, layout = forecaster._store.rows(fh), forecaster._store.layout
    size = int(count) * len(rows) * len(layout.series)
    _check_size(size, MAX_SAMPLED_VALUES, "Draw them in batches, each with its own seed")
    marginals, dependence, steps = _joint(forecaster, rows, X)
    values = paths(marginals, dependence, steps, count, rng)
    by_column = values.reshape(layout.n_instances, -1, *values.shape[1:]).transpose(1, 2, 0, 3)
    index = product(pd.RangeIndex(count, name="sample"), layout.index(rows))
    frame = pd.DataFrame(by_column.reshape(-1, len(index)).T, index, layout.columns, copy=False)
    return forecaster._like_y(frame) if forecaster._container == "pd.Series" else frame


def between_series(forecaster: GLIDEForecaster, fh: ForecastingHorizon, X: Any) -> pd.DataFrame:
    """Answer ``predict_cov``."""
    store, model = forecaster._store, forecaster._model
    rows, series = store.rows(fh), store.layout.series
    remedy = "Ask for fewer steps, or use predict_samples, whose cost is linear in the series"
    _check_size(len(rows) * len(series) ** 2, MAX_MATRIX_CELLS, remedy)
    marginals, dependence, steps = _joint(forecaster, rows, X)
    terms = moments.expansion(marginals)[1][0].swapaxes(0, 1)
    if _told(forecaster) is None and store.coder is None:
        with model.reading(store.history, store.calendar) as source:
            noise = noise_variances(model, source, _follows(forecaster))
        terms = moments.with_variances(terms, *noise)
    values = forecaster._finite(moments.covariances(terms, dependence.between_series(steps)))
    named = series.rename("series") if series.names == [None] else series
    index = product(store.layout.grid.times(rows).rename("time"), named)
    return pd.DataFrame(values.reshape(len(index), -1), index, series)


def between_steps(forecaster: GLIDEForecaster, fh: ForecastingHorizon, X: Any) -> pd.DataFrame:
    """Answer ``predict_var(cov=True)``."""
    rows, layout = forecaster._store.rows(fh), forecaster._store.layout
    _check_size(len(layout.series) * len(rows) ** 2, MAX_MATRIX_CELLS, "Ask for fewer steps")
    marginals, dependence, steps = _joint(forecaster, rows, X)
    terms = moments.expansion(marginals)[1][0]
    values = forecaster._finite(moments.covariances(terms, dependence.between_steps(steps)))
    columns = pd.MultiIndex.from_product([layout.columns.tolist(), layout.grid.times(rows)])
    return layout.frame(values.swapaxes(0, 1), rows, columns)


def distribution(
    forecaster: GLIDEForecaster, fh: ForecastingHorizon, X: Any, marginal: bool
) -> Any:
    """Answer ``predict_proba``."""
    # Importing skpro is slow, so it waits until a distribution is asked for.
    from sktime_glide.forecasting.distribution import ForecastDistribution, packed, unpacked

    rows, layout, draw = forecaster._store.rows(fh), forecaster._store.layout, None
    history = forecaster._with_covariates(X, rows)
    cells = forecaster._at_rows(history, rows, partial(summarised, forecaster, summary=packed))
    forecaster._finite(unpacked(cells).marginals.quantiles)
    table = layout.frame(cells, rows, pd.RangeIndex(len(layout.columns) * cells.shape[-1]))
    places = np.arange(len(layout.series) * len(rows)).reshape(-1, len(rows)).T
    if not marginal:
        draw = partial(paths, *_joint(forecaster, rows, X))
    return ForecastDistribution(
        table.to_numpy().reshape(len(table), len(layout.columns), -1),
        layout.frame(places, rows).to_numpy(),
        draw,
        table.index,
        layout.columns,
    )


def graphs(forecaster: GLIDEForecaster, start: Any, end: Any) -> pd.DataFrame:
    """Answer ``get_dependence_graph``."""
    forecaster.check_is_fitted()
    store, layout, rows = forecaster._store, forecaster._store.layout, forecaster._span(start, end)
    _check_size(len(rows) * len(layout.series) ** 2, MAX_MATRIX_CELLS, "Ask for a shorter span")
    with forecaster._model.reading(store.history, store.calendar) as source:
        found = dependences(forecaster._model, source, rows + 1, 1, _follows(forecaster))
        stack = np.concatenate([one.between_series(np.zeros(1, int)) for one in found])
    return layout.graph(stack[0]) if start is None else layout.graphs(stack, rows)


def anomalies(forecaster: GLIDEForecaster, start: Any, end: Any, alpha: float) -> pd.DataFrame:
    """Answer ``get_anomalies``."""
    forecaster.check_is_fitted()
    if not isinstance(alpha, Real) or not 0 < alpha < 1:
        raise ValueError(f"alpha must be a number between 0 and 1; found {alpha!r}.")
    store, model = forecaster._store, forecaster._model
    held, grid = store.history, store.layout.grid
    first, stop = grid.between(start, end, held.start, held.stop)
    if stop - held.start < FEWEST_JUDGED_ROWS:
        raise ValueError(
            f"Only {stop - held.start} rows are held up to the end, too few to tell what is usual. "
            f"At least {FEWEST_JUDGED_ROWS} are needed."
        )
    with model.reading(held, store.calendar) as source:
        expected, p_values = expectations(model, source, first, stop)
    rows, series = listed = np.nonzero(p_values < alpha)
    found = {
        "value": held.values[first - held.start :][listed],
        "expected": expected[listed],
        "p_value": p_values[listed],
    }
    labels = series_columns(store.layout, series, ["time", *found])
    return pd.DataFrame({"time": grid.times(np.arange(first, stop))[rows]} | labels | found)


def _check_steps(steps: int) -> None:
    if steps > MAX_JOINT_STEPS:
        raise ValueError(
            f"fh reaches {steps} steps ahead; a joint forecast's limit is {MAX_JOINT_STEPS}."
        )


def _check_size(size: int, limit: int, remedy: str) -> None:
    if size > limit:
        raise ValueError(
            f"The result would hold {size:,} values; the limit is {limit:,}. {remedy}."
        )
