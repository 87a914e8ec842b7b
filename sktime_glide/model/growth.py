"""The prior on windows that grow steadily. It damps a curved trend, but follows a straight one."""

import numpy as np
import torch

from sktime_glide.preprocessing.growth import raised, straightening_power
from sktime_glide.preprocessing.windows import is_whole
from sktime_glide.prior.inputs import PriorInputs, Units, describe
from sktime_glide.prior.network import PriorNetwork, PriorOutput
from sktime_glide.references.path import Reference


def forecast_windows(
    prior: PriorNetwork,
    windows: np.ndarray,
    steps: np.ndarray,
    period: float,
    references: list[Reference],
) -> tuple[PriorOutput, Units]:
    """Run the prior on (window, time) values, each under the root that straightens its growth."""
    power, device = straightening_power(windows, period), prior.read_series.weight.device
    rooted = [
        one._replace(past=raised(one.past, power), future=raised(one.future, power))
        for one in references
    ]
    inputs, units = describe(raised(windows, power), steps, period, rooted, prior.config)
    output = prior(PriorInputs(*(torch.from_numpy(array).to(device) for array in inputs)))
    if not len(bent := np.flatnonzero(power != 1)):
        return output, units

    # Quantiles keep their levels under any rising scale. The new units are the root's tangent.
    centre = raised(units.centre, 1 / power)
    scale, counts, quantiles = units.scale.copy(), units.counts.copy(), output.quantiles.clone()
    scale[bent] *= centre[bent] / (power * units.centre)[bent]
    counts[bent] = is_whole(windows[bent])
    roots = units.centre[bent, None] + units.scale[bent, None] * quantiles[bent].cpu().numpy()
    values = raised(roots, 1 / power[bent])
    quantiles[bent] = torch.from_numpy((values - centre[bent, None]) / scale[bent, None]).to(
        quantiles
    )
    return output._replace(quantiles=quantiles), units._replace(
        centre=centre, scale=scale, counts=counts
    )
