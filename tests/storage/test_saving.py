import copy
import datetime
import json
import pickle
import pickletools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.numpy import save_file
from sktime.base import load

from sktime_glide import GLIDEForecaster
from sktime_glide.datasets import make_switching
from sktime_glide.forecasting import saving
from sktime_glide.prior import weights
from sktime_glide.storage import files, parts
from tests.helpers import noise, quick, waves
from tests.storage import make_version_2

SAVED = Path(__file__).parent / "saved"
TIMES = pd.date_range(
    "2024-01-01", periods=130, freq=pd.offsets.CDay(holidays=["2024-06-27"]), tz="Asia/Tokyo"
)
Y = waves(130, index=TIMES).set_axis([("a", 1), 7, datetime.date(2020, 1, 1)], axis=1)
X = noise(130, 1).set_axis(TIMES).assign(kind=list("xy") * 65)


def through_safetensors(forecaster, folder):
    forecaster.save_safetensors(folder / "model")
    return GLIDEForecaster.load_safetensors(folder / "model")


def through_zip(forecaster, folder):
    forecaster.save(folder / "archive").close()
    return load(folder / "archive.zip")


ROUTES = [
    through_safetensors,
    through_zip,
    lambda forecaster, _: load(forecaster.save()),
    lambda forecaster, _: pickle.loads(pickle.dumps(forecaster)),
    lambda forecaster, _: copy.deepcopy(forecaster),
]


@pytest.mark.parametrize("route", ROUTES)
def test_a_loaded_model_is_the_same_model(route, tmp_path):
    graph = pd.DataFrame(1 - np.eye(3), Y.columns, Y.columns)
    saved = quick(fh=range(1, 4), static_graph=graph, past_covariates=["s0"]).fit(Y[:120], X[:120])
    loaded = route(saved, tmp_path)
    pd.testing.assert_frame_equal(loaded.static_graph, graph)
    pd.testing.assert_frame_equal(loaded.training_history_, saved.training_history_)
    first, second = (f.update(Y[120:126], X).predict_interval(X=X) for f in (saved, loaded))
    pd.testing.assert_frame_equal(first, second, check_exact=True)


@pytest.mark.parametrize(
    "y", [waves()["a"].rename(None), pd.concat({("n", 1): waves(), ("s", 2): waves()})]
)
def test_series_and_hierarchies(y, tmp_path):
    saved = quick(fh=2).fit(y)
    assert through_safetensors(saved, tmp_path).predict().equals(saved.predict())


def with_a_trailing_graph():
    saved = quick(fh=[1, 2]).fit(make_switching(n_timepoints=700, n_series=4, random_state=0))
    assert saved._model.predictor.lagged is not None
    return saved


def regrouped():
    y = waves(130, 4)
    return quick(fh=[1, 2]).fit(y.iloc[:120, :3]).update(y[120:], update_params=False)


DAYS = waves(120, period=7, index=pd.date_range("2024-01-01", periods=120))
CONFIGURATIONS = {
    "defaults": lambda: GLIDEForecaster(fh=[1, 30]).fit(waves()),
    "paper": lambda: quick(fh=[1, 3], use_candidates=False, dynamic_graph="gradient").fit(waves()),
    "paper, lagged": lambda: quick(fh=[1, 3], use_candidates=False).fit(waves()),
    "random graphs": lambda: quick(fh=2, static_graph="random", dynamic_graph="random").fit(DAYS),
    "no graphs": lambda: quick(fh=2, static_graph=None, dynamic_graph=None).fit(DAYS),
    "trailing graph": with_a_trailing_graph,
    "regrouped": regrouped,
    "retrained": lambda: quick(fh=2).fit(waves()[:100]).update(waves()[100:]),
    "bounds, holidays": lambda: quick(fh=[1, 2], bounds={"a": (0, 0.5)}, holidays="DE").fit(DAYS),
}


@pytest.mark.parametrize("name", CONFIGURATIONS)
def test_every_configuration_gives_its_quantiles_again(name, tmp_path):
    saved = CONFIGURATIONS[name]()
    expected = saved.predict_quantiles(alpha=[0.05, 0.5, 0.8])
    for route in ROUTES:
        found = route(saved, tmp_path).predict_quantiles(alpha=[0.05, 0.5, 0.8])
        pd.testing.assert_frame_equal(found, expected, rtol=1e-5, atol=1e-5)


