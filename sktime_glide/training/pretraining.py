"""Continuing the network on a user's panel."""

import copy
import math
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch

from sktime_glide.frames.buffer import RowBuffer
from sktime_glide.frames.calendar import Calendar
from sktime_glide.model.memo import Memo
from sktime_glide.model.nested import joined, map_arrays
from sktime_glide.model.rows import Source
from sktime_glide.optimisation.runtime import isolated
from sktime_glide.prior.network import Network
from sktime_glide.training.configuration import configure, untrained
from sktime_glide.training.courses import QUERIES_A_BATCH, course_of, held_out_losses, train
from sktime_glide.training.examples import Examples, drawn_steps, make_examples
from sktime_glide.training.rivals import NEEDED_GAIN
from sktime_glide.training.settings import ModelSettings, TrainingOptions
from sktime_glide.training.split import Split

STEPS, RATE = 240, 0.45  # the rate is a share of `learning_rate`
PASSES = 4  # the steps' queries, over the panel's examples
HELD_OUT_SHARE = 0.2  # of the values
SAMPLE_SERIES = 20  # a sample is cut short in time before it has fewer
PARTS, SHORTEST_PAST = 24, 4  # of the sample; every other one has its past cut short
GENERAL_SHARE, QUERIES_A_TABLE = 0.5, 150  # generated examples for each of the panel's


class ContinuedPrior(NamedTuple):
    """A network, and how the last ``pretrain`` went."""

    network: Any
    steps: int  # that were kept; 0 if the held-out rows showed no clear gain
    gain: float  # the share by which the loss on the held-out rows fell
    lessons: tuple[Any, ...] = ()  # what each call was given, from which it can be learned again
    inherited: Any = None  # a prior that release 0.2 continued, which forecasts beside the network

    def __repr__(self) -> str:
        return f"ContinuedPrior(steps={self.steps}, gain={self.gain:.3f})"


def bounded_sample(values: np.ndarray, cells: int, seed: int) -> tuple[slice, np.ndarray]:
    """Return the newest rows that have values, and random series among them, to fill ``cells``."""
    seen = ~np.isnan(values)
    stop = np.flatnonzero(seen.any(1))[-1] + 1
    rows = slice(max(stop - cells // min(SAMPLE_SERIES, int(seen.any(0).sum())), 0), stop)
    order = np.random.default_rng(seed).permutation(np.flatnonzero(seen[rows].any(0)))
    return rows, np.sort(order[: cells // len(values[rows])])


def _examples(
    prior: Network,
    values: np.ndarray,
    calendar: Calendar,
    settings: ModelSettings,
    options: TrainingOptions,
    row: int,
    queries: int,
    rng: np.random.Generator,
) -> list[Examples]:
    """Forecast from a few runs of origins, as a new table would with no more rows than those."""
    seen, parts = ~np.isnan(values), []
    filled = np.cumsum(seen.sum(1))
    places = filled.searchsorted(np.linspace(0, filled[-1], PARTS + 1)[1:-1])
    edges = np.unique(np.append(places, [row, len(values)]).clip(SHORTEST_PAST))
    for part, (first, stop) in enumerate(pairwise(edges)):
        past = first if part % 2 else int(SHORTEST_PAST * (first / SHORTEST_PAST) ** rng.random())
        live = np.flatnonzero(seen[first - 1 : stop].any(0))
        if not len(live):
            continue
        rows = replace(RowBuffer.new(values[first - past :, live]), start=first - past)
        own = calendar.of_series[live] if len(calendar.of_series) > 1 else calendar.of_series
        source = Source(rows, replace(calendar, of_series=own), Memo(rows))
        config = configure(rows.until(first), source.calendar, settings)
        config = replace(config, stride=len(values))
        predictor = untrained(config, source, settings, first, prior, options.device)
        each = queries / len(edges) / min(len(live), 24)
        origins = np.sort(rng.permutation(np.arange(first, stop))[: max(int(each / 2), 1)])
        count = int(np.clip(each / len(origins), 1, settings.horizon))
        steps = drawn_steps(origins, len(values), settings.horizon, count, rng)
        parts.append(make_examples(predictor, source, origins, steps, rng, predictor.on_device))
    return parts


def _replayed(examples: Examples, rng: np.random.Generator, device: torch.device) -> Examples:
    """Keep some of a generated table's examples, dated before any row of the panel."""
    order = examples.random_order(torch.arange(len(examples.truth)), rng)
    kept = map_arrays(lambda x: x.to(device), examples.take(order[:QUERIES_A_TABLE]))
    return kept._replace(origin=0 * kept.origin, target=0 * kept.target)


def continue_prior(
    prior: Network,
    values: np.ndarray,
    calendar: Calendar,
    settings: ModelSettings,
    options: TrainingOptions,
    general: Callable[[np.random.Generator], Examples],
) -> ContinuedPrior:
    """Train a copy of the network on the older (time, series) rows; keep it if the newer gain.

    ``general`` makes the examples of one generated table, which guard against forgetting.
    """
    rng, steps = np.random.default_rng(settings.seed), options.max_steps or STEPS
    filled = np.cumsum((~np.isnan(values)).sum(1))
    row = int(np.searchsorted(filled, (1 - HELD_OUT_SHARE) * filled[-1])) + 1
    if options.max_steps == 0 or not SHORTEST_PAST < row < len(values):
        return ContinuedPrior(prior, 0, 0.0)
    with isolated():
        network = copy.deepcopy(prior).to(options.device)
        queries = int(np.clip(steps, 40, STEPS)) * QUERIES_A_BATCH // PASSES
        own = _examples(network, values, calendar, settings, options, row, queries, rng)
        newer = [one for one in own if one.origin[0] >= row]
        if not 0 < len(newer) < len(own):
            return ContinuedPrior(prior, 0, 0.0)
        count = min(sum(len(one.truth) for one in own), steps * QUERIES_A_BATCH // PASSES)
        tables = range(math.ceil(GENERAL_SHARE * count / QUERIES_A_TABLE))
        examples = joined([*(_replayed(general(rng), rng, options.device) for _ in tables), *own])
        held_out = examples.take(slice(-sum(len(one.truth) for one in newer), None))
        del own, newer
        course = course_of(None, network, examples, QUERIES_A_BATCH, RATE * options.learning_rate)
        before, found = held_out_losses(course, held_out), [ContinuedPrior(prior, 0, 0.0)]

        def judge(kept: int) -> None:
            gains = (before - held_out_losses(course, held_out)).cpu()
            # Forecasts from one origin go together, so the standard error is clustered by it.
            clusters = held_out.origin.cpu().unique(return_inverse=True)[1]
            error = torch.bincount(clusters, gains - gains.mean()).square().sum().sqrt()
            if kept and gains.sum() > NEEDED_GAIN * max(error, gains.std() * len(gains) ** 0.5):
                found.append(ContinuedPrior(network, kept, float(gains.sum() / before.abs().sum())))

        nothing = np.zeros(0, int)
        train(course, Split(nothing, nothing, row), steps, options.verbose, rng, judge)
        network.cpu()
    return found[-1]
