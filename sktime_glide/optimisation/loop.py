"""The training loop that GLIDE and the graph baselines share."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import torch
from torch import Tensor
from tqdm.auto import tqdm

from sktime_glide.optimisation.optimiser import Optimiser

_WARM_UP = 15
_MEMORIES_A_CHECK = 5  # the averaged weights forget this many times over between validations
_ANNEALING_RECORDS = 3


class Record(NamedTuple):
    """The state of training at one step; the validation loss is NaN where none was taken."""

    step: int
    train_loss: float
    validation_loss: float


class Trainer:
    """Runs an optimiser through phases of training, and records their losses."""

    def __init__(self, optimiser: Optimiser, rate: float, steps: int, verbose: bool) -> None:
        self.optimiser, self.rate = optimiser, rate
        self.records: list[Record] = []
        self.progress = tqdm(total=steps, desc="Training", unit="step") if verbose else None

    def _advance(
        self,
        losses: Iterator[Tensor],
        rates: list[float],
        average: Tensor | None = None,
        forgetting: float = 1.0,
    ) -> float:
        total = torch.zeros((), device=self.optimiser.weights.device)
        for rate, loss in zip(rates, losses, strict=False):
            warm = min((self.optimiser.count + 1) / _WARM_UP, 1)
            self.optimiser.step(loss, self.rate * rate * warm)
            if average is not None:
                average.lerp_(self.optimiser.weights, forgetting)
            total += loss.detach()
            if self.progress is not None:
                self.progress.update()
        return float(total) / len(rates)

    def until_no_better(
        self,
        losses: Iterator[Tensor],
        validate: Callable[[], float],
        steps: int,
        every: int,
        patience: int,
    ) -> int:
        """Train at a steady rate, keep the best weights, and return their steps, which may be 0.

        What is validated and kept is a running average of the weights, which is free of the
        noise that a steady rate leaves in them.
        """
        weights = self.optimiser.weights
        average, forgetting = weights.clone(), min(_MEMORIES_A_CHECK / every, 1)
        with torch.no_grad():
            best, best_loss, best_step = weights.clone(), validate(), 0
        self.records.append(Record(self.optimiser.count, math.nan, best_loss))
        for done in range(0, steps, every):
            step = min(done + every, steps)
            train_loss = self._advance(losses, [1.0] * (step - done), average, forgetting)
            current = weights.clone()
            weights.copy_(average)
            with torch.no_grad():
                loss = validate()
            weights.copy_(current)
            self.records.append(Record(self.optimiser.count, train_loss, loss))
            if loss < best_loss:
                best, best_loss, best_step = average.clone(), loss, step
            elif step - best_step >= patience * every:
                break
        weights.copy_(best)
        return best_step

    def anneal(self, losses: Iterator[Tensor], steps: int, start: float = 1.0) -> None:
        """Train while the rate falls from ``start`` times its full value to zero."""
        rates = [start * (1 - step / steps) for step in range(steps)]
        every = max(steps // _ANNEALING_RECORDS, 1)
        for done in range(0, steps, every):
            train_loss = self._advance(losses, rates[done : done + every])
            self.records.append(Record(self.optimiser.count, train_loss, math.nan))

    def finish(self) -> list[Record]:
        """Close the progress bar and return the records."""
        if self.progress is not None:
            self.progress.total = self.progress.n
            self.progress.close()
        return self.records


def draws(pool: Tensor, count: int, generator: torch.Generator) -> Tensor:
    """Draw ``count`` entries in random order, using each once before any comes again."""
    rounds = [
        torch.randperm(len(pool), generator=generator) for _ in range(math.ceil(count / len(pool)))
    ]
    return pool[torch.cat(rounds)[:count].to(pool.device)]
