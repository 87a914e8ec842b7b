import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from sktime_glide.plotting import plot_explanation

SOURCES = [
    ("level", "level and trend", 10),
    ("season", "season", 3),
    ("covariate", "season", -2),
    ("covariate", "_$\\bad{$", 1),
    ("series", ("s", "x"), 0.5),
    ("calendar", "calendar", 0),
]


def table(times):
    rows = [(t, name, s, k, v) for t in times for name in ["a", ("n", "x")] for k, s, v in SOURCES]
    return pd.DataFrame(rows, columns=["time", "series", "source", "kind", "contribution"])


@pytest.mark.parametrize(
    "times",
    [
        [5],
        pd.period_range("2024-01", periods=3, freq="M"),
        pd.date_range("2024-01-01", periods=3, freq="h", tz="Europe/Paris"),
    ],
)
def test_bars_stack_on_the_level_and_names_stay_text(times):
    figure, axes = plot_explanation(table(times), most=3)
    figure.canvas.draw()
    np.testing.assert_allclose(axes[1].lines[0].get_ydata(), 12.5)
    bars = [(bar[0].get_y(), bar[0].get_height()) for bar in axes[1].containers]
    assert bars == [(10, 3), (10, -2), (13, 1), (14, 0.5)]
    labels = [text.get_text() for text in axes[1].get_legend().get_texts()]
    assert labels[2:] == ["season (season)", "season (covariate)", "_\\$\\bad{\\$", "all others"]
    plt.close(figure)


def test_an_unknown_series_is_refused():
    with pytest.raises(ValueError, match="series must be among"):
        plot_explanation(table([1]), series=["z"])
