"""How much of a table's own training its forecasts take."""

import torch
from torch import Tensor

from sktime_glide.prior.levels import MEDIAN
from sktime_glide.prior.loss import pinball, training_loss
from sktime_glide.prior.network import Network
from sktime_glide.training.examples import Examples

TRIAL_SHARE = 0.3  # training goes on while this much of it helps the held-out rows
# Before those are read, a table this many horizons long is expected to earn half of the most.
HALF_SHARE_HORIZONS, MOST_EXPECTED, EXPECTED_DEVIATION = 20, 0.9, 0.3
STRETCHES = 6  # of the held-out rows; errors that are close in time go together
REACH_LEVEL, REACH_MARGIN, LEAST_REACH = 0.995, 1.5, 0.1


class Trial:
    """Held-out examples, on which the trained decoder is mixed with the pretrained one."""

    def __init__(self, network: Network, held_out: Examples) -> None:
        assert network.pretrained is not None
        self.network, self.held_out = network, held_out
        self.before = network.pretrained(*held_out.inputs)

    def loss(self) -> float:
        """Return the mean loss when a part of the training is taken."""
        trained = self.network.decoder(*self.held_out.inputs)
        mixed = torch.lerp(self.before, trained, TRIAL_SHARE)
        return float((training_loss(mixed, self.held_out.truth) * self.held_out.weight).mean())

    def settle(self, horizons: float) -> None:
        """Set the network's share and reach, for a table that is so many horizons long.

        The loss is about a parabola in the share. Its curvature is known well and its slope is not,
        so its lowest point is weighed against what was expected by their precisions.
        """
        network, held_out = self.network, self.held_out
        trained = network.decoder(*held_out.inputs)

        def losses(share: float) -> Tensor:
            each = pinball(torch.lerp(self.before, trained, share), held_out.truth)
            return torch.stack([x.sum() for x in (each * held_out.weight).tensor_split(STRETCHES)])

        none, half, whole = losses(0), losses(0.5), losses(1)
        curvature = (4 * (none + whole - 2 * half).mean()).clamp(min=1e-9)
        best = 0.5 + (none - whole) / curvature
        expected = float(network.share) or MOST_EXPECTED / (1 + HALF_SHARE_HORIZONS / horizons)
        belief = 1 / (1 + best.var() / STRETCHES / EXPECTED_DEVIATION**2)
        network.share.copy_((expected + belief * (best.mean() - expected)).clamp(0, 1))
        moves = (trained - self.before)[:, MEDIAN].abs()
        network.reach.copy_(REACH_MARGIN * moves.quantile(REACH_LEVEL) + LEAST_REACH)
