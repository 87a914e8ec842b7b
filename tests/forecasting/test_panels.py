import numpy as np
import pandas as pd
import pytest
from sktime.datasets import load_hierarchical_sales_toydata
from sktime.transformations.hierarchical.aggregate import Aggregator
from sktime.transformations.hierarchical.reconcile import Reconciler

from tests.helpers import mae, noise, quick, waves


def test_one_instance_leads_another():
    x = noise(603, 1)["s0"].to_numpy()
    parts = {
        "upstream": pd.DataFrame({"flow": x[3:]}),
        "downstream": pd.DataFrame({"flow": x[:-3]}),
    }
    y = pd.concat({name: part[:597] for name, part in parts.items()}, names=["gauge", "time"])
    forecaster = quick(fh=3).fit(y)
    assert mae(forecaster.predict().loc["downstream"], parts["downstream"][597:]) < 0.1
    graph = forecaster.get_dynamic_graph(lag=3)
    assert graph.loc[("downstream", "flow"), ("upstream", "flow")] == pytest.approx(1, abs=0.05)


def test_unequal_lengths_are_gaps_and_the_layout_comes_back():
    full = waves(126, 2, index=pd.period_range("2000-01", periods=126, freq="M"))
    y = pd.concat(
        {"z": full[:120], "late": full[60:120], "early": full[:115]}, names=["shop", "month"]
    )
    forecaster = quick(fh=3).fit(y)
    expected = pd.concat(dict.fromkeys(["z", "late", "early"], full[120:123]), names=y.index.names)
    pd.testing.assert_frame_equal(forecaster.predict(), expected, atol=0.45)
    assert forecaster.predict_interval().index.equals(expected.index)
    assert forecaster.predict_residuals(y).index.equals(y.index)
    forecaster.update(expected.loc[["late"]], update_params=False)
    assert forecaster.predict().loc["early"].index.equals(full.index[123:].rename("month"))
    forecast = forecaster.update(pd.concat({"new": full[123:]})).predict()
    assert forecast.index.unique("shop").tolist() == ["z", "late", "early", "new"]


def test_each_instance_has_its_own_covariates():
    X = pd.concat({k: noise(303, 1, seed=k) for k in (1, 2)})
    y = pd.concat({k: waves(303, 2, seed=k + 5) for k in (1, 2)}).add(3 * X["s0"], axis=0)
    past = y.index.get_level_values(1) < 300
    assert mae(quick(fh=3).fit(y[past], X[past]).predict(X=X[~past]), y[~past]) < 0.15


def test_reconciled_forecasts_add_up():
    pipeline = Aggregator() * quick() * Reconciler(method="ols")
    forecast = pipeline.fit(load_hierarchical_sales_toydata(), fh=[1, 2]).predict()
    leaves = forecast[forecast.index.get_level_values(1) != "__total"].groupby(level=-1).sum()
    np.testing.assert_allclose(forecast.loc["__total", "__total"], leaves)


def test_times_in_the_wrong_level_are_refused():
    y = pd.concat(dict.fromkeys(range(5), waves(20, index=pd.date_range("2024", periods=20))))
    with pytest.raises(TypeError, match="swaplevel"):
        quick().fit(y.swaplevel().sort_index())
