import numpy as np
import pytest

from sktime_glide.graphs.edges import Edges
from sktime_glide.references import cycles, neighbours, regression
from sktime_glide.references.base import Observations, Problem, choose_references

ROWS, AHEAD, WINDOW = 900, 30, 384
PROBLEM = Problem([7, 50], 7, WINDOW, ROWS, 3, n_covariates=2, has_neighbours=True)
EVERYONE = Edges.from_dense(1 - np.eye(3))


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def future(maker, values, covariates=None, stop=ROWS):
    rows = Observations(0, values, covariates, neighbours=EVERYONE)
    fitted = maker.fit(rows.between(stop - maker.memory, stop)) if maker.memory else None
    n, steps = len(values), np.tile(np.arange(1, AHEAD + 1), (len(values), 1))
    path = maker.path(fitted, rows)
    return path.at(np.arange(n), np.full(n, stop), WINDOW, steps, steps[:, -1:]).future[..., 0]


def test_every_module_is_found_by_name():
    found = {type(maker) for maker in choose_references(PROBLEM)}
    assert found == {cycles.Maker, neighbours.Maker, regression.Maker}


@pytest.mark.parametrize("maker", choose_references(PROBLEM))
def test_no_reference_reads_the_rows_from_its_origin_on(maker):
    x = normal(1, 2, ROWS + AHEAD, seed=1)
    y = normal(3, ROWS + AHEAD) + x[0, 0]
    changed = np.where(np.arange(ROWS + AHEAD) < ROWS, y, 99)
    assert np.isfinite(future(maker, y, x)).all()
    np.testing.assert_allclose(future(maker, changed, x), future(maker, y, x), atol=1e-9)


def test_earlier_cycles_do_not_repeat_a_level_shift_or_a_bad_reading():
    season = np.tile(normal(1, 50), 19)[:, : ROWS + AHEAD]
    time = np.arange(ROWS + AHEAD)
    y = season + np.array([30 * (time >= ROWS - 90), 500 * (time == ROWS - 190)])
    found = future(cycles.choose(PROBLEM)[0], y[:, :ROWS])
    np.testing.assert_allclose(found, y[:, ROWS:], atol=1e-6)


def test_neighbours_pool_their_season():
    season = np.sin(2 * np.pi * np.arange(ROWS + AHEAD) / 50) * np.array([[1], [10], [100]])
    size = np.abs(season).max(1, keepdims=True)
    y = (season + size * normal(3, ROWS + AHEAD))[:, :ROWS]
    pooled = neighbours.choose(PROBLEM)[0]
    alone = cycles.Maker(pooled.period, pooled.lags, detrend=True)
    errors = [np.abs((future(one, y) - season[:, ROWS:]) / size).mean() for one in (pooled, alone)]
    assert errors[0] < 0.8 * errors[1]


@pytest.mark.parametrize(
    "effect",
    [
        lambda x: 3 * x,
        lambda x: 4 * np.abs(x),
        lambda x: 3 * np.roll(x, 2),
        lambda x: 3 * x * (np.arange(len(x)) % 7 == 2),
        lambda x: 20 * np.exp(0.4 * x),
    ],
    ids=["linear", "v-shaped", "lagged", "one weekday", "multiplicative"],
)
def test_the_regression_finds_an_effect_despite_a_drifting_level_and_gaps(effect):
    x = normal(1, 2, ROWS + AHEAD, seed=1)
    truth = effect(x[0, 0])
    y = (truth + 0.05 * normal(1, ROWS + AHEAD).cumsum(1))[:, :ROWS]
    y[:, ::5] = np.nan
    error = future(regression.choose(PROBLEM)[0], y, x) - truth[ROWS:]
    assert error.std() < 0.1 * truth.std()


def test_the_regression_takes_nothing_from_useless_columns():
    x, y = normal(1, 50, ROWS + AHEAD, seed=1), normal(3, ROWS)
    maker = regression.choose(PROBLEM._replace(n_covariates=50))[0]
    assert np.nan_to_num(future(maker, y, x)).std(1).mean() < 0.08
