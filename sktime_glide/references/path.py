"""What every reference gives the prior."""

from typing import NamedTuple

import numpy as np

from sktime_glide.preprocessing.seasons import phase
from sktime_glide.preprocessing.windows import trailing

NEARBY = np.array([0, -1, 1, -3, 3])  # the rows around a step that are given; its own comes first
ABSURD_RANGES = 10.0  # the level stays within this many ranges of most values


class Reference(NamedTuple):
    """A closed-form forecast that also reaches back over the window, where it can be judged."""

    past: np.ndarray  # (window, time), NaN where it has no value
    future: np.ndarray  # (window, step, nearby row)
    explanatory: bool  # whether it knows the future's causes, or only repeats the past


class Path(NamedTuple):
    """A reference for every origin of some rows, as (series, time), running on past the rows."""

    values: np.ndarray
    period: float | None = None  # if given, only one cycle is known ahead, and then repeats
    level: np.ndarray | None = None  # added to the values, as it stood at the cutoff
    doubt: np.ndarray | None = None  # the deviation that unknown covariates add

    def at(
        self,
        series: np.ndarray,
        ends: np.ndarray,
        length: int,
        steps: np.ndarray,
        horizons: np.ndarray,
        bulk: np.ndarray | None = None,
    ) -> Reference:
        """Cut out the ``length`` rows before each end, and the (window, step) steps after it.

        No row is read that lies beyond both the step and the (window, 1) horizons. ``bulk``
        is the (window, 2) range of most values, from which a bad reading cannot drag the level far.
        """
        ahead = steps[..., None] - 1 + NEARBY
        if self.period is None:
            ahead = np.minimum(ahead, np.maximum(steps, horizons)[..., None] - 1)
        else:
            ahead = np.where(ahead < 0, ahead, phase(ahead, self.period))
        past = trailing(self.values, series, ends, length)
        future = self.values[series[:, None, None], (ends[:, None, None] + ahead).clip(0)]
        if self.level is not None:
            level = self.level[series, ends - 1, None]
            if bulk is not None:
                low, high = np.hsplit(bulk, 2)
                reach = np.where(high > low, ABSURD_RANGES * (high - low), np.inf)
                level = level.clip(low - reach, high + reach)
            past, future = past + level, future + level[..., None]
        return Reference(past, future, explanatory=self.period is None)
