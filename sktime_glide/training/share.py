"""How much of a table's own training its forecasts take."""

import torch
from torch import Tensor

from sktime_glide.prior.levels import MEDIAN
from sktime_glide.prior.loss import pinball
from sktime_glide.prior.network import Network
from sktime_glide.training.examples import Examples

TRIAL_SHARES = (0.3, 0.65, 1.0)  # training goes on while one of these helps the held-out rows
# Before those are read, a table this many horizons long is expected to earn half of the most.
HALF_SHARE_HORIZONS, MOST_EXPECTED, EXPECTED_DEVIATION = 20, 0.9, 0.3
STRETCHES = 6  # of the held-out rows; errors that are close in time go together
REACH_EXAMPLES, REACH_LEVEL, REACH_MARGIN, LEAST_REACH = 2000, 0.995, 1.5, 0.1


class Trial:
    """Held-out examples, on which the trained decoder is mixed with the pretrained one."""

    def __init__(self, network: Network, held_out: Examples) -> None:
        assert network.pretrained is not None
        self.network, self.pretrained, self.held_out = network, network.pretrained, held_out
        self.before = self.pretrained(*held_out.inputs)

    def _losses(self, shares: tuple[float, ...]) -> Tensor:
        """Return (share, example) losses."""
        trained, held_out = self.network.decoder(*self.held_out.inputs), self.held_out
        mixed = torch.stack([torch.lerp(self.before, trained, share) for share in shares])
        return pinball(mixed, held_out.truth) * held_out.weight

    def loss(self) -> float:
        """Return the mean loss of the best mix."""
        return float(self._losses(TRIAL_SHARES).mean(1).min())

    def set_share(self, horizons: float) -> None:
        """Set the network's share, for a table that is so many horizons long.

        The loss is about a parabola in the share. Its curvature is known well and its slope is not,
        so its lowest point is weighed against what was expected, by their precisions.
        """
        stretches = self._losses((0, 0.5, 1)).tensor_split(STRETCHES, 1)
        none, half, whole = torch.stack([stretch.sum(1) for stretch in stretches], 1)
        curvature = (4 * (none + whole - 2 * half).mean()).clamp(min=1e-9)
        best, share = 0.5 + (none - whole) / curvature, self.network.share
        expected = float(share) or MOST_EXPECTED / (1 + HALF_SHARE_HORIZONS / horizons)
        belief = 1 / (1 + best.var() / STRETCHES / EXPECTED_DEVIATION**2)
        share.copy_((expected + belief * (best.mean() - expected)).clamp(0, 1))

    def set_reach(self, examples: Examples, order: Tensor) -> None:
        """Note how far training has moved the medians of the first examples in this order."""
        inputs = examples.take(order[:REACH_EXAMPLES]).inputs
        moves = (self.network.decoder(*inputs) - self.pretrained(*inputs))[:, MEDIAN].abs()
        self.network.reach.copy_(REACH_MARGIN * moves.quantile(REACH_LEVEL) + LEAST_REACH)
