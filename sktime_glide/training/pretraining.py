"""Continuing the prior on a user's panel."""

import copy
from dataclasses import asdict
from typing import NamedTuple

import numpy as np
import torch
from tqdm.auto import tqdm

from sktime_glide.optimisation.runtime import isolated
from sktime_glide.prior import weights
from sktime_glide.prior.examples import (
    MADE_UP,
    WINDOWS_A_TABLE,
    Examples,
    cut_windows,
    joined,
    made_up,
)
from sktime_glide.prior.generator.components import Clock
from sktime_glide.prior.generator.tables import Table
from sktime_glide.prior.inputs import PriorInputs
from sktime_glide.prior.loss import Targets, pinball
from sktime_glide.prior.network import PriorNetwork
from sktime_glide.prior.pretrain import KNEE, prior_loss, prior_optimiser
from sktime_glide.training.settings import TrainingOptions

STEPS, CHECKS = 120, 4
RATE_SHARE, WARM_UP_STEPS = 0.1, 5  # the peak rate is this share of `learning_rate`
OWN_WINDOWS, MADE_UP_WINDOWS = 144, 48  # in a batch; the made-up ones guard against forgetting
PASSES, MOST_TABLES = 3, 200  # over each window that is cut; tables of windows, of either kind
HELD_OUT_SHARE, HELD_OUT_TABLES = 0.2, 3
PAST_CYCLES = 5  # of the longest period, are kept before a window for its references
WINDOWS_A_LENGTH, SHORTEST_PAST = 128, 8
FEWEST_CYCLES = 1.5  # a shorter past is not told a period
FEWEST_WINDOWS = 30  # to train on or to judge by
NEEDED_GAIN = 2.0  # in standard errors


class ContinuedPrior(NamedTuple):
    """A prior, and how the last ``pretrain`` went."""

    network: PriorNetwork
    steps: int  # that were kept; 0 if the held-out rows showed no clear gain
    gain: float  # the share by which the quantile loss on the held-out rows fell

    def __repr__(self) -> str:
        return f"ContinuedPrior(steps={self.steps}, gain={self.gain:.3f})"


class _Windows(NamedTuple):
    examples: Examples  # of tensors
    series: np.ndarray
    ends: np.ndarray


