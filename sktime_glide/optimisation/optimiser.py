"""AdamW and Muon over one flat vector of weights."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

_MATRIX_RATE = 3.0  # of Muon's steps, as a multiple of AdamW's rate
_TENSORS = ("weights", "mean", "square", "usual_norm")


class Optimiser:
    """AdamW with gradient clipping; ``matrices`` take Muon's orthogonalised steps instead.

    ``torch.optim`` takes a second to import its compiler on first use, spends more on each small
    tensor than its arithmetic costs, and runs Muon in a precision that is slow on a CPU. Here the
    parameters become views of ``weights``, which also makes a checkpoint a single ``clone``.
    """

    def __init__(
        self, parameters: Iterable[nn.Parameter], decay: float, matrices: Iterable[Tensor] = ()
    ) -> None:
        by_shape: dict[torch.Size, list[Tensor]] = {}
        for matrix in matrices:
            by_shape.setdefault(matrix.shape, []).append(matrix)
        first = [matrix for group in by_shape.values() for matrix in group]
        self.parameters = first + [p for p in parameters if all(p is not m for m in first)]
        self.shapes = [torch.Size([len(group), *shape]) for shape, group in by_shape.items()]
        self.weights = nn.utils.parameters_to_vector(self.parameters).detach()
        nn.utils.vector_to_parameters(self.weights, self.parameters)
        self.sizes = [shape.numel() for shape in self.shapes]
        self.sizes.append(len(self.weights) - sum(self.sizes))
        self.mean, self.square = (
            torch.zeros_like(self.weights),
            self.weights.new_zeros(self.sizes[-1]),
        )
        self.usual_norm, self.decay, self.count = self.weights.new_zeros(()), decay, 0

    def state_dict(self) -> dict[str, Any]:
        """Return what is needed to resume, the weights included."""
        return {name: getattr(self, name) for name in (*_TENSORS, "count")}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Resume from :meth:`state_dict`."""
        self.count = state["count"]
        for name in _TENSORS:
            getattr(self, name).copy_(state[name])

    def step(self, loss: Tensor, rate: float) -> None:
        """Move against the gradient of ``loss``, clipped to twice the usual norm."""
        parts = torch.autograd.grad(loss, self.parameters, materialize_grads=True)
        gradient = torch.cat([part.reshape(-1) for part in parts]).nan_to_num_(0, 0, 0)
        self.count += 1
        norm = gradient.norm() + 1e-12
        allowed = torch.minimum(norm, 2 * self.usual_norm) if self.count > 5 else norm
        self.usual_norm.lerp_(allowed, max(0.1, 1 / self.count))
        self.mean.lerp_(gradient.mul_(allowed / norm), 0.1)
        self.weights.mul_(1 - rate * self.decay)

        weights, means = self.weights.split(self.sizes), self.mean.split(self.sizes)
        for weight, mean, shape in zip(weights, means, self.shapes, strict=False):
            weight.view(shape).sub_(_orthogonal(mean.view(shape)), alpha=_MATRIX_RATE * rate)
        self.square.lerp_(gradient[-self.sizes[-1] :].square_(), 0.01)
        root = (self.square / (1 - 0.99**self.count)).add_(1e-16).sqrt_()
        weights[-1].addcdiv_(means[-1], root, value=-rate / (1 - 0.9**self.count))


def _orthogonal(matrices: Tensor) -> Tensor:
    """Push each matrix's singular values towards one, by Newton-Schulz iteration."""
    tall = matrices.shape[1] > matrices.shape[2]
    x = matrices / (torch.linalg.matrix_norm(matrices, keepdim=True) + 1e-12)
    x = x.mT if tall else x
    for _ in range(3):
        gram = x @ x.mT
        x = torch.baddbmm(
            x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445
        )
    return x.mT if tall else x
