"""How much the graphs and the local network count, by errors on rows that they never saw."""

import numpy as np
import torch

from sktime_glide.prior.config import LEVELS, MEDIAN
from sktime_glide.training.examples import Examples

LOCAL_SHARES = (0.0, 0.25, 0.5, 0.75, 1.0)
DOUBT = 0.5  # standard errors by which a share's gain is marked down
FEW_ORIGINS = 6.0  # with this few independent origins, it is marked down twice as much
CLEAR_GAIN = 4.0  # as a multiple of that markdown
UNSURE_SHARE, USUAL_SHARE = 0.5, 0.75
GRAPH_SHARE, GRAPH_SHARE_LIMITS = 0.5, (0.0, 1.0)  # before any evidence
# The precision with which that guess holds the table's share, and the table's a series' share.
POOLED_PRECISION, SERIES_PRECISION = 4.0, 12.0
PASSES, SMALL_RESIDUAL = 5, 0.3  # of reweighting; in deviations, below which it counts as squared
NORMAL_WIDTH = 1.68  # deviations between the 20% and 80% quantiles
LEAST_DEVIATION, LARGEST_WEIGHT = 0.1, 4  # in the window's scales; in the series' mean weights


def graph_shares(examples: Examples, independent: float) -> np.ndarray:
    """Return (series, proposal): the multiples of the proposals that best cut the prior's errors.

    It is a robust regression for the whole table, then one for each series that is shrunk to it.
    ``independent`` is how many separate origins the examples are worth.
    """
    quantiles, (actual, weights, _) = examples.batch.quantiles, examples.truth
    width = quantiles[..., LEVELS.index(0.8)] - quantiles[..., LEVELS.index(0.2)]
    deviation = (width / NORMAL_WIDTH + 1e-6).clamp(min=LEAST_DEVIATION)
    error = ((actual - quantiles[..., MEDIAN]) / deviation).transpose(0, 1).flatten(1).double()
    x = (examples.batch.proposals / deviation[..., None]).transpose(0, 1).flatten(1, 2).double()
    weights = weights * deviation
    weights = (weights / (weights.mean((0, 2), keepdim=True) + 1e-9)).clamp(max=LARGEST_WEIGHT)
    weights = weights.transpose(0, 1).flatten(1)
    weights = weights * min(independent / len(quantiles), 1) / quantiles.shape[2] ** 0.5
    identity = torch.eye(x.shape[-1], dtype=x.dtype, device=x.device)
    shares = x.new_full((len(x), x.shape[-1], 1), GRAPH_SHARE)
    for _ in range(PASSES):
        residual = error - (x @ shares)[..., 0]
        weighted = x * (weights / (SMALL_RESIDUAL + residual.abs()))[..., None]
        gram, cross = weighted.mT @ x, weighted.mT @ error[..., None]
        pooled = torch.linalg.solve(
            gram.sum(0) + POOLED_PRECISION * identity, cross.sum(0) + POOLED_PRECISION * GRAPH_SHARE
        )
        pooled = pooled.clamp(*GRAPH_SHARE_LIMITS)
        shares = torch.linalg.solve(
            gram + SERIES_PRECISION * identity, cross + SERIES_PRECISION * pooled
        )
        shares = shares.clamp(*GRAPH_SHARE_LIMITS)
    return shares[..., 0].cpu().numpy()


def share_losses(examples: Examples, corrected: torch.Tensor) -> np.ndarray:
    """Return (origin, 1 + share): each origin, and its loss with each share of a correction."""
    losses = [examples.losses(examples.batch.quantiles.lerp(corrected, k)) for k in LOCAL_SHARES]
    return torch.stack([examples.origins.double(), *(x.double() for x in losses)], 1).cpu().numpy()


def no_evidence() -> np.ndarray:
    """Return what :func:`share_losses` gives for no origins."""
    return np.zeros((0, 1 + len(LOCAL_SHARES)))


def rows_spanned(evidence: np.ndarray) -> float:
    """Return the rows from the oldest origin of the evidence to its newest."""
    return float(np.ptp(evidence[:, 0]))


def local_share(evidence: np.ndarray, independent: float) -> float:
    """Raise the share for as long as each rise gains more than chance could give it.

    The network goes on to train on the held-out rows, so some rises after the first need only do no
    clear harm: those up to ``USUAL_SHARE`` if the first is a clear gain, or else up to
    ``UNSURE_SHARE``, which is then the most.
    """
    if len(evidence) < 2:
        return 0.0
    gains, independent = -np.diff(evidence[:, 1:]), min(independent, len(evidence))
    doubt = DOUBT * (1 + FEW_ORIGINS / independent) * gains.std(0, ddof=1) / independent**0.5
    if gains[:, 0].mean() > CLEAR_GAIN * doubt[0]:
        doubt[: LOCAL_SHARES.index(USUAL_SHARE)] *= -1
    else:
        doubt[1:] *= -1
        doubt[LOCAL_SHARES.index(UNSURE_SHARE) :] = np.inf
    return LOCAL_SHARES[int(np.append(gains.mean(0) > doubt, False).argmin())]
