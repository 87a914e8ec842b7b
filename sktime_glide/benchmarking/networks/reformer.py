"""Reformer (Kitaev et al. 2020), as Wu et al. (2021) set it to forecast: an encoder alone."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from sktime_glide.benchmarking.networks.problem import Problem

_WIDTH, _HIDDEN, _HEADS, _LAYERS, _DROPOUT = 128, 512, 8, 2, 0.05
_CHUNK, _ROUNDS = 4, 4
_OWN_SCORE = -5e4  # a position attends to itself only if it has nothing else
_LONGEST_WAVELENGTH = 10_000


def _at(features: Tensor, positions: Tensor) -> Tensor:
    """Pick (sequence, ..., ...) positions from (sequence, position, feature)."""
    offset = features.shape[1] * torch.arange(len(features), device=features.device)
    rows = features.flatten(0, 1).index_select(0, (offset[:, None, None] + positions).flatten())
    return rows.view(*positions.shape, -1)


class _HashedAttention(nn.Module):
    """Attention among the positions that random rotations sort next to each other."""

    rotations: Tensor

    def __init__(self, length: int) -> None:
        super().__init__()
        self.padding = -length % (2 * _CHUNK)
        self.project = nn.Linear(_WIDTH, 2 * _WIDTH, bias=False)  # queries double as keys
        self.out = nn.Linear(_WIDTH, _WIDTH)
        buckets = (length + self.padding) // _CHUNK
        # Training draws new ones at each step. These make a forecast repeatable.
        self.register_buffer("rotations", torch.randn(_ROUNDS, _WIDTH // _HEADS, buckets // 2))

    @torch.no_grad()
    def _order(self, queries: Tensor) -> Tensor:
        """Return (sequence, round, position): the positions sorted by their bucket."""
        rotations = torch.randn_like(self.rotations) if self.training else self.rotations
        rotated = queries[:, None] @ rotations
        return torch.cat([rotated, -rotated], -1).argmax(-1).argsort(stable=True)

    def forward(self, x: Tensor) -> Tensor:
        projected = self.project(functional.pad(x, (0, 0, 0, self.padding)))
        by_head = projected.unflatten(2, (2, _HEADS, -1)).permute(2, 0, 3, 1, 4)
        queries, values = by_head.flatten(1, 2)  # each (sequence, position, feature)
        order, length = self._order(queries), queries.shape[1]
        chunks = order.view(len(order), -1, _CHUNK)
        visible = torch.cat([chunks, chunks.roll(1, 1)], 2)  # its own chunk and the one before
        keys = functional.normalize(queries, dim=-1)
        scores = _at(queries, chunks) @ _at(keys, visible).mT / math.sqrt(queries.shape[-1])
        scores = scores.masked_fill(chunks[..., None] == visible[:, :, None], _OWN_SCORE)
        mass = scores.logsumexp(-1, keepdim=True)
        attended = (scores - mass).exp() @ _at(values, visible)
        # Undo the sorting, and weigh each round by the attention mass that it found.
        back = order.argsort() + length * torch.arange(_ROUNDS, device=x.device)[:, None]
        attended, mass = (_at(part.flatten(1, 2), back) for part in (attended, mass))
        merged = (attended * mass.softmax(1)).sum(1).unflatten(0, (len(x), _HEADS))
        return self.out(merged.transpose(1, 2).flatten(2))[:, : x.shape[1]]


class _Layer(nn.Module):
    def __init__(self, length: int) -> None:
        super().__init__()
        self.attention, self.dropout = _HashedAttention(length), nn.Dropout(_DROPOUT)
        self.perceptron = nn.Sequential(
            nn.Linear(_WIDTH, _HIDDEN), nn.GELU(), self.dropout, nn.Linear(_HIDDEN, _WIDTH)
        )
        self.first_norm, self.second_norm = nn.LayerNorm(_WIDTH), nn.LayerNorm(_WIDTH)

    def forward(self, x: Tensor) -> Tensor:
        x = self.first_norm(x + self.dropout(self.attention(x)))
        return self.second_norm(x + self.dropout(self.perceptron(x)))


class Reformer(nn.Module):
    """Two layers of hashed attention over the window's rows and blank rows for the steps ahead."""

    window = 96
    positions: Tensor

    def __init__(self, problem: Problem) -> None:
        super().__init__()
        self.horizon, self.period = problem.horizon, problem.period
        n, length = problem.n_series, self.window + problem.horizon
        self.lift = nn.Conv1d(n, _WIDTH, 3, padding=1, padding_mode="circular", bias=False)
        nn.init.kaiming_normal_(self.lift.weight)
        self.season, self.dropout = nn.Linear(1, _WIDTH, bias=False), nn.Dropout(_DROPOUT)
        rates = _LONGEST_WAVELENGTH ** (-torch.arange(0, _WIDTH, 2) / _WIDTH)
        angles = torch.arange(length)[:, None] * rates
        self.register_buffer("positions", torch.stack([angles.sin(), angles.cos()], 2).flatten(1))
        self.layers = nn.Sequential(*(_Layer(length) for _ in range(_LAYERS)))
        self.head = nn.Sequential(nn.LayerNorm(_WIDTH), nn.Linear(_WIDTH, n))

    def forward(self, x: Tensor) -> Tensor:
        """Map (batch, time, series, 2) to (batch, step, series)."""
        values = functional.pad(x[..., 0].mT, (0, self.horizon))
        first = (x[:, :1, 0, 1] * self.period).round()
        phase = (first + torch.arange(values.shape[-1], device=x.device)) % self.period
        season = self.season(phase[..., None] / self.period - 0.5)
        tokens = self.dropout(self.lift(values).mT + season + self.positions)
        return self.head(self.layers(tokens)[:, -self.horizon :])
