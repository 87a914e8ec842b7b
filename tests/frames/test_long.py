"""Long tables in, and flat tables out."""

import sqlite3
from contextlib import closing
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sktime.split import ExpandingWindowSplitter

from sktime_glide import from_long, to_grid, to_long
from tests.forecasting.probe import Probe, between, counting, held, panel
from tests.helpers import quick, waves

DAYS = pd.date_range("2024-01-01", periods=200, name="day")
INDEX = pd.MultiIndex.from_product([list("abcdef"), DAYS], names=["shop", "day"])
RNG = np.random.default_rng(0)
SALES = pd.DataFrame({"units": RNG.poisson(0.4, len(INDEX)).astype(float)}, INDEX)
SOLD = SALES[SALES["units"] > 0]
TABLE = SOLD.reset_index().sample(frac=1, random_state=0)


def in_library(table, library):
    pa = pytest.importorskip("pyarrow")
    money = table.assign(units=[Decimal(int(k)) for k in table["units"]], day=table["day"].dt.date)
    arrow = pa.Table.from_pandas(money, preserve_index=False)
    if library in ("polars", "lazy"):
        frame = pytest.importorskip("polars").from_arrow(arrow)
        return frame.lazy() if library == "lazy" else frame
    return {
        "pandas": table,
        "objects": money,
        "text": table.astype({"day": str, "shop": "category"}),
        "arrow": arrow,
        "arrow types": arrow.to_pandas(types_mapper=pd.ArrowDtype),
    }[library]


LIBRARIES = ["pandas", "objects", "text", "arrow", "arrow types", "polars", "lazy"]


@pytest.mark.parametrize("library", LIBRARIES)
def test_every_library_gives_the_same_panel(library):
    y = from_long(in_library(TABLE, library), "day", "shop", fill_value=0)
    assert_frame_equal(y, SALES, check_index_type=False)  # polars counts milliseconds


@pytest.mark.parametrize("library", LIBRARIES)
def test_the_advice_on_a_long_table_names_its_ids(library):
    scope = {"pd": pd, "y": in_library(SALES.reset_index(), library)}
    with pytest.raises(TypeError, match=r"from_long\(y, 'day', \['shop'\]\)") as refusal:
        Probe().fit(scope["y"])
    exec(str(refusal.value).split("Run: ")[1], scope)
    assert held(Probe().fit(scope["y"]))["units"].tolist() == SALES["units"].tolist()


