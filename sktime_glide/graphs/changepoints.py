"""When a graph changed, and in which pairs.

Moving windows of every width propose changes, the narrowest first. Each is then moved to the best
split between its neighbours, and dropped if the stretches on its two sides do not differ.
"""

from itertools import pairwise

import numpy as np
from scipy.ndimage import maximum_filter1d
from scipy.special import log_ndtr

from sktime_glide.graphs.blocks import BlockGraphs

MOST_CHANGES = 200
_LEVEL = 0.01  # the chance of a spurious change, or of a spurious pair at a change
_NARROWEST = 2  # blocks on either side of a change
_TAIL_BLOCKS = 2  # the mean of few blocks has heavy tails: one of this many counts half
_STEPS_PER_WIDTH = 4
_SAMPLED_BLOCKS = 256  # for the dependence between pairs
_MOST_SPLITS = 64  # tried at once between two neighbours, before looking closer
_DATING_PAIRS = 32
_DATING_BLOCKS = 8  # how far the exact row may lie from the best block
_STRONGEST = 0.98  # a correlation beyond this would let one row decide the date


class Contrasts:
    """Differences between the mean graphs of neighbouring stretches of blocks."""

    def __init__(self, blocks: BlockGraphs) -> None:
        scores, weights = blocks.scores, blocks.weights
        self.n_blocks = len(scores)
        # Differences of neighbours measure the noise, whatever the changes add to the variance.
        noise = scores[1:] * weights[:-1] - scores[:-1] * weights[1:]
        expected = weights[1:] * weights[:-1] * (weights[1:] + weights[:-1])
        variance = np.square(noise).sum(axis=0) / expected.sum(axis=0).clip(1e-6)
        deviation = np.sqrt(np.where(variance > 0, variance, 1))
        self._sums = _running(scores / deviation)
        self._weights = _running(weights)
        sample = (noise / deviation)[:: -(-len(noise) // _SAMPLED_BLOCKS)].astype(float)
        gram = sample @ sample.T
        np.fill_diagonal(gram, 0)
        # Pairs move together, so their mean square has fewer degrees of freedom than terms. It
        # is a weighted sum of chi-squares: these are the weights' norm, and the largest of them.
        trace = max(np.square(sample).sum(), 1e-12)
        self._norm = max(np.linalg.norm(gram) / trace, scores.shape[1] ** -0.5)
        self._leading = max(np.linalg.eigvalsh(gram)[-1] / trace, 1 / scores.shape[1])

    def squares(self, start: np.ndarray, split: np.ndarray, stop: np.ndarray) -> np.ndarray:
        """Return each pair's squared z-score for the difference across each split."""
        left, right = (self._sums[b] - self._sums[a] for a, b in pairwise((start, split, stop)))
        m, n = (self._weights[b] - self._weights[a] for a, b in pairwise((start, split, stop)))
        return np.square(left * n - right * m) / (m * n * (m + n)).clip(1e-6)

    def evidence(self, start: np.ndarray, split: np.ndarray, stop: np.ndarray) -> np.ndarray:
        """Return about -log p for each split, from all pairs together or the most extreme."""
        squares = self.squares(start, split, stop)
        # A mean of chi-squares exceeds 1 + 2 norm sqrt(x) + 2 leading x with chance below e^-x.
        excess = (squares.mean(axis=-1) - 1).clip(0)
        root = np.sqrt(self._norm**2 + 2 * self._leading * excess) - self._norm
        together = np.square(root / (2 * self._leading))
        extreme = _surprise(squares.max(axis=-1)) - np.log(squares.shape[-1])
        shorter = np.minimum(split - start, stop - split)
        return np.maximum(together, extreme) * shorter / (shorter + _TAIL_BLOCKS)

    def best_split(self, start: int, stop: int) -> int:
        """Return the block that best divides a stretch."""
        low, high = start + 1, stop - 1
        while True:
            step = (high - low) // _MOST_SPLITS + 1
            splits = np.arange(low, high + 1, step)
            best = int(splits[self.evidence(np.array(start), splits, np.array(stop)).argmax()])
            if step == 1:
                return best
            low, high = max(best - step, start + 1), min(best + step, stop - 1)


def _running(values: np.ndarray) -> np.ndarray:
    return np.cumulative_sum(values, axis=0, dtype=np.float32, include_initial=True)


def _surprise(squares: np.ndarray) -> np.ndarray:
    """Return -log p of squared z-scores."""
    return -np.log(2) - log_ndtr(-np.sqrt(squares))


def find_changes(blocks: BlockGraphs, at_least_one: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return the first block after each change, and a (change, pair) mask of who took part."""
    contrasts = Contrasts(blocks)
    threshold = np.log(contrasts.n_blocks / _LEVEL)
    edges = _confirmed(contrasts, _proposed(contrasts, threshold), threshold)
    # A change between two that were dropped may stand out only now.
    missed = [contrasts.best_split(a, b) for a, b in pairwise(edges) if b - a >= 2 * _NARROWEST]
    edges = _confirmed(contrasts, np.union1d(edges, missed).astype(int), threshold)
    if at_least_one and len(edges) == 2:
        edges = np.insert(edges, 1, contrasts.best_split(*edges))
    squares = contrasts.squares(edges[:-2], edges[1:-1], edges[2:])
    return edges[1:-1], _discoveries(_surprise(squares))


def _proposed(contrasts: Contrasts, threshold: float) -> np.ndarray:
    """Return the ends, and between them the peaks of evidence that no narrower peak explains."""
    n = contrasts.n_blocks
    taken = np.zeros(n + 1, bool)
    width = _NARROWEST
    while width < 2 * n:
        step = max(min(width, n // _STEPS_PER_WIDTH) // _STEPS_PER_WIDTH, 1)
        splits = np.arange(n - max(step, _NARROWEST), _NARROWEST - 1, -step)
        evidence = contrasts.evidence((splits - width).clip(0), splits, (splits + width).clip(0, n))
        peak = evidence == maximum_filter1d(evidence, 2 * (width // step) - 1)
        free = ~maximum_filter1d(taken, width + 1)[splits]
        taken[splits[peak & free & (evidence > threshold / 2)]] = True
        width *= 2
    return np.r_[0, np.flatnonzero(taken), n]


def _confirmed(contrasts: Contrasts, edges: np.ndarray, threshold: float) -> np.ndarray:
    """Drop the changes that are too weak between their neighbours, and move the rest."""
    settled = False
    while len(edges) > 2:
        evidence = contrasts.evidence(edges[:-2], edges[1:-1], edges[2:])
        weak = evidence < threshold
        weak[np.argsort(-evidence)[MOST_CHANGES:]] = True
        if weak.any():
            # Dropping a change can strengthen the next, so only the weaker of two neighbours goes.
            around = np.pad(evidence, 1, constant_values=np.inf)
            weakest = (evidence < around[:-2]) & (evidence <= around[2:])
            edges, settled = np.delete(edges, 1 + np.flatnonzero(weak & weakest)), False
        elif settled:
            break
        else:
            for k in range(1, len(edges) - 1):
                edges[k] = contrasts.best_split(edges[k - 1], edges[k + 1])
            settled = True
    return edges


def _discoveries(surprise: np.ndarray) -> np.ndarray:
    """Mark in each row the pairs that the Benjamini-Hochberg rule keeps, or else the best."""
    ranked = -np.sort(-surprise, axis=1)
    needed = np.log(surprise.shape[1] / (_LEVEL * np.arange(1, surprise.shape[1] + 1)))
    return surprise >= np.where(ranked >= needed, ranked, ranked[:, :1]).min(axis=1, keepdims=True)


def exact_rows(
    rows: np.ndarray, lag: int, blocks: BlockGraphs, changes: np.ndarray, changed: np.ndarray
) -> np.ndarray:
    """Move each change from its block to the row at which the new correlations fit best."""
    edges = np.r_[lag, blocks.first + blocks.length * changes, len(rows)]
    reach = _DATING_BLOCKS * blocks.length
    for k, involved in enumerate(changed):
        start, split, stop = edges[k : k + 3]
        target, source = blocks.pairs[:, involved]
        x, y = rows[start:stop, target], rows[start - lag : stop - lag, source]
        gap = np.isnan(x + y)
        products, squares = np.where(gap, 0, 2 * x * y), np.where(gap, 0, x * x + y * y)
        before, after = (
            (products[part].sum(0) / squares[part].sum(0).clip(1e-12)).clip(-_STRONGEST, _STRONGEST)
            for part in (slice(split - start), slice(split - start, None))
        )
        low = max(split - reach, (start + split) // 2) - start
        high = min(split + reach, (split + stop) // 2) - start
        used = np.argsort(-np.abs(before - after))[:_DATING_PAIRS]
        cosine = (products[low:high] / squares[low:high].clip(1e-12))[:, used]
        gain = _log_likelihood(cosine, before[used]) - _log_likelihood(cosine, after[used])
        gain = np.where(gap[low:high, used], 0, gain).sum(axis=1)
        edges[k + 1] = start + low + np.r_[0, gain.cumsum()].argmax()
    return edges[1:-1]


def _log_likelihood(cosine: np.ndarray, correlation: np.ndarray) -> np.ndarray:
    """Score the direction of a pair of values, ``2xy / (x^2 + y^2)``, whatever their size."""
    return 0.5 * np.log1p(-(correlation**2)) - np.log1p(-correlation * cosine)
