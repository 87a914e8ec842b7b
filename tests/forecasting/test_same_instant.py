"""What the other series tell: late reports, conditions, gaps and faulty sensors."""

import datetime
import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
from sktime.forecasting.naive import NaiveForecaster
from sktime.utils.estimator_checks import check_estimator

from sktime_glide import GLIDEForecaster, GLIDEImputer
from sktime_glide.model import joint
from tests.helpers import mae, noise, quick

FH = [1, 2, 3, 4, 5]


def meters(rows=405, n=4, seed=0):
    """Readings of one random walk, each with a little noise of its own."""
    walk = noise(rows, 1, seed + 50).cumsum().to_numpy()
    return (200 + walk + 0.15 * noise(rows, n, seed)).set_axis(pd.date_range("2024", periods=rows))


@cache
def fitted():
    y = meters().assign(alone=50 + noise(405, 1, 9)["s0"].to_numpy())
    return y, quick(fh=FH).fit(y[:400])


def width(model, name):
    return np.diff(model.predict_interval(coverage=0.8)[name]).ravel()


def test_late_series_catch_up_and_narrow_and_the_others_stay():
    y = fitted()[0][:400].copy()
    y.iloc[-6:, :4] -= 2.0 * np.arange(1, 7)[:, None]
    late = y.copy()
    late.iloc[-6:, 1], late.iloc[-3:, 2], late.iloc[-3:, 4] = np.nan, np.nan, np.nan
    model = quick(fh=FH).fit(late)
    forecast = model.predict()
    assert mae(forecast.iloc[0, 1:3], y.iloc[-1, 1:3]) < 2  # they were last seen 12 and 6 higher
    assert abs(forecast["alone"].mean() - 50) < 0.5
    assert width(model, "s1")[0] < 1.7 * width(model, "s0")[0]
    assert np.allclose(model.predict_quantiles(alpha=0.5), forecast)
    assert mae(model.predict_samples(n_samples=500).groupby(level=1).median(), forecast) < 0.5


def test_the_ragged_edge_is_the_same_in_a_stream_a_batch_and_a_copy():
    y = meters(240)
    y.iloc[205:215, 0], y.iloc[212:230, 1], y.iloc[220] = np.nan, np.nan, np.nan
    model = quick(fh=FH).fit(y[:200])
    cutoffs = y.index[[203, 206, 213, 221, 229]]
    batch = model.predict_rolling(y[200:], cutoffs, alpha=0.9).groupby("cutoff")
    for cutoff, table in batch:
        model.update(y[200:][:cutoff], update_params=False)
        for one in (model, pickle.loads(pickle.dumps(model))):
            assert np.allclose(np.ravel(one.predict()), table["forecast"], atol=1e-3)
            assert np.allclose(np.ravel(one.predict_quantiles(alpha=0.9)), table["q0.9"], atol=1e-3)


def test_a_blend_is_what_is_sampled_conditioned_and_brought_up_to_date():
    y = meters()
    y.iloc[394:] -= 2.0 * np.arange(1, 12).clip(max=6)[:, None]
    late = y[:400].copy()
    late.iloc[-6:, 1] = np.nan
    own, model = (quick(fh=FH, max_steps=0, blend=x).fit(late) for x in (None, NaiveForecaster()))
    assert model.blend_weights_.iloc[:, 1].min() > 0.2
    assert abs(model.predict().iloc[0, 1] - y.iloc[399, 1]) < 2  # it was last seen 12 higher
    medians = model.predict_samples(n_samples=20_000).groupby(level=1).median()
    assert mae(medians, model.predict()) < mae(medians, own.predict()) / 2
    assert mae(model.given(model.predict()[["s0"]]).predict(), model.predict()) < 1e-3


def test_no_dependence_is_estimated_unless_a_series_is_late(monkeypatch):
    monkeypatch.delattr(joint, "fit_mixture")
    y = meters(300).assign(unborn=np.nan)
    y.iloc[150:, 0], y.iloc[280:290, 1] = np.nan, np.nan  # one has stopped, and one is back
    assert quick(fh=1).fit(y).predict().notna().all(axis=None)


def test_given_values_hold_and_tell_only_of_related_series():
    y, model = fitted()
    before, future = model.predict(), y[400:] + 2
    told = model.given(future["s0"])
    assert told.predict()["s0"].equals(future["s0"])
    assert mae(told.predict()["s1"], future["s1"]) < 0.5 < mae(before["s1"], future["s1"])
    assert mae(told.predict()["alone"], before["alone"]) < 0.1
    assert (width(told, "s1") < width(model, "s1")).all() and not width(told, "s0").any()
    # A large move is less sure to be shared than a usual one.
    assert (width(model.given(before["s0"]), "s1") < 0.4 * width(model, "s1")).all()
    assert model.predict().equals(before)


