"""What every reference gives the prior."""

from typing import NamedTuple

import numpy as np

from sktime_glide.preprocessing.seasons import phase
from sktime_glide.preprocessing.windows import trailing


class Reference(NamedTuple):
    """A closed-form forecast that also reaches back over the window, where it can be judged."""

    past: np.ndarray  # (window, time), NaN where it has no value
    future: np.ndarray  # (window, step)
    explanatory: bool  # whether it knows the future's causes, or only repeats the past


class Path(NamedTuple):
    """A reference for every origin of some rows, as (series, time), running on past the rows."""

    values: np.ndarray
    period: float | None = None  # if given, only one cycle is known ahead, and then repeats
    level: np.ndarray | None = None  # added to the values, as it stood at the cutoff
    doubt: np.ndarray | None = None  # the deviation that unknown covariates add

    def at(self, series: np.ndarray, ends: np.ndarray, length: int, steps: np.ndarray) -> Reference:
        """Cut out the ``length`` rows before each end, and the (window, step) steps after it."""
        ahead = steps - 1 if self.period is None else phase(steps - 1, self.period)
        past = trailing(self.values, series, ends, length)
        future = self.values[series[:, None], ends[:, None] + ahead]
        if self.level is not None:
            level = self.level[series, ends - 1, None]
            past, future = past + level, future + level
        return Reference(past, future, explanatory=self.period is None)
