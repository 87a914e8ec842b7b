import numpy as np
import pytest

from sktime_glide.preprocessing.outliers import outlier_sizes, without_codes


def flagged(y, period=1):
    y = np.atleast_2d(y).astype(np.float32)
    return np.flatnonzero(outlier_sizes(y, np.ones(y.shape, bool), period).any(0)).tolist()


def noise(rows=300):
    return np.random.default_rng(0).normal(size=rows)


@pytest.mark.parametrize("row", [0, 100, 298, 299])
def test_a_bad_reading_is_found_anywhere(row):
    y = noise()
    y[row] = -30
    assert flagged(y) == [row]


def test_a_second_row_confirms_a_new_level():
    y = noise()
    y[-2:] += 30
    assert flagged(y) == []


def test_seasonal_peaks_are_kept_and_a_missing_peak_is_found():
    y = noise() + 40 * (np.arange(300) % 30 == 7)
    assert flagged(y, 30) == []
    y[277] = 0
    assert flagged(y, 30) == [277]


@pytest.mark.parametrize("share", [0.01, 0.05, 0.3])
def test_intermittent_sales_are_kept(share):
    assert flagged(100.0 * (np.random.default_rng(0).random(300) < share)) == []


@pytest.mark.parametrize(
    ("value", "rows", "is_code"),
    [
        (-999, slice(3, 290, 10), True),
        (0, slice(200, 260), True),
        (5000, slice(3, 290, 10), False),
        (0, slice(0, None, 7), False),
        (0, slice(280, None), False),
    ],
    ids=["a usual code", "an outage", "a payment", "closed on Sundays", "closed for good"],
)
def test_only_codes_and_outages_that_ended_become_gaps(value, rows, is_code):
    y, expected = 100 + noise(), np.zeros(300, bool)
    y[rows], expected[rows] = value, is_code
    np.testing.assert_array_equal(np.isnan(without_codes(y[None])[0]), expected)
