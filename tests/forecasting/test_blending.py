import copy
import logging
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.linear_model import LinearRegression
from sktime.forecasting.base import BaseForecaster
from sktime.forecasting.compose import YfromX
from sktime.forecasting.naive import NaiveForecaster
from sktime.forecasting.trend import PolynomialTrendForecaster
from sktime.forecasting.var import VAR
from sktime.split import ExpandingWindowSplitter

from sktime_glide import GLIDEForecaster
from sktime_glide.benchmarking import make_baseline
from sktime_glide.prior.levels import LEVELS as ALL_LEVELS
from sktime_glide.storage import engine
from tests.helpers import mae, noise, quick, waves

DAYS = pd.date_range("2021-01-01", periods=160)
Y = waves(160, 2, index=DAYS)
LEVELS = [0.1, 0.5, 0.9]


def blended(blend, **params):
    return quick(**{"fh": [1, 2, 3], "max_steps": 0, "blend": blend} | params)


def partner_forecast(model, X=None):
    """The (series, step, level) forecast of the only partner."""
    (partner,), store = model._model.blend._partners, model._store
    return partner(store.ahead(X, store.history.stop + np.arange(3), 3), 3)


class Law(BaseForecaster):
    """Knows a table's values until a time, and is off by ``error`` from then on."""

    _tags = {
        "y_inner_mtype": "pd.DataFrame",
        "capability:multivariate": True,
        "requires-fh-in-fit": False,
    }
    seen = []

    def __init__(self, error=0.0, since=DAYS[0]):
        self.error, self.since = error, since
        super().__init__()

    def _fit(self, y, X, fh):
        assert torch.is_grad_enabled() and not y.isna().any(axis=None)
        self.seen.append(y.index[-1])
        return self

    def _predict(self, fh, X):
        table = Y.reindex(fh.to_absolute_index(self.cutoff))
        return table.add(self.error * (table.index >= self.since), axis=0)


def test_the_default_is_ours_alone():
    assert blended(None).fit(Y).blend_weights_.to_dict("list") == {"glide": [1.0, 1.0]}


def test_a_poor_partner_costs_little_and_one_that_knows_the_law_gets_nearly_all(caplog):
    with caplog.at_level(logging.INFO, "sktime_glide"):
        poor = blended(Law(error=3)).fit(Y[:120])
    assert "weights of the blend" in caplog.text
    assert mae(poor.predict(), blended(None).fit(Y[:120]).predict()) < 0.1
    both = blended([Law(error=3), Law()]).fit(Y[:120])
    assert list(both.blend_weights_) == ["glide", "Law", "Law 2"]
    assert (both.blend_weights_["Law 2"] > 0.8).all()


def test_weights_follow_new_errors():
    model = blended(Law(error=3, since=DAYS[120])).fit(Y[:120])
    assert (model.blend_weights_["Law"] > 0.8).all()
    assert (model.update(Y[120:140]).blend_weights_["Law"] < 0.15).all()


def test_a_point_forecast_shifts_our_quantiles_and_quantiles_are_averaged():
    partners = [PolynomialTrendForecaster(), VAR()]
    model = blended(partners).fit(y := noise(100, 2))
    ours, theirs = (
        one.fit(y, fh=[1, 2, 3]).predict_quantiles(alpha=LEVELS).to_numpy().reshape(3, 2, 3)
        for one in (blended(None), VAR())
    )
    line = partners[0].clone().fit(y).predict([1, 2, 3]).to_numpy()[..., None]
    members = [ours, line + ours - ours[..., 1:2], theirs]
    expected = np.einsum("sm,mtsl->tsl", model.blend_weights_, members)
    assert (model.blend_weights_ > 0.1).all(axis=None) and not partners[0].is_fitted
    np.testing.assert_allclose(model.predict_quantiles(alpha=LEVELS), expected.reshape(3, 6), 1e-6)
    np.testing.assert_allclose(model.predict(), expected[..., 1], 1e-6)


def test_means_and_samples_describe_the_blend():
    model = blended(Law(error=5, since=DAYS[120])).fit(Y[:120])
    samples = model.predict_samples(n_samples=1000).groupby(level=-1).median()
    for forecast in model.predict(), model.predict_mean(), samples:
        assert mae(forecast, Y[120:123] + 5 * model.blend_weights_["Law"]) < 0.1


