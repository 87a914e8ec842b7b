"""The forecaster inside sktime's own tools."""

import numpy as np
import pandas as pd
import pytest
from sktime.forecasting.base import ForecastingHorizon
from sktime.forecasting.compose import ForecastingPipeline, TransformedTargetForecaster
from sktime.forecasting.model_evaluation import evaluate
from sktime.forecasting.model_selection import (
    ForecastingGridSearchCV,
    ForecastingRandomizedSearchCV,
)
from sktime.performance_metrics.forecasting import MeanAbsoluteError
from sktime.split import ExpandingWindowSplitter, SlidingWindowSplitter
from sktime.transformations.detrend import Detrender
from sktime.transformations.impute import Imputer
from sktime.utils.estimator_checks import check_estimator

from sktime_glide import GLIDEForecaster
from tests.helpers import mae, quick, waves

Y = waves(150, index=pd.date_range("2024-01-01", periods=150))
CV = ExpandingWindowSplitter([1, 2, 3], initial_window=120, step_length=10)


def test_passes_every_conformance_check():
    results = check_estimator(GLIDEForecaster, verbose=False)
    assert len(results) > 700
    assert {name: result for name, result in results.items() if result != "PASSED"} == {}


def test_every_way_to_give_a_horizon_agrees():
    steps, train = list(range(1, 13)), Y[:120]
    expected = quick(fh=steps).fit(train).predict()
    assert expected.index.equals(Y.index[120:132])
    absolute = ForecastingHorizon(Y.index[120:132], is_relative=False)
    for forecast in (
        quick().fit(train, fh=steps).predict(),
        quick().fit(train).predict(steps),
        quick(fh=12).clone().fit(train).predict(),
        quick(fh=3).set_params(fh=absolute).fit(train).predict(),
        quick().fit_predict(train, fh=pd.to_timedelta(steps, "D")),
    ):
        pd.testing.assert_frame_equal(forecast, expected, check_freq=False)
    gapped = quick().fit(train, fh=[2, 5, 12]).predict()
    pd.testing.assert_frame_equal(gapped, expected.iloc[[1, 4, 11]], check_freq=False)


def test_a_later_horizon_changes_neither_the_parameter_nor_the_trained_horizon():
    forecaster = quick(fh=[1, 2]).fit(Y)
    assert len(forecaster.predict(30)) == len(forecaster.predict()) == 30
    assert (forecaster.get_params()["fh"], forecaster.horizon_) == ([1, 2], 2)


@pytest.mark.parametrize("fh_in_fit", [True, False])
def test_pipelines(fh_in_fit):
    y, X = Y + np.arange(150)[:, None], waves(150, 1, period=5, index=Y.index).mask(Y[["a"]] > 0.9)
    in_fit, in_predict = ([1, 2, 3], None) if fh_in_fit else (None, [1, 2, 3])
    detrended = TransformedTargetForecaster([Detrender(), quick()]).fit(y[:147], fh=in_fit)
    assert mae(detrended.predict(in_predict), y[147:]) < 0.3
    imputed = ForecastingPipeline([Imputer("mean"), quick()]).fit(Y[:147], X[:147], fh=in_fit)
    assert mae(imputed.predict(in_predict, X[147:]), Y[147:]) < 0.3


@pytest.mark.parametrize("strategy", ["refit", "update", "no-update_params"])
def test_evaluate(strategy):
    scores = evaluate(
        quick(), CV, Y, strategy=strategy, scoring=MeanAbsoluteError(), error_score="raise"
    )
    assert scores["cutoff"].tolist() == Y.index[[119, 129, 139]].tolist()
    assert (scores["test_MeanAbsoluteError"] < 0.2).all()


@pytest.mark.parametrize("fh_in_fit", [True, False])
@pytest.mark.parametrize("search", [ForecastingGridSearchCV, ForecastingRandomizedSearchCV])
def test_search_finds_the_model_that_works(search, fh_in_fit):
    options = {"n_iter": 2} if search is ForecastingRandomizedSearchCV else {}
    tuner = search(
        quick(), CV, {"use_candidates": [False, True]}, scoring=MeanAbsoluteError(), **options
    )
    tuner.fit(Y, fh=[1, 2] if fh_in_fit else None)
    assert tuner.best_params_ == {"use_candidates": True}
    assert tuner.predict(None if fh_in_fit else [1, 2]).shape == (2, 3)


@pytest.mark.parametrize("update_params", [False, True])
@pytest.mark.parametrize(
    "cv",
    [
        ExpandingWindowSplitter([1, 3], 2, 4),
        SlidingWindowSplitter([1, 20], 2, 3),
        SlidingWindowSplitter(2, 5, 3),
    ],
    ids=repr,
)
def test_update_predict_equals_the_loop(cv, update_params):
    forecaster, new = quick().fit(Y[:120], fh=3), Y[120:]
    batched = forecaster.update_predict(new, cv, update_params=update_params)
    assert forecaster.cutoff[0] == Y.index[119]
    for train, _ in cv.split(new):
        expected = forecaster.update(new.iloc[train], update_params=update_params).predict(cv.fh)
        np.testing.assert_allclose(batched[forecaster.cutoff[0]].dropna(), expected, atol=1e-5)


@pytest.mark.parametrize("update_params", [False, True])
def test_update_predict_over_training_rows_starts_from_each_cutoff(update_params):
    cv = ExpandingWindowSplitter(1, 100, 10)
    forecast = quick().fit(Y, fh=1).update_predict(Y, cv, update_params=update_params)
    assert forecast.index.equals(Y.index[100::10])
    assert mae(forecast, Y[100::10]) < 0.2
    forecaster = quick().fit(Y, fh=1)
    forecaster.update_predict(Y[100:103], update_params=update_params, reset_forecaster=False)
    assert forecaster.cutoff[0] == Y.index[-1]


def test_containers_come_back_as_they_went_in():
    assert quick().fit(Y["b"], fh=2).predict().name == "b"
    forecaster = (
        quick().fit(Y.to_numpy()[:140], fh=2).update(Y.to_numpy()[140:], update_params=False)
    )
    expected = quick().fit(Y[:140].reset_index(drop=True), fh=2)
    expected.update(Y.reset_index(drop=True)[140:], update_params=False)
    np.testing.assert_allclose(forecaster.predict(), expected.predict())
    cube = np.stack([Y.to_numpy().T] * 2)
    assert quick().fit(cube, fh=4).predict().shape == (2, 3, 4)
