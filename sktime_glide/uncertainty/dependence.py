"""How forecast errors move together, across series and steps: a Gaussian copula.

An error's normal score is a weighted sum of its series' surprises up to that step. The surprises
of a step have the kernel-weighted covariance of past ones (Theorem 3.1). That matrix is never
formed. A surprise is written as a sum of past rows with independent normal coefficients, so the
cost is linear in the series, and every correlation matrix is positive definite. One coefficient
carries a row at the first step, the next row at the second, and so on, which keeps leads and lags.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sktime_glide.preprocessing.windows import blocks
from sktime_glide.uncertainty.kernels import Mixture
from sktime_glide.uncertainty.surprises import Surprises

LINKED_STEPS = 168  # leads and lags are kept within runs of this many steps
LEAST_LOGGED = 6  # rows of the forecaster's own errors, below which they are not used
CAUTION = 3.0  # in standard errors: how firmly the surprises are kept where those errors say little


class Run(NamedTuple):
    """The surprises of a run of steps, as loadings on independent normal coefficients."""

    past: np.ndarray  # (series, step, coefficient), whose coefficients all steps share
    shared: np.ndarray  # (series, coefficient), whose coefficients are new at each step
    own: np.ndarray  # (series, step), the deviation that is shared with no other series
    filters: np.ndarray  # (series, error's step, step), the responses to those surprises

    def between_steps(self) -> np.ndarray:
        """Return the (series, step, step) covariances of the surprises."""
        covariances, steps = self.past @ self.past.mT, np.arange(self.own.shape[1])
        covariances[:, steps, steps] += self.own**2 + np.square(self.shared).sum(1, keepdims=True)
        return covariances


class Dependence(NamedTuple):
    """The dependence of the errors from one origin."""

    surprises: Surprises
    mixture: Mixture
    gain: float  # the share of a step's variance that follows the surprises' mixture
    logged: np.ndarray  # (series, row), loadings on the forecaster's own one-step errors
    responses: np.ndarray  # (series, step)
    positions: np.ndarray  # (step,), on the clock

    def runs(self) -> list[slice]:
        """Split the steps into runs whose surprises are independent of each other's."""
        return list(blocks(len(self.positions), 1, LINKED_STEPS))

    def blocks(self, run: slice, steps: np.ndarray, cells: int = 0) -> Iterator[tuple[slice, Run]]:
        """Give a run's loadings for the errors at ``steps``, counted from 0, block by block.

        ``cells`` is what the caller will hold for each series and step, which sizes the blocks.
        """
        (n, length), count = self.surprises.values.shape, run.stop - run.start
        weights = self.mixture.weights(self.surprises.positions, self.positions[run])
        roots, ages = np.sqrt(weights), steps[:, None] - np.arange(run.start, run.stop)
        for series in blocks(n, count * (length + count + len(steps)) + cells * len(steps)):
            values, logged = self.surprises.values[series], self.logged[series]
            own = self.surprises.unknown[series] @ weights.T + self.mixture.own[series]
            common = self.mixture.common[series]
            scale = self.gain / (values**2 @ weights.T + own + common**2)
            past = np.zeros((len(values), count, length + count - 1), np.float32)
            for k, factor in enumerate(np.sqrt(scale).T):
                window = past[:, k, count - 1 - k :][:, :length]
                np.multiply(values * factor[:, None], roots[k], out=window)
            shared = common * np.sqrt(scale.min(1, keepdims=True))
            rest = 1 - self.gain - np.square(logged).sum(1, keepdims=True)
            own = (own + common**2) * scale - shared**2 + rest.clip(0)
            filters = self.responses[series][:, ages.clip(0)] * (ages >= 0)
            yield series, Run(past, np.hstack([shared, logged]), np.sqrt(own), filters)

    def between_steps(self, steps: np.ndarray) -> np.ndarray:
        """Return the (series, step, step) correlations of each series' scores."""
        total = np.zeros((len(self.responses), len(steps), len(steps)))
        for run in self.runs():
            for series, part in self.blocks(run, steps, len(steps)):
                total[series] += part.filters @ part.between_steps() @ part.filters.mT
        return _correlations(total)

    def between_series(self, steps: np.ndarray) -> np.ndarray:
        """Return the (step, series, series) correlations of each step's scores."""
        n = len(self.responses)
        total = np.zeros((len(steps), n, n))
        for run in self.runs():
            parts = [
                (one.filters @ one.past, one.shared, one.own, one.filters)
                for _, one in self.blocks(run, steps)
            ]
            past, shared, own, filters = map(np.concatenate, zip(*parts, strict=True))
            shared = shared.astype(float) @ shared.T
            for k, matrix in enumerate(total):
                loadings, responses = past[:, k].astype(float), filters[:, k].astype(float)
                matrix += loadings @ loadings.T + shared * (responses @ responses.T)
                matrix[np.diag_indices(n)] += np.square(responses * own).sum(1)
        return _correlations(total)


