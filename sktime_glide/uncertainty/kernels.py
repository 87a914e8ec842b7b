"""Theorem 3.1's kernel over past rows, as a mixture whose shares are set by recent evidence."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import ndtri
from sklearn.utils.extmath import randomized_svd

from sktime_glide.uncertainty.surprises import Surprises

RATES = (0.0, 0.003, 0.02, 0.1)  # of forgetting, a row; the first keeps the dependence fixed
PHASE_RATE = 0.015  # of forgetting, a cycle, in the kernel of the time of day
PHASE_WIDTH = 1 / 24  # of that kernel, in cycles
PHASE_CYCLES = 12  # rows of fewer cycles get no such kernel
GROUP_SIZE, EVIDENCE_CELLS = 32, 6000  # series judged together; rows judged times series
MOST_EVIDENCE_ROWS, LEAST_ROWS = 400, 8
EVIDENCE_HALF_LIVES = 2  # within the rows that are judged
PRIOR_ROWS = 0.25  # pseudo-observations in favour of each share
LEAST_OWN = 1e-4  # the share that keeps every correlation matrix positive definite
NOISE_ROWS = 30  # with twice the series, about the rows below which an estimate is mostly noise
MOST_OWN = 0.08  # more would narrow the totals, which the main factor's share does not
WIDE_SHRINKAGE = 0.5  # the main factor's least share, where series far outnumber rows
LEAST_NORMALITY = 0.5


class Mixture(NamedTuple):
    """Shares of a surprise's variance. With the squared loadings, they sum to one."""

    rates: tuple[float, ...]
    period: float  # of the last kernel, which favours rows of the same phase; 1 for no such kernel
    kernels: np.ndarray  # (kernel,)
    common: np.ndarray  # (series, 1), loadings on the table's main factor
    own: np.ndarray  # (series, 1), shared with no other series

    def weights(self, positions: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Return the (target, time) weights of all past rows, for targets at these positions."""
        ends = np.full(len(targets), len(positions))
        return np.tensordot(
            self.kernels, _kernels(self.rates, self.period, positions, ends, targets), 1
        ).astype(np.float32)

    def recency(self, length: int) -> np.ndarray:
        """Return the weights of the past rows, whatever their phase."""
        rates = (*self.rates, PHASE_RATE / self.period)[: len(self.kernels)]
        ends = np.array([length])
        return self.kernels @ _kernels(rates, 1, np.arange(length), ends, ends)[:, 0]


def _kernels(
    rates: tuple[float, ...],
    period: float,
    positions: np.ndarray,
    ends: np.ndarray,
    targets: np.ndarray,
) -> np.ndarray:
    """Return (kernel, target, time) weights, which sum to one over the rows before each end."""
    age = (ends[:, None] - 1 - np.arange(len(positions))).astype(np.float32)
    logs = [-rate * age for rate in rates]
    if period > 1:
        apart = ((targets[:, None] - positions) / period + 0.5) % 1 - 0.5
        logs.append(-PHASE_RATE / period * age - (apart / PHASE_WIDTH) ** 2 / 2)
    weights = np.exp(np.array(logs, np.float32).clip(-30, 0)) * (age >= 0)
    return weights / weights.sum(-1, keepdims=True)


def fit_mixture(surprises: Surprises, periods: list[float], follows: bool = True) -> Mixture:
    """Find the shares under which the newest rows were most likely, each given those before it.

    A wide table is judged on a sample of its series, so the cost does not grow with them. Unless
    ``follows``, all rows weigh the same.
    """
    n, length = surprises.values.shape
    rates = RATES if follows else RATES[:1]
    period = next((p for p in periods[:1] if follows and p * PHASE_CYCLES <= length), 1)
    count = len(rates) + (period > 1)
    # Shrinking more than noise calls for would also discard the leads and lags.
    most = min((NOISE_ROWS + 2 * n) / length, 1.0)
    least = 1e-6 + WIDE_SHRINKAGE * max(n - GROUP_SIZE, 0) / (n + length)
    shares = np.r_[np.full(count, (1 - most) / count), 0, most]
    if n > 1 and length > 2 * LEAST_ROWS:
        bounds = [(1e-6, 1.0)] * count + [(least, most), (LEAST_OWN, min(most, MOST_OWN))]
        shares = _most_likely(*_candidates(surprises, rates, period), bounds)
    # Skew and rounding weaken a correlation, in the surprises as they will again in the paths.
    loadings = _main_factor(surprises.values) / _normality(surprises.values)
    common = (shares[-2] ** 0.5 * loadings.clip(-1, 1)[:, None]).astype(np.float32)
    return Mixture(rates, period, shares[:-2], common, float(shares[-2:].sum()) - common**2)


def _main_factor(values: np.ndarray) -> np.ndarray:
    """Return loadings whose products are the correlations that the first component explains."""
    unit = values / (np.linalg.norm(values, axis=1, keepdims=True) + 1e-12)
    vectors, (size,), _ = randomized_svd(unit, 1, n_oversamples=3, n_iter=3, random_state=0)
    excess = max(size**2 - 1, 0) * len(unit) / max(len(unit) - 1, 1)
    return (vectors[:, 0] * excess**0.5).clip(-1, 1)


def _normality(values: np.ndarray) -> np.ndarray:
    """Return each series' correlation with its own normal scores."""
    scores = ndtri((np.arange(values.shape[1]) + 0.5) / values.shape[1]).astype(np.float32)
    norms = np.linalg.norm(values, axis=1) * np.linalg.norm(scores) + 1e-12
    return (np.sort(values) @ scores / norms).clip(LEAST_NORMALITY)


def _candidates(
    surprises: Surprises, rates: tuple[float, ...], period: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return (share, row, series, series) covariances, the rows they foretell, and what is seen.

    After the kernels' estimates come two to shrink to: the main factor alone, and no correlation.
    """
    n, length = surprises.values.shape
    recent = surprises.seen[:, -MOST_EVIDENCE_ROWS:].sum(1)
    usable = np.flatnonzero(recent >= np.sort(recent)[-min(n, GROUP_SIZE)] / 2)
    group = usable[np.linspace(0, len(usable) - 1, min(n, GROUP_SIZE)).round().astype(int)]
    values, size = np.ascontiguousarray(surprises.values[group].T), len(group)
    rows = min(EVIDENCE_CELLS // size, MOST_EVIDENCE_ROWS, length - max(length // 3, LEAST_ROWS))
    ends, positions = np.arange(length - rows, length), surprises.positions
    products = values[:, :, None] * values[:, None]
    products[:, np.arange(size), np.arange(size)] += surprises.unknown[group].T
    weights = _kernels(rates, period, positions, ends, positions[ends])
    estimates = np.tensordot(weights, products, 1).astype(float)
    loadings = _main_factor(surprises.values[:, : ends[0]])[group]
    factor = np.outer(loadings, loadings) + np.diag(1 - loadings**2)
    targets = np.array([factor, np.eye(size)])[:, None].repeat(rows, 1)
    seen = surprises.seen[group].T[ends]
    return (
        np.concatenate([estimates, targets]),
        values[ends] * seen / surprises.sizes[group].T[ends],
        seen,
    )


def _most_likely(
    candidates: np.ndarray, rows: np.ndarray, seen: np.ndarray, bounds: list[tuple[float, float]]
) -> np.ndarray:
    """Maximise the Gaussian likelihood of the mixture's correlations, over the shares."""
    diagonal = np.arange(rows.shape[1])
    candidates *= seen[:, :, None] & seen[:, None]
    candidates[-1][:, diagonal, diagonal] = 1
    flat = candidates.reshape(len(candidates), -1)
    weights = 0.5 ** np.linspace(EVIDENCE_HALF_LIVES, 0, len(rows))
    unit = 2.0 * len(diagonal)  # of the loss, in which its curvature is about one

    def loss(logs: np.ndarray) -> tuple[float, np.ndarray]:
        shares = np.exp(logs)
        mixed = (shares @ flat).reshape(candidates.shape[1:])
        variances = mixed[:, diagonal, diagonal]
        scaled, inverse = rows * np.sqrt(variances), np.linalg.inv(mixed)
        solved = np.matvec(inverse, scaled)
        values = np.linalg.slogdet(mixed)[1] - np.log(variances).sum(1) + np.vecdot(solved, scaled)
        slope = inverse - solved[:, :, None] * solved[:, None]
        slope[:, diagonal, diagonal] += (solved * scaled - 1) / variances
        slope *= weights[:, None, None]
        value = weights @ values / 2 - PRIOR_ROWS * logs.sum()
        return value / unit, (shares * (flat @ slope.ravel()) / 2 - PRIOR_ROWS) / unit

    low, high = np.array(bounds).T
    start = np.full(len(bounds), 1 / len(bounds)).clip(low, high)
    start[:-2] *= (1 - start[-2:].sum()) / start[:-2].sum()
    found = minimize(
        loss,
        np.log(start),
        jac=True,
        method="SLSQP",
        bounds=np.log(bounds),
        constraints={"type": "eq", "fun": lambda logs: np.exp(logs).sum() - 1, "jac": np.exp},
        options={"maxiter": 25, "ftol": 0.05 / unit},
    )
    return np.exp(found.x) / np.exp(found.x).sum()
