"""One network from a forecast's inputs to its quantiles: attention, the GLIDE layer, a decoder."""

import copy
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, pad, relu, rms_norm, silu, softplus

from sktime_glide.nn.dense import Dense
from sktime_glide.nn.layer import GLIDELayer
from sktime_glide.prior.bases import CONSTANT
from sktime_glide.prior.levels import HIGH, KNOTS, LEVELS, LOW, MEDIAN

UNUSED = -1e4  # the logit of an empty slot
LARGEST_GROWTH, LARGEST_MOVE = 8.0, 10.0
LAGGED_LOGIT = 3.0  # of the lagged graph's share, where it is trusted, before `fit` moves it
# In units. A forecast leans ever less on a base, or on the usual value, that is farther from it.
STALE_DISTANCE, UNUSUAL_DISTANCE = 3.0, 40.0
LOG_WIDTH_LIMITS = (-8.0, 6.0)


class Sizes(NamedTuple):
    """The widths of the inputs and of the layers. No horizon, period or table changes them."""

    own: int
    occasion: int
    bases: int
    linear: int
    moves: int
    width: int = 160
    own_width: int = 96
    token_width: int = 32
    heads: int = 6
    second_heads: int = 2
    message_width: int = 32
    path_order: int = 2


class Inputs(NamedTuple):
    """Tensors that begin with the query: one step of one series from one origin.

    Values are in each query's own unit, about its centre. The series of one origin and step stand
    side by side, so that an edge can name its source by how many queries later it stands.
    """

    own: Tensor  # (query, feature)
    occasions: Tensor  # (query, occasion, feature)
    used: Tensor  # how many of the occasions are
    bases: Tensor  # (query, base)
    errors: Tensor  # (query, occasion, base)
    usual: Tensor  # (query, level), quantiles of the recent values
    counted: Tensor  # (query, level + 1), the two results of `Recent.counted`
    zero: Tensor  # (query, 1), where zero lies
    linear: Tensor  # (query, forecast), of the linear model along the graphs
    moves: Tensor  # (query, move), what leaders and neighbours add to it
    trailing: Tensor  # (query, 2), the lagged graph's forecast and its weight, from 0 to 1
    familiar: Tensor  # (query, 1), 1 for a step on which ``fit`` trains, 0 for one far beyond
    labels: Tensor  # (query, label), rows of the embedding that ``fit`` adds
    sources: Tensor  # (query, graph, slot)
    weights: Tensor

    def widths(self) -> tuple[int, ...]:
        """Return the first of the :class:`Sizes` of a network that reads these inputs."""
        parts = self.own, self.occasions, self.bases, self.linear, self.moves
        return tuple(part.shape[-1] for part in parts)


class Evidence(NamedTuple):
    """What each series makes of its own past, before the graphs."""

    state: Tensor  # (query, width)
    candidates: Tensor  # (query, candidate)
    log_variance: Tensor  # (query, candidate)
    leanings: Tensor  # (query, leaning), moves of which the decoder may add any share


class _Graph(NamedTuple):
    """(query, slot) edges that multiply features as their matrix would."""

    sources: Tensor
    weights: Tensor

    @classmethod
    def of(cls, offsets: Tensor, weights: Tensor) -> _Graph:
        """Drop the edges whose sources were cut from the batch."""
        sources = offsets + torch.arange(len(offsets), device=offsets.device)[:, None]
        inside = (sources >= 0) & (sources < len(offsets))
        return cls(sources * inside, weights * inside)

    def __matmul__(self, features: Tensor) -> Tensor:
        return embedding_bag(
            self.sources, features.float(), per_sample_weights=self.weights, mode="sum"
        )


def compress(x: Tensor) -> Tensor:
    """Leave small values nearly as they are, and take the root of large ones."""
    return x * (1 + x.abs()).rsqrt()


def _faded(move: Tensor, reach: float) -> Tensor:
    return move / (1 + (move / reach).square())


def _normalised(x: Tensor) -> Tensor:
    return rms_norm(x.float(), x.shape[-1:], eps=1e-6)


