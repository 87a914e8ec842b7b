"""Training a network on a table's own rows, as far as held-out rows show that it helps."""

import copy
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from sktime_glide.model.inputs import PHASE_SLOTS
from sktime_glide.model.nested import joined
from sktime_glide.model.paper import PaperModel, PaperPredictor
from sktime_glide.model.predictor import Predictor
from sktime_glide.model.rows import Source
from sktime_glide.nn.sparse import SparseGraph
from sktime_glide.optimisation.loop import Record, Trainer
from sktime_glide.optimisation.optimiser import Optimiser
from sktime_glide.preprocessing.windows import blocks
from sktime_glide.prior.loss import pinball, training_loss
from sktime_glide.prior.network import Decoder, Network
from sktime_glide.training.examples import MOST_SERIES, Examples, drawn_steps, make_examples
from sktime_glide.training.settings import TrainingOptions
from sktime_glide.training.share import Trial
from sktime_glide.training.split import Split

QUERIES_A_BATCH, STEPS_AN_ORIGIN = 256, 3
# A forecast counts by this power of its unit: between judging calm and wild times alike, which
# learns fastest, and judging them in the data's units, which is what users score.
UNIT_POWER, UNIT_LIMITS = 0.5, (0.1, 5.0)
PAPER_DECAY, PAPER_ORIGINS = 0.7, (3, 128)  # the fewest and most in a batch
SEARCH_SHARE = 0.7  # of the steps, at most, are taken before the held-out rows join in
CHECKS, PATIENCE = 3, 2
RECENT_REPEATS = 2  # how often the held-out rows come in each pass, once they have joined


class Course(NamedTuple):
    """A copy of a predictor, whose network is to be trained on these examples."""

    predictor: Predictor
    examples: Examples
    losses: Callable[[Examples], Tensor]  # weighted, for each entry of the examples' first axis
    scores: Callable[[Examples], Tensor]  # likewise, but fit to compare two networks by
    optimiser: Optimiser
    batch: int
    rate: float
    mixes: bool = False  # whether forecasts take only a share of the training


def _with_labels(predictor: Predictor) -> Predictor:
    """Copy the network, with a row of its embedding for each series and each phase."""
    network, labels = copy.deepcopy(predictor.network), predictor.labels.copy()
    network.keep_pretrained()
    rows = network.decoder.embedding.detach()
    phases = rows[-sum(PHASE_SLOTS) :] if len(rows) > 1 else rows.repeat(sum(PHASE_SLOTS), 1)
    own = torch.cat([rows[:1], rows[torch.from_numpy(labels)], phases])
    network.decoder.embedding = nn.Parameter(own)
    return replace(predictor, network=network, labels=1 + np.arange(len(labels)))


def network_course(
    predictor: Predictor,
    source: Source,
    origins: np.ndarray,
    options: TrainingOptions,
    rng: np.random.Generator,
) -> Course:
    """Prepare examples at the sorted origins, for the GLIDE layer and the decoder.

    The attention stays as it was pretrained. Training it too takes twice as long and gains nothing.
    """
    predictor, n = _with_labels(predictor), min(len(predictor.labels), MOST_SERIES)
    horizon = predictor.config.horizon
    steps = drawn_steps(origins, source.buffer.stop, horizon, min(STEPS_AN_ORIGIN, horizon), rng)
    examples = make_examples(predictor, source, origins, steps, rng, predictor.look_back)
    batch = options.batch_size * n if options.batch_size else QUERIES_A_BATCH
    course = course_of(predictor, predictor.network.decoder, examples, batch, options.learning_rate)
    return course._replace(mixes=True)


def course_of(
    predictor: Any, network: Network | Decoder, examples: Examples, batch: int, rate: float
) -> Course:
    """Set the default network, or its decoder alone, to learn from examples."""
    weight = examples.weight * examples.unit.clamp(*UNIT_LIMITS) ** UNIT_POWER

    def weighted(loss: Callable[[Tensor, Tensor], Tensor], batch: Examples) -> Tensor:
        inputs = batch.inputs if isinstance(network, Decoder) else [batch.inputs]
        return loss(network(*inputs), batch.truth) * batch.weight

    losses, scores = partial(weighted, training_loss), partial(weighted, pinball)
    examples, optimiser = examples._replace(weight=weight), Optimiser(network.parameters(), 0.0)
    return Course(predictor, examples, losses, scores, optimiser, batch, rate)


