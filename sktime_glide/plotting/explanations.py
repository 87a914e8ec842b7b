"""A forecast with the contributions that add up to it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from sktime_glide._checks import check_integer
from sktime_glide.plotting.canvas import (
    Shape,
    plain,
    positions,
    series_panels,
    side_legend,
    time_axis,
)

_MOST_PANELS = 4
_BAR_WIDTH = 0.8  # of a step
_COLOURS = ("C0", "C1", "C2", "C3", "C4", "C5", "C6", "C8", "C9")  # grey is for the rest
_UNSEEN = 0.01  # a source with less than this share of the largest one's size is not named


def plot_explanation(
    explanation: pd.DataFrame, *, series: Sequence[Any] | None = None, most: int = 6, ax: Any = None
) -> Any:
    """Draw each forecast, with its contributions stacked on its level and trend.

    Parameters
    ----------
    explanation : pd.DataFrame
        From ``explain``.
    series : list, optional
        The series to draw, as (instance, column) in a panel. By default the first 4.
    most : int, default=6
        The largest sources, up to 9, get colours of their own; the rest are added together.
    ax : array of Axes, optional
        One for each series.

    Returns
    -------
    (Figure, axes), or ``ax`` if it was given
    """
    check_integer("most", most, 1)
    codes, found = pd.factorize(explanation["series"])
    panels, result = series_panels(found.tolist(), series, _MOST_PANELS, _column, ax)
    colours: dict[Any, str] = {}
    for panel, k in panels:
        _draw(panel, explanation[codes == k], min(most, len(_COLOURS)), colours)
    return result


def _column(count: int) -> Shape:
    return (9, 0.6 + 2.8 * count), count, 1


def _colour(sources: list[Any], colours: dict[Any, str]) -> list[str]:
    """Give sources distinct colours: those of earlier panels if free, else the least used."""
    taken: dict[Any, str] = {}
    for source in sorted(sources, key=lambda source: source not in colours):
        free = [colour for colour in _COLOURS if colour not in taken.values()]
        usual = colours.setdefault(source, min(free, key=list(colours.values()).count))
        taken[source] = usual if usual in free else free[0]
    return [taken[source] for source in sources]


def _draw(ax: Any, table: pd.DataFrame, most: int, colours: dict[Any, str]) -> None:
    rows, times = pd.factorize(table["time"], sort=True)
    keys = pd.Series(list(zip(table["kind"], table["source"], strict=True)))
    columns, sources = pd.factorize(keys)
    values = np.zeros((len(sources), len(times)))
    values[columns, rows] = table["contribution"]
    is_level = np.array([kind == "level" for kind, _ in sources])
    level, sizes = values[is_level].sum(0), np.abs(values).mean(1) * ~is_level
    order = np.argsort(-sizes, kind="stable")[:most]
    named = order[sizes[order] > _UNSEEN * sizes.max()]
    names = [plain(name) for _, name in sources]
    bars = [
        (f"{names[k]} ({sources[k][0]})" if names.count(names[k]) > 1 else names[k], values[k], hue)
        for k, hue in zip(named, _colour(list(sources[named]), colours), strict=True)
    ]
    rest = np.delete(values * ~is_level[:, None], named, 0).sum(0)
    if np.abs(rest).mean() > _UNSEEN * sizes.max():
        bars.append(("all others", rest, "0.7"))

    x = positions(times)
    width = _BAR_WIDTH * ((x[1:] - x[:-1]).min() if len(x) > 1 else 1)
    handles = ax.plot(x, values.sum(0), "o-", color="black", markersize=3, linewidth=1)
    handles += ax.plot(x, level, "--", color="0.3", linewidth=1)
    top, bottom = level, level
    for _, part, colour in bars:
        start = np.where(part >= 0, top, bottom)
        handles.append(ax.bar(x, part, width, start, color=colour, alpha=0.85))
        top, bottom = top + part.clip(min=0), bottom + part.clip(max=0)
    ax.use_sticky_edges = False
    side_legend(ax, handles, ["forecast", "level and trend", *(label for label, *_ in bars)])
    time_axis(ax, times)
