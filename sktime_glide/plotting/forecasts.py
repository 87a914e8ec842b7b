"""Forecasts with their intervals."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from sktime_glide._checks import check_integer
from sktime_glide.frames import Layout, as_frame, read_frame
from sktime_glide.plotting.canvas import Shape, positions, series_panels, time_axis

_PANELS_A_SIDE = 4
_SPANS_OF_HISTORY, _LEAST_HISTORY = 4, 24


def plot_forecast(
    y: Any,
    y_pred: Any,
    pred_interval: pd.DataFrame | None = None,
    *,
    series: Sequence[Any] | None = None,
    history: int | None = None,
    ax: Any = None,
) -> Any:
    """Draw each series with its forecast, one panel apiece.

    Parameters
    ----------
    y : pd.DataFrame, pd.Series or np.ndarray
        The actual values, which may run on into the forecast.
    y_pred : pd.DataFrame, pd.Series or np.ndarray
        From ``predict``. An array has no times: it takes those of ``pred_interval``, or else
        follows the last row of ``y``.
    pred_interval : pd.DataFrame, optional
        From ``predict_interval``, at one or more coverages.
    series : list, optional
        The series to draw, as (instance, column) in a panel. By default the first 16.
    history : int, optional
        Rows to show before the forecast; by default four times its span, and at least 24.
    ax : array of Axes, optional
        One for each series.

    Returns
    -------
    (Figure, axes), or ``ax`` if it was given
    """
    layout, values = read_frame(y)
    unlabelled = not isinstance(y_pred, pd.DataFrame | pd.Series)
    y_pred = as_frame(y_pred, "y_pred")
    if unlabelled:
        y_pred = _labelled(layout, y_pred, len(values), pred_interval)
    ahead, forecast = _wide(layout, y_pred)
    bands = {} if pred_interval is None else _bands(layout, pred_interval)

    def draw(panel: Any, future: pd.Index, k: int) -> None:
        panel.plot(future, forecast[:, k], ".-", color="C0", markersize=3, label="forecast")
        for coverage, (low, high) in bands.items():
            label = f"{100 * coverage:g}% interval"
            shade = 0.45 - 0.3 * coverage
            panel.fill_between(
                future, low[:, k], high[:, k], color="C0", alpha=shade, lw=0, label=label
            )

    return forecast_panels(layout, values, ahead, draw, series, history, ax)


def forecast_panels(
    layout: Layout,
    values: np.ndarray,
    ahead: np.ndarray,
    draw: Callable[[Any, pd.Index, int], None],
    series: Sequence[Any] | None,
    history: int | None,
    ax: Any,
) -> Any:
    """Give each series a panel with its actual values; ``draw`` adds the rows ``ahead``."""
    check_integer("history", history, 0, optional=True)
    panels, result = series_panels(list(layout.series), series, _PANELS_A_SIDE**2, _grid, ax)
    usual = max(_SPANS_OF_HISTORY * (ahead[-1] - ahead[0] + 1), _LEAST_HISTORY)
    back = usual if history is None else history
    shown = np.arange(max(min(ahead[0], len(values)) - back, 0), min(ahead[-1] + 1, len(values)))
    times = positions(layout.grid.times(np.append(shown, ahead)))
    past, future = times[: len(shown)], times[len(shown) :]
    for panel, k in panels:
        panel.plot(past, values[shown, k], color="0.25", linewidth=1, label="actual")
        draw(panel, future, k)
        time_axis(panel, times)
    first = panels[0][0]
    if ax is None:
        result[0].legend(*first.get_legend_handles_labels(), loc="outside lower center", ncols=6)
    else:
        first.legend(fontsize="small")
    return result


def _grid(count: int) -> Shape:
    columns = min(math.ceil(count / _PANELS_A_SIDE), _PANELS_A_SIDE)
    rows = math.ceil(count / columns)
    return (max(3.6 * columns, 8), 0.6 + 1.8 * rows), rows, columns


def _labelled(
    layout: Layout, forecast: pd.DataFrame, stop: int, intervals: pd.DataFrame | None
) -> pd.DataFrame:
    """Give an array forecast the times of its intervals, or else those that follow the history."""
    n_series = len(layout.series)
    if forecast.shape[1] != n_series:
        raise ValueError(f"y_pred has {forecast.shape[1]} columns, but y has {n_series} series.")
    rows = stop + np.arange(len(forecast))
    if intervals is not None:
        times = intervals.index.get_level_values(-1)
        rows = np.unique(layout.grid.rows(times, "pred_interval"))
    if len(rows) != len(forecast):
        raise ValueError(f"y_pred has {len(forecast)} rows, but pred_interval has {len(rows)}.")
    return layout.frame(forecast.to_numpy(), rows)


def _wide(layout: Layout, frame: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    placed = layout.read(frame, "the forecast")
    rows = np.unique(placed.row)
    dense = placed.dense(rows[0], rows[-1] + 1, layout.n_instances)
    return rows, dense[rows - rows[0]].reshape(len(rows), -1)


def _bands(layout: Layout, intervals: pd.DataFrame) -> dict[float, list[np.ndarray]]:
    return {
        coverage: [
            _wide(layout, intervals.xs((coverage, end), axis=1, level=(1, 2)))[1]
            for end in ("lower", "upper")
        ]
        for coverage in intervals.columns.unique(1)
    }
