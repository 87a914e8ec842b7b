import numpy as np
import pandas as pd
import pytest

from sktime_glide import to_grid
from tests.helpers import quick, waves

INDEXES = {
    "range": pd.RangeIndex(5, 65),
    "every fifth integer": pd.Index(np.arange(0, 300, 5)),
    "months as periods": pd.period_range("2000-01", periods=60, freq="M"),
    "two-hour periods": pd.period_range("2000-01", periods=60, freq="2h"),
    **{
        freq: pd.date_range("2021-01-01", periods=60, freq=freq)
        for freq in [
            "15min",
            "h",
            "D",
            "3D",
            "B",
            "W-TUE",
            "2W",
            "MS",
            "ME",
            "BME",
            "QS",
            "QE",
            "YS",
            "SMS",
            "WOM-3FRI",
        ]
    },
    "a skipped midnight": pd.date_range("2023-08-01", periods=60).tz_localize(
        "America/Santiago", nonexistent="shift_forward"
    ),
    "mid-month": pd.date_range("2021-01-15", periods=60, freq=pd.DateOffset(months=1)),
    "hours into summer time": pd.date_range(
        "2023-03-23 18:00", periods=60, freq="h", tz="Europe/Paris"
    ),
    "hours out of summer time": pd.date_range(
        "2023-10-26 18:00", periods=60, freq="h", tz="Europe/Paris"
    ),
    "days into summer time": pd.date_range("2023-01-28", periods=60, freq="D", tz="Europe/Paris"),
    "days out of summer time": pd.date_range(
        "2023-09-10", periods=60, freq="D", tz="America/New_York"
    ),
}


@pytest.mark.parametrize("absent", [[], [1, 20, 21, 33]])
@pytest.mark.parametrize("name", INDEXES)
def test_grid_is_found_and_continued(name, absent, tmp_path):
    y = waves(60, index=INDEXES[name])
    given = y.iloc[np.delete(np.arange(54), absent)]
    if isinstance(y.index, pd.DatetimeIndex):
        given = given.set_axis(pd.DatetimeIndex(given.index, freq=None))
    gridded = to_grid(given)
    assert gridded.index.equals(y.index[:54])
    assert np.flatnonzero(gridded["a"].isna()).tolist() == absent

    forecaster = quick().fit(given, fh=6)
    pd.testing.assert_frame_equal(forecaster.predict(), quick().fit(gridded, fh=6).predict())
    forecaster.save_safetensors(tmp_path / "model")
    for model in (forecaster, type(forecaster).load_safetensors(tmp_path / "model")):
        assert model.predict().index.equals(y.index[54:])
        assert model.predict().index.dtype == y.index.dtype
        assert model.update(y[54:57], update_params=False).predict(3).index.equals(y.index[57:])


def test_a_stray_time_is_named():
    times = pd.date_range("2024-01-01", periods=50, freq="h").insert(
        3, pd.Timestamp("2024-01-01 02:07")
    )
    with pytest.raises(ValueError, match="off the regular grid.*02:07"):
        to_grid(waves(51, index=times))


def test_irregular_times_are_refused():
    seconds = np.unique(np.random.default_rng(0).integers(0, 10**7, 50))
    with pytest.raises(ValueError, match="[Rr]esample"):
        to_grid(waves(50, index=pd.to_datetime(seconds, unit="s")))


def test_panels_get_common_times_and_categories_survive():
    y = pd.concat({"u": waves(6), "v": waves(6)[2:5]}).assign(kind="x")
    gridded = to_grid(y)
    assert gridded.loc["v", "kind"].isna().tolist() == [True, True, False, False, False, True]


@pytest.mark.parametrize(("name", "freq", "gaps"), [("bikes", "h", 165), ("stocks", "B", None)])
def test_public_tables(public_data, name, freq, gaps):
    y = pd.read_csv(public_data / f"{name}.csv.gz", index_col=0, parse_dates=True)
    gridded = to_grid(y)
    assert gridded.index.freqstr == freq
    assert gaps is None or len(gridded) - len(y) == gaps
    pd.testing.assert_frame_equal(gridded.loc[y.index], y, check_dtype=False)