def test_every_method_describes_the_one_conditioned_distribution():
    y, model = fitted()
    told = model.given(y[400:403][["s0"]])
    paths = told.predict_samples(n_samples=20_000)
    cube, variances = paths.to_numpy().reshape(-1, 5, 5), told.predict_var()
    assert (cube[:, :3, 0] == y["s0"][400:403].to_numpy()).all()
    assert mae(cube.mean(0), told.predict_mean()) < 0.02
    assert np.allclose(cube.var(0), variances, rtol=0.1, atol=1e-9)
    scale = np.sqrt(np.outer(variances.iloc[4], variances.iloc[4]))
    assert (np.abs(told.predict_cov().loc[y.index[404]] - np.cov(cube[:, 4].T)) < 0.1 * scale).all(
        axis=None
    )
    assert np.allclose(told.predict_var(cov=True)["s1"], np.cov(cube[..., 1].T), 0.15, 0.05)
    assert np.allclose(told.predict_proba().ppf(0.5), told.predict())
    assert np.allclose(told.predict(fh=[2]), told.predict(fh=FH)[1:2], atol=1e-3)
    assert told.predict(fh=[0]).equals(quick(fh=FH).fit(y[:400]).predict(fh=[0]))


def test_a_later_value_bends_the_way_there_and_a_far_one_is_followed():
    y, model = fitted()
    last = y.iloc[399, 0]
    way = model.given(pd.Series(last + 4, y.index[404:], name="s0")).predict()["s0"] - last
    assert way.is_monotonic_increasing and 1.2 < way.iloc[2] < 3.6
    far = model.given(y[400:][["s0"]] + 50).predict() - y[400:]
    assert far["s1"].between(30, 65).all() and far["alone"].abs().max() < 4


def test_a_condition_is_pickled_added_to_and_dropped_by_fit_but_refuses_new_rows(tmp_path):
    y, model = fitted()
    told = model.given(y[400:402][["s0"]]).given(y[403:][["s1"]])
    forecast = told.predict()
    assert forecast.iloc[1, 0] == y.iloc[401, 0] and forecast.iloc[4, 1] == y.iloc[404, 1]
    assert np.allclose(pickle.loads(pickle.dumps(told)).predict(), forecast, atol=1e-3)
    for call in (
        lambda: told.update(y[400:], update_params=False),
        lambda: told.predict_rolling(y[400:]),
        lambda: told.drop("s0"),
        lambda: told.save_safetensors(tmp_path / "model"),
        told.explain,
    ):
        with pytest.raises(ValueError, match="from given"):
            call()
    assert told.predict().equals(forecast)
    told.set_config(fixed_dependence=True)
    assert "fixed_dependence" not in model.get_config()
    assert np.allclose(told.fit(y[:400]).predict(), model.predict())


def test_conditions_that_are_refused_or_empty():
    y, model = fitted()
    assert model.given(y[390:] * np.nan).predict().equals(model.predict())
    with pytest.raises(ValueError, match="belong in update"):
        model.given(y[399:])
    with pytest.raises(ValueError, match="typo"):
        model.given(y[400:].rename(columns={"s0": "typo"}))


def test_a_condition_in_a_wide_panel_of_counts_reaches_its_partner():
    rng = np.random.default_rng(0)
    rates = 300 + 60 * rng.normal(size=(50, 201, 1))
    index = pd.MultiIndex.from_product([range(50), range(201)], names=["shop", "day"])
    y = pd.DataFrame(rng.poisson(rates.clip(1), (50, 201, 2)).reshape(-1, 2), index, ["in", "out"])
    future = y.xs(200, level=1, drop_level=False)
    forecast = quick(fh=1).fit(y.drop(future.index)).given(future[["in"]] + 0.5).predict()
    assert forecast["in"].equals(future["in"] + 0.5) and (forecast["out"] % 1 == 0).all()
    assert mae(forecast["out"], future["out"]) < 30  # 20 at best, and 50 without


def test_gaps_are_filled_from_neighbours_and_from_both_sides():
    y = meters()
    holed = y.copy()
    holed.iloc[:30, 0] = holed.iloc[100:160, 1] = holed.iloc[-20:, 2] = holed.iloc[250:253] = np.nan
    holed.iloc[130, 3] = -999
    filled = GLIDEImputer().fit_transform(holed)
    assert filled[holed.notna()].equals(holed)
    errors = (filled - y)[holed.isna()].abs()
    assert errors.drop(y.index[250:253]).max(axis=None) < 0.7
    assert mae(filled[250:253], holed.interpolate()[250:253]) < 0.4


