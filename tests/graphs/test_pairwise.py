import numpy as np
import pandas as pd
import pytest

from sktime_glide import knn_graph, similarity_graph
from tests.helpers import noise


@pytest.mark.parametrize("lag", [0, 2])
@pytest.mark.parametrize("method", ["pearson", "spearman"])
def test_correlations_use_the_rows_that_both_series_have(method, lag):
    y = noise(300, 5).cumsum().round(0).mask(noise(300, 5, seed=1) > 1) + 1e6
    y.loc[:220, "s1"] = np.nan
    expected = pd.concat([y, y.shift(lag)], axis=1).corr(method).iloc[:5, 5:]
    np.testing.assert_allclose(similarity_graph(y, method, lag), expected, atol=1e-9)


@pytest.mark.parametrize("method", ["pearson", "spearman"])
def test_no_edge_without_common_variation(method):
    y = noise(100, 3).assign(empty=np.nan)
    y.loc[52:, "s0"], y.loc[:49, "s1"], y.loc[:51, "s2"] = np.nan, np.nan, 0.1
    graph = similarity_graph(y, method)
    assert graph.loc["s0"].tolist() == [1, 0, 0, 0]
    assert graph.loc["empty"].tolist() == [0, 0, 0, 1]


def test_a_late_series_is_still_the_nearest_neighbour():
    y = noise(500, 3)
    y["s1"] = (y["s0"] + 0.3 * y["s1"])[450:]
    y["s2"] += y["s0"]
    assert knn_graph(y, k=1).loc["s0", "s1"] > 0.9
