"""Models that release 0.1.0 saved, written by ``make_version_1.py``."""

import json
import pickle
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sktime_glide import GLIDEForecaster
from sktime_glide.storage import files
from tests.storage.cases import CASES, LATER_ROWS

SAVED = Path(__file__).with_name("saved")
PAPER = [name for name in CASES if name.startswith("paper")]


@cache
def migration(name):
    path = SAVED / f"{name}-v1.safetensors"
    before = path.read_bytes()
    with pytest.warns(UserWarning, match="saved by sktime-glide 0.1") as said:
        forecaster = GLIDEForecaster.load_safetensors(path)
    assert [one.filename for one in said if one.category is UserWarning] == [__file__]
    assert path.read_bytes() == before
    return pickle.dumps(forecaster), forecaster._model.predictor.config.seed


def migrated(name):
    """Return the migrated model, saved again and reloaded, and what the old one gave."""
    data = migration(name)[0]
    with warnings.catch_warnings(action="error"):
        forecaster = pickle.loads(data)
    return forecaster, json.loads((SAVED / f"{name}-v1.json").read_text())


@pytest.mark.parametrize("name", CASES)
def test_what_is_kept(name):
    (forecaster, old), case = migrated(name), CASES[name]
    state = files.read(SAVED / f"{name}-v1.safetensors")
    given = {"fh": 4, "hidden_size": 8, "random_state": 0} | case.parameters
    assert forecaster.get_params() == GLIDEForecaster(**given).get_params()
    assert (forecaster.horizon_, forecaster.sp_) == (4, sorted(old["sp"]))
    assert migration(name)[1] == state["fitted"]["seed"]
    for part in ("values", "covariates", "latest", "lowest"):
        held = getattr(forecaster._store.history, part)
        np.testing.assert_array_equal(held, state["arrays"][f"history.{part}"])
    assert forecaster._store.history.trimmed == ("trimmed" in name)
    assert forecaster.cutoff[0] == case.y.index.unique(-1)[-LATER_ROWS - 1]
    if old["static"] is None:
        assert forecaster.static_graph_ is None
    else:
        np.testing.assert_allclose(forecaster.static_graph_, old["static"], atol=1e-6)
    forecast, next_rows = (
        forecaster.predict(X=case.X),
        case.part(case.later(), -LATER_ROWS, 4 - LATER_ROWS),
    )
    assert type(forecast) is type(next_rows)
    assert all(a.equals(b) for a, b in zip(forecast.axes, next_rows.axes, strict=True))


@pytest.mark.parametrize("name", CASES)
def test_the_error_on_later_rows_is_at_most_5_percent_higher(name):
    forecaster, old = migrated(name)
    assert CASES[name].error(forecaster) < 1.05 * old["error"]


@pytest.mark.parametrize("name", PAPER)
def test_the_paper_s_configuration_gives_its_old_forecasts(name):
    (forecaster, old), case = migrated(name), CASES[name]
    found, expected = case.quantiles(forecaster, 7), np.array(old["quantiles"])
    # The trailing graph keeps its weights, but reads rows that are standardised anew.
    tolerance = 0.05 * case.y.std().min() if name == "paper-trailing" else 1e-4
    # Version 1 widened the intervals of a series that had stopped.
    stopped = np.repeat(case.y.iloc[-LATER_ROWS - 1].isna().to_numpy(), 3)
    same = ~stopped | (found.columns.get_level_values(1) == 0.5)
    np.testing.assert_allclose(found.loc[:, same], expected[:, same], atol=tolerance)


@pytest.mark.parametrize("name", ["trimmed", "paper-lagged", "paper-trailing"])
def test_a_migrated_model_goes_on_learning_and_takes_new_series(name):
    (forecaster, _), y = migrated(name), CASES[name].later()
    before = forecaster.path_coefficients_
    assert not forecaster.update(y[:50]).path_coefficients_.equals(before)
    assert len(forecaster.get_edges())
    forecaster.max_steps = 2
    forecast = forecaster.update(y[50:].assign(new=1.5), update_params=False).predict()
    np.testing.assert_allclose(forecast["new"], 1.5, atol=0.01)


def test_pickles():
    with pytest.warns(UserWarning, match="trained anew on the 250 rows"):
        forecaster = pickle.loads((SAVED / "series-v1.pickle").read_bytes())
    pd.testing.assert_series_equal(forecaster.predict(), migrated("series")[0].predict())
    with warnings.catch_warnings(action="error"):
        unfitted = pickle.loads((SAVED / "unfitted-v1.pickle").read_bytes())
    assert not unfitted.is_fitted
    assert unfitted.get_params() == GLIDEForecaster(fh=[1, 3], sp=7).get_params()


@pytest.mark.parametrize("name", ["seasonal", "switching"])
def test_the_release_s_own_models_forecast_within_their_old_intervals(name):
    forecaster, old = migrated(name)
    X = old["X"] and pd.DataFrame(old["X"], pd.to_datetime(old["times"]))
    forecast = forecaster.predict(X=X)
    assert forecast.index.astype(str).tolist() == old["times"]
    low, _, high = np.reshape(old["quantiles"], (*forecast.shape, 3)).transpose(2, 0, 1)
    assert ((low <= forecast) & (forecast <= high)).mean(axis=None) >= 0.9


@pytest.mark.parametrize("lost", ["history.values", "model.static", "model.network.skip.weight"])
def test_a_damaged_file(lost, tmp_path):
    state = files.read(SAVED / "paper-v1.safetensors")
    del state["arrays"][lost]
    files.write(state, tmp_path / "model")
    with pytest.raises(ValueError, match="damaged"):
        GLIDEForecaster.load_safetensors(tmp_path / "model")