def test_the_fill_follows_a_link_that_changes_sign():
    y = noise(1200, 2)
    y["s1"] = np.where(y.index < 600, 1, -1) * y["s0"] + 0.2 * y["s1"]
    holed = y.copy()
    holed.iloc[np.r_[200:220, 1000:1020], 1] = np.nan
    assert mae(GLIDEImputer().fit_transform(holed)[holed.isna()], y) < 0.4  # 0.8 for a fixed link


def test_fills_keep_a_series_season_kind_type_and_bounds():
    days = np.arange(200)
    y = pd.DataFrame(
        {
            "count": np.random.default_rng(0).poisson(1 + 20 * (days % 7 == 0)),
            "share": np.sin(days / 9).clip(max=0.5).astype(np.float32),
            "flat": 3.5,
            "empty": np.nan,
        }
    ).mask(pd.Series((days >= 60) & (days < 80)), axis=0)
    imputer = GLIDEImputer(GLIDEForecaster(sp=7, bounds={"share": (None, 0.5)}))
    filled = imputer.fit_transform(y)
    assert filled.notna().all(axis=None) and filled.dtypes.equals(y.dtypes)
    assert (filled["count"] % 1 == 0).all() and 0 <= filled["count"][64] < 4 < filled["count"][70]
    assert filled["share"].max() == 0.5 and np.allclose(filled["flat"], 3.5)
    with pytest.raises(TypeError, match="must be a GLIDEForecaster"):
        GLIDEImputer(NaiveForecaster()).fit(y)


def test_the_imputer_reads_earlier_rows_but_no_later_ones():
    y = meters()
    y.iloc[295:300, 0] = y.iloc[402:, 1] = np.nan
    other = y.copy()
    other[300:] += 100
    one, two = (GLIDEImputer(GLIDEForecaster(sp=1)).fit(x).transform(y[:300]) for x in (y, other))
    assert one.equals(two)
    pipeline = (GLIDEImputer() * NaiveForecaster()).fit(y[:400], fh=1)
    for row in range(400, 405):
        pipeline.update(y[row : row + 1])
    assert mae(pipeline.predict(), meters().iloc[-1]) < 0.2


def test_a_panel_s_instances_fill_each_other():
    y = meters().stack().swaplevel().sort_index().to_frame("level")
    holed = y.copy()
    holed.iloc[500:540] = np.nan
    assert mae(GLIDEImputer().fit_transform(holed)[500:540], y[500:540]) < 0.3


def test_the_imputer_conforms():
    check_estimator(GLIDEImputer(), raise_exceptions=True, verbose=False)


def listed(y, start=300, X=None, **options):
    return quick(fh=1).fit(y, X).get_anomalies(y.index[start], **options)


@pytest.mark.parametrize("start", [0, 300])
@pytest.mark.parametrize("fault", ["frozen", "dead", "drifting", "unlinked"])
def test_a_faulty_sensor_is_blamed_and_its_neighbours_are_not(fault, start):
    y = meters(400, 5)
    last, truth = y.iloc[359, 2], y["s2"].copy()
    y.iloc[360:390, 2] = {
        "frozen": last,
        "dead": 0,
        "drifting": truth[360:390] + 0.15 * np.arange(30),
        "unlinked": 2 * last - truth[360:390],
    }[fault]
    y.iloc[370:375, 0] = np.nan
    found = listed(y, start)
    assert list(found) == ["time", "series", "value", "expected", "p_value"]
    right = found[(found["series"] == "s2") & found["time"].isin(y.index[360:390])]
    assert len(right) >= 15 and len(found) - len(right) <= 6
    assert mae(right["expected"], truth[right["time"]]) < 0.7


def test_a_spike_in_a_lone_series_has_no_echo_and_a_frozen_one_is_found():
    y = meters(400, 1)["s0"]
    y.iloc[320] += 12
    y.iloc[380:] = y.iloc[379]
    times = listed(y, alpha=1e-4)["time"]
    assert times[0] == y.index[320] and times[1:].isin(y.index[380:]).all() and len(times) > 12


def test_a_logger_that_froze_before_is_found_again():
    y = meters(1000)
    for first in (200, 500, 900):
        y.iloc[first : first + 24] = y.iloc[first - 1].to_numpy()
    assert listed(y, 800)["time"].isin(y.index[900:924]).sum() > 70  # of 96


