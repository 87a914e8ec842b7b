import numpy as np
import pytest

from sktime_glide.graphs.edges import Edges
from sktime_glide.graphs.spillover import SPAN, fit_spillover

ROWS, FIRST = 3000, np.ones((1, 1), int)
EVERY_PAIR = Edges.from_dense(1 - np.eye(3))


def stations(weight):
    """White noise that all share, in which the first follows the gap between the other two."""
    rng = np.random.default_rng(0)
    x = 0.3 * rng.normal(size=(3, ROWS)) + rng.normal(size=ROWS)
    x[0, 1:] += weight * (x[1] - x[2])[:-1]
    return x.astype(np.float32)


def fitted(x, static=EVERY_PAIR):
    return fit_spillover(static, x, x, np.ones((3, 1), np.float32))


def effect(spillover, newest, seen=(1, 1, 1)):
    rows = np.zeros((1, 3, SPAN), np.float32)
    rows[0, :, -1] = newest
    return spillover.effects(rows, np.array(seen)[None, :, None] + 0 * rows, FIRST)[0, :, 0]


@pytest.mark.parametrize("weight", [0, 1.5, -1.5])
def test_the_gap_between_two_neighbours_counts_by_its_weight(weight):
    found = effect(fitted(stations(weight)), [0, 0.5, -0.5])
    assert found[0] == pytest.approx(0.75 * weight, abs=0.3)
    assert np.abs(found[1:]).max() < 0.15


def test_a_move_that_all_share_is_no_news():
    assert np.abs(effect(fitted(stations(1.5)), [1, 1, 1])).max() < 0.15


def test_a_neighbour_in_a_gap_or_with_a_bad_reading_is_not_read():
    spillover = fitted(stations(1.5))
    without = effect(spillover, [0, 0, 0.5], seen=(1, 0, 1))
    np.testing.assert_allclose(effect(spillover, [0, 2, 0.5], seen=(1, 0, 1)), without)
    np.testing.assert_allclose(effect(spillover, [0, 999, 0.5]), without)
    assert without[1] == 0 and without[0] < -0.2


def test_without_edges_or_rows_nothing_is_fitted():
    assert fitted(stations(1), Edges.from_dense(np.zeros((3, 3)))) is None
    assert fitted(stations(1)[:, :20]) is None
