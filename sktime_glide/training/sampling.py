"""The part of a very wide panel that is trained on: random series, with those that they read."""

import numpy as np

from sktime_glide.frames.buffer import RowBuffer
from sktime_glide.graphs.edges import Edges

MOST_TRAINED_SERIES = 2000  # a wider panel is sampled
SAMPLE = 800  # series, about
FOLLOWERS = 60  # the series with the strongest leaders, which are always in the sample


def sample_panel(
    rows: RowBuffer, static: Edges | None, leads: Edges, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted positions of the series and of the instances to train on."""
    n, n_instances = rows.values.shape[1], rows.covariates.shape[1]
    columns = n // n_instances
    # The instances of a panel are taken whole, since their columns share covariates.
    each = columns if n_instances > 1 and rows.covariates.size else 1
    followers = np.argsort(-np.abs(leads.weights[:, 0]))[: FOLLOWERS // each]
    seeds = rng.permutation(n)[:SAMPLE]
    groups = [np.column_stack([followers, leads.sources[followers, 0]]), seeds[:, None]]
    if static is not None:
        groups[1] = np.column_stack([seeds, static.sources[seeds]])
    wanted = np.concatenate([group[group < n] for group in groups]) // each
    first_mentions = np.sort(np.unique(wanted, return_index=True)[1])
    chosen = np.sort(wanted[first_mentions[: max(SAMPLE // each, 1)]])
    if each > 1 or (n_instances > 1 and columns == 1):
        return (chosen[:, None] * each + np.arange(each)).ravel(), chosen
    return chosen, np.zeros(1, int)