def continue_prior(
    prior: PriorNetwork,
    values: np.ndarray,
    periods: list[float],
    horizon: int,
    options: TrainingOptions,
    seed: int,
) -> ContinuedPrior:
    """Train a copy of the prior on the older (time, series) rows; keep it if the newer gain."""
    rng, clock = np.random.default_rng(seed), Clock(tuple(periods), len(values), horizon)
    values, steps = values.T, options.max_steps or STEPS
    filled = np.cumsum((values == values).sum(0))
    split = int(np.searchsorted(filled, (1 - HELD_OUT_SHARE) * filled[-1])) + 1
    counts = OWN_WINDOWS, MADE_UP_WINDOWS
    tables = [int(np.clip(steps * k // (PASSES * WINDOWS_A_TABLE), 1, MOST_TABLES)) for k in counts]
    kept = ContinuedPrior(prior, 0, 0.0)
    with isolated():
        held_out = _windows(rng, values, split, HELD_OUT_TABLES, clock, prior, options.device)
        own = held_out and _windows(
            rng, values[:, :split], 1, tables[0], clock, prior, options.device
        )
        if own is None or held_out is None:
            return kept
        clocks = np.resize(rng.permutation(len(MADE_UP)), tables[1])
        general = _tensors([made_up(rng, MADE_UP[k], prior.config) for k in clocks], options.device)
        network = copy.deepcopy(prior).to(options.device).requires_grad_()
        optimiser, before = prior_optimiser(network), _losses(network, held_out.examples)
        for step in tqdm(range(1, steps + 1), "Pretraining", disable=not options.verbose):
            rate = min(step / WARM_UP_STEPS, 1) * (1 - (step - 1) / steps)
            with torch.enable_grad():
                loss = prior_loss(network, _batch(rng, (own.examples, general), counts))
                optimiser.step(loss, RATE_SHARE * options.learning_rate * rate)
            if (steps - step) % -(-steps // CHECKS) == 0:
                gains = before - _losses(network, held_out.examples)
                gain = float(gains.sum() / (before.sum() + 1e-12))
                if gain > kept.gain and _is_clear(gains, held_out, horizon):
                    frozen = weights.from_arrays(asdict(prior.config), weights.to_arrays(network))
                    kept = ContinuedPrior(frozen, step, gain)
    return kept


def _windows(
    rng: np.random.Generator,
    values: np.ndarray,
    first: int,
    tables: int,
    clock: Clock,
    prior: PriorNetwork,
    device: torch.device,
) -> _Windows | None:
    """Cut windows that forecast the (series, time) rows from ``first`` on; None if too few can."""
    seen = values == values
    later = np.flip(np.logical_or.accumulate(np.flip(seen, 1), 1), 1)
    cells = np.flatnonzero(seen[:, first - 1 : -1] & later[:, first:])
    if len(cells) < FEWEST_WINDOWS:
        return None
    chosen = rng.choice(cells, (tables * WINDOWS_A_TABLE // WINDOWS_A_LENGTH, WINDOWS_A_LENGTH))
    series, ends = np.divmod(chosen, values.shape[1] - first)
    ends, longest = ends + first, max(clock.periods, default=0)
    whole = min(values.shape[1], prior.config.window + int(PAST_CYCLES * longest))
    # Every other group has its past cut short, as a new table's is, and so has fewer periods.
    pasts = np.full(len(ends), whole)
    pasts[::2] = np.geomspace(min(SHORTEST_PAST, whole), whole, len(pasts[::2]), endpoint=False)
    parts, every = [], np.arange(WINDOWS_A_LENGTH)
    for own_series, own_ends, past in zip(series, ends, pasts, strict=True):
        rows = own_ends[:, None] + np.arange(-past, clock.horizon)
        inside = (rows >= 0) & (rows < values.shape[1])
        table = Table(np.where(inside, values[own_series[:, None], rows * inside], np.nan), [])
        shown = clock._replace(periods=tuple(p for p in clock.periods if FEWEST_CYCLES * p <= past))
        parts.append(cut_windows(rng, table, shown, prior.config, every, 0 * every + past))
    return _Windows(_tensors(parts, device), series.ravel(), ends.ravel())


def _tensors(parts: list[Examples], device: torch.device) -> Examples:
    return joined(parts).map(lambda array: torch.from_numpy(array).to(device))


def _batch(
    rng: np.random.Generator, pools: tuple[Examples, Examples], counts: tuple[int, int]
) -> Examples:
    """Draw so many examples from each pool."""
    picks = [rng.integers(len(p.truth.values), size=k) for p, k in zip(pools, counts, strict=True)]
    own, general = (p.map(lambda x, k=k: x[k]) for p, k in zip(pools, picks, strict=True))
    inputs, truth = (
        map(torch.cat, zip(a, b, strict=True)) for a, b in zip(own, general, strict=True)
    )
    return Examples(PriorInputs(*inputs), Targets(*truth))


def _losses(network: PriorNetwork, examples: Examples) -> np.ndarray:
    """Return each window's loss."""
    return pinball(network(examples.inputs).quantiles, examples.truth, KNEE).mean(1).cpu().numpy()


def _is_clear(gains: np.ndarray, windows: _Windows, horizon: int) -> bool:
    """Tell whether a gain is beyond chance.

    Windows of one series go together, as do those of one time. So the standard error is the larger
    of those clustered by series and by half horizons.
    """
    errors = []
    for labels in (windows.series, windows.ends // -(-horizon // 2)):
        clusters = np.unique(labels, return_inverse=True)[1]
        sums, count = np.bincount(clusters, gains - gains.mean()), clusters.max() + 1
        if count > 1:
            errors.append(np.sqrt(np.square(sums).sum() * count / (count - 1)))
    return bool(gains.sum() > NEEDED_GAIN * max(errors, default=np.inf))
