"""The kinds of container in which rows arrive."""

from typing import Any

import numpy as np
import pandas as pd

_POLARS_INDEX = "__index__"  # sktime's prefix for the columns that stand for an index


def is_plain(data: Any) -> bool:
    """Tell frames and 2-D arrays from the containers that sktime has to convert."""
    if isinstance(data, pd.DataFrame):
        return not (data.size and isinstance(data.iat[0, 0], pd.Series))
    return isinstance(data, pd.Series) or (isinstance(data, np.ndarray) and data.ndim <= 2)


def is_unlabelled(data: Any) -> bool:
    """Tell the containers whose rows have no times: arrays, and polars data without an index."""
    if not type(data).__module__.startswith("polars"):
        return isinstance(data, np.ndarray)
    return not any(name.startswith(_POLARS_INDEX) for name in getattr(data, "columns", ()))


def n_times(data: Any) -> int:
    """Count the rows of an unlabelled container; a 3-D array is (instance, column, time)."""
    return data.shape[-1] if len(data.shape) == 3 else len(data)


def rows_from(data: Any, start: int) -> Any:
    """Drop the first rows of an unlabelled container."""
    return data[..., start:] if len(data.shape) == 3 else data[start:]


def refuse_time_column(data: Any, name: str) -> None:
    """Refuse a polars frame whose times sktime would take for a variable."""
    if is_unlabelled(data):
        for label, dtype in getattr(data, "schema", {}).items():
            if dtype.is_temporal():
                raise TypeError(
                    f"{name} holds its dates in the column {label!r}, but they belong in an "
                    f"index. Run: {name} = {name}.to_pandas().set_index({label!r})"
                )
