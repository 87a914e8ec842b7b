"""The documented recipes give the same forecast whatever follows the cutoff."""

import pandas as pd
import pytest
from optuna.distributions import IntDistribution
from optuna.samplers import RandomSampler
from sktime.forecasting.model_evaluation import evaluate
from sktime.forecasting.model_selection import ForecastingOptunaSearchCV
from sktime.split import SingleWindowSplitter

from examples.reducers import recipes
from tests.helpers import quick, waves

Y, CV = waves(100), SingleWindowSplitter([1, 2, 3])


def all_recipes(y):
    space = {"path_order": IntDistribution(1, 3)}
    search = ForecastingOptunaSearchCV(quick(), CV, space, n_evals=2, sampler=RandomSampler(0))
    return recipes(y, max_steps=5, hidden_size=8) | {"optuna": (search, y, None)}


@pytest.mark.parametrize("name", list(all_recipes(Y)))
def test_rows_after_the_cutoff_change_nothing(name):
    def forecast(data):
        forecaster, y, X = all_recipes(data)[name]
        return evaluate(forecaster, CV, y, X, return_data=True, error_score="raise")["y_pred"][0]

    expected = forecast(Y)
    assert expected.index.tolist() == [97, 98, 99]
    assert forecast(pd.concat([Y[:97], 100 * waves(100, seed=1, noise=5)[97:]])).equals(expected)
    assert not forecast(pd.concat([Y[:94], Y[94:] * [2, -1, 3]])).equals(expected)
