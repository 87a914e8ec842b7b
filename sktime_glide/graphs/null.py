"""TCV at one window length against its fixed-graph null: the same rows, shuffled."""

from collections.abc import Iterator

import numpy as np

from sktime_glide.graphs.whitening import Innovations, without_volatility

_WINDOWS_PER_SIZE = 4  # a series' volatility is measured over this many windows


def exchangeable_rows(innovations: Innovations, window: int) -> np.ndarray:
    """Divide each series by its local size, and each row by its length."""
    rows = _unit_rows(innovations.joint)
    return _unit_rows(without_volatility(rows, _WINDOWS_PER_SIZE * window))


def _unit_rows(rows: np.ndarray) -> np.ndarray:
    return rows / np.linalg.norm(np.nan_to_num(rows), axis=1, keepdims=True).clip(1e-12)


def shuffles(
    innovations: Innovations, count: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Yield row orders that swap only rows of one phase in which the same series are idle."""
    packed = np.ascontiguousarray(np.packbits(innovations.idle, axis=1))
    group = np.unique(packed.view(f"V{packed.shape[1]}")[:, 0], return_inverse=True)[1]
    group = group + (group.max() + 1) * innovations.phase
    members = np.argsort(group, kind="stable")
    for _ in range(count):
        order = rng.permutation(len(group))
        if group.any():
            order[members] = order[np.argsort(group[order], kind="stable")]
        yield order
