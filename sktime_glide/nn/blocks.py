"""Small parts that the prior and the correction network share."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from sktime_glide.nn.dense import Dense


def compress(x: Tensor) -> Tensor:
    """Leave small values as they are, and take the logarithm of large ones."""
    return x.abs().log1p().copysign(x)


class GatedBlock(nn.Module):
    """A residual perceptron whose hidden units multiply in pairs (SwiGLU)."""

    def __init__(self, width: int, generator: torch.Generator | None = None) -> None:
        super().__init__()
        self.expand = Dense(width, 2 * width, generator)
        self.contract = Dense(width, width, generator)

    def forward(self, x: Tensor) -> Tensor:
        """Map (..., width) to the same shape."""
        gate, value = self.expand(functional.layer_norm(x, x.shape[-1:])).chunk(2, -1)
        return x + self.contract(functional.silu(gate) * value)