def test_a_batch_of_cutoffs_equals_a_stream_and_never_looks_ahead():
    model, y = blended(VAR()).fit(Y[:120]), Y[120:130]
    table = model.predict_rolling(y, alpha=0.9)
    changed = model.predict_rolling(y.mask(y.index.to_series() > DAYS[126], 50, axis=0), alpha=0.9)
    early = table["cutoff"] <= DAYS[126]
    np.testing.assert_allclose(changed["q0.9"][early], table["q0.9"][early], 1e-4)
    batch = model.update_predict(y, ExpandingWindowSplitter([1], 1), update_params=False)
    for time in y.index[:-1]:
        stream = model.update(y.loc[[time]], update_params=False).predict([1, 2, 3])
        expected = table["forecast"][table["cutoff"] == time]
        np.testing.assert_allclose(stream.to_numpy().ravel(), expected, atol=1e-4)
        np.testing.assert_allclose(stream.iloc[0], batch.loc[stream.index[0]], atol=1e-4)


def test_a_partner_is_fitted_once_a_cutoff():
    Law.seen.clear()
    model = blended(Law()).fit(Y[:120])
    model.predict(), model.predict_interval(), model.predict_samples()
    model.update(Y[120:123], update_params=False).predict()
    assert len(set(Law.seen)) == len(Law.seen) <= 10 and Law.seen[-1] == DAYS[122]


def test_bounds_and_rounding_apply_to_the_blend():
    y = (Y + 3).round()
    model = blended(PolynomialTrendForecaster(), bounds=(None, 3)).fit(y.clip(upper=3))
    quantiles = model.predict_quantiles(alpha=[0.01, 0.5, 0.999])
    assert (quantiles == quantiles.round()).all(axis=None) and quantiles.max(axis=None) == 3


@pytest.mark.parametrize("partner", [PolynomialTrendForecaster(), NaiveForecaster("drift")])
def test_a_panel_with_gaps_whose_series_join(partner):
    lines = Y / 100 + np.arange(160)[:, None] * [1, -2]
    y = pd.concat({"v": lines, "u": lines + 500, "w": lines - 500}, names=["shop", "day"])
    day, shop = y.index.get_level_values("day"), y.index.get_level_values("shop")
    holed = y.mask(pd.Series(day == DAYS[50], y.index), axis=0)
    model = blended(partner).fit(holed[(day < DAYS[120]) & (shop != "w")])
    model.update(y[(day >= DAYS[120]) & (day < DAYS[122])], update_params=False)
    weights, forecast = model.blend_weights_, model.predict().drop("w")
    assert len(weights) == 6 and np.allclose(weights.sum(axis=1), 1)
    assert mae(forecast, y.loc[forecast.index]) < 0.3
    expected = y.xs(DAYS[122], level="day").drop("w").stack()
    found = pd.Series(np.median(partner_forecast(model)[:, 0], -1), weights.index)
    assert found["w"].isna().all() and mae(found[expected.index], expected) < 0.1


def test_a_partner_gets_the_covariates_known_ahead_by_name():
    X = noise(160, 2).set_axis(DAYS).assign(kind=np.resize(["p", "q", "q"], 160))
    y = (X["s0"] * X["kind"].eq("p")).rename("y")
    met = []

    class Product(LinearRegression):
        def fit(self, X, y):
            met.append(list(X))
            return self

        def predict(self, X):
            return (X["s0"] * X["kind=p"]).to_numpy()

    model = blended(YfromX(Product()), past_covariates=["s1"]).fit(y[:120], X[:120])
    assert met[0] == ["s0", "kind=p", "kind=q"]
    assert mae(model.predict(X=X[120:123].drop(columns="s1")), y[120:123]) < 0.05


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(5, 305, 5),
        pd.period_range("2000-01", periods=120, freq="M")[::2],
        pd.date_range("2000-01", periods=60, freq="MS"),
        pd.date_range("2021-03-27", periods=60, freq="h", tz="Europe/Berlin"),
        pd.DatetimeIndex([day + pd.Timedelta(hours=h) for day in DAYS[:15] for h in range(9, 13)]),
    ],
)
def test_any_index(index):
    y = pd.Series((np.arange(60) - 30.5) ** 2, index)
    model = blended(PolynomialTrendForecaster(degree=2)).fit(y[:57])
    np.testing.assert_allclose(partner_forecast(model).ravel(), y[57:], 0.005)  # months differ
    assert mae(model.predict(), y[57:]) < mae(blended(None).fit(y[:57]).predict(), y[57:]) / 2


@pytest.mark.parametrize(
    "blend", ["arima", "/no/such/folder", NaiveForecaster, [3], LinearRegression()]
)
def test_what_is_no_partner_is_refused(blend):
    with pytest.raises(ValueError, match="blend must be"):
        blended(blend).fit(Y)


