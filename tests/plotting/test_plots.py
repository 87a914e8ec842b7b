from dataclasses import replace
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from sktime_glide import lasso_graphs, plotting, tcv_test
from sktime_glide.benchmarking import compare, make_baseline
from tests.helpers import quick, waves

NAMES = [r"$\bad{$ cost", "_énergie", "a name that is far too long for any axis"]
Y = waves(120, index=pd.period_range("2000-01", periods=120, freq="M")).set_axis(NAMES, axis=1)


@pytest.fixture(autouse=True)
def every_figure_renders():
    yield
    for number in plt.get_fignums():
        plt.figure(number).canvas.draw()
    plt.close("all")


@pytest.fixture(scope="module")
def forecaster():
    return quick(fh=6).fit(Y)


def test_forecast(forecaster):
    forecast, intervals = forecaster.predict(), forecaster.predict_interval(coverage=[0.5, 0.9])
    _, axes = plotting.plot_forecast(Y, forecast, intervals)
    np.testing.assert_array_equal(axes[1].lines[1].get_ydata(), forecast[NAMES[1]])
    assert len(axes[1].collections) == 2
    assert axes[0].get_title() == r"\$\bad{\$ cost"
    mine = plt.subplots()[1]
    assert plotting.plot_forecast(Y, forecast, series=NAMES[:1], ax=mine) is mine
    with pytest.raises(ValueError, match="1 axes for 3 series"):
        plotting.plot_forecast(Y, forecast, ax=mine)


def test_forecast_of_a_panel_and_of_a_series():
    for y, title in ((pd.concat({"u": waves(), "v": waves()}), "u / a"), (waves()["b"], "b")):
        fitted = quick(fh=3).fit(y)
        axes = plotting.plot_forecast(y, fitted.predict(), fitted.predict_interval())[1]
        assert np.ravel(axes)[0].get_title() == title


def test_the_choice_of_series_and_history():
    y = pd.concat({"north": waves(), "south": waves()})
    fitted = quick(fh=3).fit(y)
    for plot in (
        partial(plotting.plot_forecast, y, fitted.predict()),
        partial(plotting.plot_explanation, fitted.explain()),
    ):
        assert plot(series=("south", "b"))[1].get_title() == "south / b"
        with pytest.raises(ValueError, match="found none"):
            plot(series=[])
    assert plotting.plot_forecast(Y[:99], Y[99:], series=NAMES[1])[1].get_title() == NAMES[1]
    assert not len(plotting.plot_forecast(Y[:99], Y[99:], history=0)[1][0].lines[0].get_xdata())
    with pytest.raises(ValueError, match="history must be"):
        plotting.plot_forecast(Y[:99], Y[99:], history=-1)


def test_graphs(forecaster):
    ax = plotting.plot_graph(forecaster.static_graph_, title=NAMES[0])[1]
    np.testing.assert_array_equal(ax.images[0].get_array(), forecaster.static_graph_)
    graphs = lasso_graphs(Y, 60)
    axes = plotting.plot_graph_change(graphs, Y.index[80])[1]
    np.testing.assert_allclose(
        axes[2].images[0].get_array(), graphs.loc[Y.index[119]] - graphs.loc[Y.index[59]]
    )
    with pytest.raises(ValueError, match="time must be after"):
        plotting.plot_graph_change(graphs, Y.index[0])


def test_tcv_names_the_drivers():
    y = waves(303, noise=9).set_axis(NAMES, axis=1)
    y[NAMES[1]] += 4 * y[NAMES[0]] * np.where(y.index < 153, 1, -1)
    label = plotting.plot_tcv(tcv_test(y, 50, random_state=0))[1].texts[0].get_text()
    assert "énergie" in label
    assert "cost" in label


def test_tcv_shows_when_and_from_what_to_what():
    y = waves(300, noise=9, index=pd.period_range("2000-01", periods=300, freq="M"))
    y["b"] += 4 * y["a"] * np.where(np.arange(300) < 150, 1, -1)
    result = tcv_test(y, random_state=0)
    time, _, _, before, after = result.pairs.iloc[0]
    figure, ax = plotting.plot_tcv(result)
    assert ax.texts[0].get_text() == f"{time}\na ~ b\n{before:.2f} → {after:.2f}"
    assert figure.axes[1].lines[0].get_ydata().tolist() == [before, after, after]
    mine = plt.subplots()[1]
    assert plotting.plot_tcv(result, ax=mine) is mine
    assert len(mine.texts) == 1


def test_tcv_without_dates():
    y = waves(1000, noise=9)
    ax = plotting.plot_tcv(tcv_test(y, random_state=0))[1]
    assert ax.get_title().startswith("No change")
    assert not ax.texts
    y["b"] += 2 * y["a"] * np.where(y.index // 10 % 2, 1, -1)
    assert "%" in plotting.plot_tcv(tcv_test(y, 10, random_state=0))[1].texts[0].get_text()


def test_tcv_does_not_deny_the_change_that_it_dates():
    y = waves(1000, noise=9)
    y["b"] += y["a"] * (y.index >= 500)
    result = tcv_test(y, 400, random_state=0)
    title = plotting.plot_tcv(replace(result, p_value=0.4))[1].get_title()
    assert title == "The correlations change, but windows of 400 rows miss it: p = 0.4"


def test_each_data_set_is_drawn_at_its_own_longest_horizon():
    options = {"glide": make_baseline("VAR"), "n_origins": 1, "verbose": False}
    table = pd.concat(compare({h: Y}, [], horizons=[h], **options) for h in (2, 3))
    points = plotting.plot_benchmark(table, 2)[1].collections
    expected = table.query("dataset == 2 and metric == 'MAE'")["mean"]
    assert [point.get_offsets()[0, 1] for point in points] == sorted(expected)
    with pytest.raises(ValueError, match="No model has a SQL"):
        plotting.plot_benchmark(table, 2, "SQL")


def test_summaries(forecaster):
    bars = plotting.plot_path_coefficients(forecaster)[1].patches
    np.testing.assert_allclose(
        [bar.get_height() for bar in bars], forecaster.path_coefficients_.abs().T.stack()
    )
    line = plotting.plot_training(forecaster)[1].lines[0]
    np.testing.assert_array_equal(line.get_ydata(), forecaster.training_history_["train_loss"])
    table = compare(
        {NAMES[0]: Y}, {NAMES[1]: quick(sp=1)}, glide=quick(), n_origins=1, verbose=False
    )
    assert {text.get_text() for text in plotting.plot_benchmark(table)[1].get_legend().texts} == {
        "GLIDE",
        "naive",
        NAMES[1],
    }


def test_an_array_forecast_follows_the_history_or_its_intervals():
    y = waves().to_numpy()
    line = plotting.plot_forecast(y, y[:3])[1][0].lines[1]
    assert list(line.get_xdata()) == [120, 121, 122]
    line = plotting.plot_forecast(Y.to_timestamp(), y[:3])[1][0].lines[1]
    assert line.get_xdata()[0] == pd.Timestamp("2010-01-01")
    fitted = quick(fh=[2, 5]).fit(y[:100])
    line = plotting.plot_forecast(y, fitted.predict(), fitted.predict_interval())[1][0].lines[1]
    assert list(line.get_xdata()) == [101, 104]
    with pytest.raises(ValueError, match="2 columns, but y has 3"):
        plotting.plot_forecast(y, y[:3, :2])
