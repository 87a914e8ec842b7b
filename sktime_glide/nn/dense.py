"""A linear layer that can be seeded on its own."""

import torch
from torch import Tensor, nn


class Dense(nn.Module):
    """``torch.nn.Linear``, but drawn from ``generator``, so that global state is left alone."""

    def __init__(
        self, inputs: int, outputs: int, generator: torch.Generator | None = None, gain: float = 1.0
    ) -> None:
        super().__init__()
        bound = gain / inputs**0.5
        # Drawn in one precision, so that a seed gives the same weights whatever the default is.
        weight = torch.empty(inputs, outputs, dtype=torch.float32)
        weight.uniform_(-bound, bound, generator=generator)
        self.weight = nn.Parameter(weight.to(torch.get_default_dtype()))
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, x: Tensor) -> Tensor:
        """Return ``x @ weight + bias``."""
        flat = torch.addmm(self.bias, x.reshape(-1, x.shape[-1]), self.weight)
        return flat.view(*x.shape[:-1], -1)
