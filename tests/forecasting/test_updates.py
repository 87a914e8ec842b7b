"""Updates that could lose data."""

import pickle

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sktime.forecasting.stream import UpdateRefitsEvery
from sktime.transformations.difference import Differencer

from sktime_glide import GLIDEForecaster, to_grid
from tests.forecasting.probe import Probe, between, counting, held, panel
from tests.helpers import quick, waves

Y = counting(pd.date_range("2024-01-01", periods=40))


@pytest.mark.parametrize("freq", ["min", "h", "D", "B", "W", "MS", "QS"])
@pytest.mark.parametrize("position", ["alone", "last of several"])
def test_a_mistyped_year_is_refused_until_declared(freq, position):
    y = counting(pd.date_range("2020-01-01", periods=100, freq=freq))
    model, offset = Probe().fit(y[:97]), y.index.freq
    new = y[97:98] if position == "alone" else y[97:]
    far = new.index[-1] + pd.DateOffset(years=1)
    new = new.rename({new.index[-1]: offset.rollforward(far)})
    with pytest.raises(ValueError, match=f"{new.index[-1]}.*max_jump") as refusal:
        model.update(new)
    assert_frame_equal(held(model), y[:97], check_freq=False)
    declared = int(str(refusal.value).split("max_jump=")[1].split(")")[0])
    assert model.set_config(max_jump=declared).update(new).cutoff[0] == new.index[-1]


def test_outages_like_those_seen_are_accepted_and_nan_rows_declare_one():
    y = counting(pd.RangeIndex(9000))
    assert Probe().fit(y[:100]).update(y[250:251]).cutoff[0] == 250
    with pytest.raises(ValueError, match="no other gap is longer than 0 rows"):
        Probe().fit(y[:400]).update(y[1000:1001])
    assert Probe().fit(y[:400].drop(range(100, 200))).update(y[1000:1001]).cutoff[0] == 1000
    assert Probe().fit(y[:400]).update(y[1000:1001].reindex(range(400, 1001))).cutoff[0] == 1000


def test_a_mistyped_year_before_the_start_or_in_fit():
    with pytest.raises(ValueError, match="2023-02-09"):
        Probe().fit(Y[:39]).update(Y[39:].shift(-365, freq="D"))
    for row, days in ((0, -365), (-1, 365)):
        y = Y.rename({Y.index[row]: Y.index[row] + pd.Timedelta(days=days)})
        with pytest.raises(ValueError, match=f"has the time {y.index[row]}.*to_grid"):
            Probe().fit(y)
        assert Probe().fit(to_grid(y)).cutoff[0] == y.index[-1]


def test_placeholder_rows_keep_the_cutoff_and_warn():
    padded = Y[:30].reindex(Y.index[:35])
    with pytest.warns(UserWarning, match="no value after 2024-01-30"):
        model = Probe().fit(padded, fh=1)
    assert model.predict().index[0] == Y.index[35]
    with pytest.warns(UserWarning, match="no value after 2024-02-06"):
        model.update(Y[30:37].reindex(Y.index[30:]))
    assert_frame_equal(held(model), Y[:37].reindex(Y.index), check_freq=False)


@pytest.mark.parametrize("form", ["one cell", "a series", "NaN elsewhere"])
def test_correcting_a_cell_takes_only_that_cell(form):
    cell, expected = Y[["b"]][7:8] * 0, Y.copy()
    expected.iloc[7, 1] = 0
    given = {"one cell": cell, "a series": cell["b"], "NaN elsewhere": cell.reindex_like(Y)}[form]
    model = Probe().fit(Y, Y.add_prefix("x")).update(given)
    assert_frame_equal(held(model), expected)
    model.update(given, cell.add_prefix("x"))
    np.testing.assert_array_equal(model._store.history.covariates[:, 0], expected)


