import numpy as np
import pytest
import torch

from sktime_glide.benchmarking import BASELINES, make_baseline, registry
from sktime_glide.datasets import make_switching
from tests.helpers import mae, waves

Y = waves(110).rename(columns={"a": "z"})
Y.iloc[[3, 99], 1] = np.nan


@pytest.fixture(scope="module")
def tiny_chronos(tmp_path_factory):
    """An untrained Chronos-2 of a few thousand weights, so that nothing is downloaded."""
    from chronos.chronos2 import Chronos2Model
    from chronos.chronos2.config import Chronos2CoreConfig

    patches = dict.fromkeys(["input_patch_size", "input_patch_stride", "output_patch_size"], 16)
    options = {
        "context_length": 512,
        "use_reg_token": True,
        "quantiles": [k / 10 for k in range(1, 10)],
        **patches,
    }
    config = Chronos2CoreConfig(
        d_model=8, d_kv=4, d_ff=8, num_layers=1, num_heads=2, chronos_config=options
    )
    folder = tmp_path_factory.mktemp("chronos")
    Chronos2Model(config).save_pretrained(folder)
    return str(folder)


@pytest.mark.parametrize("name", BASELINES)
def test_every_baseline_reads_new_rows(name, request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = {"model_path": request.getfixturevalue("tiny_chronos")} if name == "Chronos-2" else {}
    state = torch.get_rng_state()
    forecaster = make_baseline(name, max_steps=2, random_state=0, **options).fit(
        Y[:100], fh=[1, 2, 3]
    )
    first, second = (
        forecaster.update(rows, update_params=False).predict(5) for rows in (Y[100:], 3 - Y[100:])
    )
    assert first.index.tolist() == [110, 111, 112, 113, 114]
    assert first.columns.equals(Y.columns)
    assert not np.allclose(first, second, rtol=1e-7, atol=1e-7)
    assert torch.equal(torch.get_rng_state(), state)
    assert not list(tmp_path.iterdir())


def test_naive_values():
    np.testing.assert_allclose(make_baseline("last value").fit(Y).predict(2), Y.iloc[[-1, -1]])
    np.testing.assert_allclose(make_baseline("Seasonal-Naive").fit(Y[:98]).predict(12), Y[86:98])


def test_var_finds_a_fixed_graph():
    y, truth = make_switching(n_series=4, n_graphs=1, max_lag=2, random_state=0, return_truth=True)
    assert mae(make_baseline("VAR").fit(y).predict(3), truth.oracle(7999, 3)) < 0.1


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("ridge", {}),
        ("gradient boosting", {"max_steps": 30}),
        ("DLinear", {"max_steps": 60}),
        *(
            (name, {"max_steps": 60, "batch_size": 16})
            for name in ("GraphWaveNet", "MTGNN", "DCRNN")
        ),
    ],
)
def test_baselines_learn(name, options):
    y = 100 + waves(243, 2) * [1, 5]
    forecast = make_baseline(name, random_state=0, **options).fit(y[:240], fh=3).predict()
    assert mae(forecast, y[240:]) < 0.5 * mae(y.iloc[[239]], y[240:])


def test_unknown_names_and_missing_extras(monkeypatch):
    with pytest.raises(ValueError, match="one of naive.*'LSTNet'"):
        make_baseline("LSTNet")
    monkeypatch.setattr(registry, "find_spec", lambda _: None)
    with pytest.raises(ModuleNotFoundError, match=r"neuralforecast.*\[benchmark\]"):
        make_baseline("NHITS")
