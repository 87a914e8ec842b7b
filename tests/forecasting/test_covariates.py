import copy

import numpy as np
import pandas as pd
import pytest

from sktime_glide import GLIDEForecaster
from tests.helpers import mae, noise, quick, rolling_mae, waves

X = noise(612, 2).set_axis(["price", "weather"], axis=1)
Y = waves(612, 2).add(3 * X["price"], axis=0)


@pytest.fixture(scope="module")
def fitted():
    return quick(fh=4).fit(Y[:600], X[:600])


@pytest.mark.parametrize("steps", [12, 4])
def test_a_known_covariate_brings_the_error_to_the_noise(steps):
    forecaster = quick(fh=steps).fit(Y[:600], X[:600])
    assert mae(forecaster.predict(12, X[600:][["weather", "price"]]), Y[600:]) < 0.11


def test_categories_and_gaps():
    kinds = pd.DataFrame({"kind": np.where(X["price"] > 0, "high", "low")})
    y = waves(612, 2).add(3 * (X["price"] > 0), axis=0)
    kinds.iloc[[50, 300]] = None
    forecaster = quick(fh=12).fit(y[:600], kinds[:600])
    assert mae(forecaster.predict(X=kinds[600:].astype("category")), y[600:]) < 0.15
    with pytest.raises(ValueError, match="'kind'.*not seen in fit: 'HIGH'"):
        forecaster.predict(X=kinds[600:].assign(kind="HIGH"))


def test_a_column_that_names_only_events():
    events = pd.DataFrame({"event": np.where(X["price"] > 0, "sale", None)})
    y = waves(612, 2).add(10 * (X["price"] > 0), axis=0)
    assert mae(quick(fh=12).fit(y[:600], events[:600]).predict(X=events[600:]), y[600:]) < 0.15


def test_gaps_elsewhere_do_not_hide_an_effect():
    holed = X.assign(empty=np.nan, weather=X["weather"].mask(X.index % 4 == 0))
    y = Y[:600].mask(np.tile(np.arange(600)[:, None] % 5 == 0, 2))
    assert mae(quick(fh=12).fit(y, holed).predict(X=holed), Y[600:]) < 0.2


def test_arrays():
    y, x = Y.to_numpy(), X.to_numpy()
    assert mae(quick().fit_predict(y[:600], x, fh=12), y[600:]) < 0.11
    with pytest.raises(ValueError, match="only the rows after the cutoff"):
        quick().fit(y[:600], x, fh=12).predict(X=x)


def test_past_only_columns_are_never_read_ahead():
    forecaster = quick(fh=6, past_covariates=["weather"]).fit(Y[:600], X[:600])
    expected = forecaster.predict(X=X[600:][["price"]])
    for future in (X, X.assign(weather="text"), X.assign(weather=np.inf)):
        pd.testing.assert_frame_equal(forecaster.predict(X=future), expected)
    changed = X.assign(weather=X["weather"].mask(X.index > 602, 99))
    first, second = (forecaster.predict_rolling(Y[600:606], [602, 605], X=x) for x in (X, changed))
    pd.testing.assert_frame_equal(first.query("cutoff == 602"), second.query("cutoff == 602"))
    past_the_horizon = forecaster.predict(12, X[600:][["price"]])
    pd.testing.assert_frame_equal(forecaster.predict(12, X), past_the_horizon)


def test_a_past_only_column_that_leads_is_used():
    y = pd.DataFrame({"y": X["weather"].shift(2)}) + 0.1 * noise(612, 1, seed=1).to_numpy()
    forecaster = GLIDEForecaster(fh=2, past_covariates=["weather"], random_state=0)
    forecaster.fit(y[:500], X[["weather"]][:500])
    assert rolling_mae(forecaster, y, 500, X=X[["weather"]]) < 0.2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f: f.predict(X=X.drop([601, 603])), "lacks 2 of the rows.*601, 603"),
        (lambda f: f.predict(), "lacks 4 of the rows"),
        (lambda f: f.predict(X=X[["price"]]), "missing: 'weather'"),
        (lambda f: f.update(Y[600:]), "X is missing"),
        (
            lambda f: f.set_params(past_covariates=["wind"]).fit(Y, X),
            "past_covariates must.*'wind'",
        ),
        (lambda f: f.fit(Y, X.set_axis(X.index + 5000)), "only 0% of the times of y"),
        (lambda f: f.update(Y[600:], X[:12]), "only 0% of the times of y"),
        (lambda f: f.fit(Y, X.astype(str)), "'price'.*64 categories"),
    ],
)
def test_refusals(call, message, fitted):
    with pytest.raises(ValueError, match=message):
        call(copy.copy(fitted))


def test_future_rows_of_x_do_not_reach_the_fit():
    wild = pd.concat([X[:606], X[606:] * 1000])
    first, second = (quick(fh=3).fit(Y[:600], x).predict(X=X) for x in (X[:600], wild))
    pd.testing.assert_frame_equal(first, second)


def test_default_cutoffs_end_where_x_does(fitted):
    table = fitted.predict_rolling(Y[600:], X=X[600:])
    assert table["cutoff"].unique().tolist() == list(range(600, 608))