def paper_course(
    predictor: PaperPredictor,
    source: Source,
    origins: np.ndarray,
    options: TrainingOptions,
    rng: np.random.Generator,
) -> Course:
    """Prepare the examples of the paper's network, which is made anew if there is none yet."""
    config, n, device = predictor.config, len(predictor.labels), predictor.device
    window, last = predictor.windows(source, origins)
    network = copy.deepcopy(predictor.network)
    if network is None:
        network = PaperModel(config, n, torch.Generator().manual_seed(config.seed), window)
    network, static = network.to(device, torch.float32), predictor.layer_static()
    targets = origins[:, None] + np.arange(config.horizon)
    change = (source.buffer.at(targets) - last) / predictor.typical[1, :, None]
    parts = np.nan_to_num(change).clip(-1e6, 1e6), ~np.isnan(change)
    truth, weight = (torch.tensor(part, dtype=torch.float32, device=device) for part in parts)
    origin, target = (torch.tensor(x, device=device) for x in (origins, targets[:, None]))
    graph = predictor.lagged_graph(source, origins)
    examples = Examples((window, *(graph or ())), truth, weight, weight, origin, origin, target)

    def losses(batch: Examples) -> Tensor:
        window, *edges = batch.inputs
        quantiles = network(window, static, SparseGraph(*edges) if edges else None)
        return (pinball(quantiles, batch.truth) * batch.weight).mean((1, 2))

    optimiser = Optimiser(network.parameters(), PAPER_DECAY, network.hidden_matrices())
    batch = options.batch_size or int(np.clip(QUERIES_A_BATCH // n, *PAPER_ORIGINS))
    trained = replace(predictor, network=network)
    return Course(trained, examples, losses, losses, optimiser, batch, options.learning_rate)


def _batches(
    course: Course, examples: Examples, chosen: Tensor, rng: np.random.Generator
) -> Iterator[Tensor]:
    """Yield the losses of batches of the chosen examples, pass after pass."""
    while True:
        order = chosen[examples.random_order(chosen, rng)]
        for batch in order.tensor_split(max(round(len(order) / course.batch), 1)):
            yield course.losses(examples.take(batch)).mean()


def held_out_losses(course: Course, examples: Examples) -> Tensor:
    """Return the loss of each example."""
    parts = blocks(
        len(examples.origin), 1, 4 * course.batch if course.batch > PAPER_ORIGINS[1] else 256
    )
    return joined([course.scores(examples.take(part)) for part in parts])


def train(
    course: Course,
    split: Split,
    steps: int,
    verbose: bool,
    rng: np.random.Generator,
    before_joining: Callable[[int], None],
) -> list[Record]:
    """Train on the older rows until the held-out ones stop gaining, then finish on all.

    In between, ``before_joining`` is told how many steps were kept.
    """
    examples, trainer = course.examples, Trainer(course.optimiser, course.rate, steps, verbose)
    everything = torch.arange(len(examples.origin), device=examples.origin.device)
    newer = everything[examples.origin >= split.row]
    older = everything[: max(len(everything) - len(newer), 1)]
    blind = examples._replace(weight=examples.weight * (examples.target < split.row))
    held_out, search = examples.take(slice(int(newer[0]), None)), max(int(SEARCH_SHARE * steps), 1)
    trial = Trial(course.predictor.network, held_out) if course.mixes else None
    with torch.enable_grad():
        best = trainer.until_no_better(
            _batches(course, blind, older, rng),
            trial.loss if trial else lambda: float(held_out_losses(course, held_out).mean()),
            search,
            every=math.ceil(search / CHECKS),
            patience=PATIENCE,
        )
    if trial and best:
        config = course.predictor.config
        trial.set_share((split.row - config.fit_start) / config.horizon)
        trial.set_reach(examples, examples.random_order(everything, rng))
    before_joining(best)
    if final := best * (steps - search) // search:
        stressed = torch.cat([older, *[newer] * RECENT_REPEATS])
        with torch.enable_grad():
            trainer.anneal(_batches(course, examples, stressed, rng), final)
    return trainer.finish()