def test_a_pickle_names_no_internal_class():
    words = [
        str(argument) for _, argument, _ in pickletools.genops(pickle.dumps(quick().fit(Y, X)))
    ]
    modules = {word for word in words if word.startswith(("sktime_glide", "torch", "pandas"))}
    assert modules == {"sktime_glide.forecasting.glide"}


def test_a_model_from_a_gpu_opens_on_a_cpu():
    saved = quick(fh=2).fit(Y)
    saved.device = "cuda:3"
    np.testing.assert_allclose(
        pickle.loads(pickle.dumps(saved)).predict(), saved.predict(), atol=1e-4
    )


@pytest.mark.parametrize("name", make_version_2.NAMES)
def test_version_2_still_gives_its_forecast(name):
    """If this fails, a change has moved saved models' forecasts: see docs/format.md."""
    forecaster = GLIDEForecaster.load_safetensors(SAVED / f"{name}-v2.safetensors")
    assert forecaster._model.predictor.prior.config.series_width == make_version_2.WIDTH
    expected = json.loads((SAVED / f"{name}-v2.json").read_text())
    np.testing.assert_allclose(make_version_2.forecasts(name, forecaster), expected, 1e-3, 1e-3)


def test_the_packaged_prior_is_shared_and_a_later_one_changes_nothing(tmp_path, monkeypatch):
    saved = quick(fh=2).fit(Y)
    assert through_safetensors(saved, tmp_path)._model.predictor.prior is weights.shipped_prior()
    data, later = pickle.dumps(saved), copy.deepcopy(weights.shipped_prior())
    later.read_series.weight.neg_()
    monkeypatch.setattr(weights, "shipped_prior", lambda: later)
    loaded = pickle.loads(data)
    assert loaded._model.predictor.prior is not later
    pd.testing.assert_frame_equal(loaded.predict_interval(), saved.predict_interval())


def test_a_prior_in_single_precision_is_not_rounded():
    prior, arrays = copy.deepcopy(weights.shipped_prior()), {}
    prior.read_series.weight.mul_(1 + 1e-5)
    loaded = parts.unpack(parts.pack(prior, "prior", arrays), arrays, torch.device("cpu"))
    assert torch.equal(loaded.read_series.weight, prior.read_series.weight)


@pytest.mark.parametrize(
    "part",
    [{"record": ["Popen", {}]}, {"network": ["Linear", [], ""]}, {"pickle": ""}]
    + [{"reference": [name, {}]} for name in ("base", "regression.terms", "..model.config")],
)
def test_loading_builds_only_the_format_s_own_kinds(part):
    state = saving.to_state(quick())
    with pytest.raises(ValueError, match="damaged.*KeyError"):
        GLIDEForecaster().__setstate__(state | {"parts": {"model": part}})


def test_a_kind_that_the_format_lacks_is_named():
    with pytest.raises(TypeError, match=r"model\.new is a set"):
        parts.pack({"new": {1}}, "model", {})


def test_bad_files(tmp_path):
    path, state = tmp_path / "model", saving.to_state(quick().fit(Y))
    files.write(state, path)
    whole = path.read_bytes()
    for content in (whole[:-20], whole[:100], b"", pickle.dumps([1])):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="truncated, or is not a model"):
            GLIDEForecaster.load_safetensors(path)
    save_file({"weights": np.ones(2)}, path)
    with pytest.raises(ValueError, match="is not a model"):
        GLIDEForecaster.load_safetensors(path)
    for change, message in (
        ({"version": 3}, "version 3.*Upgrade"),
        ({"arrays": {}}, "damaged"),
        ({"parts": {}}, "damaged"),
    ):
        files.write(state | change, path)
        with pytest.raises(ValueError, match=message):
            GLIDEForecaster.load_safetensors(path)


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError("no space left")

    quick().fit(Y).save_safetensors(tmp_path / "model")
    before = (tmp_path / "model").read_bytes()
    monkeypatch.setattr(files.os, "fsync", full_disk)
    with pytest.raises(OSError, match="no space"):
        quick().fit(Y * 2).save_safetensors(tmp_path / "model")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [before]
