"""Graphs as labelled heat maps."""

from typing import Any

import numpy as np
import pandas as pd

from sktime_glide.plotting.canvas import canvas, plain

_MOST_TICKS = 30
_LETTERS_ACROSS = 40  # names that need more are turned upright


def _heat_map(ax: Any, graph: pd.DataFrame, limit: float) -> Any:
    limit = limit or 1
    image = ax.imshow(
        graph, cmap="RdBu_r", vmin=-limit, vmax=limit, interpolation="nearest", aspect="auto"
    )
    for axis, names in ((ax.xaxis, graph.columns), (ax.yaxis, graph.index)):
        ticks = np.arange(0, len(names), -(-len(names) // _MOST_TICKS))
        axis.set_ticks(ticks, [plain(name) for name in names[ticks]], fontsize="x-small")
    if max(len(plain(name)) for name in graph.columns) * len(graph) > _LETTERS_ACROSS:
        ax.tick_params("x", labelrotation=90)
    ax.set(xlabel="from (source)", ylabel="to (target)")
    return image


def plot_graph(graph: pd.DataFrame, *, title: str | None = None, ax: Any = None) -> Any:
    """Draw one graph: red for positive edges, blue for negative ones.

    Parameters
    ----------
    graph : pd.DataFrame
        Targets by sources, such as ``static_graph_`` or ``get_dynamic_graph()``.
    title : str, optional
        Shown as it is written.
    ax : Axes, optional
        Where to draw.

    Returns
    -------
    (Figure, Axes), or ``ax`` if it was given
    """
    if not isinstance(graph, pd.DataFrame) or graph.shape[0] != graph.shape[1]:
        raise ValueError("graph must be one square DataFrame. From a span, pick graphs.loc[time].")
    (axes,), result = canvas(ax, (7, 6))
    image = _heat_map(axes, graph, np.nanmax(np.abs(graph.to_numpy())))
    axes.figure.colorbar(image, ax=axes, shrink=0.7, label="weight")
    axes.set_title(title or "", parse_math=False)
    return result


def plot_graph_change(graphs: pd.DataFrame, time: Any, *, ax: Any = None) -> Any:
    """Draw the mean graph before ``time``, the mean from then on, and their difference.

    Parameters
    ----------
    graphs : pd.DataFrame
        Graphs stacked by time, from ``get_dynamic_graph(start, end)`` or ``lasso_graphs``.
    time : time
        Where to divide them.
    ax : array of Axes, optional
        Three axes.

    Returns
    -------
    (Figure, axes), or ``ax`` if it was given
    """
    names, times = graphs.columns, graphs.index.unique(0)
    later = np.asarray(times >= time)
    if later.all() or not later.any():
        raise ValueError(f"time must be after {times[0]} and at most {times[-1]}; found {time}.")
    stack = graphs.to_numpy().reshape(len(times), len(names), len(names))
    before, after = stack[~later].mean(axis=0), stack[later].mean(axis=0)
    panels = {f"Before {time}": before, f"From {time}": after, "Change": after - before}
    axes, result = canvas(ax, (14, 5), 1, 3)
    limit = max(np.abs(weights).max() for weights in panels.values())
    for panel, (title, weights) in zip(axes, panels.items(), strict=True):
        image = _heat_map(panel, pd.DataFrame(weights, names, names), limit)
        panel.set_title(title, fontsize="medium")
    for panel in axes[1:]:
        panel.set(ylabel="", yticklabels=[])
    axes[-1].figure.colorbar(image, ax=list(axes), shrink=0.6, label="weight")
    return result
