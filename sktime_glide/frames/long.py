"""Long tables, as a warehouse keeps them: a row for each id and time."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from sktime_glide._checks import listing
from sktime_glide.frames.absent import refuse_absent_zeros
from sktime_glide.frames.covariates import as_names
from sktime_glide.frames.grid import TimeGrid
from sktime_glide.frames.index import DATED, product, split_panel
from sktime_glide.frames.layout import Rows
from sktime_glide.frames.steps import find_step
from sktime_glide.frames.tidy import as_text, of_one_type, unused
from sktime_glide.frames.values import (
    POLARS_INDEX,
    as_frame,
    as_pandas,
    is_number_column,
    to_floats,
)

CHANCE = np.log(1000)  # a step of several days needs these log odds against single days
LONGEST_LULL = 730  # days without a row; a longer gap is taken for a mistyped date


def from_long(table: Any, time: Any, series: Any, fill_value: float | None = None) -> pd.DataFrame:
    """Turn a table of ids, times and values into a panel, for use as ``y`` or ``X``.

    Parameters
    ----------
    table : pandas or polars DataFrame, or Arrow table
        One row for each series and time, in any order.
    time : column name
        Dates, ISO 8601 text, periods or integers.
    series : column name or list of them
        The ids. All other columns are values.
    fill_value : float, optional
        What an absent row stands for: 0 in a table that omits its zeros, or ``np.nan`` if it is
        unknown. Every series then gets each time from the table's first to its last. By default
        absent rows stay absent, and a table in which they may be zeros is refused.

    Returns
    -------
    pd.DataFrame
        Sorted and indexed by the ids and the time, with numbers as floats.

    Examples
    --------
    >>> sales = pd.DataFrame({"shop": ["a", "a", "b"], "day": [1, 3, 2], "units": [4, 1, 2]})
    >>> from_long(sales, time="day", series="shop", fill_value=0)["units"].tolist()
    [4.0, 0.0, 1.0, 0.0, 2.0, 0.0]
    """
    check_fill_value(fill_value)
    frame = as_panel(table, time, series, "table")
    if fill_value is not None:
        return filled(frame, every_time(frame.index.unique(-1)), fill_value)
    panel = split_panel(frame.index, "table")
    if (numbers := frame.select_dtypes(float).to_numpy()).size:
        refuse_absent_zeros(Rows(panel.time.astype(int), panel.instance, numbers), "table")
    return frame


def check_fill_value(fill_value: Any) -> None:
    """Refuse anything but a number, NaN or None."""
    if fill_value is not None and not isinstance(fill_value, Real):
        raise ValueError(f"fill_value must be a number, np.nan or None; found {fill_value!r}.")


def check_columns(table: Any, names: list[Any], name: str) -> None:
    """Refuse a table that lacks one of these columns, or has no other."""
    if missing := [label for label in names if label not in table.columns]:
        raise ValueError(
            f"{name} has no column {listing(missing)}; it has {listing(table.columns, 12)}."
        )
    if set(table.columns) == set(names):
        raise ValueError(f"{name} has no column of values besides {listing(names)}.")


def as_panel(table: Any, time: Any, series: Any, name: str) -> pd.DataFrame:
    """Check a long table, and index it by its ids and times. Absent rows stay absent."""
    table, ids = as_frame(as_pandas(table), name), as_names(series)
    keys = [*ids, time]
    if not ids or len(set(keys)) < len(keys):
        raise ValueError(f"series must name one or more columns other than time; found {series!r}.")
    check_columns(table, keys, name)
    if not len(table):
        raise ValueError(f"{name} has no rows. Pass at least one.")
    if blank := [label for label in keys if table[label].hasnans]:
        raise ValueError(f"{name} has blanks in {listing(blank)}. Drop those rows or fill them in.")
    levels = [*(_as_ids(table[label]) for label in ids), as_times(table[time])]
    frame = table.drop(columns=keys).set_axis(pd.MultiIndex.from_arrays(levels, names=keys))
    if not frame.index.is_unique:
        raise ValueError(
            f"{name} has several rows for {listing(frame.index[frame.index.duplicated()], 2)}. "
            f"Name every id column in series, or add the rows up with "
            f"groupby({keys!r}, as_index=False).sum()."
        )
    numbers = [label for label, column in frame.items() if is_number_column(column)]
    frame[numbers] = to_floats(frame[numbers], name)
    return frame.sort_index()


def _as_ids(column: pd.Series) -> pd.Index:
    """Give ids the same plain type from whichever library they came."""
    codes, distinct = pd.factorize(column)
    return pd.Index(distinct.tolist(), tupleize_cols=False)[codes]


def as_times(column: pd.Series) -> pd.Index:
    """Read a column of dates, ISO 8601 text, periods or integers, from any library."""
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    times = pd.Index(distinct.tolist())
    if not isinstance(times, DATED) and times.dtype.kind != "i":
        try:
            times = pd.to_datetime(times.map(str), format="ISO8601")
        except ValueError as error:
            raise TypeError(
                f"The column {column.name!r} must hold dates, ISO 8601 text in one time zone, "
                f"periods or integers; found {listing(distinct, 3)}. Convert it with "
                "pd.to_datetime."
            ) from error
    return times[codes].rename(column.name)


def every_time(times: pd.Index) -> pd.Index:
    """Return the regular grid from the first of these distinct times to the last."""
    times = times.sort_values()
    if len(times) == 1:
        return times
    step = find_step(times, "table", panel=True)
    # A slow item's few days may lie far apart, or by chance at equal distances.
    by_chance = isinstance(step, pd.offsets.Day) and (len(times) - 1) * np.log(step.n) < CHANCE
    if by_chance and (times[1:] - times[:-1]).max().days <= LONGEST_LULL:
        grid = TimeGrid(times[:1], pd.offsets.Day())
    else:
        grid = TimeGrid.infer(times, "table", panel=True)
    return grid.times(np.arange(grid.rows(times, "table")[-1] + 1))


def filled(frame: pd.DataFrame, times: pd.Index, fill_value: float) -> pd.DataFrame:
    """Give every instance a row at each of ``times``. Text is left blank in the new rows."""
    panel = split_panel(frame.index, "table")
    index = product(panel.instances, times)
    places = panel.instance.astype(int) * len(times) + times.get_indexer(panel.times)[panel.time]
    numbered, every = frame.set_axis(places), pd.RangeIndex(len(index))
    numbers = numbered.select_dtypes(float).reindex(every, fill_value=fill_value)
    others = numbered.select_dtypes(exclude=float).reindex(every)
    return pd.concat([numbers, others], axis=1)[frame.columns].set_axis(index)


def to_long(result: Any) -> pd.DataFrame:
    """Flatten a forecaster's result into a table that SQL and parquet can store.

    Each level of the index becomes a column. A panel keeps a column for each variable, and
    quantiles and intervals are named like ``units_q0.1`` and ``units_lower0.9``. Where the columns
    are series, they become rows, with the columns ``series`` and ``value``, or ``q0.1`` and so on.
    Graphs and covariances get a row for each pair. Labels of mixed types become text.

    Parameters
    ----------
    result : pd.DataFrame or pd.Series
        Forecasts, quantiles, intervals, samples, covariances, graphs, or a table such as
        ``explain`` gives.

    Examples
    --------
    >>> forecast = pd.DataFrame({"a": [1.0], "b": [2.0]}, index=[30])
    >>> to_long(forecast).to_dict("list")
    {'time': [30, 30], 'series': ['a', 'b'], 'value': [1.0, 2.0]}
    """
    if isinstance(result, pd.Series):
        result = result.to_frame("value" if result.name is None else result.name)
        return _storable(result)
    frame = as_frame(as_pandas(result), "result")
    if levels := [name for name in frame.columns if str(name).startswith(POLARS_INDEX)]:
        given = (name.removeprefix(POLARS_INDEX) for name in levels)
        frame = frame.set_index(levels).rename_axis([None if k.isdigit() else k for k in given])
    index, floats = frame.index, [dtype.kind == "f" for dtype in frame.dtypes]
    if index.names == [None] and index.dtype.kind == "i" and not all(floats):
        return _storable(frame, index=False)  # it is long already
    header, statistics = _statistics(frame.columns)
    is_panel = index.nlevels > 1 + (index.names[0] == "sample")
    if is_panel and header.nlevels == 1 and not _pairs_series(index, header):
        names = header if statistics is None else header.map(as_text) + "_" + statistics
        return _storable(frame.set_axis(names, axis=1))
    return _storable(_stacked(frame, header, statistics))


def _pairs_series(index: pd.MultiIndex, header: pd.Index) -> bool:
    """Tell matrices that are stacked by time from a panel, whose times come last."""
    return index.nlevels > 1 and index.names[0] == "time" and header.isin(index.droplevel(0)).all()


def _statistics(columns: pd.Index) -> tuple[pd.Index, pd.Index | None]:
    """Split sktime's header of quantiles or intervals into variables and names such as q0.1."""
    if columns.nlevels == 3 and set(columns.get_level_values(2)) == {"lower", "upper"}:
        return columns.get_level_values(0), pd.Index([f"{end}{p}" for _, p, end in columns])
    if columns.nlevels == 2 and all(isinstance(p, float) and 0 <= p <= 1 for _, p in columns):
        return columns.get_level_values(0), pd.Index([f"q{p}" for _, p in columns])
    return columns, None


