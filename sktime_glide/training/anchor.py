"""The closed-form forecast, and its spreads, that the network starts from."""

import torch
from torch import Tensor

from sktime_glide.nn.regression import sparse_regression
from sktime_glide.optimisation.loop import spaced
from sktime_glide.training.examples import Examples


@torch.no_grad()
def fit_anchor(examples: Examples, origins: Tensor) -> None:
    """Blend the few candidates that clearly beat the last value; on a random walk, none."""
    core, plan = examples.core, examples.core.plan
    sample = spaced(origins, max(60_000 // (plan.n_series * plan.horizon), 32))
    columns = []
    for chunk in examples.windows.chunks(sample):
        inputs, change, seen = examples.at(chunk)
        scale = inputs.scale[..., None]
        both = torch.cat([inputs.candidates * scale, change[..., None, :]], -2)
        columns.append((both * seen[..., None, :] * (scale + 1e-4).rsqrt()).mT.flatten(0, 2))
    table = torch.cat(columns).double()
    # Neighbouring origins share their errors as far as changes over the horizon are smooth.
    recent = examples.windows.values[:, -min(len(origins), 2000) - plan.horizon - 1 :]
    changes = recent[:, plan.horizon :] - recent[:, : -plan.horizon]
    rough = float(changes.diff().square().mean() / (4 * changes.var(-1).mean() + 1e-12))
    share = max(rough / max(1 - rough, 0.5), 2 / (plan.horizon + 1))
    independent = min(len(sample), min(share, 1) * len(origins)) * plan.n_series**0.5
    weight = torch.ones_like(table[:, :1])
    for _ in range(3):  # reweighted least squares, which tends to the least absolute error
        moments = table.T @ (table * weight)
        gram, cross, total = moments[:-1, :-1], moments[-1:, :-1], moments[-1:, -1:]
        blend = sparse_regression(gram, cross, total, independent, 4)[0].T
        error = (table[:, -1:] - table[:, :-1] @ blend).abs()
        weight = 1 / (error + error.mean() + 1e-12)
    core.anchor.copy_(blend * (error.mean() < 0.99 * table[:, -1].abs().mean()))


@torch.no_grad()
def fit_widths(examples: Examples, origins: Tensor) -> None:
    """Start the spreads at the anchor's errors: a size for each series times one for each step."""
    core, sizes, counts = examples.core, [], []
    for chunk in examples.windows.chunks(spaced(origins, max(3000 // core.plan.n_series, 32))):
        inputs, change, seen = examples.at(chunk)
        unit = core.spread_unit(inputs.scale) + 1e-12
        sizes.append(
            (((change - inputs.anchor * inputs.scale).abs() / unit).clamp(max=10) * seen).sum(0)
        )
        counts.append(seen.sum(0))
    size, count = torch.stack(sizes).sum(0), torch.stack(counts).sum(0)
    overall = (size.sum() + 1) / (count.sum() + 1)
    by_series, by_step = (
        (size.sum(k, keepdim=True) + 10 * overall) / (count.sum(k, keepdim=True) + 10)
        for k in (1, 0)
    )
    # A normal error's 90% quantile is 1.6 times its mean size.
    core.widths.copy_((1.6 * by_series * by_step / overall)[:, None])
