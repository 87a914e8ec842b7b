"""AdamW and Muon over one flat vector of weights."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

_MATRIX_RATE = 3.0  # of Muon's steps, as a multiple of AdamW's rate
_MEAN_RATE, _SQUARE_RATE, _NORM_RATE = 0.1, 0.01, 0.1  # at which the running averages forget
_CLIP_NORMS, _UNCLIPPED_STEPS = 2, 5  # a gradient is clipped to this many usual norms, after those
# The quintic of Jordan et al. 2024: the coefficients of x, of x^3 and of x^5.
_LINEAR, _CUBIC, _QUINTIC, _ITERATIONS = 3.4445, -4.775, 2.0315, 3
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
        clips = self.count > _UNCLIPPED_STEPS
        allowed = torch.minimum(norm, _CLIP_NORMS * self.usual_norm) if clips else norm
        self.usual_norm.lerp_(allowed, max(_NORM_RATE, 1 / self.count))
        self.mean.lerp_(gradient.mul_(allowed / norm), _MEAN_RATE)
        self.weights.mul_(1 - rate * self.decay)

        weights, means = self.weights.split(self.sizes), self.mean.split(self.sizes)
        for weight, mean, shape in zip(weights, means, self.shapes, strict=False):
            weight.view(shape).sub_(_orthogonal(mean.view(shape)), alpha=_MATRIX_RATE * rate)
        self.square.lerp_(gradient[-self.sizes[-1] :].square_(), _SQUARE_RATE)
        root = (self.square / self._filled(_SQUARE_RATE)).add_(1e-16).sqrt_()
        weights[-1].addcdiv_(means[-1], root, value=-rate / self._filled(_MEAN_RATE))

    def _filled(self, rate: float) -> float:
        """Return the weight that a running average has gathered since it started at zero."""
        return 1 - (1 - rate) ** self.count


def _orthogonal(matrices: Tensor) -> Tensor:
    """Push each matrix's singular values towards one, by Newton-Schulz iteration."""
    tall = matrices.shape[1] > matrices.shape[2]
    x = matrices / (torch.linalg.matrix_norm(matrices, keepdim=True) + 1e-12)
    x = x.mT if tall else x
    for _ in range(_ITERATIONS):
        gram = x @ x.mT
        higher = torch.baddbmm(gram, gram, gram, beta=_CUBIC, alpha=_QUINTIC)
        x = torch.baddbmm(x, higher, x, beta=_LINEAR)
    return x.mT if tall else x
