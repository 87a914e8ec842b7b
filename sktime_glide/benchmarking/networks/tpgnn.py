"""TPGNN (Liu et al. 2022), trained on its own forecasts instead of with teacher forcing."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from sktime_glide.benchmarking.networks.problem import Problem

_WIDTH, _HIDDEN, _KEY_WIDTH, _STAMP_WIDTH, _NODE_WIDTH = 64, 512, 32, 16, 10
_TERMS, _DROPOUT, _EPSILON = 3, 0.2, 1e-6


class _Positions(nn.Module):
    """Adds a learned vector for each position in time, then normalises."""

    def __init__(self, length: int, width: int) -> None:
        super().__init__()
        self.vectors = nn.Parameter(torch.randn(length, width))
        self.norm = nn.LayerNorm(width, _EPSILON)

    def forward(self, x: Tensor, first: int = 0) -> Tensor:
        return self.norm(x + self.vectors[first : first + x.shape[-2]])


class _Block(nn.Module):
    """A residual connection and normalisation around a two-layer perceptron."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(_WIDTH, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, _WIDTH), nn.Dropout(_DROPOUT)
        )
        self.norm = nn.LayerNorm(_WIDTH, _EPSILON)

    def forward(self, x: Tensor) -> Tensor:
        return self.norm(x + self.layers(x))


class _Attention(nn.Module):
    """One head of attention over time, followed by a perceptron."""

    def __init__(self) -> None:
        super().__init__()
        self.query = nn.Linear(_WIDTH, _KEY_WIDTH, bias=False)
        self.key_and_value = nn.Linear(_WIDTH, 2 * _KEY_WIDTH, bias=False)
        self.out = nn.Linear(_KEY_WIDTH, _WIDTH, bias=False)
        self.dropout, self.norm = nn.Dropout(_DROPOUT), nn.LayerNorm(_WIDTH, _EPSILON)
        self.block = _Block()

    def forward(self, x: Tensor, keys_and_values: Tensor) -> Tensor:
        keys, values = keys_and_values.chunk(2, -1)
        weights = self.dropout((self.query(x) @ keys.mT / _KEY_WIDTH**0.5).softmax(-1))
        return self.block(self.norm(x + self.dropout(self.out(weights @ values))))


class _PolynomialGraph(nn.Module):
    """Polynomials of a given and a learned graph, with coefficients that follow the season."""

    given: Tensor

    def __init__(self, problem: Problem, window: int) -> None:
        super().__init__()
        graph = torch.maximum(problem.graph, problem.graph.T) + torch.eye(problem.n_series)
        degree = graph.sum(1).rsqrt()
        self.register_buffer("given", (degree[:, None] * graph * degree).softmax(0))
        self.nodes = nn.Parameter(torch.randn(problem.n_series, _NODE_WIDTH))
        self.weights = nn.Parameter(nn.init.xavier_uniform_(torch.empty(_TERMS, _WIDTH, _WIDTH)))
        self.stamps = nn.Embedding(problem.period, _STAMP_WIDTH)
        self.positions = _Positions(window, _STAMP_WIDTH)
        self.over_time = nn.Linear(window, 1, bias=False)
        self.coefficients = nn.Linear(_STAMP_WIDTH, _TERMS)

    def forward(self, x: Tensor, phase: Tensor) -> Tensor:
        """Map (batch, series, time, feature), given the (batch, time) phase."""
        stamps = self.positions(self.stamps((phase * self.stamps.num_embeddings).round().long()))
        coefficients = self.coefficients(self.over_time(stamps.mT)[..., 0])
        sizes = torch.linalg.matrix_norm(self.weights, keepdim=True) / _WIDTH**0.5
        terms = [
            coefficient[:, None, None] * (x @ weight).flatten(2)
            for coefficient, weight in zip(coefficients.T, self.weights / sizes, strict=True)
        ]
        learned = (self.nodes @ self.nodes.T).relu().softmax(0)
        graphs = functional.dropout(torch.stack([self.given, learned]), _DROPOUT, self.training)
        total = terms[0]
        for term in terms[1:]:  # Horner's rule, for both graphs at once
            total = graphs[:, None] @ total + term
        return total.sum(0).view(x.shape)


class TPGNN(nn.Module):
    """A Transformer on each series, whose encoder mixes the series by a polynomial graph."""

    window = 12

    def __init__(self, problem: Problem) -> None:
        super().__init__()
        self.horizon = problem.horizon
        self.lift_past, self.lift_future = (nn.Linear(1, _WIDTH, bias=False) for _ in range(2))
        self.series_past, self.series_future = (
            nn.Parameter(nn.init.xavier_uniform_(torch.empty(problem.n_series, _WIDTH)))
            for _ in range(2)
        )
        self.positions_past = _Positions(self.window, _WIDTH)
        self.positions_future = _Positions(problem.horizon, _WIDTH)
        self.encoder, self.decoder = _Attention(), _Attention()
        self.graph, self.after_graph = _PolynomialGraph(problem, self.window), _Block()
        half, quarter = self.window // 2, self.window // 4
        self.first_token = nn.Sequential(
            nn.Linear(self.window, half),
            nn.ReLU(),
            nn.Linear(half, quarter),
            nn.ReLU(),
            nn.Linear(quarter, 1),
        )
        self.head = nn.Linear(_WIDTH, 1, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        """Map (batch, time, series, 2) to (batch, step, series)."""
        past = self.lift_past(x[..., :1].transpose(1, 2)) + self.series_past[:, None]
        past = self.positions_past(past)
        past = self.encoder(past, self.encoder.key_and_value(past))
        past = self.after_graph(self.graph(past, x[:, :, 0, 1]))
        token, memory = self.first_token(past.mT).mT, self.decoder.key_and_value(past)
        steps = []
        for step in range(self.horizon):
            steps.append(self.head(self.decoder(self.positions_future(token, step), memory)))
            token = self.lift_future(steps[-1]) + self.series_future[:, None]
        return torch.cat(steps, 2)[..., 0].mT
