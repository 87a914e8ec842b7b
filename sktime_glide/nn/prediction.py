"""C3: the prediction layer."""

import torch
from torch import Tensor, nn

from sktime_glide.nn.dense import Dense


class PredictionLayer(nn.Module):
    """Map each series' features to all steps of the horizon at once.

    The forecast is ``H Wc`` plus a gated sum of candidate forecasts, if there are any. Two more
    outputs give its distance to a low and a high quantile. All weights start at zero.

    Parameters
    ----------
    in_features : int
        Features of each series.
    horizon : int
        Steps to forecast.
    n_candidates : int, default=0
        Candidate forecasts to gate.
    """

    GAIN, GATE_GAIN = 0.3, 0.15
    LOG_SPREAD_LIMITS = (-8, 6)

    def __init__(self, in_features: int, horizon: int, n_candidates: int = 0) -> None:
        super().__init__()
        self.horizon = horizon
        unused = torch.Generator()
        self.direct = Dense(in_features, horizon, unused, gain=0)
        self.spread = Dense(in_features, 2 * horizon, unused, gain=0)
        self.gates = (
            Dense(in_features, n_candidates * horizon, unused, gain=0) if n_candidates else None
        )

    def forward(self, features: Tensor, candidates: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Return the (batch, series, step) forecast and its (batch, series, 2, step) spreads.

        ``candidates`` is (batch, series, candidate, step), in the units of the forecast.
        """
        forecast = self.GAIN * self.direct(features)
        if self.gates is not None and candidates is not None:
            gated = (self.gates(features).view_as(candidates) * candidates).sum(-2)
            forecast = torch.add(forecast, gated, alpha=self.GATE_GAIN)
        spread = (self.GAIN * self.spread(features)).clamp(*self.LOG_SPREAD_LIMITS).exp()
        return forecast, spread.unflatten(-1, (2, self.horizon))
