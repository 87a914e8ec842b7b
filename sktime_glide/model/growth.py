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

    # Quantiles keep their levels under any rising scale. One scale up is again the unit.
    centre, scale, counts = (part.copy() for part in (units.centre, units.scale, units.counts))
    root_centre, root_scale, inverse = centre[bent], scale[bent], 1 / power[bent]
    roots = root_centre[..., None] + root_scale[..., None] * output.quantiles[bent].cpu().numpy()
    centre[bent], counts[bent] = raised(root_centre, inverse), is_whole(windows[bent])
    scale[bent] = (np.abs(root_centre) + root_scale) ** inverse - np.abs(centre[bent])
    scaled = (raised(roots, inverse) - centre[bent, None]) / scale[bent, None]
    quantiles = output.quantiles.clone()
    quantiles[bent] = torch.from_numpy(scaled).to(quantiles)
    units = units._replace(centre=centre, scale=scale, counts=counts)
    return output._replace(quantiles=quantiles), units
