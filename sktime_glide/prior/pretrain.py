"""Rebuild the prior's weights: ``python -m sktime_glide.prior.pretrain FOLDER``.

The folder gets ``prior.safetensors`` and a checkpoint. Run the same command again to resume.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import torch
from threadpoolctl import threadpool_limits
from torch import Tensor
from torch.utils.data import DataLoader, Dataset
from tqdm.auto import tqdm

from sktime_glide.optimisation.optimiser import Optimiser
from sktime_glide.prior import weights
from sktime_glide.prior.config import PriorConfig
from sktime_glide.prior.examples import Examples, make_round
from sktime_glide.prior.loss import pinball
from sktime_glide.prior.network import PriorNetwork

ROUNDS = 1100
BATCH_SIZE = 1024
PEAK_RATE, WEIGHT_DECAY = 0.003, 0.03
WARM_UP, COOL_DOWN = 0.01, 0.6  # shares of the steps over which the rate rises and falls
KNEE = 4.0
ROUNDS_A_CHECKPOINT = 100


class Rounds(Dataset):
    """Round ``k`` depends only on the seed and ``k``, so workers and restarts change nothing."""

    def __init__(self, seed: int, config: PriorConfig) -> None:
        self.seed, self.config = seed, config

    def __getitem__(self, index: int) -> Examples:
        with threadpool_limits(1):
            return make_round([self.seed, index], self.config)


def prior_optimiser(network: PriorNetwork) -> Optimiser:
    """Give the hidden matrices Muon's steps, and the rest AdamW's."""
    hidden = [w for name, w in network.named_parameters() if w.ndim == 2 and "output" not in name]
    return Optimiser(network.parameters(), WEIGHT_DECAY, hidden)


def prior_loss(network: PriorNetwork, batch: Examples) -> Tensor:
    """Return the mean pinball loss of a batch."""
    return pinball(network(batch.inputs).quantiles, batch.truth, KNEE).mean()


def batches(examples: Examples) -> Iterator[Examples]:
    """Split a round into batches."""
    for start in range(0, len(examples.truth.values), BATCH_SIZE):
        yield examples.map(lambda tensor, start=start: tensor[start : start + BATCH_SIZE])


def pretrain(
    folder: Path, rounds: int, seed: int, device: str, workers: int, stop: int | None = None
) -> PriorNetwork:
    """Train from the folder's checkpoint, if it has one, up to round ``stop`` of ``rounds``."""
    config, checkpoint, first = PriorConfig(), folder / "checkpoint.pt", 0
    network = PriorNetwork(config, torch.Generator().manual_seed(seed)).to(device)
    optimiser = prior_optimiser(network)
    folder.mkdir(parents=True, exist_ok=True)
    if checkpoint.exists():
        saved = torch.load(checkpoint, device)
        if saved["run"] != [rounds, seed]:
            raise ValueError(f"{checkpoint} is of other rounds or another seed. Use a new folder.")
        first = saved["round"]
        optimiser.load_state_dict(saved["optimiser"])
    remaining = range(first, rounds if stop is None else stop)
    loader = DataLoader(Rounds(seed, config), None, sampler=remaining, num_workers=workers)
    progress = tqdm(loader, "Pretraining", rounds, initial=first, unit="round", mininterval=20)
    for done, examples in enumerate(progress, first + 1):
        rate = PEAK_RATE * min(done / (WARM_UP * rounds), 1, (1 - (done - 1) / rounds) / COOL_DOWN)
        losses = []
        for batch in batches(examples.map(lambda tensor: tensor.to(device))):
            with torch.autocast(torch.device(device).type, torch.bfloat16):
                loss = prior_loss(network, batch)
            optimiser.step(loss, rate)
            losses.append(loss.detach())
        progress.set_postfix(loss=float(torch.stack(losses).mean()), refresh=False)
        if done % ROUNDS_A_CHECKPOINT == 0 or done == remaining.stop:
            state = {"run": [rounds, seed], "round": done, "optimiser": optimiser.state_dict()}
            torch.save(state, folder / "draft.pt")
            (folder / "draft.pt").replace(checkpoint)
    weights.write(network, folder / weights.SHIPPED.name)
    return network


def main() -> None:
    """Run the command."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rounds", type=int, default=ROUNDS, help="each has 8,192 windows")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--workers", type=int, default=1, help="processes that make examples")
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    pretrain(**vars(parser.parse_args()))


if __name__ == "__main__":
    main()
