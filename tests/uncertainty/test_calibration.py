import numpy as np
import pytest

from sktime_glide.frames.buffer import RowBuffer
from sktime_glide.uncertainty.calibration import widening
from sktime_glide.uncertainty.errors import ErrorLog, LogSchedule
from sktime_glide.uncertainty.marginals import KNOTS, Marginals

ROWS, SERIES = 400, 8
SCHEDULE = LogSchedule(1, ROWS, [1])


def factors(sizes, origins=(ROWS,), periods=()):
    """Widen standard normal forecasts, whose errors had these sizes."""
    shape, no = (ROWS, SERIES, 1), np.zeros((ROWS, SERIES, 1), bool)
    forecasts = Marginals(np.zeros((*shape, 1)) + KNOTS, np.zeros(shape), no, no)
    rows = RowBuffer.new(sizes * np.random.default_rng(0).normal(size=(ROWS, SERIES)))
    log, steps = ErrorLog.of(np.arange(ROWS), forecasts), np.array([1])
    return widening(log, SCHEDULE, rows, np.array(origins), steps, list(periods))[..., 0]


@pytest.mark.parametrize("size", [0.7, 1, 2])
def test_the_factor_is_the_size_of_the_errors(size):
    assert factors(size).mean() == pytest.approx(size, rel=0.07)


@pytest.mark.parametrize("calm", [slice(None), slice(1)])
def test_a_fall_in_noise_is_followed_in_all_series_or_one(calm):
    sizes = np.ones((ROWS, SERIES))
    sizes[300:, calm] = 0.2
    found = factors(sizes, [340])[0]
    assert found[calm].max() < 0.45 and (found[sizes[-1] == 1] > 0.8).all()


def test_a_rise_in_noise_is_followed_within_a_few_rows():
    sizes = np.where(np.arange(ROWS) < 300, 1, 3)[:, None]
    before, after = factors(sizes, [300, 305]).mean(1)
    assert before < 1.1 and after > 1.6


def test_chance_gives_few_series_a_factor_of_their_own():
    found = factors(1, range(20, 60))
    assert (found == np.median(found, 1, keepdims=True)).mean() > 0.6


def test_a_series_gets_its_own_factor_where_there_is_evidence():
    found = factors(np.array([2.5] + [1] * 7))[0]
    assert found[0] > 1.8 and found[1:].max() < 1.2


def test_the_factor_follows_the_point_of_the_cycle():
    sizes = np.where(np.arange(ROWS) % 20 < 10, 1.6, 0.7)[:, None]
    loud, calm = factors(sizes, [385, 395], [20]).mean(1)
    assert loud > 1.3 and calm < 0.9


def test_no_error_from_the_origin_on_is_read():
    later = np.where(np.arange(ROWS) < 300, 1, 9)[:, None]
    np.testing.assert_allclose(factors(later, [300, 350])[0], factors(1, [300])[0])
