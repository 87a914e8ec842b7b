import numpy as np
import pandas as pd
import pytest
import torch
from dask.distributed import Client, LocalCluster
from sktime.forecasting.model_evaluation import evaluate
from sktime.forecasting.model_selection import ForecastingGridSearchCV
from sktime.forecasting.naive import NaiveForecaster
from sktime.split import ExpandingWindowSplitter

from sktime_glide.benchmarking import compare, jobs, make_baseline
from tests.helpers import noise, quick, waves

Y = waves(200) + 5


def run(y=Y, baselines=("VAR",), **options):
    return compare(y, baselines, **{"glide": quick(), "n_origins": 2, "verbose": False} | options)


def score(table, model, metric, horizon=12, column="mean"):
    return table.set_index(["model", "metric", "horizon"]).loc[(model, metric, horizon), column]


@pytest.mark.parametrize("scheme", ["roll", "expanding"])
def test_metrics_by_hand_with_absent_rows_gaps_and_zeros(scheme):
    y = Y.copy()
    y.loc[181], y.loc[182, "a"], y.loc[190, "b"] = np.nan, np.nan, 0
    table = run(y.drop(181), scheme=scheme)
    truth = np.array([y[origin : origin + 12] for origin in (180, 185)])
    error = np.abs(truth - y.to_numpy()[[179, 184], None])
    scaled, naive = error / y[:180].std(ddof=0).to_numpy(), y[:180].diff().abs().mean().to_numpy()
    for h in (3, 6, 12):
        assert score(table, "naive", "MAE", h) == pytest.approx(np.nanmean(scaled[:, :h]))
        assert score(table, "naive", "RMSE", h) == pytest.approx(
            np.nanmean(scaled[:, :h] ** 2) ** 0.5
        )
        assert score(table, "naive", "MASE", h) == pytest.approx(np.nanmean(error[:, :h] / naive))
    assert score(table, "naive", "MAPE", 3) == pytest.approx(
        np.nanmean((error / truth.clip(1e-9))[:, :3])
    )
    assert np.isnan(score(table, "naive", "MAPE"))
    assert score(table, "naive", "MAE", column="rank") == 3


def test_quantile_metrics_seeds_and_covariates():
    X = noise(200, 1)
    y = Y.add(3 * X["s0"], axis=0)
    table = run(y, X=X, seeds=[0, 1], n_origins=1)
    by_seed = []
    for seed in (0, 1):
        quantiles = (
            quick(random_state=seed)
            .fit(y[:180], X, 12)
            .predict_quantiles(X=X, alpha=[0.1, 0.5, 0.9])
        )
        miss = y[180:192].to_numpy()[..., None] - quantiles.to_numpy().reshape(12, 3, 3)
        miss /= y[:180].std(ddof=0).to_numpy()[:, None]
        pinball = np.maximum(miss * [0.1, 0.5, 0.9], miss * [-0.9, -0.5, -0.1]).mean()
        by_seed.append([pinball, np.mean((miss[..., 0] >= 0) & (miss[..., 2] <= 0))])
    found = [score(table, "GLIDE", metric) for metric in ("pinball", "coverage")]
    np.testing.assert_allclose(found, np.mean(by_seed, axis=0), rtol=0.02)
    assert score(table, "GLIDE", "MAE", column="std") > 0
    assert [score(table, model, "MAE", column="n_seeds") for model in ("GLIDE", "VAR")] == [2, 1]


def test_a_failed_model_is_reported():
    table = run(baselines={"broken": NaiveForecaster("nonsense")})
    assert score(table, "broken", "MAE", column="status") == "failed"
    assert "nonsense" in score(table, "broken", "MAE", column="error")
    assert np.isnan(score(table, "broken", "MAE", column="rank"))
    assert score(table, "GLIDE", "MAE", column="status") == "ok"


def test_resumes_only_what_is_the_same(tmp_path, monkeypatch):
    ran, real = [], jobs.run

    def counted(job, meta):
        if len(ran) == 2 and interrupt:
            raise KeyboardInterrupt
        ran.append(job)
        return real(job)

    def count(*args, **options):
        ran.clear()
        run(*args, cache_dir=tmp_path, **options)
        return len(ran)

    monkeypatch.setattr(jobs, "run", counted)
    interrupt = True
    with pytest.raises(KeyboardInterrupt):
        count()
    interrupt = False
    assert [count(), count(), count(rerun=["GLIDE"])] == [1, 0, 1]
    assert (
        count(glide=quick(path_order=1)) == count(Y, {"VAR": make_baseline("VAR", max_lags=2)}) == 1
    )
    assert count(Y.mask(Y.iloc[7, 1] == Y)) == count(horizons=[2]) == count(scheme="expanding") == 3


def test_named_data_and_panels():
    assert run(["syn-s"], [])["dataset"].unique().tolist() == ["syn-s"]
    panel = run(pd.concat({"u": Y, "v": Y}), [])
    assert score(panel, "naive", "MAE") == pytest.approx(score(run(Y, []), "naive", "MAE"))


def test_a_dask_cluster_gives_the_serial_scores():
    cv = ExpandingWindowSplitter([1, 2], 180, 10)

    def scores(backend):
        backtest = evaluate(quick(), cv, Y, backend=backend, error_score="raise")
        tuner = ForecastingGridSearchCV(quick(), cv, {"path_order": [1, 2]}, backend=backend).fit(Y)
        table = run(backend=backend).query("metric == 'MAE'")
        return [*backtest.iloc[:, 0], *tuner.cv_results_.iloc[:, 0], *table["mean"]]

    serial = scores(None)
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        np.testing.assert_allclose(scores("dask"), serial, rtol=1e-5)
        assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
        assert list(client.run(lambda: torch.get_num_threads()).values()) == [1, 1]
