"""Checks of an index, and its split into instances and times without building a tuple."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api import types

from sktime_glide._checks import listing

DATED = pd.DatetimeIndex | pd.PeriodIndex
_LAST_CLOCK_CHANGE_HOUR = 3


class PanelIndex(NamedTuple):
    """A MultiIndex as its distinct instances and times, and each row's position among them."""

    instances: pd.Index  # in order of appearance
    instance: np.ndarray
    times: pd.Index  # sorted
    time: np.ndarray


def check_times(index: pd.Index, name: str) -> None:
    """Refuse times of an unknown type, and missing, repeated or unordered ones."""
    if isinstance(index, pd.MultiIndex):
        split_panel(index, name)
        return
    _check_type(index, name)
    if index.hasnans:
        raise _no_time(index.isna(), name)
    if not index.is_unique:
        raise _duplicates(index, name)
    if not index.is_monotonic_increasing:
        raise _unsorted(index[1:][index[1:] < index[:-1]][0], name)


def split_panel(index: pd.MultiIndex, name: str) -> PanelIndex:
    """Check a MultiIndex as :func:`check_times` does, and split it."""
    level, codes = index.levels[-1], index.codes[-1]
    if not isinstance(level, DATED) and any(isinstance(other, DATED) for other in index.levels):
        raise TypeError(
            f"The times of {name} must be the last level of its index, but an earlier level holds "
            "the dates. Call swaplevel().sort_index(), or make those labels text."
        )
    _check_type(level, name)
    if codes.min(initial=0) < 0:
        raise _no_time(codes < 0, name)
    used = np.zeros(len(level), bool)
    used[codes] = True
    times = level if used.all() and level.is_monotonic_increasing else level[used].sort_values()
    time = codes if times is level else times.get_indexer(level).astype(codes.dtype)[codes]

    instances, instance, grouped = _instances(index)
    order = slice(None) if grouped else np.argsort(instance, kind="stable")
    owner, ordered = instance[order], time[order]
    if (backward := (owner[1:] == owner[:-1]) & (ordered[1:] <= ordered[:-1])).any():
        if not index.is_unique:
            raise _duplicates(index, name)
        raise _unsorted(index[np.arange(len(index))[order][backward.argmax() + 1]], name)
    return PanelIndex(instances, instance, times, time)


def _instances(index: pd.MultiIndex) -> tuple[pd.Index, np.ndarray, bool]:
    """Return the instances, each row's one, and whether the rows of each stand together."""
    starts_run = np.zeros(len(index), bool)
    starts_run[:1] = True
    for codes in index.codes[:-1]:
        starts_run[1:] |= codes[1:] != codes[:-1]
    heads, shape = np.flatnonzero(starts_run), np.add(index.levshape[:-1], 1)
    # Codes are shifted by one, since -1 stands for a missing label.
    keys = np.ravel_multi_index([codes[heads] + np.int32(1) for codes in index.codes[:-1]], shape)
    run_instance, distinct = pd.factorize(keys)
    instances = pd.MultiIndex(
        index.levels[:-1],
        np.subtract(np.unravel_index(distinct, shape), 1),
        names=index.names[:-1],
        verify_integrity=False,
    )
    return (
        instances if instances.nlevels > 1 else instances.get_level_values(0),
        run_instance.astype(np.int32).repeat(np.diff(heads, append=len(index))),
        len(distinct) == len(heads),
    )


def product(outer: pd.Index, inner: pd.Index) -> pd.MultiIndex:
    """Pair each label of ``outer`` with each of ``inner``, keeping the levels of both."""
    first, second = (
        part if isinstance(part, pd.MultiIndex) else pd.MultiIndex.from_arrays([part])
        for part in (outer, inner)
    )
    return pd.MultiIndex(
        [*first.levels, *second.levels],
        [codes.repeat(len(inner)) for codes in first.codes]
        + [np.tile(codes, len(outer)) for codes in second.codes],
        names=[*first.names, *second.names],
        verify_integrity=False,
    )


def _check_type(times: pd.Index, name: str) -> None:
    if not (isinstance(times, DATED) or types.is_integer_dtype(times)):
        raise TypeError(
            f"The times of {name} must be integers, dates or periods; found type {times.dtype}. "
            "Convert the index with pd.to_datetime, or number the rows with reset_index(drop=True)."
        )


def _no_time(missing: np.ndarray, name: str) -> ValueError:
    return ValueError(f"Row {missing.argmax()} of {name} has no time. Drop the row or give it one.")


def _unsorted(label: object, name: str) -> TypeError:
    return TypeError(
        f"The times of {name} are not sorted in increasing order: {label} comes after a later "
        "time. Call sort_index() first."
    )


def _duplicates(index: pd.Index, name: str) -> ValueError:
    repeated = index[index.duplicated()]
    times = repeated.get_level_values(-1)
    advice = f"Keep one row for each, as {name}[~{name}.index.duplicated(keep='last')] does."
    if 3 * len(repeated) > len(index):
        advice += " If the rows belong to several series, use set_index([series, time])."
    elif isinstance(times, pd.DatetimeIndex) and _may_be_a_clock_change(index, times):
        advice += (
            " If they come from a clock change, give the index its time zone with "
            "tz_localize(zone, ambiguous='infer')."
            if times.tz is None
            else " If tz_localize moved them there at a clock change, the times were not in "
            f"{times.tz}: localise them to the zone that they were recorded in, such as UTC."
        )
    return ValueError(f"{name} has duplicate times: {listing(repeated.unique())}. {advice}")


def _may_be_a_clock_change(index: pd.Index, repeated: pd.DatetimeIndex) -> bool:
    """Clocks change around midnight and in the small hours, and repeat no row of daily data."""
    at_night = ((repeated.hour + 1) % 24 <= _LAST_CLOCK_CHANGE_HOUR + 1).all()
    return bool(at_night) and index.get_level_values(-1).hour.nunique() > 1
