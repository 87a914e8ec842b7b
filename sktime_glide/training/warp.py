"""A logarithm-like scale for series that move more the higher they stand."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sktime_glide.frames.buffer import RowBuffer
from sktime_glide.preprocessing.scaling import location_and_scale

_KNEE = 0.6  # in deviations above the least value: where the scale turns from linear to logarithmic
_GAIN_NEEDED = 0.08  # in log-likelihood a row
_CELLS = 1_000_000


class Warp(NamedTuple):
    """``asinh((y - low) / knee)`` for the series whose knee is above zero; others stay as they are.

    Both numbers come from the data, so the scale follows any change of units or of origin.
    """

    low: np.ndarray  # (series,)
    knee: np.ndarray

    @classmethod
    def fit(cls, values: np.ndarray, allowed: bool) -> "Warp":
        """Warp the series whose second differences it makes clearly more likely."""
        values = values[-max(_CELLS // values.shape[1], 1000) :]
        low, knee = np.nan_to_num(np.fmin.reduce(values)), _KNEE * location_and_scale(values)[1]
        plain = (values - low) / knee
        seen = ~np.isnan(np.diff(plain, 2, axis=0))
        rows = seen.sum(axis=0).clip(1)

        def roughness(x: np.ndarray) -> np.ndarray:
            return np.log(np.abs(np.diff(x, 2, axis=0)).sum(axis=0, where=seen) / rows + 1e-3)

        log_slope = -0.5 * np.log1p(plain[1:-1] ** 2).sum(axis=0, where=seen) / rows
        gain = roughness(plain) - roughness(np.arcsinh(plain)) + log_slope
        return cls(low, knee * (allowed & (gain > _GAIN_NEEDED + 3 / rows)))

    def forward(self, values: np.ndarray) -> np.ndarray:
        """Warp an array whose last axis is the series."""
        warped, on = values.copy(), self.knee > 0
        warped[..., on] = np.arcsinh((values[..., on] - self.low[on]) / self.knee[on])
        return warped

    def inverse(self, warped: np.ndarray) -> np.ndarray:
        """Undo :meth:`forward`."""
        if not self.knee.any():
            return warped
        values, on = warped.copy(), self.knee > 0
        values[..., on] = self.low[on] + self.knee[on] * np.sinh(warped[..., on].clip(-60, 60))
        return values

    def history(self, history: RowBuffer) -> RowBuffer:
        """Warp the values that forecasts start from."""
        if not self.knee.any():
            return history
        values, latest = self.forward(history.values), self.forward(history.latest)
        return replace(history, values=values, latest=latest)
