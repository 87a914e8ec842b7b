"""Errors summed over each fold, and the metrics that pool them over all folds."""

from typing import Any

import numpy as np
import pandas as pd
from sktime.performance_metrics.base import BaseMetric

ALPHA = [0.1, 0.5, 0.9]
_POINT_TERMS = ("count", "absolute", "square", "percentage", "seasonal")
_QUANTILE_TERMS = ("pinball", "covered")


class FoldSum(BaseMetric):
    """The sum of one error term over the real targets of a fold's first ``horizon`` steps.

    sktime's own metrics refuse gaps, and give a mean for each fold that cannot be pooled.
    """

    _tags = {"object_type": ["metric_forecasting", "metric"], "lower_is_better": True}

    def __init__(self, term: str, horizon: int, scale: np.ndarray, naive_error: np.ndarray) -> None:
        self.term, self.horizon, self.scale, self.naive_error = term, horizon, scale, naive_error
        super().__init__()
        self.name = f"{term}_{horizon}"
        if term in _QUANTILE_TERMS:
            self.alpha = ALPHA
        self.set_tags(**{"scitype:y_pred": "pred_quantiles" if term in _QUANTILE_TERMS else "pred"})

    def __call__(self, y_true: pd.DataFrame, y_pred: pd.DataFrame, **_: Any) -> float:
        """Return the sum; a misdated or non-finite forecast is an error, not a gap."""
        forecast = y_pred.to_numpy(float)[: self.horizon]
        if not y_pred.index.equals(y_true.index) or not np.isfinite(forecast).all():
            raise ValueError(f"The forecast from {y_true.index[0]} is misdated or not finite.")
        truth = y_true.to_numpy()[: self.horizon, :, None]
        error = truth - forecast.reshape(*truth.shape[:2], -1)
        return float(self._terms(truth, error)[~np.isnan(truth[..., 0])].mean(axis=-1).sum())

    def _terms(self, truth: np.ndarray, error: np.ndarray) -> np.ndarray:
        scaled = error / self.scale[:, None]
        match self.term:
            case "count":
                return np.ones_like(error)
            case "absolute":
                return np.abs(scaled)
            case "square":
                return scaled**2
            case "percentage":
                return np.abs(error / np.where(truth == 0, np.nan, truth))
            case "seasonal":
                return np.abs(error) / self.naive_error[:, None]
            case "pinball":
                return np.maximum(np.multiply(ALPHA, scaled), np.subtract(ALPHA, 1) * scaled)
        return (error[..., :1] >= 0) & (error[..., -1:] <= 0)


def scorers(
    horizons: list[int], scale: np.ndarray, naive: np.ndarray, quantiles: bool
) -> list[Any]:
    """Return every sum that :func:`pooled` needs."""
    terms = _POINT_TERMS + (_QUANTILE_TERMS if quantiles else ())
    return [FoldSum(term, horizon, scale, naive) for horizon in horizons for term in terms]


def pooled(totals: dict[str, float], horizon: int) -> dict[str, float]:
    """Turn sums over all folds into metrics over steps 1 to ``horizon``."""

    def mean(term: str) -> float:
        return totals.get(f"{term}_{horizon}", np.nan) / (totals[f"count_{horizon}"] or np.nan)

    return {
        "MAE": mean("absolute"),
        "RMSE": mean("square") ** 0.5,
        "MAPE": mean("percentage"),
        "MASE": mean("seasonal"),
        "pinball": mean("pinball"),
        "coverage": mean("covered"),
    }