def test_only_absent_numbers_are_filled():
    times = pd.date_range("2024-03-30", periods=4, tz="Europe/Paris")[[0, 1, 3]]
    table = pd.DataFrame({"r": 1, "id": 2, "t": times, "y": [1, None, 3], "note": "x"})
    y = from_long(table, "t", ["r", "id"], fill_value=0)
    np.testing.assert_array_equal(y["y"], [1, np.nan, 0, 3])
    assert y["note"].isna().tolist() == [False, False, True, False]
    assert y.index[2] == (1, 2, pd.Timestamp("2024-04-01", tz="Europe/Paris"))
    assert len(from_long(table, "t", ["r", "id"])) == 3
    assert len(from_long(table[:1], "t", ["r", "id"], fill_value=0)) == 1


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (TABLE, {"time": "date"}, "no column 'date'"),
        (TABLE, {"series": "day"}, "other than time"),
        (TABLE, {"fill_value": "0"}, "fill_value must be"),
        (TABLE[:0], {}, "no rows"),
        (TABLE[["shop", "day"]], {}, "no column of values"),
        (pd.concat([TABLE, TABLE[:1]]), {}, r"several rows .*\.sum\(\)"),
        (TABLE.assign(shop=TABLE["shop"].replace("a", None)), {}, "blanks in 'shop'"),
        (TABLE.assign(day=TABLE["day"].dt.strftime("%d/%m/%Y")), {}, "pd.to_datetime"),
    ],
)
def test_refusals(table, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        from_long(table, **{"time": "day", "series": "shop", "fill_value": 0} | options)


def scattered(values, absent):
    frame = pd.DataFrame({"units": values}, INDEX)
    return frame[np.random.default_rng(1).random(len(frame)) > absent]


BUSY = pd.DataFrame({"units": RNG.poisson(2.5, len(INDEX))}, INDEX).query("units > 0")


@pytest.mark.parametrize(
    "y",
    [
        SOLD,
        SOLD.loc["a"],
        SOLD * 4.99,
        SOLD.clip(upper=1),
        SOLD.assign(price=20.5),
        SOLD.sort_index(level="day"),
        BUSY,
        scattered(RNG.lognormal(3, 0.7, len(INDEX)), 0.6),
    ],
)
def test_absent_rows_that_may_be_zeros_are_refused(y):
    with pytest.raises(ValueError, match=r"fill_value=0.*to_grid"):
        Probe().fit(y)
    assert Probe().fit(to_grid(y)).is_fitted


def test_from_long_asks_what_absent_rows_are():
    with pytest.raises(ValueError, match="may be zeros"):
        from_long(TABLE, "day", "shop")
    assert_frame_equal(from_long(TABLE, "day", "shop", np.nan), SALES.where(SALES > 0))


@pytest.mark.parametrize(
    "y",
    [
        scattered(SALES["units"], 0.3),
        scattered(RNG.normal(100, 3, len(INDEX)), 0.5),
        scattered(RNG.poisson(200, len(INDEX)), 0.3),
        scattered(RNG.normal(size=len(INDEX)), 0.3),
        scattered(np.tile(1.02 ** np.arange(200), 6), 0.3),
        scattered(RNG.lognormal(size=len(INDEX)), 0.05),
        scattered(7.0, 0.3),
        (SALES + 1).drop(DAYS[50:120], level="day"),
    ],
)
def test_other_absent_rows_are_gaps(y):
    assert held(Probe().fit(y))["units"].count() == len(y)


def test_an_update_that_omits_its_zeros_is_refused():
    model = Probe().fit(between(SALES, DAYS[0], DAYS[180]))
    with pytest.raises(ValueError, match="may be zeros"):
        model.update(between(SOLD, DAYS[180], DAYS[190]))
    assert model.update(between(SALES, DAYS[180], DAYS[190]).drop("a")).cutoff[0] == DAYS[189]


def test_a_daytime_update_of_some_solar_farms_is_taken():
    y = panel(range(20), range(258))
    y["y"] = np.tile(np.arange(258) % 24 >= 6, 20) * (np.tile(np.arange(258) % 24 < 18, 20) * 1.0)
    model = Probe().fit(between(y, 0, 246))
    assert model.update(between(y, 246, 258).loc[:9]).cutoff[0] == 257


def test_quantiles_and_intervals_get_columns():
    model = Probe().fit(panel(["p", "q"], range(5), "yz"), fh=1)
    table = to_long(model.predict_quantiles(alpha=[0.25, 0.5]))
    assert table.iloc[1].to_dict() == {
        **{"id": "q", "time": 5, "y_q0.25": 8.75, "y_q0.5": 9},
        **{"z_q0.25": 1008.75, "z_q0.5": 1009},
    }
    table = to_long(Probe().fit(counting(DAYS), fh=1).predict_interval(coverage=0.5))
    assert table.columns.tolist() == ["day", "series", "lower0.5", "upper0.5"]
    assert table.iloc[1, 1:].tolist() == ["b", 1198.75, 1199.25]


def test_a_polars_forecast_has_its_times():
    y = pytest.importorskip("polars").DataFrame({"a": [1.0] * 9, "b": [2.0] * 9})
    table = to_long(Probe().fit(y, fh=1).predict())
    assert table.to_dict("list") == {"time": [9, 9], "series": ["a", "b"], "value": [1, 2]}


def test_a_panel_goes_out_as_it_came_in():
    assert_frame_equal(from_long(to_long(SALES), "day", "shop"), SALES)


WIDE = waves(60, 2, index=DAYS[:60].rename(None)).set_axis([0, "b"], axis=1)
SHAPES = {
    "flat": WIDE,
    "counted": WIDE.reset_index(drop=True),
    "series": WIDE["b"].rename(None),
    "panel": pd.concat({"p": WIDE, "q": WIDE[::-1].set_axis(WIDE.index)}),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_result_can_be_stored(shape, tmp_path):
    pytest.importorskip("pyarrow")
    y = SHAPES[shape]
    model, start = quick(fh=[1, 2]).fit(y), y.index.unique(-1)[-2]
    splits = ExpandingWindowSplitter([1, 2], initial_window=58)
    results = {
        "predict": model.predict(),
        "quantiles": model.predict_quantiles(),
        "interval": model.predict_interval(coverage=[0.5, 0.9]),
        "samples": model.predict_samples(n_samples=3),
        "cov": model.predict_cov(),
        "var": model.predict_var(cov=True),
        "graph": model.get_dynamic_graph(),
        "graphs": model.get_dependence_graph(start),
        "splits": model.update_predict(y, splits, update_params=False),
        "rolling": model.predict_rolling(y),
        "explain": model.explain(),
    }
    for name, result in results.items():
        table = to_long(result)
        with closing(sqlite3.connect(":memory:")) as database:
            assert table.to_sql("result", database, index=False) == len(table)
        table.to_parquet(tmp_path / "table.parquet")
        numbers = table.select_dtypes(float)
        given = pd.DataFrame(result).select_dtypes(float)
        assert numbers.abs().sum().sum() == pytest.approx(given.abs().sum().sum()), name
        assert not table.drop(columns=numbers.columns).duplicated().any(), name


def test_a_graph_becomes_edges():
    graph = pd.DataFrame([[0, 1.0], [0, 0]], [*"ab"], [*"ab"])
    table = to_long(graph.rename_axis(index="target", columns="source"))
    assert table.query("value > 0").to_dict("records") == [
        {"target": "a", "source": "b", "value": 1}
    ]


@pytest.mark.parametrize("sold", [[0, 3, 6], [0, 11, 50, 57, 120, 121, 160, 199]])
def test_a_few_days_with_sales_are_filled_to_every_day(sold):
    table = pd.DataFrame({"item": "a", "day": DAYS[sold], "units": 1})
    filled = from_long(table, "day", "item", fill_value=0)
    assert filled.index.unique("day").equals(DAYS[: sold[-1] + 1])


def test_many_rows_at_every_third_day_keep_that_step():
    table = pd.DataFrame({"item": "a", "day": DAYS[::3], "units": 1})
    assert len(from_long(table, "day", "item", fill_value=0)) == len(table)


def test_quantiles_in_any_order_of_columns_keep_their_labels():
    model = quick(fh=2, max_steps=0).fit(waves() + np.arange(3) * 100)
    joined = pd.concat([model.predict_quantiles(alpha=level) for level in (0.1, 0.9)], axis=1)
    assert_frame_equal(to_long(joined), to_long(model.predict_quantiles(alpha=[0.1, 0.9])))
