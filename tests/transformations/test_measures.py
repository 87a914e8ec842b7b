import numpy as np
import pandas as pd
import pytest

from examples.tcv_calibration import edge_recovery
from sktime_glide import knn_graph, lasso_graphs, similarity_graph, tcv, tcv_test
from tests.helpers import noise


def test_one_column_warns_and_none_is_an_error():
    with pytest.warns(UserWarning, match="single series"):
        assert tcv(noise(50, 1)) == 0
    with pytest.warns(UserWarning, match="single series"):
        assert tcv_test(noise(90, 1)).p_value == 1
    with pytest.raises(ValueError, match="0 columns"):
        tcv(noise(50, 0))
    with pytest.raises(ValueError, match="24 rows.*at least 25"):
        tcv(noise(24, 2))


def test_similarity_and_neighbours():
    y = noise(200, 5)
    np.testing.assert_allclose(similarity_graph(y), y.corr())
    np.testing.assert_allclose(similarity_graph(y, "spearman"), y.corr("spearman"))
    y["s1"] = -y["s3"].shift(2)
    graph = knn_graph(y, k=1, lag=2)
    assert graph.loc["s1"].round(1).tolist() == [0, 0, 0, -1, 0]
    assert (knn_graph(y, k=99) != 0).sum(axis=1).tolist() == [4] * 5


@pytest.mark.parametrize("kernel", ["box", "gaussian", "exponential"])
def test_lasso_recovers_edges_and_trails(kernel):
    assert edge_recovery(kernel, seed=0) > 0.8
    y = noise(200, 3)
    changed = pd.concat([y[:150], y[150:].assign(s1=5 * y["s0"])])
    for trailing in (True, False):
        graphs = [
            lasso_graphs(x, 50, kernel=kernel, trailing=trailing).loc[149] for x in (y, changed)
        ]
        assert graphs[0].equals(graphs[1]) == trailing


def test_lasso_survives_flat_collinear_and_empty_series():
    y = noise(100, 2).assign(flat=0.1, twin=lambda y: y["s0"], empty=np.nan)
    graph = lasso_graphs(y, 100).loc[99]
    assert graph.loc["s0", "twin"] > 0.5
    assert not graph.loc[["flat", "empty"]].any(axis=None)
