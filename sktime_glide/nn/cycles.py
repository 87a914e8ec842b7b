"""Seasonal profiles: weighted means of what followed this point of earlier cycles."""

import torch
from torch import Tensor, nn
from torch.nn import functional

CYCLES = (28, 4)  # earlier cycles read, of the first period and of the second
MATCH_LENGTH = 24  # rows before the origin on which cycles are compared with the present
PAST = 8  # rows before the origin that a profile keeps
# Each match: rows compared, share of the level gap that is forgiven, sharpness, share of the
# distance that is taken from other series, and share of that from all of them, not the neighbours.
_MATCHES = ((4, 0.0, 6.0, 0.3, 0.0), (12, 1.0, 6.0, 0.3, 0.0), (MATCH_LENGTH, 0.7, 8.0, 0.5, 0.7))


class CycleProfiles(nn.Module):
    """Average earlier cycles by age and, if ``match``, by their likeness to the present.

    Parameters
    ----------
    n_cycles : int
        Earlier cycles, newest first.
    match : bool
        Also give the profiles that weigh cycles by likeness.
    """

    by_age: Tensor
    ramps: Tensor
    terms: Tensor

    def __init__(self, n_cycles: int, match: bool) -> None:
        super().__init__()
        age = torch.arange(n_cycles).float()
        logits = [-1e3 * age, -1e3 * (age >= 3), -age / 20] if match else [-1e3 * age, 0 * age]
        self.match, self.n_profiles = match, len(logits) + match * len(_MATCHES)
        ramps = [
            functional.pad(torch.linspace(0.2, 1, rows) / (0.6 * rows), (MATCH_LENGTH - rows, 0))
            for rows, *_ in _MATCHES
        ]
        self.register_buffer("by_age", torch.stack(logits)[:, None, None], False)
        self.register_buffer("ramps", torch.stack(ramps), False)
        self.register_buffer("terms", torch.tensor(_MATCHES).T[1:, :, None, None, None], False)

    def forward(
        self, cycles: Tensor, present: Tensor, absent: Tensor, unlike: Tensor, graph: Tensor | None
    ) -> Tensor:
        """Return (batch, series, profile, ``PAST`` + step).

        ``cycles`` is (batch, series, cycle, ``MATCH_LENGTH`` + step) and ``present`` ends at the
        origin. ``absent`` and ``unlike`` broadcast to (batch, series, cycle): the first marks
        cycles before a series began, the second is a further distance, from covariates.
        ``graph`` is the static graph, without which each series is matched on its own.
        """
        penalty = 500 * absent.to(cycles.dtype)
        logits = self.by_age - penalty
        if self.match:
            forgiven, sharpness, shared, spread = self.terms
            gap = cycles[..., :MATCH_LENGTH] - present[..., None, -MATCH_LENGTH:]
            shape, level = (-1, *gap.shape[:3]), forgiven * gap[..., -1].contiguous()
            flat = gap.view(-1, MATCH_LENGTH).T
            mean = (self.ramps @ flat).view(shape)
            # The weighted mean of (gap - level)^2, expanded so that the gaps are read only twice.
            square = (self.ramps @ flat.square_()).view(shape)
            distance = (
                torch.addcmul(square, level, level - 2 * mean) + 1e-4 * square + 1e-10
            ).sqrt_()
            distance /= distance.mean(-1, keepdim=True)
            if graph is not None:  # a cycle that is alike in related series too is a better guide
                near = graph.abs() @ distance
                distance.lerp_(near.lerp_(distance.mean(2, keepdim=True), spread), shared)
            logits = torch.cat([logits, logits[-1] - sharpness * (distance + unlike)])
        # The floor keeps weights out of the denormal range, where arithmetic is very slow.
        weights = (logits - logits.amax(-1, keepdim=True)).clamp_(min=-40).softmax(-1)
        return weights.permute(1, 2, 0, 3) @ cycles[..., MATCH_LENGTH - PAST :]
