import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.helpers import mae, quick, waves

Y = waves(240)


@pytest.mark.parametrize("y", [Y, np.exp(2 * Y) - 1], ids=["even", "skewed"])
def test_the_forecast_rescales_as_the_data_does(y):
    expected = quick().fit(y, fh=5).predict_quantiles()
    for unit in (1e-9, 1e200, 1e-200):
        forecast = quick().fit(y * unit, fh=5).predict_quantiles()
        np.testing.assert_allclose(forecast / unit, expected, atol=1e-3)


@pytest.mark.parametrize("y", [Y, np.exp(2 * Y) - 1], ids=["even", "skewed"])
def test_a_high_level_costs_nothing(y):
    """Nearness to zero is evidence, so only levels far from it give the very same forecast."""
    low, high, higher = (quick().fit(y + k, fh=5).predict_quantiles() - k for k in (0, 1e5, 1e9))
    np.testing.assert_allclose(higher, high, atol=1e-3)
    assert np.diff(high)[:, ::2].mean() < 1.3 * np.diff(low)[:, ::2].mean()


def test_constants_and_spikes():
    y = Y.assign(b=0.1, c=0.0, d=0.0)
    y.loc[100, "d"] = 1e6
    forecaster = quick().fit(y, fh=20)
    forecast = forecaster.predict_quantiles()
    assert (forecast["b"] == 0.1).all(axis=None)
    assert (forecast["c"] == 0).all(axis=None)
    assert forecaster.predict()["d"].max() < 1e3
    moved = forecaster.update(y[-30:].assign(c=5.0).set_axis(range(240, 270)), update_params=False)
    np.testing.assert_allclose(moved.predict()["c"], 5, atol=0.1)


@pytest.mark.parametrize("dtype", ["int8", "uint16", "Int64", "Float32", object, "float32"])
def test_dtypes_give_the_same_forecast(dtype):
    y = (Y * 20 + 50).round()
    if dtype in ("Int64", "Float32", object):
        y.iloc[5, 1] = np.nan
    expected = quick().fit(y, fh=3).predict()
    pd.testing.assert_frame_equal(quick().fit(y.astype(dtype), fh=3).predict(), expected)


def test_gaps_late_starts_and_stopped_series():
    y = waves(252, 4)
    holed = y[:240].copy()
    holed.loc[::5, "a"], holed.loc[233:, "b"] = np.nan, np.nan
    holed.loc[:150, "c"], holed.loc[100:, "d"] = np.nan, np.nan
    forecaster = quick().fit(holed, fh=12)
    assert ((forecaster.predict() - y[240:]).abs().mean() < 0.2).all()
    assert forecaster.predict_var()["d"].mean() > forecaster.predict_var()["a"].mean()


def test_too_little_is_refused():
    with pytest.raises(ValueError, match="3 rows.*at least 4"):
        quick().fit(Y[:3])
    with pytest.raises(ValueError, match="no values at all"):
        quick().fit(Y * np.nan)


def test_update_aligns_columns_by_name():
    expected = quick().fit(Y[:200], fh=3).update(Y[200:]).predict()
    pd.testing.assert_frame_equal(
        quick().fit(Y[:200], fh=3).update(Y[200:][list("cab")]).predict(), expected
    )


def test_overlapping_rows_replace_and_the_cutoff_never_moves_back():
    fixed = Y.copy()
    fixed.loc[236:237] += 0.5
    forecaster = quick().fit(Y[:200], fh=3).update(Y[200:], update_params=False)
    stale = forecaster.predict()
    forecaster.update(fixed.loc[236:237], update_params=False)
    assert forecaster.cutoff[0] == 239
    expected = quick().fit(Y[:200], fh=3).update(fixed, update_params=False).predict()
    pd.testing.assert_frame_equal(forecaster.predict(), expected)
    assert not expected.equals(stale)