def _averages(weights: Tensor, values: Tensor) -> Tensor:
    """Multiply in single precision, also where pretraining runs the layers in half."""
    with torch.autocast(weights.device.type, enabled=False):
        return weights @ values


class _Block(nn.Module):
    """A residual perceptron."""

    def __init__(self, width: int, generator: torch.Generator) -> None:
        super().__init__()
        self.inner, self.outer = Dense(width, width, generator), Dense(width, width, generator, 0)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.outer(silu(self.inner(_normalised(x))))


class LookBack(nn.Module):
    """Two rounds of attention over the occasions.

    In the first, each head averages each base's errors, which gives a corrected candidate and its
    variance. A gate mixes them. The second asks how that very mix would have fared, and whether its
    errors went with its distance from any base.
    """

    def __init__(self, sizes: Sizes, generator: torch.Generator) -> None:
        super().__init__()
        self.sizes, heads, second = sizes, sizes.heads, sizes.second_heads
        width, token, corrected = sizes.width, sizes.token_width, sizes.heads * sizes.bases

        def dense(inputs: int, outputs: int, gain: float = 1.0) -> Dense:
            return Dense(inputs, outputs, generator, gain)

        self.encode, self.ask = dense(sizes.own, sizes.own_width), dense(sizes.own_width, token)
        self.read, self.think = dense(sizes.occasion, token), dense(token, token)
        self.attend = dense(token, 2 * heads)
        self.gather = dense(sizes.own_width + 2 * corrected + heads * (heads + 1), width)
        self.first, self.second = _Block(width, generator), _Block(width, generator)
        self.gate = dense(width, corrected + heads, 0)
        self.caution = nn.Parameter(torch.full((corrected,), 0.5))
        self.ask_again = dense(width, second * (token + 1), 0.1)
        self.gather_again = dense(2 * sizes.bases + 4 * second, width)

    def forward(self, inputs: Inputs) -> Evidence:
        """Return the candidates of each query."""
        if (widths := inputs.widths()) != self.sizes[: len(widths)]:
            raise ValueError(
                f"These weights read inputs of widths {self.sizes[: len(widths)]}, and the code "
                f"makes {widths}. A new base or feature needs new weights: see the model card."
            )
        errors, bases, heads = inputs.errors, inputs.bases[:, None], self.sizes.heads
        slots = torch.arange(errors.shape[1], device=errors.device)
        unused = UNUSED * (slots >= inputs.used[:, None])[:, None].float()
        own = silu(self.encode(inputs.own))
        tokens = (self.read(inputs.occasions) + self.ask(own)[:, None]).relu_()
        tokens = self.think(tokens).relu()
        logits, notes = self.attend(tokens).chunk(2, -1)
        weights = torch.add(unused, logits.mT.float(), alpha=3).softmax(-1)

        squares = errors.square()
        error, concentration = _averages(weights, errors), weights.square().sum(-1, keepdim=True)
        variance = relu(_averages(weights, squares) - error.square()) + (0.01 + 0.3 * concentration)
        log_variance = variance.log().flatten(1)
        found = [compress(bases + error), weights @ notes, (concentration + 0.02).log()]
        state = torch.cat([own, log_variance / 2, *(part.flatten(1) for part in found)], 1)
        state = self.first(self.gather(state).float())
        gates, relative = self.gate(_normalised(state)).float().tensor_split([-heads], 1)
        # An error may be a share of the level: it then grows as the base has since the occasions.
        zero = inputs.zero[..., None]
        then = error[..., CONSTANT, None] - error - zero
        growth = (((bases - zero).abs() + 0.1) / (then.abs() + 0.1)).clamp(max=LARGEST_GROWTH)
        candidates = bases + error * (1 + (relative[..., None] - 1).sigmoid() * (growth - 1))

        gates = (gates - self.caution * log_variance).softmax(-1).view_as(error)
        mix = gates.sum(1, keepdim=True)
        mixed, missed = (mix * bases).sum(-1, keepdim=True), _averages(mix, errors.mT)
        usual = (gates * error).sum((1, 2), keepdim=True)
        asked = self.ask_again(_normalised(state)).view(len(state), self.sizes.second_heads, -1)
        strayed = compress((missed - usual).abs())
        weights = (unused + asked[..., 1:] @ tokens.mT - asked[..., :1] * strayed).softmax(-1)
        miss = (weights * missed).sum(-1, keepdim=True)
        centred = missed - miss
        above = (weights * relu(centred)).sum(-1, keepdim=True)
        noise = (weights * centred.square()).sum(-1, keepdim=True)

        # The regression of the mix's error on its distance from each base, by the first head.
        first, first_noise = weights[:, :1], noise[:, :1]
        mean, product = _averages(torch.cat([first, first * centred[:, :1]], 1), errors).split(1, 1)
        distance = relu(_averages(first, squares) - mean.square() - 2 * product + first_noise)
        slope = (product - first_noise) / (distance + 0.1 * first_noise + 0.02)
        moves = (slope * (mixed - bases - mean + miss[:, :1])).clamp(-LARGEST_MOVE, LARGEST_MOVE)
        concentration = weights.square().sum(-1, keepdim=True)
        again = (noise + 0.01 + 0.3 * concentration).log()
        found = [moves, slope, mixed + miss, again, (above + 0.02).log(), concentration.log()]
        state = state + self.gather_again(compress(torch.cat([x.flatten(1) for x in found], 1)))
        return Evidence(
            self.second(state),
            torch.cat([candidates.flatten(1), (mixed + miss)[..., 0]], 1),
            torch.cat([log_variance, again[..., 0]], 1),
            moves[:, 0],
        )