def test_erase():
    model = Probe().fit(Y, fh=1).erase(Y["a"][30:] > 35)
    assert_frame_equal(held(model), Y.assign(a=Y["a"].mask(Y["a"] > 35)))
    assert model.predict().iloc[0].tolist() == [35, 1039]
    with pytest.raises(TypeError, match="True where"):
        model.erase(Y)


def cube(frame):
    return np.stack([frame.to_numpy().T, -frame.to_numpy().T])


def test_3d_arrays_follow_the_cutoff():
    model = Probe().fit(cube(Y[:30]), cube(Y[:30]), fh=1).update(cube(Y[30:39]), cube(Y[30:39]))
    np.testing.assert_array_equal(held(model).loc[1], -Y[:39])
    assert model.predict(X=cube(Y[39:]))[0, :, 0].tolist() == [38 + 1078, 1038 + 1078]
    with pytest.raises(ValueError, match="1 instances, but the model holds 2"):
        model.update(cube(Y[39:])[:1], cube(Y[39:]))
    labelled = Probe().fit(panel(["p", "q"], range(9), "ab"), fh=1).update(cube(Y[:2]))
    assert labelled.predict().loc["q", 11].tolist() == [-1, -1001]


def test_polars_follows_the_cutoff():
    polars = pytest.importorskip("polars")
    model = Probe().fit(Y[:30]).update(polars.from_pandas(Y[30:][["b", "a"]]))
    assert_frame_equal(held(model), Y)
    with pytest.raises(TypeError, match=r"to_pandas\(\).set_index\('time'\)"):
        model.update(polars.from_pandas(Y.reset_index(names="time")))


def test_file_errors_name_the_path(tmp_path):
    model = quick().fit(waves(30))
    for path in (tmp_path / "absent" / "model", tmp_path):
        for call in (model.save_safetensors, GLIDEForecaster.load_safetensors):
            with pytest.raises(OSError) as refusal:
                call(path)
            assert refusal.value.filename == str(path)


@pytest.mark.filterwarnings("ignore:y has no value")
@pytest.mark.parametrize("seed", range(8))
def test_any_order_of_calls_holds_the_final_rows(seed):
    rng, source = np.random.default_rng(seed), panel(["p", "q", "r", "s"], range(60), "xyz")
    truth = between(source, 0, 10).loc[["q"]][["y"]]
    model, stop = Probe().fit(truth, fh=2), 10
    for _ in range(20):
        step = rng.choice(["append", "revise", "pickle", "predict", "refused"])
        if step in ("append", "revise"):
            start = stop if step == "append" else rng.integers(stop)
            end = start + 2 if step == "append" else start + 1
            columns = list(rng.permutation(truth.columns.union([rng.choice(source.columns)])))
            new = between(source, start, end).loc[list(rng.choice(list("pqrs"), 2, False)), columns]
            new = (new + rng.random()).mask(rng.random(new.shape) < 0.3)
            model.update(new, update_params=False)
            truth, stop = new.combine_first(truth), max(stop, end)
        elif step == "pickle":
            model = pickle.loads(pickle.dumps(model))
        elif step == "predict":
            model.predict_rolling(between(source, stop, stop + 2))
        else:
            with pytest.raises(ValueError, match="infinite"):
                model.update(between(source, stop, stop + 1) + np.inf)
    at_once = Probe().fit(truth.sort_index(), fh=2)
    assert_frame_equal(held(model), held(at_once), check_like=True)
    assert_frame_equal(model.predict(), at_once.predict(), check_like=True)


def test_a_differencer_is_right_when_refitted_and_stale_when_updated():
    """The manual says both. When the second fails, sktime has mended it: revise the manual."""
    y, pipeline = Y["a"] + 100, Differencer() * Probe()
    assert pipeline.fit(y, fh=1).predict().iloc[0] == 140
    assert pipeline.fit(y[:30], fh=1).update(y[30:]).predict().iloc[0] == 1
    streaming = UpdateRefitsEvery(pipeline).fit(y[:30], fh=1).update(y[30:35]).update(y[35:])
    assert streaming.predict().iloc[0] == 140