def test_only_update_params_changes_the_weights():
    forecaster = quick().fit(Y[:200], fh=3)
    before = forecaster.path_coefficients_
    assert forecaster.update(Y[200:220], update_params=False).path_coefficients_.equals(before)
    assert 0 < mae(forecaster.update(Y[220:]).path_coefficients_, before) < 0.01


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f: f.update(Y[200:].rename(columns={"b": "B"})), "missing: 'b'; extra: 'B'"),
        (lambda f: f.update(Y[200:] * np.inf), "infinite"),
        (lambda f: f.update(Y[200:], X=Y[200:]), "fit had none"),
        (
            lambda f: f.update(Y[200:].set_axis(pd.date_range("2020", periods=40))),
            "same kind of index",
        ),
        (lambda f: f.update_predict_single(Y[200:], fh=[-999]), "forecasts from 0 on"),
        (lambda f: f.update(Y[200:202].set_axis([200, 20100])), "20100.*Correct it"),
        (lambda f: f.predict([10**9]), "limit"),
        (lambda f: f.predict_quantiles([7], alpha=2.0), "alpha"),
    ],
)
def test_a_refused_call_changes_nothing(call, message):
    forecaster = quick().fit(Y[:200], fh=3)
    before = forecaster.predict()
    with pytest.raises((ValueError, TypeError), match=message):
        call(forecaster)
    assert forecaster.cutoff[0] == 199
    pd.testing.assert_frame_equal(forecaster.predict(), before)


def test_an_update_after_a_long_silence():
    y = waves(3100)
    forecaster = quick().fit(y[:200], fh=3).set_config(max_jump=2800).update(y[3000:3097])
    assert mae(forecaster.predict(), y[3097:]) < 0.3


INDEXES = [
    lambda n: pd.RangeIndex(-7, n - 7),
    lambda n: pd.period_range("1999Q3", periods=n, freq="Q"),
    lambda n: pd.date_range("2023-10-28", periods=n, freq="h", tz="Europe/Berlin"),
    lambda n: pd.date_range("2020-01-01", periods=n, freq="MS"),
]


@pytest.mark.filterwarnings("ignore:y has no value")
@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@example(  # a covariate is unknown ahead, for a series that no covariate explains
    rows=4,
    columns=4,
    shape=np.exp,
    dtype="float64",
    gaps=0.1,
    index=INDEXES[0],
    horizon=1,
    with_covariates=True,
    seed=0,
)
@given(
    rows=st.integers(1, 90),
    columns=st.integers(1, 4),
    shape=st.sampled_from(
        [np.asarray, np.exp, np.sign, np.zeros_like, lambda x: x.cumsum(0), lambda x: x**7]
    ),
    dtype=st.sampled_from(["float64", "float32", "Float64"]),
    gaps=st.sampled_from([0, 0.1, 0.9]),
    index=st.sampled_from(INDEXES),
    horizon=st.integers(1, 30),
    with_covariates=st.booleans(),
    seed=st.integers(0, 99),
)
def test_any_frame_gets_a_finite_forecast_or_a_reason(
    rows, columns, shape, dtype, gaps, index, horizon, with_covariates, seed
):
    rng, times = np.random.default_rng(seed), index(rows + 2 + horizon)
    y = pd.DataFrame(shape(rng.normal(size=(len(times), columns))), times)
    y = y.mask(rng.random(y.shape) < gaps).astype(dtype)
    X = y.iloc[::-1].set_axis(times) if with_covariates else None
    forecaster = quick(max_steps=2)
    if rows < 4 or y[:rows].isna().all(axis=None):
        with pytest.raises(ValueError, match="too few|no values"):
            forecaster.fit(y[:rows], X, horizon)
        return
    forecaster.fit(y[:rows], X, horizon).update(y[rows : rows + 2], X)
    quantiles = forecaster.predict_quantiles(X=X)
    assert quantiles.index.equals(times[rows + 2 :])
    assert np.isfinite(quantiles).all(axis=None)