class Decoder(nn.Module):
    """Passes each series' state along the graphs, gates the candidates, and shapes quantiles."""

    embedding: nn.Parameter  # row 0 is for no label; `fit` adds the others
    gaps: Tensor

    def __init__(self, sizes: Sizes, generator: torch.Generator) -> None:
        super().__init__()
        width, corrected = sizes.width, sizes.heads * sizes.bases + sizes.second_heads
        self.plain = sizes.bases + sizes.linear + 2  # with zero, and the recent values' median
        self.glide = GLIDELayer(width, sizes.message_width, sizes.path_order, silu, generator)
        self.merge = Dense(sizes.message_width, width, generator, 0)  # so it starts switched off
        self.embedding = nn.Parameter(torch.zeros(1, width))
        self.block = _Block(width, generator)
        self.gate = Dense(width, corrected + self.plain, generator, 0)
        self.caution = nn.Parameter(torch.full((corrected,), 0.5))
        leanings = sizes.bases + self.plain + sizes.moves
        self.lean = Dense(width, leanings + sizes.heads, generator, 0)
        self.switch = Dense(width, 1, generator, 0)  # only `fit` trains it
        self.review = Dense(5, width, generator)
        self.shape = Dense(width, 2 * len(LEVELS) + 1, generator, 0)
        self.register_buffer("gaps", torch.tensor(KNOTS).float().diff(), False)
        self.heads, self.bases = sizes.heads, sizes.bases

    def forward(self, evidence: Evidence, inputs: Inputs) -> Tensor:
        """Return (query, level) quantiles. Of the inputs, the occasions are not read."""
        labels = inputs.labels % len(self.embedding)
        state = evidence.state + embedding_bag(labels, self.embedding, mode="sum")
        graphs = map(_Graph.of, inputs.sources.unbind(1), inputs.weights.unbind(1), strict=True)
        state = state + self.merge(self.glide(_normalised(state), *graphs))
        state = _normalised(self.block(state))

        usual = inputs.usual[:, MEDIAN, None]
        plain = torch.cat([inputs.bases, inputs.linear, usual, inputs.zero.clamp(-50, 50)], 1)
        candidates = torch.cat([evidence.candidates, plain], 1)
        gates = self.gate(state) - pad(self.caution * evidence.log_variance, (0, self.plain))
        gates = gates.softmax(-1)
        median = (gates * candidates).sum(1, keepdim=True)
        dissent = (gates * (candidates - median).abs()).sum(1, keepdim=True)
        shares = gates[:, : -self.plain] + 1e-6
        log_width = (shares * evidence.log_variance).sum(1, True) / shares.sum(1, True) / 2

        by_head = evidence.candidates[:, 1 : self.heads * self.bases : self.bases]
        away = 0.1 * _faded(torch.cat([plain, by_head], 1) - median, STALE_DISTANCE)
        leanings = torch.cat([away, 0.3 * evidence.leanings, inputs.moves], 1)
        median = median + 0.3 * (self.lean(state).float() * leanings).sum(1, keepdim=True)

        distances = dissent, (median - inputs.zero).abs().clamp(max=30), (median - usual).abs()
        review = [log_width, compress(median), *((x + 0.05).log() for x in distances)]
        shape = self.shape(silu(state + self.review(torch.cat(review, 1)))).float()
        width = (shape[:, :1] + 0.6 * log_width).clamp(*LOG_WIDTH_LIMITS).exp()
        median = median + 0.2 * width * shape[:, 1:2]
        back = _faded(usual - median, UNUSUAL_DISTANCE)
        median = median + (shape[:, 2:3] - 4).sigmoid() * back
        trailing, weight = inputs.trailing.split(1, 1)
        weight = weight * (self.switch(state).float() + LAGGED_LOGIT).sigmoid()
        median = median + weight * (trailing - median)
        # Each gap between quantiles is a share of the width, and a share of the recent values' gap.
        own, borrowed = shape[:, 3:].chunk(2, 1)
        gaps = width * self.gaps * softplus(2 * own + 0.5)
        gaps = pad((gaps + (2 * borrowed - 3).sigmoid() * inputs.usual.diff()).cumsum(1), (1, 0))
        return median + (gaps - gaps[:, MEDIAN, None])


