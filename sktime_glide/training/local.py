"""Training the local network on prepared examples."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from sktime_glide.graphs.edges import Edges
from sktime_glide.model.batch import Batch
from sktime_glide.model.local import Correction, LocalModel, PaperModel, layer_graph
from sktime_glide.model.predictor import Predictor
from sktime_glide.nn.sparse import DENSE_SERIES
from sktime_glide.optimisation.loop import Trainer, draws
from sktime_glide.optimisation.optimiser import Optimiser
from sktime_glide.preprocessing.windows import blocks
from sktime_glide.training.examples import Examples, network_losses
from sktime_glide.training.settings import TrainingOptions
from sktime_glide.training.shares import share_losses

WINDOWS_A_BATCH, BATCH_ORIGINS = 288, (3, 128)  # origins times series; the fewest and most origins
WEIGHT_DECAY = 0.7
MOST_REPEATS = 2  # how many more times a recent origin is drawn than the others
_WINDOWS_A_PASS = 2048


def new_network(predictor: Predictor, batch: Batch, generator: torch.Generator) -> LocalModel:
    """Return an untrained network that fits a batch's features."""
    config, n = predictor.config, len(predictor.newcomers)
    network: LocalModel
    if config.use_prior:
        series, step, candidates = (
            x.shape[-1] for x in (batch.features, batch.step_features, batch.candidates)
        )
        network = Correction(config, n, (series, step, candidates), generator)
    else:
        network = PaperModel(config, n, generator, batch.window)
    return network.to(predictor.device, torch.float32)


def _optimiser(local: LocalModel) -> Optimiser:
    hidden = [
        weight
        for name, weight in local.network.named_parameters()
        if name.endswith("weight") and not name.startswith(("temporal", "prediction"))
    ]
    return Optimiser(local.parameters(), WEIGHT_DECAY, hidden)


def batch_size(options: TrainingOptions, n_series: int, origins: int) -> int:
    """Return the origins in a training step."""
    default = int(np.clip(WINDOWS_A_BATCH // min(n_series, DENSE_SERIES), *BATCH_ORIGINS))
    return min(options.batch_size or default, origins)


@dataclass
class LocalTraining:
    """One network, its optimiser and the graph that it trains on."""

    local: LocalModel
    static: Edges | None
    size: int
    generator: torch.Generator
    options: TrainingOptions
    steps: int

    def __post_init__(self) -> None:
        options = self.options
        self.trainer = Trainer(
            _optimiser(self.local), options.learning_rate, self.steps, options.verbose
        )

    def losses(self, examples: Examples, order: Tensor) -> Iterator[Tensor]:
        """Yield the loss of each batch of the origins at these positions."""
        return network_losses(self.local, self.static, examples, order, self.size, self.generator)

    def order(self, positions: Tensor, steps: int) -> Tensor:
        """Draw the positions for this many steps."""
        return draws(positions, steps * self.size, self.generator)

    def order_stressing(
        self, everything: Tensor, recent: Tensor, share: float, steps: int
    ) -> Tensor:
        """Draw positions from ``everything``, but up to ``share`` of them from the ``recent``."""
        count = steps * self.size
        extra = min(int(share * count), MOST_REPEATS * len(recent))
        parts = (
            draws(everything, count - extra, self.generator),
            draws(recent, extra + 1, self.generator),
        )
        return draws(torch.cat(parts), count, self.generator)

    def corrected(self, examples: Examples) -> Iterator[tuple[Examples, Tensor]]:
        """Yield parts of the examples with the network's quantiles."""
        graph, n = layer_graph(self.static, examples.origins.device), examples.batch.window.shape[1]
        for block in blocks(len(examples.origins), n, _WINDOWS_A_PASS):
            part = examples.take(block)
            yield part, self.local.applied(part.batch, graph)

    def validation_loss(self, examples: Examples, share: float) -> float:
        """Return the mean loss with this share of the correction."""
        parts = self.corrected(examples)
        return float(
            torch.cat([one.losses(one.batch.quantiles.lerp(q, share)) for one, q in parts]).mean()
        )

    def evidence(self, examples: Examples) -> np.ndarray:
        """Return each origin with its loss at each share of the correction."""
        return np.concatenate([share_losses(*pair) for pair in self.corrected(examples)])
