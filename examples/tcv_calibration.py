"""Measure tcv_test's false alarms and power, and how well lasso_graphs recovers known edges."""

import argparse

import numpy as np
from scipy.signal import lfilter
from sklearn.metrics import f1_score

from sktime_glide import lasso_graphs, tcv_test

ROWS, SERIES = 1000, 6


def correlated(rng, rows=ROWS):
    return rng.normal(size=(rows, SERIES)) @ rng.normal(size=(SERIES, SERIES))


def persistent(x):
    return lfilter([1], [1, -0.9], x, axis=0)


def heavy(rng, x):
    return x / np.sqrt(rng.chisquare(3, (ROWS, 1)) / 3)


def drifting(rng, x, columns=1):
    return x * np.exp(rng.normal(0, 0.03, (ROWS, columns)).cumsum(axis=0))


def switching(rng):
    return np.vstack([correlated(rng, 48) for _ in range(ROWS // 48 + 1)])[:ROWS]


def interrupted(rng):
    x = persistent(correlated(rng))
    x[200:400, 0], x[600:, 1] = np.nan, 0
    x[:500][rng.random(500) < 0.15] = np.nan
    return np.where(rng.random(x.shape) < 0.1, np.nan, x)


CASES = {
    "autocorrelated": lambda rng: persistent(correlated(rng)),
    "random walks": lambda rng: correlated(rng).cumsum(axis=0),
    "heavy-tailed": lambda rng: heavy(rng, correlated(rng)),
    "drifting volatility": lambda rng: drifting(rng, correlated(rng)),
    "each series' own drifting volatility": lambda rng: drifting(rng, correlated(rng), SERIES),
    "all three": lambda rng: persistent(drifting(rng, heavy(rng, correlated(rng)))),
    "gaps and a series that stops": interrupted,
    "switching": switching,
    "switching, with all three": lambda rng: persistent(drifting(rng, heavy(rng, switching(rng)))),
}


def edge_recovery(kernel, seed, n=10, regime=600):
    """Return the F1 of the edges at the end of four regimes, each a random chain of the series."""
    rng, rows, edges = np.random.default_rng(seed), [], []
    for _ in range(4):
        chain, precision = rng.permutation(n), np.zeros((n, n))
        precision[chain[1:], chain[:-1]] = 0.4 * rng.choice([-1, 1], n - 1)
        precision += precision.T + np.eye(n)
        rows.append(rng.multivariate_normal(np.zeros(n), np.linalg.inv(precision), regime))
        edges.append(precision - np.eye(n) != 0)
    graphs = lasso_graphs(np.vstack(rows), 200, kernel=kernel, alpha=0.2, step_length=regime)
    return f1_score(np.ravel(edges), graphs.to_numpy().ravel() != 0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one draw in place of 200")
    draws = 1 if parser.parse_args().quick else 200
    for name, draw in CASES.items():
        tests = [tcv_test(draw(np.random.default_rng(k)), random_state=k) for k in range(draws)]
        print(
            f"{name}: alarm in {np.mean([test.p_value <= 0.05 for test in tests]):.1%}", flush=True
        )
    for kernel in ("box", "gaussian", "exponential"):
        print(
            f"{kernel}: F1 {np.mean([edge_recovery(kernel, k) for k in range(min(draws, 20))]):.2f}"
        )
