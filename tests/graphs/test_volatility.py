"""Eq. 1 against numpy in a loop, through both the direct and the factored form."""

import numpy as np
import pytest
from scipy.stats import rankdata
from sklearn.metrics.pairwise import rbf_kernel

from sktime_glide import tcv
from sktime_glide.graphs.volatility import squared_changes
from tests.helpers import noise


def correlation(now, before, same):
    both = np.hstack([now, before])
    both = np.ma.masked_invalid(both)
    both = (both - both.min(axis=0)).anom(axis=0).filled(0)
    with np.errstate(invalid="ignore"):
        graph = np.nan_to_num(np.corrcoef(both.T))[: now.shape[1], now.shape[1] :]
    if same:
        np.fill_diagonal(graph, 1)
    return graph


def graphs(x, window, step=1, lag=0, prepare=np.asarray):
    starts = range(0, len(x) - window - lag + 1, step)
    return [
        correlation(prepare(x[s + lag :][:window]), prepare(x[s:][:window]), not lag)
        for s in starts
    ]


def literal(x, *args, **options):
    return np.linalg.norm(np.diff(graphs(x, *args, **options), axis=0), axis=(1, 2)).mean() / (
        2 * x.shape[1]
    )


@pytest.mark.parametrize("n", [4, 30])
class TestEquation1:
    @pytest.mark.parametrize(("step", "lag"), [(1, 0), (3, 0), (8, 0), (1, 2)])
    def test_exact(self, n, step, lag):
        x = noise(90, n).to_numpy()
        assert tcv(x, 8, step, lag=lag) == pytest.approx(literal(x, 8, step, lag), rel=1e-11)

    def test_high_level(self, n):
        x = noise(90, n).to_numpy() + 1e9
        assert tcv(x, 8) == pytest.approx(literal(x, 8), rel=1e-9)

    def test_nearly_equal_graphs(self, n):
        x = np.tile(noise(8, n), (10, 1)) + 1e-8 * noise(80, n, seed=1).to_numpy()
        assert tcv(x, 8) == pytest.approx(literal(x, 8), rel=1e-5, abs=0)

    def test_flat_stretches_and_gaps(self, n):
        x = noise(90, n).to_numpy(copy=True)
        x[20:40, 0], x[50:70, 1], x[::7, 2], x[80] = 0.1, np.nan, np.nan, np.nan
        assert tcv(x, 8) == pytest.approx(literal(x, 8), rel=1e-10)
        by_series = np.square(np.diff(graphs(x, 8), axis=0)).sum(axis=2)
        np.testing.assert_allclose(squared_changes(x, 8, by_series=True), by_series, atol=1e-10)

    def test_spearman_with_ties_and_gaps(self, n):
        x = noise(90, n).round(1).to_numpy(copy=True)
        x[::7, 2] = np.nan
        expected = literal(x, 8, prepare=lambda w: rankdata(w, axis=0, nan_policy="omit"))
        assert tcv(x, 8, similarity="spearman") == pytest.approx(expected, rel=1e-10)


def test_chunks_join_up():
    x = noise(3000, 16).to_numpy()
    assert tcv(x) == pytest.approx(literal(x, 24), rel=1e-11)


@pytest.mark.parametrize("lag", [0, 2])
def test_a_users_similarity(lag):
    y = noise(80, 3)
    assert tcv(y, similarity=lambda w: np.corrcoef(w.T), lag=lag) == pytest.approx(tcv(y, lag=lag))
    assert 0 < tcv(y.mask(y > 2), similarity=lambda w: rbf_kernel(w.T), lag=lag) < 1
    with pytest.raises(ValueError, match="similarity must return"):
        tcv(y, similarity=lambda w: w, lag=lag)
