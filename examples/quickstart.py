"""Forecast real data that ships with sktime, then watch GLIDE follow a graph that switches."""

import matplotlib.pyplot as plt
from sktime.datasets import load_uschange

from sktime_glide import GLIDEForecaster
from sktime_glide.benchmarking import make_baseline
from sktime_glide.datasets import make_switching
from sktime_glide.plotting import plot_forecast, plot_graph

# Quarterly changes in US consumption, income, production, savings and unemployment.
consumption, others = load_uschange()
y = others.assign(Consumption=consumption)
train, test = y[:-40], y[-40:]

forecaster = GLIDEForecaster(fh=list(range(1, 13)), random_state=0).fit(train)
print(forecaster.predict().round(2))

# Score the forecasts from every held-out quarter, in standard deviations of each series.
scored = forecaster.predict_rolling(test).dropna()
scale = scored["series"].map(train.std())
last_value = y.stack().loc[list(zip(scored["cutoff"], scored["series"], strict=True))].to_numpy()
for name, guess in {"GLIDE": scored["forecast"], "last value": last_value}.items():
    print(f"{name}: mean absolute error {((scored['actual'] - guess).abs() / scale).mean():.3f}")

forecaster.update(test[:-12], update_params=False)
band, drawn = forecaster.predict_interval(coverage=0.8), ["Consumption", "Income"]
figure, _ = plot_forecast(y, forecaster.predict(), band, series=drawn, history=60)
figure.savefig("forecast.png", dpi=80)
print("Wrote forecast.png: a forecast of the last three years, with its 80% interval.")

# Eight series that follow one another along a graph that changes without warning.
y, truth = make_switching(
    n_timepoints=4000,
    n_series=8,
    n_graphs=None,
    mean_duration=200,
    random_state=0,
    return_truth=True,
)
switch = next(
    t
    for t in range(3100, 3900)
    if truth.regime[t - 60] + 1 == truth.regime[t] == truth.regime[t + 80] != truth.regime[t - 1]
)
glide = GLIDEForecaster(fh=1, random_state=0).fit(y[:3000])
var = make_baseline("VAR").fit(y[:3000], fh=1)
new, shown = y[3000 : switch + 80], slice(switch - 50, switch + 79)

figure, axes = plt.subplot_mosaic("ab;cc", figsize=(9, 6.5), layout="constrained")
for name, model in {"fixed-graph VAR": var, "GLIDE": glide}.items():
    error = (model.update_predict(new, update_params=False, reset_forecaster=False) - y).abs()
    axes["c"].plot(error.mean(axis=1).rolling(5).mean().loc[shown], label=name)
axes["c"].axvline(switch, color="0.3", linestyle=":", label="the graph switches")
axes["c"].set(xlabel="time", ylabel="one-step error, mean of 5 rows", ylim=0)
axes["c"].legend(ncols=3, loc="lower left")
plot_graph(glide.get_dynamic_graph(end=switch - 1), title="GLIDE's graph just before", ax=axes["a"])
plot_graph(glide.get_dynamic_graph(end=switch + 20), title="and 20 rows after", ax=axes["b"])
figure.savefig("quickstart.png", dpi=90)
print("Wrote quickstart.png: a graph switch, GLIDE following it, a fixed-graph VAR missing it.")
