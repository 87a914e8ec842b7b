import numpy as np
import pytest

from sktime_glide.datasets import make_switching
from sktime_glide.preprocessing.periods import find_periods
from tests.helpers import noise, waves


@pytest.mark.parametrize("period", [2, 7, 17, 24, 137])
def test_finds_a_period_without_dates_and_through_gaps(period):
    y = waves(2000, period=period, noise=0.5).mask(noise(2000, 3).to_numpy() > 1)
    assert find_periods(y.to_numpy()) == [period]


def test_finds_a_week_of_days():
    weekend = (np.arange(3000) // 24 % 7 > 4)[:, None]
    assert find_periods(waves(3000, period=24).to_numpy() * (1 + weekend)) == [24, 168]


@pytest.mark.parametrize("rows", [20, 200, 2000])
def test_finds_none_where_there_is_none(rows):
    for y in (noise(rows, 3), noise(rows, 3).cumsum(), noise(rows, 3) * 0):
        assert find_periods(y.to_numpy()) == []


def test_a_fading_oscillation_is_not_a_season():
    assert find_periods(make_switching(n_series=3, n_graphs=1, random_state=0).to_numpy()) == []