def test_unrelated_walks_are_not_taken_for_drifting_sensors():
    assert len(listed(noise(600, 12).cumsum())) <= 10  # 3.6


@pytest.mark.parametrize("tails", [3, 100])
def test_about_alpha_of_clean_values_are_listed(tails):
    y = meters(1300, 6) + np.random.default_rng(0).standard_t(tails, (1300, 6))
    assert 30 < len(listed(y, alpha=0.01)) < 110  # 60


def test_a_shared_move_a_covariate_and_nights_are_no_anomalies():
    y, X = 20 + noise(400, 5), pd.DataFrame({"offer": np.arange(400) % 190 == 150}, dtype=float)
    y[360:370] += 15
    y["s0"] += 12 * X["offer"]
    y["sun"] = (y["s1"] + noise(400, 1, 3)["s0"]) * (y.index % 24 < 12)
    assert len(listed(y, X=X).query("series != 'sun' or value == 0")) <= 2


def test_anomalies_read_nothing_after_the_end_and_refuse_bad_arguments():
    y, model = fitted()
    span = {"start": y.index[300], "end": y.index[350], "alpha": 0.1}
    other = pickle.loads(pickle.dumps(model)).update(y[351:400] * 2, update_params=False)
    assert len(found := model.get_anomalies(**span)) and found.equals(other.get_anomalies(**span))
    for options, message in [
        ({"alpha": 5}, "alpha must be"),
        ({"start": y.index[402]}, "within the held rows"),
        ({"end": y.index[5]}, "too few"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.get_anomalies(**options)


def test_a_series_that_has_never_moved_is_not_frozen():
    y = meters(300).assign(flat=5.0, launched=lambda t: t["s0"] * (np.arange(300) >= 200))
    found = listed(y, 0)
    assert not (found["series"] == "flat").any()
    assert not ((found["series"] == "launched") & (found["time"] < y.index[200])).any()


def test_the_span_of_anomalies_is_read_as_loc_reads_it():
    y = meters(300).set_axis(pd.date_range("2024", periods=300, freq="h"))
    y.loc["2024-01-13 05:00", "s1"] += 30  # on the last day, which is not over
    model = quick(fh=1).fit(y)
    for day in ("2024-01-13", datetime.date(2024, 1, 13)):
        assert pd.Timestamp("2024-01-13 05:00") in set(model.get_anomalies(day, day)["time"])
    for span in ({"start": "2023-12-30"}, {"end": "2024-01-15"}):
        with pytest.raises(ValueError, match="within the held rows"):
            model.get_anomalies(**span)
    weekly = y.set_axis(pd.date_range("2020", periods=300, freq="W"))
    assert len(quick(fh=1).fit(weekly).get_anomalies("2025-01-01"))


def test_a_given_value_is_judged_with_its_covariates_whichever_steps_are_asked():
    X = (noise(306, 1, 3) > 1).set_axis(meters(306).index).astype(float).add_prefix("offer ")
    X.iloc[300:, 0] = [0, 0, 0, 0, 0, 1]
    y = meters(306) + 20 * X.to_numpy()
    told = quick(fh=[1, 2]).fit(y[:300], X[:300]).given(y.iloc[-1:, :1])
    assert mae(told.predict([3], X[300:]), told.predict([3, 6], X[300:])[:1]) < 1e-3
    with pytest.raises(ValueError, match="X lacks"):
        told.predict([3], X[300:303])


def test_a_series_without_a_name_stands_for_the_fitted_one():
    y = meters()["s0"]
    model, unnamed = quick(fh=1).fit(y[:400]), y[400:401].rename(None)
    assert model.given(unnamed).predict().item() == pytest.approx(unnamed.item())
    assert model.update(unnamed).predict().name == "s0"


def test_the_imputer_keeps_a_late_starter_at_its_own_level():
    y = meters(200) * [0.1, 50, 100, 100]
    y.iloc[:60, 0] = np.nan
    assert GLIDEImputer().fit(y).transform(y[:50])["s0"].between(15, 25).all()


def test_the_imputer_reads_numbers_held_as_objects_and_names_a_repeated_time():
    y = meters(100)
    y.iloc[50, 0] = np.nan
    assert mae(GLIDEImputer().fit_transform(y.astype(object)).astype(float), meters(100)) < 0.01
    with pytest.raises(ValueError, match="2024-01-05"):
        GLIDEImputer().fit(pd.concat([y[:5], y[4:]]))
