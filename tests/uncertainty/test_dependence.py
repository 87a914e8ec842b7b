"""The dependence on arrays, against what the errors were made with."""

import numpy as np
import pytest
from scipy.stats import poisson

from sktime_glide.prior.config import LEVELS
from sktime_glide.uncertainty import dependence, moments
from sktime_glide.uncertainty.dependence import Dependence, weigh_logged
from sktime_glide.uncertainty.errors import LogSchedule
from sktime_glide.uncertainty.kernels import fit_mixture
from sktime_glide.uncertainty.marginals import KNOTS, Distribution, Marginals
from sktime_glide.uncertainty.persistence import fit_responses
from sktime_glide.uncertainty.sampling import draw_scores
from sktime_glide.uncertainty.surprises import Surprises


def related(n, rows, correlation, seed=0):
    rng = np.random.default_rng(seed)
    common = rng.normal(size=rows) * np.sign(correlation) ** np.arange(n)[:, None]
    return abs(correlation) ** 0.5 * common + (1 - abs(correlation)) ** 0.5 * rng.normal(
        size=(n, rows)
    )


def surprises(values):
    values = values.astype(np.float32)
    return Surprises(
        values, 0 * values, 1 + 0 * values, values == values, np.arange(values.shape[1])
    )


def made(values, scores, steps):
    found, (n, rows) = surprises(values), values.shape
    responses = np.linspace(0, 1, n, dtype=np.float32)[:, None] ** np.arange(
        steps, dtype=np.float32
    )
    mixture = fit_mixture(found, [])
    weighed = weigh_logged(scores, found, mixture, np.arange(rows))
    return Dependence(found, mixture, *weighed, responses, rows + np.arange(steps))


def test_draws_have_the_stated_correlations_across_runs_and_blocks(monkeypatch):
    monkeypatch.setattr(dependence, "LINKED_STEPS", 3)
    values, steps = related(40, 100, 0.6), np.array([0, 2, 3, 7])
    one = made(values, values + related(40, 100, -0.8, seed=1), 8)
    assert one.logged.any() and 0 < one.gain < 1
    scores = draw_scores(one, steps, 20_000, np.random.default_rng(0)).astype(float)
    by_step = scores.swapaxes(0, 1)
    assert np.abs(scores @ scores.mT / 20_000 - one.between_steps(steps)).max() < 0.04
    assert np.abs(by_step @ by_step.mT / 20_000 - one.between_series(steps)).max() < 0.04


@pytest.mark.parametrize("true", [0.7, 0.0, -0.6])
def test_the_forecaster_s_own_errors_overrule_the_surprises(true):
    found = made(related(4, 300, 0.7), related(4, 300, true, seed=1), 1)
    assert found.between_series(np.array([0]))[0, 0, 1] == pytest.approx(true, abs=0.15)


def test_short_memories_get_their_share_only_after_a_change():
    steady = related(6, 900, 0.6)
    changed = np.hstack([steady[:, :800], related(6, 100, -0.6)])
    before, after = (fit_mixture(surprises(x), []).kernels[2:].sum() for x in (steady, changed))
    assert before < 0.35 and after > 0.6


def test_responses_follow_each_series_own_errors():
    noise = np.random.default_rng(0).normal(size=(400, 2, 8))
    scores = np.stack([noise[:, 0], noise[:, 1].cumsum(1) / np.sqrt(np.arange(1, 9))], 1)
    basic = np.tile(0.7 ** np.arange(8), (2, 1))
    white, walk = fit_responses(basic, scores[..., [0, 1, 3, 7]], LogSchedule(8, 400, [1, 2, 4, 8]))
    assert white[1:].max() < 0.25 and walk.min() > 0.6


def test_moments_of_a_normal_and_of_its_positive_part():
    flags = np.zeros((1, 2, 1), bool)
    marginals = Marginals(np.tile(KNOTS, (1, 2, 1, 1)), 0 * flags, flags, flags)
    both = Distribution(marginals, np.array([[[-np.inf], [0]]]), np.full((1, 2, 1), np.inf))
    means, terms = moments.expansion(both)
    assert means.ravel() == pytest.approx([0, (2 * np.pi) ** -0.5], abs=0.005)
    found = moments.covariances(terms[0, :, 0], np.array([[1, 0.6], [0.6, 1]]))
    assert found.ravel() == pytest.approx([1, 0.3, 0.3, 0.5 - 0.5 / np.pi], abs=0.02)


def test_rounding_keeps_the_mean_of_counts_and_their_known_quantiles():
    rates, flags = np.array([0.05, 0.2, 0.4, 0.8, 1.5, 9]), np.ones((1, 6, 1), bool)
    spread = [np.interp(LEVELS, poisson.cdf(range(-1, 40), r), np.arange(41) - 0.5) for r in rates]
    marginals = Marginals(np.array(spread)[None, :, None], 0 * flags, flags, flags)
    plain, kept = (
        Distribution(m, 0 * flags, np.inf * flags) for m in (marginals, marginals.for_rounding())
    )
    assert np.array_equal(kept.at_levels(LEVELS), plain.at_levels(LEVELS))
    assert moments.means(plain).ravel()[2] > 0.435
    assert moments.means(kept).ravel() == pytest.approx(rates, abs=0.025)
    assert moments.means(kept).ravel()[0] == pytest.approx(rates[0], rel=0.1)
