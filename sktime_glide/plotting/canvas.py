"""What the plots share: axes, time axes, and users' names as plain text."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib import dates
from matplotlib.axes import Axes

_LONGEST = 28


def canvas(ax: Any, size: tuple[float, float], rows: int = 1, columns: int = 1) -> tuple[Any, Any]:
    """Return the flat axes to draw on, and what the plot returns: as sktime's, ``ax`` if given."""
    if ax is not None:
        return np.ravel(ax), ax
    figure, axes = plt.subplots(rows, columns, figsize=size, layout="constrained")
    return np.ravel(axes), (figure, axes)


def plain(name: Any) -> str:
    """Shorten a name in its middle, and keep matplotlib from reading it as mathematics."""
    text = " / ".join(map(str, name)) if isinstance(name, tuple) else str(name)
    if len(text) > _LONGEST:
        text = f"{text[: _LONGEST // 2]}…{text[1 - _LONGEST // 2 :]}"
    return text.replace("$", r"\$")


def positions(times: pd.Index) -> pd.Index:
    """Return times that matplotlib can place."""
    return times.to_timestamp() if isinstance(times, pd.PeriodIndex) else times


def time_axis(ax: Axes, times: pd.Index) -> None:
    """Label dates briefly, in their own time zone."""
    if isinstance(positions(times), pd.DatetimeIndex):
        zone = getattr(times, "tz", None)
        locator = dates.AutoDateLocator(zone, minticks=3, maxticks=7)
        ax.xaxis.set_major_locator(locator)
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, zone))