def _with_rare_moves(quantiles: Tensor, inputs: Inputs) -> Tensor:
    """Take the counted quantiles of a series that rests, unless the network foresees a move."""
    counted, trust = inputs.counted.tensor_split([-1], 1)
    beyond = relu(quantiles - counted)[:, HIGH, None] + relu(counted - quantiles)[:, LOW, None]
    return torch.lerp(quantiles, counted, trust / (1 + beyond.square()))


class Network(nn.Module):
    """Maps :class:`Inputs` to (query, level) quantiles, in each query's unit."""

    reach: Tensor  # how far the training in `fit` moved its own examples' medians
    share: Tensor  # of that training, which its held-out rows have earned

    def __init__(self, sizes: Sizes, generator: torch.Generator) -> None:
        super().__init__()
        self.sizes = sizes
        self.pretrained: Decoder | None = None
        self.look_back, self.decoder = LookBack(sizes, generator), Decoder(sizes, generator)

    def forward(self, inputs: Inputs) -> Tensor:
        """Return the decoder's own quantiles, as training judges them."""
        return self.decoder(self.look_back(inputs), inputs)

    def keep_pretrained(self) -> None:
        """Set a copy of the decoder aside, before it is trained on one table."""
        if self.pretrained is None:
            self.pretrained = copy.deepcopy(self.decoder)
            self.register_buffer("reach", self.decoder.gaps.new_tensor([torch.inf]))
            self.register_buffer("share", self.decoder.gaps.new_zeros(1))

    def decode(self, evidence: Evidence, inputs: Inputs) -> Tensor:
        """Return the quantiles of a forecast, given the evidence.

        One table teaches nothing of what it never held, such as a level shift. So where training
        would move a forecast much further than it moved any example, the pretrained one stands.
        """
        before = (self.pretrained or self.decoder)(evidence, inputs)
        if self.pretrained is None or not self.share:
            return _with_rare_moves(before, inputs)
        quantiles = self.decoder(evidence, inputs)
        strangeness = (quantiles - before)[:, MEDIAN, None] / self.reach
        share = self.share * inputs.familiar / (1 + strangeness**4)
        return _with_rare_moves(torch.lerp(before, quantiles, share), inputs)

    def hidden_matrices(self) -> list[Tensor]:
        """Return the weights that take Muon's steps."""
        look = self.look_back
        blocks = look.first, look.second, self.decoder.block
        layers = [look.encode, look.read, look.think, look.gather, look.gather_again]
        return [one.weight for one in layers + [x for b in blocks for x in (b.inner, b.outer)]]
