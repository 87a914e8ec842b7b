"""AdamW over one flat vector of weights."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn


class FlatAdam:
    """AdamW with gradient clipping, whose step costs the same few calls for any network.

    ``torch.optim`` takes a second to import its compiler on first use, and then spends more on
    each small tensor than the tensor's arithmetic costs. Here the parameters become views of
    ``weights``, which also makes a checkpoint a single ``clone``.
    """

    def __init__(self, parameters: Iterable[nn.Parameter], decay: float) -> None:
        self.parameters, self.decay, self.count = list(parameters), decay, 0
        self.weights = nn.utils.parameters_to_vector(self.parameters).detach()
        nn.utils.vector_to_parameters(self.weights, self.parameters)
        self.mean, self.square = torch.zeros_like(self.weights), torch.zeros_like(self.weights)
        self.usual_norm = self.weights.new_zeros(())

    def step(self, loss: Tensor, rate: float) -> None:
        """Move against the gradient of ``loss``, clipped to twice the usual norm."""
        parts = torch.autograd.grad(loss, self.parameters, materialize_grads=True)
        gradient = torch.cat([part.reshape(-1) for part in parts]).nan_to_num_(0, 0, 0)
        self.count += 1
        norm = gradient.norm() + 1e-12
        allowed = torch.minimum(norm, 2 * self.usual_norm) if self.count > 5 else norm
        self.usual_norm.lerp_(allowed, max(0.1, 1 / self.count))
        gradient *= allowed / norm
        self.mean.lerp_(gradient, 0.1)
        self.square.lerp_(gradient.square_(), 0.01)
        root = (self.square / (1 - 0.99**self.count)).add_(1e-16).sqrt_()
        self.weights.mul_(1 - rate * self.decay)
        self.weights.addcdiv_(self.mean, root, value=-rate / (1 - 0.9**self.count))
