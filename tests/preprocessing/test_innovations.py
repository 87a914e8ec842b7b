import numpy as np

from sktime_glide.preprocessing.innovations import WIDEST_ANOMALY, fit_whitener


def test_the_responses_of_an_explosive_autoregression_stay_bounded():
    values = np.random.default_rng(0).normal(size=(1, 100))
    whitener = fit_whitener(values, np.arange(100), [])
    explosive = whitener._replace(weights=np.float32([[3, -1, 0, 0]]))
    assert np.abs(explosive.responses(700) / whitener.noise).max() == WIDEST_ANOMALY
