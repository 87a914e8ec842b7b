"""TCV over time."""

from typing import Any

import numpy as np
from scipy.signal import find_peaks

from sktime_glide.plotting.canvas import canvas, plain, positions, time_axis
from sktime_glide.transformations import TCVTestResult


def plot_tcv(result: TCVTestResult, *, n_peaks: int = 3, ax: Any = None) -> Any:
    """Draw each window's change against the fixed-graph band, and name who drives the peaks.

    Parameters
    ----------
    result : TCVTestResult
        From :func:`sktime_glide.tcv_test`.
    n_peaks : int, default=3
        The most peaks above the band to label, each with its two largest shares.
    ax : Axes, optional
        Where to draw.

    Returns
    -------
    (Figure, Axes), or ``ax`` if it was given
    """
    (axes,), returned = canvas(ax, (10, 4))
    times, changes = positions(result.changes.index), result.changes.to_numpy()
    axes.plot(times, changes, linewidth=1, label="change from the window before")
    axes.axhspan(*result.null_band, color="0.5", alpha=0.25, lw=0, label="fixed graph (95%)")
    apart = max(len(changes) // 5, 1)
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
    axes.margins(y=0.25)
    axes.set(ylabel="TCV", title=f"{result.ratio:.2f} times chance, p = {result.p_value:.3g}")
    axes.legend(fontsize="small", loc="lower right", ncols=2)
    time_axis(axes, times)
    return returned
