"""GLIDE together with sktime's reducers, in forms that let nothing past the cutoff in."""

from sklearn.linear_model import Ridge
from sktime.forecasting.compose import (
    EnsembleForecaster,
    ForecastX,
    MultiplexForecaster,
    YfromX,
    make_reduction,
)
from sktime.forecasting.model_evaluation import evaluate
from sktime.forecasting.residual_booster import ResidualBoostingForecaster
from sktime.performance_metrics.forecasting import MeanAbsoluteError
from sktime.split import SingleWindowSplitter

from sktime_glide import GLIDEForecaster, TCVTransformer, to_grid
from sktime_glide.datasets import make_switching


def recipes(y, **settings):
    """Return each recipe's forecaster, target and covariates."""
    glide = GLIDEForecaster(random_state=0, **settings)
    ridge = make_reduction(Ridge(), strategy="direct", window_length=8)
    both = [("glide", glide), ("ridge", ridge)]
    feature = TCVTransformer().fit_transform(y)
    return {
        "ensemble": (EnsembleForecaster(both), y, None),
        "multiplex": (MultiplexForecaster(both, selected_forecaster="glide"), y, None),
        # GLIDE forecasts the other series together; a regression turns them into the target.
        "GLIDE forecasts X": (ForecastX(YfromX(Ridge()), glide), y.iloc[:, 0], y.iloc[:, 1:]),
        # sktime runs this one column at a time, so GLIDE has no graph in it.
        "residual boosting": (ResidualBoostingForecaster(glide, ridge), y.iloc[:, 0], None),
        # A direct reducer reads X only up to the cutoff. A recursive one would read future TCV.
        "TCV in a reducer": (ridge, y, feature),
        "TCV in GLIDE": (glide.clone().set_params(past_covariates=["tcv"]), y, feature),
    }


if __name__ == "__main__":
    data = to_grid(make_switching(n_timepoints=300, n_series=4, n_graphs=1, random_state=0))
    cv, mae = SingleWindowSplitter(fh=[1, 2, 3]), MeanAbsoluteError()
    for name, (forecaster, y, X) in recipes(data).items():
        scores = evaluate(forecaster, cv, y, X, scoring=mae, error_score="raise")
        print(f"{name}: MAE {scores['test_MeanAbsoluteError'].mean():.2f}")
