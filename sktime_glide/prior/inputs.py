"""Windows and their references, as the arrays that the prior's network takes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sktime_glide.prior.config import PriorConfig
from sktime_glide.prior.evidence import judge
from sktime_glide.prior.features import Description
from sktime_glide.references.path import NEARBY, Reference


class PriorInputs(NamedTuple):
    """Arrays or tensors. Forecasts are distances from the window's centre, in its scale."""

    features: Any  # (window, feature)
    default: Any  # (window, step), the forecast that the network corrects
    candidates: Any  # (window, step, candidate), corrections to weigh
    step_features: Any  # (window, step, feature)
    evidence: Any  # (window, reference, feature)
    offers: Any  # (window, reference, step, candidate), the references' corrections
    usable: Any  # (window, reference, step)


class Units(NamedTuple):
    """(window, 1) arrays that turn the network's output into the data's units."""

    centre: np.ndarray
    scale: np.ndarray
    counts: np.ndarray  # whether the window holds only whole numbers from zero up
    rests_on_zero: np.ndarray  # whether it reaches zero and never passes it


def describe(
    windows: np.ndarray,
    steps: np.ndarray,
    period: float,
    references: Sequence[Reference],
    config: PriorConfig,
) -> tuple[PriorInputs, Units]:
    """Describe (window, time) values, each ending on a real one, for (window, step) steps."""
    series = Description(windows, period, config)
    default, candidates, step_features = series.ahead(steps)
    judged = [judge(series, reference, steps, default) for reference in references]
    stacked = [np.stack(part, 1) for part in zip(*judged, strict=True)]
    none = [np.zeros((len(windows), 0), np.float32)] * 3
    window = series.window
    units = Units(
        window.median + window.unit * series.centre,
        window.unit * series.scale,
        window.counts,
        window.positive & window.is_zero.any(1, keepdims=True),
    )
    inputs = PriorInputs(series.features(), default, candidates, step_features, *(stacked or none))
    return inputs, units


def example_inputs(config: PriorConfig) -> PriorInputs:
    """Describe one made-up window, from which the network reads the widths of its inputs."""
    window, steps = np.ones((1, config.shortest_window)), np.ones((1, 1), int)
    reference = Reference(window, np.ones((1, 1, len(NEARBY))), explanatory=False)
    return describe(window, steps, 1, [reference], config)[0]
