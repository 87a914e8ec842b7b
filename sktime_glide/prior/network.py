"""The prior: one series and its references to quantiles, at any step."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from sktime_glide.nn.blocks import GatedBlock, compress
from sktime_glide.nn.dense import Dense
from sktime_glide.prior.config import LEVELS, MEDIAN, PriorConfig
from sktime_glide.prior.evidence import N_DETAILS
from sktime_glide.prior.inputs import PriorInputs, example_inputs

GATE_GAIN, OUTPUT_GAIN = 0.1, 0.3  # keep the first steps of training gentle
LOG_GAP_START, LOG_GAP_LIMITS = -0.8, (-9.0, 7.0)  # of the gaps between adjacent quantiles
BID_START = -1.0  # the logarithm of a reference's weight against the series' own, untrained
LARGEST_CANDIDATE = 3000.0


class PriorOutput(NamedTuple):
    """A forecast in the window's own units, and the hidden states behind it."""

    quantiles: Tensor  # (window, step, level)
    series_state: Tensor  # (window, feature)
    step_state: Tensor  # (window, step, feature)
    offers: Tensor  # (window, reference, step), each reference's forecast less the median


class PriorNetwork(nn.Module):
    """Weighs candidate forecasts, and spreads quantiles around the result.

    An encoder reads the series. One decoder, shared by all steps, gates the series' own
    candidates. Each reference goes through one shared branch that gates its candidates and bids
    for a share. So no weight depends on the horizon, the period or the number of references.
    """

    def __init__(self, config: PriorConfig, generator: torch.Generator) -> None:
        super().__init__()
        self.config, sizes = config, PriorInputs(*(x.shape[-1] for x in example_inputs(config)))
        wide, step, narrow = config.series_width, config.step_width, config.reference_width

        def blocks(width: int, count: int) -> nn.Sequential:
            return nn.Sequential(*(GatedBlock(width, generator) for _ in range(count)))

        self.read_series = Dense(sizes.features, wide, generator)
        self.read_evidence = Dense(sizes.evidence, step, generator)
        self.series_to_evidence = Dense(wide, step, generator)
        self.weigh_evidence = blocks(step, 1)
        self.evidence_to_series = Dense(step, wide, generator)
        self.encoder = blocks(wide, config.series_blocks)
        self.series_to_step = Dense(wide, step, generator)
        self.read_step = Dense(sizes.candidates + sizes.step_features, step, generator)
        self.evidence_to_offer = Dense(step, narrow, generator)
        self.read_offer = Dense(sizes.offers, narrow, generator)
        self.offer_to_step = Dense(narrow, step, generator)
        self.decoder = blocks(step, config.step_blocks)
        self.step_to_offer = Dense(step, narrow, generator)
        self.weigh_offer = Dense(narrow, narrow, generator)
        self.output = nn.ModuleDict(
            {
                "gates": Dense(step, sizes.candidates, generator, gain=0),
                "quantiles": Dense(step, len(LEVELS) + 1, generator, gain=0),
                "offers": Dense(narrow, sizes.offers + N_DETAILS + 2, generator, gain=0),
            }
        )

    def forward(self, inputs: PriorInputs) -> PriorOutput:
        """Forecast every (window, step)."""
        series, has_references = self.read_series(compress(inputs.features)), inputs.usable.numel()
        step = self.read_step(compress(torch.cat([inputs.candidates, inputs.step_features], -1)))
        if has_references:
            usable = inputs.usable[..., None]
            evidence = self.read_evidence(compress(inputs.evidence))
            evidence = self.weigh_evidence(evidence + self.series_to_evidence(series)[:, None])
            series = series + _strongest(self.evidence_to_series, evidence, usable.amax(2))
            offer = self.evidence_to_offer(evidence)[:, :, None]
            offer = offer + self.read_offer(compress(inputs.offers))
            step = step + _strongest(self.offer_to_step, offer, usable)
        state = self.series_to_step(self.encoder(series))
        step = self.decoder(step + state[:, None])

        gates = self.output["gates"](step).float()
        candidates = inputs.candidates.clamp(-LARGEST_CANDIDATE, LARGEST_CANDIDATE)
        own = GATE_GAIN * (gates * candidates).sum(-1)
        offers = own[:, None, :][:, :0]
        if has_references:
            offer = functional.silu(offer + self.step_to_offer(step)[:, None])
            offer = self.output["offers"](offer + functional.silu(self.weigh_offer(offer))).float()
            offer, detail_gates = offer.tensor_split([-N_DETAILS], -1)
            offers = inputs.offers[..., 0] + GATE_GAIN * (offer[..., 2:] * inputs.offers).sum(-1)
            offers = (offers + OUTPUT_GAIN * offer[..., 1] * own[:, None]) * inputs.usable
            bids = (offer[..., 0] + BID_START).clamp(-15, 15).exp() * inputs.usable
            offers = offers - own[:, None] * inputs.usable
            mixed = (bids * offers).sum(1) / (1 + bids.sum(1))
            # A reference can be wrong in its level and still be right in its sharp turns.
            details = OUTPUT_GAIN * (detail_gates * inputs.offers[..., -N_DETAILS:]).sum(-1)
            mixed = mixed + (details * inputs.usable).sum(1) / inputs.usable.sum(1).clamp(min=1)
            own, offers = own + mixed, (offers - mixed[:, None]) * inputs.usable
        shape = OUTPUT_GAIN * self.output["quantiles"](step).float()
        gaps = (shape[..., 2:] + shape[..., 1:2] + LOG_GAP_START).clamp(*LOG_GAP_LIMITS).exp()
        inner = gaps[..., MEDIAN - 1 : MEDIAN + 1].sum(-1).detach()
        median = inputs.default + own + shape[..., 0] * inner
        return PriorOutput(quantiles_around(median, gaps), state, step, offers)


def quantiles_around(median: Tensor, gaps: Tensor) -> Tensor:
    """Return (..., level) quantiles from the positive gaps between adjacent ones."""
    distance = functional.pad(gaps, (1, 0)).cumsum(-1)
    return distance - distance[..., MEDIAN, None] + median[..., None]


def interval_width(quantiles: Tensor) -> Tensor:
    """Return the (..., 1) width of the 80% interval."""
    return quantiles[..., LEVELS.index(0.9), None] - quantiles[..., LEVELS.index(0.1), None]


def _strongest(layer: Dense, states: Tensor, usable: Tensor) -> Tensor:
    """Pool the references' states by their maximum, which repeating one does not change."""
    return (functional.relu(states) * usable.to(states.dtype)).amax(1) @ layer.weight
