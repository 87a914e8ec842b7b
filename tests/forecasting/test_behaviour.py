"""Right answers on small data whose best forecast is known."""

import numpy as np
import pandas as pd
import pytest

from sktime_glide import GLIDEForecaster
from sktime_glide.datasets import make_switching
from sktime_glide.optimisation.optimiser import Optimiser
from tests.helpers import mae, noise, quick, rolling_mae, waves


def widths(forecaster, steps):
    return forecaster.predict_interval(steps).T.diff().T.xs("upper", axis=1, level=2)


def test_a_random_walk_is_forecast_as_well_as_by_its_last_value():
    y = noise(1500, 4).cumsum()
    forecaster = GLIDEForecaster(fh=12, random_state=0).fit(y[:1000])
    by_last_value = np.mean([y[1000:].diff(k).abs().mean(axis=None) for k in range(1, 13)])
    assert rolling_mae(forecaster, y, 1000) < 1.02 * by_last_value


def test_white_noise_gets_its_mean_and_calibrated_quantiles():
    y = noise(1500, 4)
    forecaster = GLIDEForecaster(fh=6, random_state=0).fit(y[:1000])
    table = forecaster.predict_rolling(y[1000:], alpha=[0.1, 0.9]).dropna()
    assert mae(table["forecast"], table["actual"]) < 1.02 * table["actual"].abs().mean()
    assert table["actual"].between(table["q0.1"], table["q0.9"]).mean() == pytest.approx(
        0.8, abs=0.05
    )
    assert forecaster.predict_var().mean(axis=None) == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("options", [{}, {"max_lag": 3}, {"n_parents": 3, "signed": True}])
def test_the_lagged_graph_follows_switches(options):
    y, truth = make_switching(
        n_timepoints=2000, n_series=6, n_graphs=None, random_state=0, return_truth=True, **options
    )
    forecaster = quick(fh=3).fit(y[:1500])
    assert forecaster.follows_switches_
    without = quick(fh=3, dynamic_graph=None).fit(y[:1500])
    assert rolling_mae(forecaster, y, 1500) < 0.85 * rolling_mae(without, y, 1500)
    settled = next(t for t in range(1600, 2000) if truth.regime[t] == truth.regime[t - 100])
    found = forecaster.update(y[1500:], update_params=False).get_dynamic_graph(end=settled)
    expected = sum(truth.graph(settled, lag + 1) for lag in range(options.get("max_lag", 1)))
    assert np.corrcoef(np.ravel(found), np.ravel(expected))[0, 1] > 0.9


def test_a_lead_between_random_walks_is_used():
    walk = noise(1005, 1)["s0"].cumsum().to_numpy()
    y = pd.DataFrame({"leader": walk[5:], "follower": walk[:-5]})
    forecast = quick(fh=5).fit(y[:-5]).predict()
    assert mae(forecast["follower"], y["follower"][-5:]) < 0.2


@pytest.mark.parametrize("ago", [3, 15, 100])
@pytest.mark.parametrize("seen_in_fit", [True, False])
@pytest.mark.parametrize("amplitude", [0, 1])
def test_a_level_shift_is_followed(ago, seen_in_fit, amplitude):
    y = amplitude * waves(912, noise=0) + 0.2 * noise(912, 3).to_numpy()
    y.iloc[900 - ago :, :2] += 4
    forecaster = quick(fh=12).fit(y[: 900 if seen_in_fit else 780])
    forecaster.update(y[780:900], update_params=False)
    assert mae(forecaster.predict(), y[900:]) < 0.25


def test_a_spike_is_not_a_level_shift():
    y = waves(912)
    y.iloc[897] += 20
    assert (
        mae(quick(fh=12).fit(y[:800]).update(y[800:900], update_params=False).predict(), y[900:])
        < 0.5
    )


def test_steps_past_the_trained_horizon_keep_the_season_and_its_intervals():
    y = waves(400)
    forecaster = quick(fh=6).fit(y[:360])
    assert mae(forecaster.predict(40), y[360:]) < 0.15
    width = widths(forecaster, 40)
    assert (width[-12:].mean() < 1.5 * width[:12].mean()).all()


