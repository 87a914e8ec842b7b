"""The sktime forecaster."""

from sktime_glide.forecasting.glide import GLIDEForecaster

__all__ = ["GLIDEForecaster"]
