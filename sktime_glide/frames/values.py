"""Checks of a frame's labels and values."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from sktime_glide._checks import listing

_NUMBERS = {"empty", "integer", "floating", "mixed-integer-float", "decimal", "boolean"}


def as_frame(data: Any, name: str) -> pd.DataFrame:
    """View a Series, a DataFrame or a 1-D or 2-D array as a DataFrame with unique columns."""
    if isinstance(data, pd.Series):
        return data.to_frame()
    if isinstance(data, np.ndarray) and data.ndim in (1, 2):
        return pd.DataFrame(data)
    if not isinstance(data, pd.DataFrame):
        raise TypeError(
            f"{name} must be a pandas DataFrame or Series, or a 1-D or 2-D array, with one row "
            f"per time; found {type(data).__name__}."
        )
    if not data.columns.is_unique:
        repeated = listing(data.columns[data.columns.duplicated()].unique())
        raise ValueError(f"{name} repeats the column names {repeated}. Give each its own name.")
    return data


def check_times(index: pd.Index, name: str) -> None:
    """Refuse times of an unknown type, and missing, repeated or unordered ones."""
    times, dated = index.get_level_values(-1), pd.DatetimeIndex | pd.PeriodIndex
    levels = getattr(index, "levels", ())
    if not isinstance(times, dated) and any(isinstance(level, dated) for level in levels):
        raise TypeError(
            f"The times of {name} must be the last level of its index, but an earlier level holds "
            "the dates. Call swaplevel().sort_index(), or make those labels text."
        )
    if not (isinstance(times, dated) or types.is_integer_dtype(times)):
        raise TypeError(
            f"The times of {name} must be integers, dates or periods; found type {times.dtype}. "
            "Convert the index with pd.to_datetime, or number the rows with reset_index(drop=True)."
        )
    if times.hasnans:
        row = np.flatnonzero(times.isna())[0]
        raise ValueError(f"Row {row} of {name} has no time. Drop the row or give it one.")
    if not index.is_unique:
        raise ValueError(
            f"{name} has duplicate times: {listing(index[index.duplicated()].unique())}. Keep one "
            "row for each; if they come from a clock change, give the index its time zone."
        )
    if isinstance(index, pd.MultiIndex):
        instance = np.ravel_multi_index(np.add(index.codes[:-1], 1), np.add(index.levshape[:-1], 1))
        order = np.argsort(instance, kind="stable")
        backward = (np.diff(instance[order]) == 0) & (times[order[1:]] < times[order[:-1]])
        late = order[1:][backward]
    else:
        late = [] if index.is_monotonic_increasing else np.flatnonzero(index[1:] < index[:-1]) + 1
    if len(late):
        raise TypeError(
            f"The times of {name} are not sorted in increasing order: {index[late[0]]} comes after "
            "a later time. Call sort_index() first."
        )


def is_number_column(column: pd.Series) -> bool:
    """Tell real numbers and booleans, in any container, from text, dates and categories."""
    if column.dtype == object:
        return types.infer_dtype(column, skipna=True) in _NUMBERS
    return column.dtype.kind in "biuf"


def to_floats(frame: pd.DataFrame, name: str) -> np.ndarray:
    """Return float64 values with NaN for gaps; refuse text and infinity by column and row."""
    dtypes = set(frame.dtypes.to_numpy())
    if any(dtype.kind not in "biuf" for dtype in dtypes):
        other = [label for label, column in frame.items() if not is_number_column(column)]
        if other:
            raise TypeError(
                f"{name} must hold numbers, but these columns hold text, dates or categorical "
                f"values: {listing(other)}. Drop them or convert them with pd.to_numeric."
            )
        frame = frame.astype(object).where(frame.notna(), np.nan)
    plain = all(isinstance(dtype, np.dtype) for dtype in dtypes)
    values = frame.to_numpy(float) if plain else frame.to_numpy(float, na_value=np.nan)
    if np.isinf(values).any():
        row, column = np.argwhere(np.isinf(values))[0]
        raise ValueError(
            f"{name} is infinite in column {frame.columns[column]!r} at row {frame.index[row]}. "
            "Replace infinite values with NaN to treat them as gaps."
        )
    return values


def align_columns(frame: pd.DataFrame, columns: pd.Index, name: str) -> pd.DataFrame:
    """Order the columns as in ``fit``, naming any that are missing or extra."""
    if frame.columns.equals(columns):
        return frame
    missing = [label for label in columns if label not in frame.columns]
    extra = [label for label in frame.columns if label not in columns]
    if missing or extra:
        kinds = {"missing": missing, "extra": extra}
        found = "; ".join(f"{kind}: {listing(labels)}" for kind, labels in kinds.items() if labels)
        raise ValueError(
            f"The columns of {name} differ from those seen in fit ({found}). Pass the same "
            "columns, with NaN where a value is unknown, or fit again."
        )
    return frame.loc[:, columns]
