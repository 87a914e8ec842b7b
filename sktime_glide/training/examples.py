"""The network's inputs at chosen origins, with what followed them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from sktime_glide.model.inputs import Request, Surroundings, network_inputs
from sktime_glide.model.nested import joined, map_arrays
from sktime_glide.model.predictor import Predictor
from sktime_glide.model.rows import Source
from sktime_glide.prior.features import FARTHEST

MOST_SERIES, SEED_SERIES = 24, 5  # of one forecast: a few drawn at random, with their sources
ORIGINS_A_DRAW = 48  # that share one such choice
EARLY_STEPS = 1.2  # the power that tilts drawn steps towards the first


class Examples(NamedTuple):
    """Tensors that begin with the query. The series of one origin and step stand side by side."""

    inputs: Any
    truth: Tensor  # in the query's unit
    weight: Tensor  # 0 where there is nothing to learn from
    unit: Tensor  # over the series' usual one
    forecast: Tensor  # a number for each origin and step
    origin: Tensor
    target: Tensor

    def take(self, which: Tensor | slice) -> Examples:
        """Keep the queries at these positions, which should be those of whole forecasts."""
        if isinstance(which, slice):
            return map_arrays(lambda x: x[which], self)
        return map_arrays(lambda x: x.index_select(0, which.to(x.device)), self)

    def random_order(self, chosen: Tensor, rng: np.random.Generator) -> Tensor:
        """Return an order of the chosen queries in which each forecast's series stay together."""
        forecasts = self.forecast[chosen].unique_consecutive(return_inverse=True)[1]
        ranks = torch.from_numpy(rng.permutation(int(forecasts[-1]) + 1)).to(forecasts.device)
        return ranks[forecasts].argsort(stable=True)


def drawn_steps(
    origins: np.ndarray, stop: int, horizon: int, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Draw (origin, step) steps, one from each part of the horizon, that end before ``stop``."""
    shares = ((np.arange(count) + rng.random((len(origins), count))) / count) ** EARLY_STEPS
    return 1 + (shares * np.minimum(horizon, stop - origins)[:, None]).astype(int)


def _drawn_series(around: Surroundings, rng: np.random.Generator) -> np.ndarray:
    """Return all series or, of many, a few with their strongest sources."""
    n = len(around.labels)
    if n <= MOST_SERIES:
        return np.arange(n)
    order = rng.permutation(n)
    seeds = order[:SEED_SERIES]
    wanted = [seeds, around.dynamic.sources[0, seeds, 0]]
    if around.static is not None:
        wanted.append(around.static.sources[seeds].T[around.static.weights[seeds].T != 0])
    named = np.concatenate([*wanted, order])
    return np.sort(named[np.sort(np.unique(named, return_index=True)[1])[:MOST_SERIES]])


def make_examples(
    predictor: Predictor,
    source: Source,
    origins: np.ndarray,
    steps: np.ndarray,
    rng: np.random.Generator,
    read: Callable[..., Any] = lambda inputs: inputs,
    truth: np.ndarray | None = None,
    emphasis: np.ndarray | None = None,
) -> Examples:
    """Prepare sorted origins with (origin, step) steps.

    ``truth`` replaces the held (time, series) values, and ``emphasis`` weighs them.
    """
    rows, n, parts = source.buffer, len(predictor.newcomers), []
    truth = rows.values if truth is None else truth
    for group in predictor.groups(origins, steps.shape[1]):
        size = ORIGINS_A_DRAW if n > MOST_SERIES else len(origins)
        for first in range(group.start, group.stop, size):
            chosen = slice(first, min(first + size, group.stop))
            around = predictor.surroundings(source, origins[chosen], steps[chosen])
            request = Request(origins[chosen], steps[chosen], _drawn_series(around, rng))
            inputs, units = network_inputs(predictor.config, source, request, around, read)
            targets = origins[chosen, None] + steps[chosen] - 1
            forecast = first * steps.shape[1] + np.arange(targets.size).reshape(targets.shape)
            cells = (
                origins[chosen, None, None],
                targets[..., None],
                forecast[..., None],
                request.series,
            )
            origin, target, forecast, series = (x.ravel() for x in np.broadcast_arrays(*cells))
            change = truth[target - rows.start, series] - units.centre
            usable, farthest = ~np.isnan(change) & (units.unit > 0), FARTHEST * units.unit
            change = change.clip(-farthest, farthest)
            scaled = np.divide(change, units.unit, np.zeros_like(change), where=usable)
            parts.append((inputs, scaled, usable, units.unit, series, forecast, origin, target))
    inputs, scaled, usable, unit, series, *labels = joined(parts)
    usual = np.bincount(series, unit * usable) / np.bincount(series, usable).clip(1)
    weight = usable if emphasis is None else usable * emphasis[labels[-1] - rows.start, series]
    numbers = (
        torch.tensor(x).float()
        for x in (scaled, weight, unit / np.where(usual > 0, usual, np.inf)[series])
    )
    return Examples(
        inputs, *(x.to(predictor.device) for x in (*numbers, *map(torch.tensor, labels)))
    )