def test_a_partner_that_fails_is_named_but_may_sit_out_earlier_cutoffs(caplog):
    with pytest.raises(
        ValueError, match="partner NaiveForecaster cannot forecast from the 40 rows"
    ):
        blended(NaiveForecaster(sp=50)).fit(Y[:40])
    model = blended(NaiveForecaster("mean", window_length=39)).fit(Y[:40])
    assert "sits out" in caplog.text and np.isfinite(model.predict([-30, 1])).all(axis=None)


def test_chronos_by_folder_reads_covariates_as_the_baseline_does(tiny_chronos):
    folder, X = tiny_chronos["Chronos-2"], noise(160, 2).set_axis(DAYS)
    model = blended(folder, past_covariates="s1").fit(Y[:120], X[:120])
    assert list(model.blend_weights_) == ["glide", folder]
    alone = make_baseline("Chronos-2", model_path=folder, past_covariates="s1")
    with pytest.warns(UserWarning, match="normal tail"):
        expected = alone.fit(Y[:120], X[:120]).predict_quantiles(
            [1, 2, 3], X[120:], list(ALL_LEVELS)
        )
    found = partner_forecast(model, X[120:]).swapaxes(0, 1)
    np.testing.assert_allclose(found, np.sort(expected.to_numpy().reshape(3, 2, -1)), 1e-4)


def test_explain_names_each_partner_and_adds_up():
    model, alone = (blended(one).fit(Y[:120]) for one in (Law(5, DAYS[120]), None))
    table, fh = model.explain([-1, 1, 3]), [-1, 1, 3]
    totals = table.pivot_table("contribution", "time", ["kind", "series"], "sum")
    np.testing.assert_allclose(totals.T.groupby("series").sum().T, model.predict(fh), atol=1e-6)
    np.testing.assert_allclose(totals["partner"], model.predict(fh) - alone.predict(fh), atol=1e-4)
    assert set(table["source"][table["kind"] == "partner"]) == {"Law"}
    assert "Blend: glide" in repr(model.summary()) and "Blend" not in repr(alone.summary())


def test_a_condition_is_judged_against_the_blend():
    twins = pd.DataFrame({"s0": Y.iloc[:, 0], "s1": Y.iloc[:, 0] + np.ravel(noise(160, 1)) / 100})
    model = blended(NaiveForecaster("mean", window_length=2)).fit(twins)
    forecast = model.predict()
    assert mae(forecast, blended(None).fit(twins).predict()) > 1e-3
    np.testing.assert_allclose(model.given(forecast[["s0"]]).predict(), forecast, atol=1e-3)


def test_copies_keep_their_partners_and_safetensors_refuses_code(tmp_path):
    model = blended([VAR(), PolynomialTrendForecaster()]).fit(Y[:120])
    copies = [pickle.loads(pickle.dumps(model)), copy.deepcopy(model), model]
    first, *others = (one.update(Y[120:130]).predict_interval() for one in copies)
    assert all(first.equals(other) for other in others)
    with pytest.raises(TypeError, match="cannot hold VAR, PolynomialTrendForecaster in blend"):
        model.save_safetensors(tmp_path / "model")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("params", [{}, {"use_candidates": False, "max_steps": 2}])
def test_a_file_names_its_chronos_partner(tiny_chronos, tmp_path, monkeypatch, params):
    folder, path = Path(tiny_chronos["Chronos-3"]), tmp_path / "model"
    model = blended([folder], **params).fit(Y[:120])
    model.save_safetensors(path)
    loaded = GLIDEForecaster.load_safetensors(path)
    assert loaded.blend == [str(folder)]
    assert loaded.update(Y[120:130]).predict().equals(model.update(Y[120:130]).predict())
    monkeypatch.setattr(engine, "MARK", "a later release")
    with pytest.warns(UserWarning, match="another release"):
        assert list(GLIDEForecaster.load_safetensors(path).blend_weights_) == ["glide", str(folder)]


def test_a_long_update_takes_few_trials():
    model = blended(NaiveForecaster(), fh=1).fit(noise(1700, 1)[:1600])
    origins = model.update(noise(1700, 1)[1600:], update_params=False)._model.blend.origins
    assert origins[origins >= 1600].tolist() == [1600, 1620, 1640, 1660, 1680]


def test_columns_of_several_levels_can_be_blended():
    nested = Y.set_axis(pd.MultiIndex.from_product([["close"], Y.columns]), axis=1)
    one, other = (blended(NaiveForecaster()).fit(y).predict() for y in (Y, nested))
    assert mae(one, other) < 1e-6
