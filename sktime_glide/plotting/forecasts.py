"""Forecasts with their intervals."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from sktime_glide._checks import listing
from sktime_glide.frames import Layout, as_frame, read_frame
from sktime_glide.plotting.canvas import canvas, plain, positions, time_axis

_MOST_PANELS = 16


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
    names = list(layout.series)
    chosen = names[:_MOST_PANELS] if series is None else list(series)
    if unknown := [name for name in chosen if name not in names]:
        raise ValueError(f"series must be among {listing(names)}; found {listing(unknown)}.")
    columns = min(-(-len(chosen) // 4), 4)
    rows = -(-len(chosen) // columns)
    axes, result = canvas(ax, (max(3.6 * columns, 8), 0.6 + 1.8 * rows), rows, columns)
    if len(axes) < len(chosen):
        raise ValueError(
            f"ax has {len(axes)} axes for {len(chosen)} series. Choose some with series."
        )

    back = max(4 * (ahead[-1] - ahead[0] + 1), 24) if history is None else history
    shown = np.arange(max(min(ahead[0], len(values)) - back, 0), min(ahead[-1] + 1, len(values)))
    past, future = (positions(layout.grid.times(part)) for part in (shown, ahead))
    for panel, name in zip(axes, chosen, strict=False):
        k = names.index(name)
        panel.plot(past, values[shown, k], color="0.25", linewidth=1, label="actual")
        draw(panel, future, k)
        panel.set_title(plain(name), fontsize="medium")
        time_axis(panel, past)
    if ax is None:
        result[0].legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=6)
    else:
        axes[0].legend(fontsize="small")
    for spare in axes[len(chosen) :] if ax is None else ():
        spare.set_axis_off()
    if ax is None and series is None and len(names) > len(chosen):
        result[0].suptitle(f"The first {len(chosen)} of {len(names)} series")
    return result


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
