import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sktime.forecasting.compose import EnsembleForecaster, YfromX, make_reduction
from sktime.forecasting.ets import AutoETS
from sktime.forecasting.naive import NaiveForecaster
from sktime.forecasting.theta import ThetaForecaster
from sktime.forecasting.trend import STLForecaster
from sktime.forecasting.var import VAR
from sktime.transformations.difference import Differencer

from sktime_glide import TCVTransformer
from sktime_glide.benchmarking import compare, make_baseline
from sktime_glide.benchmarking.covariates import usable_covariates
from tests.helpers import noise, quick

WALK = (100 + noise(120, 2).cumsum()).set_axis(pd.date_range("2020", periods=120))


def row(model, y=WALK, **options):
    protocol = {"n_origins": 3, "horizons": [2], "test_size": 0.5, "verbose": False}
    table = compare(y, {"it": model}, **protocol | {"glide": make_baseline("naive")} | options)
    return table.set_index(["model", "metric"]).loc["it", "MAE"]


@pytest.mark.parametrize(
    ("model", "refitted"),
    [
        (ThetaForecaster(deseasonalize=False), True),
        (AutoETS(), True),
        (VAR(), True),
        (STLForecaster(sp=7), True),
        (Differencer() * NaiveForecaster("mean"), True),
        (EnsembleForecaster([("a", NaiveForecaster()), ("b", AutoETS())]), True),
        (NaiveForecaster(), False),
    ],
    ids=lambda value: type(value).__name__,
)
def test_no_forecaster_is_scored_stale(model, refitted):
    rolled = row(model)
    assert rolled["refitted"] == refitted
    assert rolled["mean"] == pytest.approx(row(model, scheme="expanding")["mean"])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "times",
    [
        pd.Index(np.arange(120) * 5 + 3),
        pd.date_range("2020-03-27", periods=120, freq="h", tz="Europe/Paris"),
        pd.date_range("2020-02-15", periods=120, freq="D", tz="Europe/Paris"),
    ],
    ids=["steps of five", "hours", "days"],
)
def test_a_rival_does_not_fail_for_the_index_alone(times):
    model = ThetaForecaster(deseasonalize=False)
    assert row(model, WALK.set_axis(times))["mean"] == pytest.approx(row(model)["mean"])


def test_a_forecaster_that_reads_new_rows_is_fitted_once_and_gets_no_gaps():
    y = WALK.copy()
    y.iloc[[0, 30, 70], 0] = np.nan
    found = row(make_reduction(Ridge(), window_length=3), y)
    assert (found["status"], found["refitted"]) == ("ok", False)


@pytest.mark.parametrize(
    ("column", "options", "hidden"),
    [
        ("w", {}, False),
        ("w", {"past_covariates": ["w"]}, True),
        ("w", {"glide": quick(past_covariates=["w"])}, True),
        (TCVTransformer().fit_transform(WALK).columns[0], {}, True),
    ],
)
def test_past_only_covariates_reach_no_forecast(column, options, hidden):
    X = WALK[["s0"]].set_axis([column], axis=1).assign(other=np.arange(120) % 7)
    found = row(YfromX(Ridge()), WALK[["s0"]], X=X, **options)
    assert found["status"] == "ok"
    assert (found["mean"] > 0.1) == hidden


def test_models_that_take_past_covariates_are_told_of_all():
    X = noise(5, 3)
    model, given = usable_covariates(quick(past_covariates="s0"), X, ["s0", "s2"])
    assert model.past_covariates == ["s0", "s2"]
    assert given.equals(X)
    with pytest.raises(ValueError, match="past_covariates must name columns of X; found 'typo'"):
        row(NaiveForecaster(), X=WALK.add_prefix("x"), past_covariates=["typo"])
