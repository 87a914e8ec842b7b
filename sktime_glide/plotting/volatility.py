"""What the TCV test found: when the correlations changed, and from what to what."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.signal import find_peaks

from sktime_glide._checks import check_integer
from sktime_glide.plotting.canvas import canvas, legend, plain, positions, time_axis
from sktime_glide.transformations.significance import ALARM_LEVEL, TCVTestResult

_PAIRS_DRAWN = 4
_MOST_LABELS = 5  # that fit side by side


def plot_tcv(result: TCVTestResult, *, n_peaks: int = 3, ax: Any = None) -> Any:
    """Draw each window's change against the fixed-graph band, with the change points.

    The largest changes are labelled with their time, their leading pair, and its correlation
    before and after. A second panel follows the correlations of the pairs that changed most.

    Parameters
    ----------
    result : TCVTestResult
        From :func:`sktime_glide.tcv_test`.
    n_peaks : int, default=3
        The most change points to label. If there are none but the test rejects, peaks above the
        band are labelled instead, each with its two largest shares.
    ax : Axes or array of two Axes, optional
        Where to draw. With one, the second panel is left out.

    Returns
    -------
    (Figure, Axes), or ``ax`` if it was given
        The axes are those of the first panel; ``figure.axes`` holds both.
    """
    check_integer("n_peaks", n_peaks, 0)
    dated = len(result.change_points) > 0
    panels, returned = canvas(ax, (10, 6.5 if dated else 4), 2 if dated else 1)
    axes = panels[0]
    times = positions(result.changes.index)
    label = f"change from the {result.window_length} rows before"
    axes.plot(times, result.changes.to_numpy(), ".-", linewidth=1, markersize=3, label=label)
    axes.axhspan(*result.null_band, color="0.5", alpha=0.25, lw=0, label="fixed graph (95%)")
    low, high = axes.get_ylim()
    axes.set_ylim(low - 0.15 * (high - low), high + 0.35 * (high - low))
    if dated and len(panels) > 1:
        _draw_correlations(panels[1], result)
        axes.set_xlim(panels[1].get_xlim())
    if dated:
        _mark_changes(axes, result.change_points)
        _label_changes(axes, result, n_peaks)
    elif result.p_value <= ALARM_LEVEL:
        _label_peaks(axes, result, n_peaks)
    axes.set(ylabel="TCV", title=f"{_verdict(result)}: p = {result.p_value:.3g}")
    axes.legend(fontsize="small", loc="lower right", ncols=3)
    time_axis(axes, times)
    return (returned[0], axes) if ax is None else ax


def _verdict(result: TCVTestResult) -> str:
    if result.p_value <= ALARM_LEVEL:
        return "The correlations change"
    if len(result.change_points):  # they come from all scales, and the p-value from one window
        return f"The correlations change, but windows of {result.window_length} rows miss it"
    return "No change found"


def _mark_changes(axes: Axes, times: pd.Index) -> None:
    style: dict[str, Any] = {
        "color": "0.2",
        "linestyle": ":",
        "linewidth": 0.8,
        "label": "change point",
    }
    axes.vlines(positions(times), 0, 1, transform=axes.get_xaxis_transform(), **style)


def _label_changes(axes: Axes, result: TCVTestResult, n_peaks: int) -> None:
    """Label the largest changes that are far enough apart to read."""
    pairs = result.pairs
    sizes = np.square(pairs["after"] - pairs["before"]).groupby(pairs["time"]).sum()
    leaders = pairs.drop_duplicates("time").astype(object)
    low, high = axes.get_xlim()
    places = (np.asarray(axes.convert_xunits(positions(result.change_points))) - low) / (high - low)
    centres = places.clip(0.5 / _MOST_LABELS, 1 - 0.5 / _MOST_LABELS)
    labelled: list[int] = []
    for k in np.argsort(-sizes.to_numpy()):
        if (np.abs(centres[labelled] - centres[k]) >= 1 / _MOST_LABELS).all():
            labelled.append(k)
    written = result.change_points.astype(str)
    for k in labelled[:n_peaks]:
        _, target, source, before, after = leaders.iloc[k]
        axes.annotate(
            f"{written[k]}\n{_pair(target, source)}\n{before:.2f} → {after:.2f}",
            (places[k], 0.76),
            (centres[k], 0.97),
            xycoords="axes fraction",
            ha="center",
            va="top",
            fontsize="x-small",
            bbox={"facecolor": "white", "edgecolor": "0.7"},
            arrowprops={"arrowstyle": "->", "color": "0.2"},
        )


def _label_peaks(axes: Axes, result: TCVTestResult, n_peaks: int) -> None:
    times, changes = positions(result.changes.index), result.changes.to_numpy()
    apart = max(len(changes) // _MOST_LABELS, 1)
    peaks = find_peaks(np.pad(changes, 1), result.null_band[1], distance=apart)[0] - 1
    for peak in peaks[np.argsort(-changes[peaks])][:n_peaks]:
        leaders = result.shares.iloc[peak].nlargest(2)
        axes.plot(times[peak], changes[peak], "o", color="C3", markersize=4)
        axes.annotate(
            "\n".join(f"{plain(name)} {share:.0%}" for name, share in leaders.items()),
            (times[peak], changes[peak]),
            (0, 5),
            textcoords="offset points",
            ha=("left", "center", "center", "right")[4 * peak // len(changes)],
            fontsize="x-small",
        )


def _draw_correlations(axes: Axes, result: TCVTestResult) -> None:
    times = positions(result.correlations.index.append(result.changes.index[-1:]))
    levels = result.correlations.to_numpy()
    levels = np.vstack([levels, levels[-1]])
    largest = np.argsort(-np.square(np.diff(levels, axis=0)).sum(axis=0))[:_PAIRS_DRAWN]
    lines = axes.step(times, levels[:, largest], where="post", linewidth=1.2)
    names = [_pair(*pair) for pair in result.correlations.columns[largest]]
    if levels.shape[1] > _PAIRS_DRAWN:
        lines += axes.step(times, levels.mean(axis=1), where="post", color="k", linewidth=2)
        names.append(f"mean of the {levels.shape[1]} pairs that changed")
    _mark_changes(axes, result.change_points)
    axes.set(ylabel="correlation")
    legend(axes, lines, names, loc="upper center", bbox_to_anchor=(0.5, -0.1), ncols=3)
    time_axis(axes, times)


def _pair(target: Any, source: Any) -> str:
    return f"{plain(target)} ~ {plain(source)}"