def _correlations(covariances: np.ndarray) -> np.ndarray:
    deviations = np.sqrt(np.einsum("...ii->...i", covariances))
    covariances = (covariances + covariances.mT) / 2
    return covariances / (deviations[..., None] * deviations[..., None, :])


def _overlap(a: np.ndarray, b: np.ndarray, rows: float) -> tuple[float, float]:
    """Sum, over pairs of series, the product of their correlations in ``a`` and in ``b``.

    Both are (series, row), with unit norms, and worth ``rows`` equal rows. Return an estimate of
    that sum which is free of sampling noise, and the noise that it left out.
    """
    products = (a.T @ b) ** 2
    plain = products.sum() - (a**2).sum(1) @ (b**2).sum(1)
    same_row = products.trace() - np.square(a * b).sum()
    unbiased = (plain - same_row) * rows / (rows - 1)
    return unbiased, plain - unbiased


def weigh_logged(
    scores: np.ndarray, surprises: Surprises, mixture: Mixture, rows: np.ndarray
) -> tuple[float, np.ndarray]:
    """Return a dependence's ``gain`` and ``logged``, given the (series, row) scores of some rows.

    The surprises are many, but they are an autoregression's. Where the forecaster foresees what
    moves the series together, as with a shared covariate, its own errors are less related, or
    otherwise. Their correlations are regressed on those of the same rows' surprises. What is left
    beyond chance gives their own estimate its share, as in Ledoit and Wolf's shrinkage.
    """
    n, count = scores.shape
    if n < 2 or count < LEAST_LOGGED:
        return 1.0, np.zeros((n, 0), np.float32)
    seen = surprises.seen[:, rows] & (scores == scores)
    stand_ins = (surprises.values / surprises.sizes)[:, rows]
    weights = mixture.recency(len(surprises.positions))[rows]
    weights = weights / weights.sum()
    effective, unknown = 1 / (weights @ weights), surprises.unknown[:, rows] @ weights
    if effective < LEAST_LOGGED / 2:
        return 1.0, np.zeros((n, 0), np.float32)
    scores, stand_ins = (
        x * np.sqrt(weights / (x**2 @ weights + unknown + 1e-12)[:, None])
        for x in (np.where(seen, scores, stand_ins), stand_ins)
    )
    true, noise = _overlap(scores, scores, effective)
    cross, proxy = (_overlap(x, stand_ins, effective)[0] for x in (scores, stand_ins))
    chance = 2 * max(noise, 0) / n + 1e-9  # about the standard error of those sums
    lost = (proxy - cross - chance) / (max(proxy, 0) + CAUTION * chance)
    slope = float(np.clip(1 - lost, 0, 1))
    unexplained = max(true - 2 * slope * cross + slope**2 * proxy, 0)
    share = unexplained / (unexplained + max(noise, 0) + CAUTION * chance)
    share = min(share, effective / (effective + n))
    return max((1 - share) * slope, 1e-3), (share**0.5 * scores).astype(np.float32)
