"""Covariates known ahead and past-only, and a hierarchy forecast as one graph."""

import numpy as np
import pandas as pd
from sktime.datasets import load_hierarchical_sales_toydata
from sktime.transformations.hierarchical.aggregate import Aggregator

from sktime_glide import GLIDEForecaster

rng = np.random.default_rng(0)
days = pd.date_range("2024-01-01", periods=300)
X = pd.DataFrame({"offer": rng.choice(["none", "sale"], 300), "rain": rng.random(300)}, days)
sales = 20 + 5 * (days.day_of_week > 4) + 8 * (X["offer"] == "sale") + rng.normal(size=300)

# Offers are planned, so their future rows are passed. Rain is known only once it has fallen.
forecaster = GLIDEForecaster(fh=7, past_covariates=["rain"], random_state=0)
forecaster.fit(sales[:-7], X[:-7])
forecast = forecaster.predict(X=X[["offer"]][-7:])
print(pd.DataFrame({"offer": X["offer"][-7:], "actual": sales[-7:], "forecast": forecast}).round(1))

# Every instance of a MultiIndex frame is a node of the same graph. Means and paths add up.
y = load_hierarchical_sales_toydata()
forecaster = GLIDEForecaster(random_state=0).fit(y, fh=[1, 2])
print(Aggregator().fit_transform(forecaster.predict_mean()).round())
totals = forecaster.predict_samples().groupby(level=[0, -1]).sum()
print(totals.groupby(level=-1).quantile([0.1, 0.9]).round())