def test_the_paper_s_configuration_rolls_forward_and_widens():
    width = widths(quick(fh=6, use_candidates=False).fit(waves(360)), 40)
    assert (width.diff()[6:] > 0).all(axis=None)
    assert (width.iloc[6] > width[:6].max()).all()


def test_the_paper_s_configuration_learns(monkeypatch):
    def error():
        forecaster = GLIDEForecaster(fh=6, use_candidates=False, dynamic_graph="gradient")
        forecaster.set_params(max_steps=100, hidden_size=16, random_state=0)
        return rolling_mae(forecaster.fit(y[:400]), y, 400)

    y = waves(500)
    assert error() < 0.2
    monkeypatch.setattr(Optimiser, "step", lambda *_: None)
    assert error() > 0.6


def test_quantiles_never_cross_and_centre_on_the_forecast():
    forecaster = quick(fh=5).fit(waves())
    levels = [1e-9, 0.001, 0.1, 0.49, 0.5, 0.51, 0.9, 0.9999]
    quantiles = forecaster.predict_quantiles(alpha=levels)
    assert (np.diff(quantiles.to_numpy().reshape(5, 3, -1)) >= 0).all()
    np.testing.assert_allclose(quantiles.xs(0.5, axis=1, level=1), forecaster.predict())


def test_only_a_series_that_has_never_been_negative_is_kept_above_zero():
    y = waves(300, 3, noise=0.3)
    y["a"], y["c"] = y["a"].clip(lower=0), y["c"] - y["c"].min() + 0.05
    forecaster = quick(fh=12).fit(y)
    lowest = forecaster.predict_quantiles(30, alpha=1e-9).min().droplevel(1)
    assert lowest["a"] == lowest["c"] == 0 > lowest["b"]
    forecaster.update(y[-12:] - 0.5, update_params=False)
    assert forecaster.predict_quantiles(alpha=1e-9)["a"].min(axis=None) < 0


def test_growth_in_proportion_to_the_level():
    t = np.arange(252)
    y = pd.Series(np.exp(t / 70 + 0.5 * np.sin(t * np.pi / 6) + 0.02 * noise(252, 1)["s0"]))
    forecast = GLIDEForecaster(fh=12, random_state=0).fit(y[:240]).predict()
    assert np.abs(forecast / y[240:] - 1).mean() < 0.06


@pytest.mark.parametrize("counted", [False, True])
def test_fast_growth_keeps_its_season_its_pace_and_honest_intervals(counted):
    t = np.arange(132)[:, None]
    y = 100 * np.exp(0.04 * t + 0.4 * np.sin(t * np.pi / 6) + 0.03 * noise(132, 4))
    y = y.round() if counted else y
    model = GLIDEForecaster(fh=12, random_state=0).fit(y[:120])
    assert model.sp_ == [12]
    assert np.abs(model.predict() / y[120:] - 1).mean(axis=None) < 0.06
    low, high = model.predict_interval(coverage=0.8).to_numpy().reshape(12, 4, 2).transpose(2, 0, 1)
    assert ((low < y[120:]) & (y[120:] < high)).mean(axis=None) > 0.65 and (high < 1.5 * low).all()
    assert (high % 1 == 0).all() == counted
    assert np.isfinite(model.predict_quantiles(fh=[5000], alpha=0.999)).all(axis=None)


@pytest.mark.parametrize("last", [0, -5, 1e-3])
def test_growth_that_has_collapsed_is_not_continued(last):
    y = np.exp(np.arange(300) / 50 + 0.02 * noise(300, 1)["s0"])
    y.iloc[-10:] = last
    forecaster = GLIDEForecaster(fh=6, random_state=0).fit(y)
    assert (forecaster.predict() - last).abs().max() < 0.05 * y.max()
    assert forecaster.predict_interval().abs().max(axis=None) < 2 * y.max()


def test_the_final_model_learns_from_the_validation_rows():
    history = quick(max_steps=30, use_candidates=False).fit(waves()).training_history_
    assert history["validation_loss"].notna().iloc[0]
    assert history["validation_loss"].isna().iloc[-1]
    assert history.index[-1] <= 30
