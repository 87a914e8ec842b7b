"""Level shifts larger than any in the training rows, which the network cannot have learned."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from sktime_glide.frames.buffer import RowBuffer

WIDTHS = (3, 12)  # a jump is the mean of this many rows, less that of as many before them
_MARGIN = 1.25
_LEAST_TAIL, _NORMAL_TAIL = 5.0, 8.0  # the largest jump over the mean one
_SETTLED = 48  # rows on each side that measure a shift's size


def _jumps(anomalies: Tensor, width: int) -> Tensor:
    running = functional.pad(anomalies - anomalies[..., -1:], (1, 0)).cumsum(-1).div_(width)
    means = running[..., width:] - running[..., :-width]
    return (means[..., width:] - means[..., :-width]).abs_()


def jump_limits(anomalies: Tensor) -> Tensor:
    """Return (width, series, 1): how large a jump is out of the ordinary for these rows."""
    limits = anomalies.new_full((len(WIDTHS), len(anomalies), 1), torch.inf)
    for limit, width in zip(limits, WIDTHS, strict=True):
        if anomalies.shape[-1] >= 6 * width:
            jumps = _jumps(anomalies, width)
            usual = jumps.mean(-1) + 1e-4
            tail = jumps.amax(-1) / usual
            # A series that has been calm so far may yet jump as wildly as its fellows do.
            tail = tail.clamp(min=tail.quantile(0.95, interpolation="lower")).clamp(min=_LEAST_TAIL)
            # The heavier the tail, the less a record jump says that the level has changed for good.
            limit[:, 0] = _MARGIN * tail * (tail / _NORMAL_TAIL).clamp(min=1) * usual
    return limits


def find_shifts(anomalies: Tensor, limits: Tensor) -> dict[int, list[tuple[int, int, float]]]:
    """Search (origin, series, time) for jumps past the limits that have lasted until the origin.

    Returns, by position of the origin, each shift's series, age in rows and size.
    """
    length = anomalies.shape[-1]
    pairs = [pair for pair in zip(WIDTHS, limits, strict=True) if length >= 2 * pair[0]]
    excess = {width: _jumps(anomalies, width).div_(limit) for width, limit in pairs}
    found: dict[int, list[tuple[int, int, float]]] = {}
    if not any(ratios.amax() > 1 for ratios in excess.values()):
        return found
    aligned = [functional.pad(ratios, (width, width - 1)) for width, ratios in excess.items()]
    largest, place = torch.stack(aligned).amax(0).max(-1)
    for origin, series in torch.nonzero(largest > 1).tolist():
        row, at = anomalies[origin, series].cpu().numpy(), int(place[origin, series])
        before = np.median(row[max(at - _SETTLED, 0) : at])
        size = float(np.median(row[at : at + _SETTLED]) - before)
        if size and ((row[-WIDTHS[0] :] - before) / size > 0.5).all():
            found.setdefault(origin, []).append((series, length - at, size))
    return found


def without_shifts(
    history: RowBuffer, shifts: list[tuple[int, int, float]], scale: np.ndarray
) -> tuple[RowBuffer, np.ndarray]:
    """Return the history as if its newest rows had not shifted, and what was taken from them."""
    values, taken = history.values.copy(), np.zeros(len(scale))
    for series, age, size in shifts:
        taken[series] = size * scale[series]
        values[-age:, series] -= taken[series]
    return replace(history, values=values), taken
