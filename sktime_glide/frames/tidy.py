"""The labels of series as columns of a tidy table."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from sktime_glide.frames.layout import Layout


def series_columns(
    layout: Layout, positions: np.ndarray, taken: Iterable[Any] = ()
) -> dict[Any, pd.Index]:
    """Name the series at ``positions``, one for each row of a table.

    ``series`` holds the whole name, which in a panel is a tuple. A panel also gets a column for
    each level of its instances (``level_0`` and so on if unnamed), and ``column``. A name that is
    among ``taken``, the table's other columns, gets an underscore at its end.
    """
    series = layout.series
    columns = {"series": series.to_flat_index()[positions]}
    if layout.instances is None:
        return columns
    unnamed = [f"level_{k}" for k in range(layout.instances.nlevels)]
    unnamed += ["column", *(f"column_{k}" for k in range(1, layout.columns.nlevels))]
    taken = set(taken)
    for level, (name, default) in enumerate(zip(series.names, unnamed, strict=True)):
        name = default if name is None else name
        while name in taken or name in columns:
            name = f"{name}_"
        columns[name] = series.get_level_values(level)[positions]
    return columns
