import numpy as np
import pytest

from sktime_glide.preprocessing.growth import LEAST_POWER, raised, straightening_power

T = np.arange(120.0)
SEASON = np.exp(0.5 * np.sin(T * np.pi / 6))
GROWING = np.exp(0.03 * T) * SEASON


@pytest.mark.parametrize(
    "window",
    [
        GROWING,
        1e-9 * GROWING,
        np.where(T < 60, np.nan, GROWING),
        np.where(T % 5 == 0, np.nan, GROWING),
        np.where(T == 70, -999, GROWING),
    ],
    ids=["whole", "tiny", "late", "gaps", "bad reading"],
)
def test_exponential_growth_takes_the_deepest_root(window):
    assert straightening_power(window[None], 12).item() == pytest.approx(LEAST_POWER, abs=0.05)


@pytest.mark.parametrize(
    "window",
    [
        SEASON,
        np.where(T < 70, 1, 5) * SEASON + T / 1000,
        1 / GROWING,
        GROWING - 5,
        np.exp(0.03 * T.clip(max=80)),
        np.where(T < 112, np.nan, GROWING),
        0 * T,
    ],
    ids=["flat", "shift", "decay", "negative", "stalled", "short", "zero"],
)
def test_other_windows_stay_as_they_are(window):
    assert straightening_power(window[None], 12).item() == 1


def test_a_linear_trend_is_already_straight():
    assert straightening_power(40 + T[None], 1).item() > 0.97


def test_the_inverse_power_undoes_a_root():
    values, power = np.array([[-8.0, 0, 27, np.nan]] * 2), np.array([[1], [1 / 3]])
    np.testing.assert_allclose(raised(values, power), [values[0], [-2, 0, 3, np.nan]])
    np.testing.assert_allclose(raised(raised(values, power), 1 / power), values)
