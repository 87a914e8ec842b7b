import numpy as np
import pytest
import torch

from sktime_glide.prior.config import MEDIAN
from sktime_glide.prior.inputs import PriorInputs, describe
from sktime_glide.prior.weights import shipped_prior
from sktime_glide.references.path import Path

LENGTH = 384


def forecast(values, steps, period=1, paths=()):
    prior, n = shipped_prior(), len(values)
    steps, ends = np.tile(steps, (n, 1)), np.full(n, LENGTH)
    horizons = np.full((n, 1), 12)
    references = [Path(path).at(np.arange(n), ends, LENGTH, steps, horizons) for path in paths]
    inputs, units = describe(values[:, :LENGTH], steps, period, references, prior.config)
    quantiles = prior(PriorInputs(*map(torch.from_numpy, inputs))).quantiles.numpy()
    return units.centre[..., None] + units.scale[..., None] * quantiles


def noise(seed=0, rows=LENGTH + 12):
    return np.random.default_rng(seed).normal(size=(20, rows))


def test_a_step_is_the_same_whatever_other_steps_are_asked():
    y = noise().cumsum(1)
    np.testing.assert_allclose(forecast(y, [7])[:, 0], forecast(y, [1, 7, 500])[:, 1], atol=1e-3)


def test_intervals_grow_on_a_random_walk_and_not_on_noise():
    def growth(y):
        width = np.diff(forecast(y, [1, 100])[..., [2, -3]]).mean(0)
        return (width[1] / width[0]).item()

    assert 6 < growth(noise().cumsum(1)) < 16  # 10
    assert growth(noise()) < 1.15


@pytest.mark.parametrize("period", [5, 31, 52.18])
def test_any_period_is_used(period):
    season = 3 * np.sign(np.sin(2 * np.pi * (np.arange(LENGTH + 12) + 0.25) / period))
    median = forecast(season + noise(), np.arange(1, 13), period)[..., MEDIAN]
    assert np.abs(median - season[LENGTH:]).mean() < 0.6


def test_a_wrong_period_costs_little():
    y, steps = noise(), np.arange(1, 13)
    errors = [np.abs(forecast(y, steps, p)[..., MEDIAN] - y[:, LENGTH:]).mean() for p in (1, 24)]
    assert errors[1] < 1.03 * errors[0]


def test_a_good_reference_is_followed_among_bad_ones_in_any_order():
    cause, steps = 5 * noise(1), np.arange(1, 13)
    y, paths = cause + 0.3 * noise(), [5 * noise(2), cause, 5 * noise(3)]
    quantiles = forecast(y, steps, paths=paths)
    assert np.abs(quantiles[..., MEDIAN] - y[:, LENGTH:]).mean() < 0.5  # 0.24 at best, 4 without
    np.testing.assert_allclose(forecast(y, steps, paths=paths[::-1]), quantiles, atol=1e-3)


def test_a_reference_without_values_changes_nothing():
    y, steps = noise().cumsum(1), [1, 5]
    np.testing.assert_allclose(
        forecast(y, steps, paths=[np.full_like(y, np.nan)]), forecast(y, steps), atol=1e-4
    )
