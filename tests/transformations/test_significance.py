import numpy as np
import pandas as pd
import pytest

from examples.tcv_calibration import CASES, CHANGING, FIXED, TIME, common, daily, solar
from sktime_glide import tcv_test
from tests.helpers import noise


def alarms(case, draws, window=None):
    tables = [CASES[case](np.random.default_rng([len(case), k])) for k in range(draws)]
    tests = [tcv_test(y, window, n_permutations=19, random_state=k) for k, y in enumerate(tables)]
    return sum(test.p_value <= 0.05 for test in tests)


def broken(rows=1000, n=4, at=613, lag=0, seed=0):
    """The correlation of s2 with s0 goes from 0 to 0.89 at row ``at``."""
    y = noise(rows, n, seed)
    y["s2"] += 2 * y["s0"].shift(lag, fill_value=0) * (y.index >= at)
    return y


def test_few_false_alarms():
    counts = {case: alarms(case, 12) for case in FIXED}
    assert max(counts.values()) <= 3, counts
    assert sum(counts.values()) <= 0.08 * 12 * len(FIXED)


@pytest.mark.parametrize(
    "case", ["all three", "gaps and a series that stops", "solar among other series"]
)
def test_few_false_alarms_at_one_window(case):
    assert alarms(case, 20, window=24) <= 3


@pytest.mark.parametrize("case", [case for case in CHANGING if not case.endswith("0.2")])
def test_finds_every_kind_of_change(case):
    tables = [CASES[case](np.random.default_rng(k)) for k in range(3)]
    assert all(tcv_test(y, random_state=0).p_value <= 0.05 for y in tables)


