"""The normalisation layer of Figure 3."""

import torch
from torch import Tensor, nn

LIMIT = 10.0
MOVE_WEIGHT, TYPICAL_WEIGHT = 3, 0.1  # in the scale


def rescale(x: Tensor, scale: Tensor) -> Tensor:
    """Divide by a scale that may be zero, and clip what then lies far out."""
    return (x / (scale + 1e-12)).clamp_(-LIMIT, LIMIT)


class WindowNorm(nn.Module):
    """Centre each window on its last value, and measure how much it moves.

    The scale is ``3 * mean|x[t] - x[t-1]| + 0.1 * typical``. A series that has never moved has
    scale zero, so whatever a network predicts for it, the forecast is its value.

    Parameters
    ----------
    typical : Tensor
        (series,), the usual size of each series' changes; it keeps flat stretches from
        collapsing the scale.
    """

    typical: Tensor

    def __init__(self, typical: Tensor) -> None:
        super().__init__()
        self.register_buffer("typical", typical[:, None].clone())

    def forward(self, window: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the normalised (batch, series, time) window, its last value and its scale."""
        last, moves = window[..., -1:], window.diff().abs().mean(-1, keepdim=True)
        scale = torch.add(TYPICAL_WEIGHT * self.typical, moves, alpha=MOVE_WEIGHT)
        return rescale(window - last, scale), last, scale