def _stacked(frame: pd.DataFrame, header: pd.Index, statistics: pd.Index | None) -> pd.DataFrame:
    """Move the labels of the columns into the rows; each statistic keeps a column."""
    names, labels, values = ["value"], header, frame.to_numpy()
    if statistics is not None:
        (series, labels), (kinds, names) = header.factorize(), statistics.factorize()
        values = np.full((len(frame), len(labels), len(names)), np.nan)
        labels, values[:, series, kinds] = labels.rename(header.name), frame.to_numpy()
    levels = [labels.get_level_values(k) for k in range(labels.nlevels)]
    roles = [
        level.name or ("series" if not isinstance(level, DATED) else "time" if k else "cutoff")
        for k, level in enumerate(levels)
    ]
    index = product(_named(frame.index), labels.set_names(roles))
    return pd.DataFrame(values.reshape(len(index), -1), index, names)


def _named(index: pd.Index) -> pd.Index:
    """Name the unnamed levels of a result's index: its times are last, or else come first."""
    last = "column" if "time" in index.names else "time"
    outer = index.names[0] in ("sample", "time")  # these stand before the instances
    defaults = [*(f"level_{k - outer}" for k in range(index.nlevels - 1)), last]
    return index.set_names(
        [name or other for name, other in zip(index.names, defaults, strict=True)]
    )


def _storable(frame: pd.DataFrame, index: bool = True) -> pd.DataFrame:
    """Return plain columns with distinct names, the levels of the index first."""
    labels = _named(frame.index)
    levels = [labels.get_level_values(k) for k in range(labels.nlevels if index else 0)]
    table: dict[str, Any] = {}
    for name, column in [*((level.name, level) for level in levels), *frame.items()]:
        plain = of_one_type(pd.Index(column.array)) if column.dtype == object else column
        table[unused(as_text(name), table)] = plain.array
    return pd.DataFrame(table)
