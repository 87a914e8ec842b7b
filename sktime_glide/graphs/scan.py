"""One test for a changing graph, over all time scales.

Three questions are asked of the block graphs. Are neighbouring windows alike, at window lengths
that double? That finds switching. Do the two sides of some split differ? That finds a break or a
drift. Both are asked of all pairs together and of the most extreme pair. Does one stretch stray
from the rest? That finds a crisis. Every statistic is standardised by its own null draws, and the
largest is compared with the largest of each draw, which pays for the search.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from sklearn.utils.extmath import randomized_svd

from sktime_glide.graphs.blocks import BlockGraphs

_FEWEST_WINDOWS = 8
_SPLIT_CELLS = 2**16  # windows times pairs in a search for a split, within the next two bounds
_FEWEST_SPLITS, _MOST_SPLITS = 32, 128
_SHORTEST_BURST = 8  # blocks
_STARTS_PER_BURST = 4  # stretches of one width start this many times within it
_BURST_COMPONENTS = 2
_ZOOM = 8  # each further search for a split looks this much closer at the newest rows
# The whitening is estimated, so the data are not quite like the draws: they must beat a draw by
# this many of its standard deviations.
_MARGIN = 0.3
_SIGNS_AT_ONCE = 2**13  # windows


@dataclass(frozen=True)
class Scan:
    """The verdict over all scales."""

    p_value: float
    window: int | None  # the scale of the best evidence in rows, or None if that is a split


def scan(blocks: BlockGraphs, n_draws: int, rng: np.random.Generator) -> Scan:
    """Test whether the graph is the same in all blocks."""
    if len(blocks.scores) < _FEWEST_WINDOWS or not blocks.scores.size:
        return Scan(1.0, None)
    windows, statistics = zip(*_statistics(blocks, n_draws, rng), strict=True)
    draws = np.array(statistics, float)  # (scale, two statistics, draw); the data are draw 0
    # Standardising with the data included treats them as any other draw, which keeps the level.
    z = (draws - draws.mean(axis=2, keepdims=True)) / draws.std(axis=2, keepdims=True).clip(1e-4)
    largest = z.max(axis=(0, 1))
    p_value = float(np.mean(largest >= largest[0] - _MARGIN))
    return Scan(p_value, windows[z[..., 0].max(axis=1).argmax()])


def _statistics(
    blocks: BlockGraphs, n_draws: int, rng: np.random.Generator
) -> Iterator[tuple[int | None, np.ndarray]]:
    scores, weights, rows = blocks.scores, blocks.weights, blocks.length
    while len(scores) >= _FEWEST_WINDOWS:
        shared = _phases_in_common(blocks.phase, rows // blocks.length)
        yield rows, _persistence(scores, weights, shared, n_draws, rng)
        scores, weights, rows = _merged(scores, 2), _merged(weights, 2), 2 * rows

    if len(blocks.scores) >= _FEWEST_WINDOWS * _SHORTEST_BURST and blocks.scores.shape[1] > 1:
        yield _SHORTEST_BURST * blocks.length, _largest_burst(blocks.scores, n_draws, rng)

    splits = int(np.clip(_SPLIT_CELLS // blocks.scores.shape[1], _FEWEST_SPLITS, _MOST_SPLITS))
    size = -(-len(blocks.scores) // splits)
    while True:
        newest = slice(-splits * size, None)
        scores, weights = (_merged(part[newest], size) for part in (blocks.scores, blocks.weights))
        yield None, _best_split(scores, weights, n_draws, rng)
        if size <= 2:
            return
        size = -(-size // _ZOOM)


def _phases_in_common(phase: np.ndarray, size: int) -> float:
    """Return how much centring links neighbouring windows of ``size`` blocks; 1 without phases."""
    phase = phase[len(phase) % size :]
    share = (np.bincount(phase) / len(phase))[phase]
    counts = csr_array((share**-0.5 / size, (np.arange(len(phase)) // size, phase)))
    return float((counts[1:] * counts[:-1]).sum() / (counts.shape[0] - 1))


def _merged(blocks: np.ndarray, size: int) -> np.ndarray:
    """Add up every ``size`` blocks, counting back from the newest."""
    return blocks[len(blocks) % size :].reshape(-1, size, blocks.shape[1]).sum(axis=1)


def _centred(scores: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the scores less their mean, and each window's share of its pair's weight."""
    shares = weights / weights.sum(axis=0).clip(1e-6)
    return scores - shares * scores.sum(axis=0), shares


def _persistence(
    scores: np.ndarray, weights: np.ndarray, shared: float, n_draws: int, rng: np.random.Generator
) -> np.ndarray:
    """Sum the products of neighbouring windows' scores. Under the null their signs are random."""
    scores, shares = _centred(scores, weights)
    products = scores[1:] * scores[:-1]
    # Subtracting the mean made any two windows a little opposed; give that back.
    variance = np.square(scores).sum(axis=0) / (1 - np.square(shares).sum(axis=0)).clip(0.5)
    products += shares[1:] * shares[:-1] * (shared * variance)
    sums = np.zeros((1 + n_draws, scores.shape[1]), np.float32)
    for start in range(0, len(products), _SIGNS_AT_ONCE):
        part = products[start : start + _SIGNS_AT_ONCE]
        sums += _signs(n_draws, len(part), rng) @ part
    z = sums / np.linalg.norm(products, axis=0).clip(1e-6)
    return np.array([sums.sum(axis=1), z.max(axis=1)])


def _signs(n_draws: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """Return a row of ones, which stands for the data, above rows of random signs."""
    signs = 1 - 2 * rng.integers(2, size=(1 + n_draws, count), dtype=bool).astype(np.float32)
    signs[0] = 1
    return signs


def _largest_burst(scores: np.ndarray, n_draws: int, rng: np.random.Generator) -> np.ndarray:
    """Find the stretch that strays furthest along each of the two main ways in which pairs move."""
    scores = _merged(scores, -(-len(scores) // _SIGNS_AT_ONCE))
    components = randomized_svd(scores, _BURST_COMPONENTS, n_iter=2, random_state=0)[0].T
    running = np.cumsum(components[:, None] * _signs(n_draws, len(scores), rng), axis=2)
    best, width = np.zeros((_BURST_COMPONENTS, 1 + n_draws)), _SHORTEST_BURST
    while width * _FEWEST_WINDOWS <= len(scores):
        ends = running[..., :: -width // _STARTS_PER_BURST]
        sums = ends[..., _STARTS_PER_BURST:] - ends[..., :-_STARTS_PER_BURST]
        best = np.maximum(best, np.abs(sums).max(axis=2) / width**0.5)
        width *= 2
    return best


def _best_split(
    scores: np.ndarray, weights: np.ndarray, n_draws: int, rng: np.random.Generator
) -> np.ndarray:
    """Find the largest difference of means across a split. The null shuffles the windows."""
    scores, shares = _centred(scores, weights)
    scores /= np.linalg.norm(scores, axis=0).clip(1e-6)
    orders = np.tile(np.arange(len(scores)), (1 + n_draws, 1))
    orders[1:] = rng.permuted(orders[1:], axis=1)
    total, share = np.zeros((2, len(orders), scores.shape[1]), np.float32)
    best = np.zeros((2, len(orders)))
    for windows in orders.T[:-1]:
        total += scores[windows]
        share += shares[windows]
        squares = np.square(total) / np.maximum(share * (1 - share), 0.5 / len(scores))
        best = np.maximum(best, [squares.mean(axis=1), squares.max(axis=1)])
    return np.sqrt(best)
