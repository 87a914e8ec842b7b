"""The rows, origins and covariates on which every model is scored."""

import math
import warnings
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sktime_glide import datasets
from sktime_glide._checks import check_choice, listing
from sktime_glide.datasets.loaders import SOURCES
from sktime_glide.frames import as_frame, check_times, read_frame
from sktime_glide.frames.index import product
from sktime_glide.transformations.transformer import past_only_columns

_GENERATED = {
    "syn-s": datasets.NPR("static"),
    "syn-d": datasets.NPR("dynamic"),
    "switching": datasets.Switching(),
}
_HOURS_IN_WEEK = 168
_LEAST_SHARE_WITH_X = 0.5


@dataclass(frozen=True)
class Task:
    """One data set on its grid, and how it is backtested."""

    y: pd.DataFrame  # a column for each series, instance by instance
    X: pd.DataFrame | None  # on the times of y; for a panel, on those of each instance in turn
    columns: pd.Index  # of each instance in X
    past_only: list[Any]  # the columns of X that are not known ahead
    origins: range  # the first row of each forecast
    horizon: int
    season: int  # the lag of the seasonal errors' scale
    refit: bool  # whether every model is fitted again at each origin


def named_data(data: Any) -> Mapping[Any, Any]:
    """Return the data sets by name, loading those that are only named."""
    if not isinstance(data, str | list | tuple):
        return data if isinstance(data, Mapping) else {"data": data}
    names = [data] if isinstance(data, str) else data
    for name in names:
        check_choice("data", name, [*SOURCES, *_GENERATED], "a DataFrame")
    return {
        name: getattr(datasets, f"load_{name}")() if name in SOURCES else _GENERATED[name]["y"]
        for name in names
    }


def make_task(
    data: Any,
    X: Any,
    past_only: Collection[Any],
    *,
    spread: Callable[[int], range],
    horizon: int,
    season: int | None,
    refit: bool,
) -> Task:
    """Put the data on its grid, with one column for each series; ``spread`` gives the origins."""
    layout, values = read_frame(data)
    times = layout.grid.times(np.arange(len(values)))
    names = layout.series if layout.series.nlevels == 1 else layout.series.map(str)
    origins = spread(len(values))
    y, instances = pd.DataFrame(values, times, names), None if X is None else layout.instances
    # A model reads a panel with covariates by instance, so an instance is kept or left whole.
    together = 1 if instances is None else len(layout.columns)
    started = _started(y, origins[0], together)
    y = y.loc[:, started.repeat(together)]
    instances, columns = (
        (None, y.columns) if instances is None else (instances[started], layout.columns)
    )
    if season is None:
        cycles = layout.grid.calendar_periods()
        season = min((rows for rows in cycles if rows < origins[0]), default=1)
    elif season >= origins[0]:
        raise ValueError(f"sp must be below the {origins[0]} training rows; found {season}.")
    X = None if X is None else _on_rows_of(y, instances, as_frame(X, "X"), origins[0])
    hidden = [] if X is None else past_only_columns(X, layout.columns, past_only)
    past_only = [] if X is None else [name for name in X.columns if name in hidden]
    return Task(y, X, columns, past_only, origins, horizon, int(season), refit)


def origin_rows(rows: int, test_size: float, most: int, horizon: int) -> range:
    """Return the first row of each forecast, on a stride that meets every hour of a week."""
    first, last = round(rows * (1 - test_size)), rows - horizon
    if last < first:
        raise ValueError(
            f"test_size={test_size} leaves {rows - first} of the {rows} rows, fewer than the "
            f"horizon of {horizon}. Raise test_size or shorten the horizons."
        )
    return range(first, last + 1, stride_through_cycles((last - first + 1) / most, _HOURS_IN_WEEK))


def stride_through_cycles(least: float, period: int) -> int:
    """Return the shortest stride of at least ``least`` that meets every phase of the period."""
    stride = math.ceil(least)
    while math.gcd(stride, period) != 1:
        stride += 1
    return stride


def _started(y: pd.DataFrame, training_rows: int, together: int) -> np.ndarray:
    """Mark the groups of ``together`` series with training rows: other errors have no scale."""
    started = y.iloc[:training_rows].notna().any().to_numpy().reshape(-1, together).all(axis=1)
    if not started.any():
        raise ValueError(f"No series has a value before {y.index[training_rows]}. Lower test_size.")
    if not started.all():
        warnings.warn(
            f"Left out for every model, having no value before the test rows start at "
            f"{y.index[training_rows]}: {listing(y.columns[~started.repeat(together)])}. Lower "
            "test_size to score them.",
            stacklevel=4,
        )
    return started


def _on_rows_of(
    y: pd.DataFrame, instances: pd.Index | None, X: pd.DataFrame, training_rows: int
) -> pd.DataFrame:
    """Give ``X`` a row for each instance and time. One indexed by time alone serves them all."""
    index = y.index if instances is None else product(instances, y.index)
    if X.index.nlevels not in (1, index.nlevels):
        raise ValueError(
            f"The index of X has {X.index.nlevels} levels, and the data's has {index.nlevels}. "
            "Give both the same index."
        )
    if X.index.nlevels == 1:
        check_times(X.index, "X")
    wanted = index if X.index.nlevels > 1 else index.get_level_values(-1)
    covered = wanted.isin(X.index).reshape(-1, len(y)).T  # (time, instance)
    observed = y.notna().to_numpy().reshape(*covered.shape, -1).any(axis=2)
    for part, rows in (("training", slice(training_rows)), ("test", slice(training_rows, None))):
        found = covered[rows][observed[rows]]
        if found.sum() < _LEAST_SHARE_WITH_X * len(found):
            raise ValueError(
                f"X has rows at only {found.mean():.0%} of the {part} times of the data: its index "
                f"starts with {X.index[0]!r}, and the data's with {wanted[0]!r}. Give both the "
                "same index, with NaN where a covariate is unknown."
            )
    return X.reindex(wanted).set_axis(index)
