"""Score tomorrow's covariance of daily returns, with the dependence followed and held fixed.

    python examples/covariance_backtest.py prices.csv

The file has times in its first column, and a column of prices for each asset. Without one, the
returns are generated. The model is fitted on the first 70% of the rows, and forecasts each later
row. Lower is better. The "usual" columns leave out each method's ten worst days.
"""

import argparse

import numpy as np
import pandas as pd
from sklearn.covariance import ledoit_wolf

from sktime_glide import GLIDEForecaster

WORST_DAYS = 10


def exponential(past: np.ndarray) -> np.ndarray:
    """Weigh 750 rows at 0.99 a row, and shrink by a tenth to the diagonal."""
    recent = past[-750:]
    weights = 0.99 ** np.arange(len(recent))[::-1]
    matrix = (recent.T * weights) @ recent / weights.sum()
    return 0.9 * matrix + 0.1 * np.diag(np.diag(matrix))


def losses(covariance: np.ndarray, row: np.ndarray) -> tuple[float, float]:
    """Return the minimum-variance portfolio's squared return, and the log loss for each series."""
    weights, whitened = np.linalg.solve(covariance, np.c_[np.ones_like(row), row]).T
    log_loss = (np.linalg.slogdet(covariance)[1] + row @ whitened) / (2 * len(row))
    return (weights @ row / weights.sum()) ** 2, log_loss


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("prices", nargs="?")
parser.add_argument("--quick", action="store_true", help="generate fewer rows")
args = parser.parse_args()
if args.prices:
    prices = pd.read_csv(args.prices, index_col=0).ffill().dropna()
    y = (100 * np.log(prices).diff()).iloc[1:].reset_index(drop=True)
else:
    rows = 100 if args.quick else 1500
    y = pd.DataFrame(np.random.default_rng(0).normal(size=(rows, 3)))
    y[1] += 2 * np.sin(np.arange(rows) / 100) * y[0]

returns, start, daily = y.to_numpy(), int(0.7 * len(y)), {}
forecaster = GLIDEForecaster(fh=1, random_state=0).fit(y[:start])
for row in range(start, len(y)):
    estimates = {
        "GLIDE": forecaster.set_config(fixed_dependence=False).predict_cov(),
        "GLIDE, dependence fixed": forecaster.set_config(fixed_dependence=True).predict_cov(),
        "exponential, shrunk": exponential(returns[:row]),
        "Ledoit-Wolf, 500 rows": ledoit_wolf(returns[:row][-500:])[0],
    }
    for name, covariance in estimates.items():
        daily.setdefault(name, []).append(losses(np.asarray(covariance), returns[row]))
    forecaster.update(y[row : row + 1], update_params=False)

ordered = np.sort(list(daily.values()), axis=1)
scores = np.hstack([ordered.mean(1), ordered[:, :-WORST_DAYS].mean(1)])
columns = ["portfolio variance", "log loss", "usual variance", "usual log loss"]
print(pd.DataFrame(scores, list(daily), columns).round(4).to_string())