def test_a_link_that_comes_and_goes_is_no_season():
    y = noise(2000, 4)
    y["s1"] += 5 * y["s0"] * (y.index // 48 % 2)
    assert tcv_test(y, random_state=0).p_value <= 0.01


def test_says_when_which_pair_and_by_how_much_whatever_the_window():
    y = broken().set_axis(pd.date_range("2024-01-01", periods=1000, tz="Europe/Paris"))
    result = tcv_test(y, random_state=0)
    ((time, target, source, before, after),) = result.pairs.to_numpy()
    assert abs(time - y.index[613]) <= pd.Timedelta(days=8)
    assert (target, source) == ("s0", "s2")
    assert (before, after) == pytest.approx((0, 0.89), abs=0.08)
    assert result.change_points.tolist() == [time]
    assert result.correlations["s0", "s2"].tolist() == [before, after]
    for window in (10, 96, 400):
        other = tcv_test(y, window, n_permutations=39, random_state=window)
        pd.testing.assert_frame_equal(other.pairs, result.pairs)
        assert other.changes.index[-1] == y.index[-1]


@pytest.mark.parametrize(
    ("y", "options", "at"),
    [
        (broken(6000, at=5930), {}, 5930),
        (broken(n=120), {}, 613),
        (broken().cumsum(), {}, 613),
        (broken().mask(noise(1000, 4, seed=1) > 1).drop(range(100, 300)), {}, 613),
        (broken() + 9 * np.sin(TIME * np.pi / 12) ** 9, {}, 613),
        (broken() ** 3, {"similarity": "spearman"}, 613),
        (broken(), {"similarity": lambda window: np.corrcoef(window.T)}, 613),
        (broken(lag=2), {"lag": 2}, 613),
    ],
    ids=["newest", "wide", "walks", "gaps", "season", "spearman", "custom", "lag"],
)
def test_dates_a_break(y, options, at):
    result = tcv_test(y, random_state=0, **options)
    time, target, source, before, after = result.pairs.iloc[0]
    assert len(result.change_points) == 1
    assert abs(time - at) <= 12
    assert (target, source) == (("s2", "s0") if "lag" in options else ("s0", "s2"))
    assert abs(before) < 0.2 < 0.65 < after


FAULTS = {
    "codes": lambda y: y.assign(s2=y["s2"].mask(y.index.isin([90, 211, 470, 777, 940]), 9999)),
    "a bad row": lambda y: y.mask(np.broadcast_to(TIME == 200, y.shape), -999),
    "the newest value": lambda y: y.assign(s0=y["s0"].mask(y.index == 999, 9999)),
    "an outage": lambda y: y.assign(s0=y["s0"].mask(y.index // 30 == 9, -999)),
    "a level shift": lambda y: y + 500 * (TIME >= 300),
}


@pytest.mark.parametrize("walk", [False, True], ids=["noise", "walks"])
@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_gross_errors_neither_hide_a_change_nor_make_one(fault, walk):
    def test(y):
        return tcv_test(fault(y.cumsum() if walk else y), n_permutations=39, random_state=0)

    ((time, target, source, before, after),) = test(broken()).pairs.to_numpy()
    assert (target, source) == ("s0", "s2")
    assert abs(time - 613) <= 12
    assert (before, after) == pytest.approx((0, 0.89), abs=0.08)
    assert sum(test(broken(at=0, seed=seed)).p_value <= 0.05 for seed in range(10)) <= 2


def test_jumps_that_recur_are_a_season():
    assert tcv_test(broken() + 100 * (TIME % 168 < 120), random_state=0).periods == [168]


def test_dates_both_ends_of_a_crisis():
    y = common(np.random.default_rng(0), 0.8 * (TIME // 60 == 8))
    np.testing.assert_allclose(tcv_test(y, random_state=0).change_points, [480, 540], atol=12)


def test_no_dates_without_an_alarm():
    rng = np.random.default_rng(0)
    for y in (daily(rng, common(rng, 0.5)), solar(common(rng, 0.5))):
        result = tcv_test(y, random_state=0)
        assert result.periods == [24]
        assert result.p_value > 0.05
        assert result.change_points.empty
        assert result.pairs.empty


def test_a_panel_names_its_series_by_instance():
    y = broken()
    panel = pd.concat({"u": y[["s0", "s1"]], "v": y[["s2", "s3"]].set_axis(["s0", "s1"], axis=1)})
    pair = tcv_test(panel, random_state=0).pairs.iloc[0]
    assert (pair["target"], pair["source"]) == (("u", "s0"), ("v", "s0"))


@pytest.mark.filterwarnings("error")
def test_degenerate_series_neither_alarm_nor_hide_a_change():
    useless = {"flat": 0.1, "empty": np.nan, "line": np.arange(1000), "wave": np.sin(TIME[:, 0])}
    useless |= {"hour": TIME[:, 0] % 24, "night": TIME[:, 0] % 24 < 6}
    assert tcv_test(pd.DataFrame(useless), random_state=0).p_value == 1
    assert tcv_test(np.ones((60, 2)), random_state=0).p_value == 1
    assert tcv_test(noise(7, 2), 2, random_state=0).change_points.empty
    y = broken().assign(twin=lambda y: 3 * y["s1"], **useless) * 1e-30
    assert tcv_test(y, random_state=0).pairs[["target", "source"]].values.tolist() == [["s0", "s2"]]


@pytest.mark.parametrize("seed", [int, np.random.default_rng, np.random.RandomState])
def test_seeds(seed):
    first, same, other = (tcv_test(noise(200, 3), random_state=seed(k)) for k in (1, 1, 2))
    assert (first.p_value, first.ratio) == (same.p_value, same.ratio)
    assert first.ratio != other.ratio


def test_stocks_move_together_from_february_2020(public_data):
    y = pd.read_csv(public_data / "stocks.csv.gz", index_col=0, parse_dates=True)
    pairs = tcv_test(y, random_state=0).pairs
    crash = pairs[pairs["time"].between("2020-02-01", "2020-03-15")]
    assert len(crash) > 100
    assert (crash["after"] - crash["before"]).mean() > 0.2


def test_says_when_and_who():
    y = noise(603, 4).set_axis(pd.date_range("2024-01-01", periods=603))
    y["s2"] += 3 * y["s0"] * np.where(np.arange(603) < 303, 1, -1)
    result = tcv_test(y, 100, random_state=0)
    peak = result.changes.idxmax()
    assert peak == y.index[402]
    assert result.changes[peak] > result.null_band[1]
    assert set(result.shares.loc[peak].nlargest(2).index) == {"s0", "s2"}


def test_a_lag_sees_more_of_the_switching_table(public_data):
    y = pd.read_csv(public_data / "switching.csv.gz", index_col=0)
    same, lagged = (tcv_test(y, 96, lag=lag, n_permutations=39, random_state=0) for lag in (0, 1))
    assert lagged.p_value <= 0.05
    assert lagged.ratio > same.ratio + 0.1


def test_only_a_lag_sees_leaders_swap():
    y = noise(960, 4)
    lead, swapped = y[["s0", "s1"]].shift().fillna(0).to_numpy(), y.index // 48 % 2 == 1
    y[["s2", "s3"]] += 3 * np.where(swapped[:, None], lead[:, ::-1], lead)
    same, lagged = (tcv_test(y, 48, lag=lag, random_state=0) for lag in (0, 1))
    assert lagged.p_value < 0.01 < 0.05 < same.p_value
