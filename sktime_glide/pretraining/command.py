"""Pretrain the network: ``python -m sktime_glide.pretraining CORPUS OUTPUT``.

CORPUS is a folder of parquet tables. OUTPUT gets ``prior.safetensors``, and a checkpoint from which
the same command resumes.
"""

import argparse
import time
from collections import deque
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

from sktime_glide.model.nested import joined, map_arrays
from sktime_glide.optimisation.optimiser import Optimiser
from sktime_glide.optimisation.runtime import isolated
from sktime_glide.pretraining.generator.tables import generated_table
from sktime_glide.pretraining.real import Source, competition_table, corpus_table, read_corpus
from sktime_glide.pretraining.table import table_examples
from sktime_glide.prior import weights
from sktime_glide.prior.loss import training_loss
from sktime_glide.prior.network import Network, Sizes
from sktime_glide.training.examples import Examples

CORPUS_SHARE, COMPETITION_SHARE = 0.35, 0.05  # of the tables; the others are generated
TABLES_A_ROUND, ROUNDS_A_BATCH = 32, 4
RATE, DECAY, WARM_UP_STEPS = 0.003, 0.03, 100
SECONDS_A_CHECKPOINT = 60
# The options that decide the weights.
_SETTINGS = ("seed", "rounds", "steps", "batch", "held", "rate", "without")


class Rounds(Dataset):
    """Each round's fresh examples, which depend only on the seed and its number."""

    def __init__(self, corpus: list[Source], seed: int) -> None:
        self.corpus, self.seed = corpus, seed

    def __getitem__(self, number: int) -> Examples:
        rng, parts = np.random.default_rng([self.seed, number]), []
        with isolated():
            for lot in (np.arange(TABLES_A_ROUND) + rng.random()) / TABLES_A_ROUND:
                if lot < CORPUS_SHARE:
                    table = corpus_table(rng, self.corpus)
                elif lot < CORPUS_SHARE + COMPETITION_SHARE:
                    table = competition_table(rng)
                else:
                    table = generated_table(rng)
                found = table_examples(table, rng)
                # These two take nearly all the memory.
                occasions, errors = found.inputs.occasions.bfloat16(), found.inputs.errors.half()
                inputs = found.inputs._replace(occasions=occasions, errors=errors)
                parts.append(found._replace(inputs=inputs))
        examples = joined(parts)
        return examples.take(examples.random_order(torch.arange(len(examples.truth)), rng))


def _batch(rng: np.random.Generator, held: deque[Examples], size: int) -> Examples:
    """Take a run of queries from each of a few rounds."""
    parts, each = [], size // ROUNDS_A_BATCH
    for examples in (held[k] for k in rng.integers(len(held), size=ROUNDS_A_BATCH)):
        first = rng.integers(len(examples.truth) - each)
        parts.append(examples.take(slice(first, first + each)))
    batch = joined(parts)
    occasions, errors = batch.inputs.occasions.float(), batch.inputs.errors.float()
    return batch._replace(inputs=batch.inputs._replace(occasions=occasions, errors=errors))


def pretrain(options: Any) -> Network:
    """Train for some rounds, each of which adds fresh examples to those that are held."""
    options.output.mkdir(parents=True, exist_ok=True)
    checkpoint, device = options.output / "checkpoint.pt", torch.device(options.device)
    rounds = Rounds(read_corpus(options.corpus, options.without), options.seed)
    sizes = Sizes(*rounds[0].inputs.widths())  # which also compiles the kernels for the workers
    generator = torch.Generator().manual_seed(options.seed)
    network = (weights.read(options.start) if options.start else Network(sizes, generator)).to(
        device
    )
    # The switch also weighs the trailing graph, which these tables do not fit.
    learned = [weight for name, weight in network.named_parameters() if ".switch." not in name]
    optimiser = Optimiser(learned, DECAY, network.hidden_matrices())
    settings = {name: getattr(options, name) for name in _SETTINGS}
    if checkpoint.exists():
        state = torch.load(checkpoint, device)
        if state["settings"] != settings:
            raise ValueError(
                f"{checkpoint} was made with other settings: {state['settings']}. Pass those, or "
                "choose another output folder."
            )
        optimiser.load_state_dict(state)
    done, total = optimiser.count // options.steps, options.rounds * options.steps
    numbers = range(max(done - options.held + 1, 0), options.rounds)
    loader = DataLoader(
        rounds,
        batch_size=None,
        sampler=numbers,
        num_workers=options.workers,
        generator=generator,
        multiprocessing_context="spawn" if options.workers else None,
    )
    held: deque[Examples] = deque(maxlen=options.held)
    saved, losses = time.monotonic(), []
    for number, examples in zip(numbers, loader, strict=True):
        held.append(map_arrays(lambda x: x.to(device), examples))
        rng = np.random.default_rng([options.seed, number, 1])
        for _ in range(options.steps * (number >= done)):
            batch = _batch(rng, held, options.batch)
            with torch.autocast(device.type, torch.bfloat16, enabled=device.type != "cpu"):
                quantiles = network(batch.inputs)
            loss = (training_loss(quantiles, batch.truth) * batch.weight).mean()
            rate = min(
                (optimiser.count + 1) / WARM_UP_STEPS, 1, 1.5 * (1 - optimiser.count / total)
            )
            optimiser.step(loss, options.rate * rate)
            losses.append(loss.detach())
        if losses and (time.monotonic() > saved + SECONDS_A_CHECKPOINT or number == numbers[-1]):
            print(f"round {number + 1}: loss {torch.stack(losses).median():.4f}", flush=True)
            torch.save(
                optimiser.state_dict() | {"settings": settings},
                draft := checkpoint.with_suffix(".draft"),
            )
            draft.replace(checkpoint)
            weights.write(network, options.output / weights.SHIPPED.name)
            saved, losses = time.monotonic(), []
    return network


def main(arguments: list[str] | None = None) -> None:
    """Read the command line, and pretrain."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--without", nargs="*", default=[], help="tables to leave out")
    parser.add_argument("--start", type=Path, help="weights to go on from")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rounds", type=int, default=420, help=f"of {TABLES_A_ROUND} new tables")
    parser.add_argument("--steps", type=int, default=76, help="in each round")
    parser.add_argument("--batch", type=int, default=512, help="queries in a step")
    parser.add_argument("--held", type=int, default=40, help="rounds from which batches are drawn")
    parser.add_argument("--rate", type=float, default=RATE)
    parser.add_argument("--workers", type=int, default=1, help="processes that make examples")
    parser.add_argument("--device", default="cpu")
    torch.set_flush_denormal(True)
    with isolated(), torch.enable_grad():
        pretrain(parser.parse_args(arguments))
