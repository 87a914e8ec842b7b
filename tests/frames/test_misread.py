"""Each refusal's line, run as it is written, gives the frame that was meant."""

import re

import numpy as np
import pandas as pd
import pytest

from sktime_glide import to_grid
from tests.forecasting.probe import Probe, counting, held, panel

DAYS = pd.date_range("2023-11-20", periods=60)
MONTHS = pd.date_range("2020-01-01", periods=60, freq="MS")
RNG = np.random.default_rng(0)


def mended(y):
    with pytest.raises((TypeError, ValueError)) as refusal:
        Probe().fit(y)
    scope = {"pd": pd, "y": y.copy()}
    exec(re.split("[Rr]un: ", str(refusal.value))[1], scope)
    return held(Probe().fit(scope["y"]))


def written(times, form):
    return times.strftime(form).astype(int), times


def jittered(freq, low, high, unit, tz=None):
    times = pd.date_range("2024-01-01", periods=300, freq=freq, tz=tz)
    return times + pd.to_timedelta(RNG.integers(low, high + 1, 300), unit), times


QUARTERS = pd.date_range("2010-01-01", periods=30, freq="QS")
INDEXES = {
    "months": written(MONTHS, "%Y%m"),
    "one year of months": written(MONTHS[:12], "%Y%m"),
    "days": written(DAYS, "%Y%m%d"),
    "hours": written(pd.date_range("2024-01-30", periods=99, freq="h"), "%Y%m%d%H"),
    "weeks": written(pd.date_range("2020-06-01", periods=99, freq="W-MON"), "%G%V"),
    "quarters": (QUARTERS.year * 10 + QUARTERS.quarter, QUARTERS),
    "late by a second": jittered("10s", 0, 1, "s"),
    "off by a third": jittered("10s", -3, 3, "s"),
    "milliseconds": jittered("1s", -40, 40, "ms"),
    "hourly job": jittered("h", 0, 200, "s", "UTC"),
    "minutes late": jittered("h", 0, 2, "min"),
    "daily reading": jittered("D", 420, 500, "min"),
    "any day of the month": (
        MONTHS + pd.to_timedelta(RNG.integers(0, 5, 60), "D"),
        MONTHS.to_period(),
    ),
}


@pytest.mark.parametrize("as_panel", [False, True])
@pytest.mark.parametrize("name", INDEXES)
def test_integer_dates_and_jitter(name, as_panel):
    given, meant = (
        panel(["p", "q"], times) if as_panel else counting(times) for times in INDEXES[name]
    )
    result = mended(given)
    assert result.index.tolist() == meant.index.tolist()
    np.testing.assert_array_equal(result, meant)


def test_jitter_that_differs_between_instances():
    parts = {
        k: counting(jittered("10s", 0, 9, "s")[0].floor("10s") + jitter)
        for k, jitter in enumerate(pd.to_timedelta(RNG.integers(0, 3, 300), "s") for _ in range(20))
    }
    assert len(mended(pd.concat(parts))) == 20 * 300


@pytest.mark.parametrize(
    "index", [range(1950, 2020), range(200001, 200100), range(1_700_000_000, 1_700_000_600, 10)]
)
def test_integers_that_count_evenly_are_kept(index):
    assert (
        Probe().fit(counting(pd.Index(list(index))), fh=1).predict().index[0]
        == index[-1] + index.step
    )


LONG = panel(["p", "q"], DAYS).reset_index().sample(frac=1, random_state=0).reset_index(drop=True)
WIDE = counting(DAYS.rename("time")).reset_index()


@pytest.mark.parametrize(
    "table",
    [
        LONG,
        LONG.set_index("time"),
        LONG.assign(id=LONG["id"].map({"p": 7, "q": 9})),
        LONG.assign(id=LONG["id"].map({"p": 7, "q": 9})).set_index("time"),
        LONG.assign(time=LONG["time"].astype(str)),
        LONG.assign(region="north").set_index(["region", "time"]),
    ],
)
def test_long_tables(table):
    assert mended(table)["y"].tolist() == list(range(120))


@pytest.mark.parametrize(
    "times", [DAYS, DAYS.astype(str), DAYS.date, DAYS.strftime("%Y%m%d").astype(int)]
)
def test_a_time_column(times):
    result = mended(WIDE.assign(time=times))
    assert result.index.equals(DAYS) and result.columns.tolist() == ["a", "b"]


def test_measurements_that_spell_dates_by_chance_are_measurements():
    y = pd.DataFrame({"sales": [200505, 200404, 200303, 200101, 200001]})
    assert Probe().fit(y, fh=1).predict().iloc[0, 0] == 200001


def test_a_time_column_in_update_and_in_x():
    model = Probe().fit(counting(DAYS))
    with pytest.raises(TypeError, match=r"y.set_index\('time'\)"):
        model.update(WIDE)
    with pytest.raises(TypeError, match=r"X.set_index\('time'\)"):
        Probe().fit(counting(DAYS), WIDE)


AUTUMN = pd.date_range("2023-10-28", periods=60, freq="h", tz="Europe/Paris").tz_localize(None)
SPRING = pd.date_range("2023-03-25", periods=60, freq="h")


@pytest.mark.parametrize(
    ("times", "advice"),
    [
        (AUTUMN, "give the index its time zone"),
        (SPRING.tz_localize("Europe/Paris", nonexistent="shift_forward"), "not in Europe/Paris"),
        (SPRING.insert(14, SPRING[14]), "does.$"),
        (DAYS.insert(3, DAYS[3]), "does.$"),
        (pd.Index([0, 1, 1, 2, 3]), "does.$"),
        (DAYS.repeat(2), "several series"),
    ],
)
def test_the_advice_on_duplicates_fits(times, advice):
    with pytest.raises(ValueError, match=advice):
        to_grid(counting(times))
