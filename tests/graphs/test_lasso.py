import numpy as np
import pytest
from sklearn.covariance import graphical_lasso

from sktime_glide import lasso_graphs
from sktime_glide.graphs.lasso import kernel_correlation, partial_correlations
from tests.helpers import noise


def test_agrees_with_scikit_learn():
    correlation = (noise(200, 8) @ noise(8, 8, seed=1).to_numpy()).corr().to_numpy()
    precision = graphical_lasso(correlation + 0.1 * np.eye(8), 0.1, tol=1e-6, enet_tol=1e-10)[1]
    scale = np.sqrt(np.diag(precision))
    expected = np.eye(8) - precision / np.outer(scale, scale)
    graph = partial_correlations(correlation, 0.1)
    np.testing.assert_allclose(graph, expected, atol=1e-3)
    np.testing.assert_array_equal(graph == 0, np.abs(expected) < 1e-12)


@pytest.mark.parametrize(("n", "bandwidth", "alpha"), [(40, 100, 0.1), (30, 20, 0.01), (1, 50, 1)])
def test_random_walks_with_and_without_gaps(n, bandwidth, alpha):
    walks = noise(300, n).cumsum()
    for y in (walks, walks.mask(noise(300, n, seed=1) > 0)):
        graphs = lasso_graphs(y, bandwidth, alpha=alpha, step_length=100)
        assert (graphs.abs() < 1).all(axis=None)
        assert graphs.any(axis=None) == (n > 1)


def test_the_kernel_weighs_the_rows_that_both_series_have():
    y = noise(100, 2).cumsum().to_numpy(copy=True)
    y[:70, 1] = np.nan
    covariance = np.cov(y[70:].T, aweights=np.exp(-np.arange(30)[::-1] / 20))
    expected = covariance[0, 1] / np.sqrt(np.diag(covariance).prod())
    assert kernel_correlation(y, 99, "exponential", 20, True)[0, 1] == pytest.approx(expected)
