"""The scales, plan and fixed graphs, which are settled before anything is trained."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from sktime_glide.frames.buffer import RowBuffer
from sktime_glide.graphs.static import static_graph
from sktime_glide.nn.lagged import WIDTHS
from sktime_glide.preprocessing.periods import find_periods
from sktime_glide.preprocessing.scaling import location_and_scale, standardise
from sktime_glide.training.core import Core
from sktime_glide.training.effects import direct_effects
from sktime_glide.training.plan import Plan, Settings
from sktime_glide.training.regressions import choose_local_lags, fit_long_run
from sktime_glide.training.shifts import jump_limits
from sktime_glide.training.windows import Scales, Windows

MAX_HORIZON = 336
_WINDOW, _MEMORY = 32, 336
_LONG_RUN_SOURCES = 600
_JUMP_CELLS = 4_000_000


def fit_scales(history: RowBuffer, known: np.ndarray) -> tuple[Scales, np.ndarray]:
    """Return the scales, and the standardised rows free of the covariates' direct effect."""
    mean, scale = location_and_scale(history.values)
    z = standardise(history.values, mean, scale)
    raw = history.covariates[: len(z)]
    centre, spread = location_and_scale(raw)
    x = standardise(raw, centre, spread)
    pairs = np.ma.masked_invalid(x[1:] * x[:-1])
    persistence = np.ma.filled(pairs.mean(axis=0), 0).clip(0, 1) if x.size else centre
    scales = Scales(mean, scale, centre, spread, persistence, np.empty(0))
    ahead = scales.covariates(raw)[..., known]
    scales = scales._replace(slopes=direct_effects(z, ahead))
    if known.any():
        z -= scales.effect(ahead)
    return scales, z


def _plan(z: np.ndarray, n_instances: int, settings: Settings) -> Plan:
    rows, n = z.shape
    horizon = min(settings.horizon, rows // 2, MAX_HORIZON)
    periods = settings.periods if settings.use_candidates else []
    return Plan(
        n_series=n,
        n_instances=n_instances,
        horizon=horizon,
        window=settings.window_length or max(min(_WINDOW, rows // 4), 2),
        memory=max(min(_MEMORY, rows // 3), 2),
        periods=find_periods(z, settings.period_hints) if periods is None else periods,
        known=settings.known.tolist(),
        hidden_size=settings.hidden_size,
        path_order=settings.path_order,
        static=settings.static_graph is not None,
        dynamic=settings.dynamic_graph,
        use_candidates=settings.use_candidates,
        lags=max(min(_LONG_RUN_SOURCES // n, max(24, min(horizon, 48)), rows // 6), 1),
        local_lags=0,
    )


def training_origins(windows: Windows) -> Tensor:
    """Return the origins that have enough rows behind them, and a real value ahead."""
    plan, history = windows.plan, windows.history
    rows = len(history.values)
    warm_up = max(min(max([plan.window, *plan.periods[:1]]), rows // 3), 1)
    origins = np.arange(warm_up, rows)
    seen = np.append(0, np.cumsum(~np.isnan(history.values).all(axis=1)))
    useful = origins[seen[(origins + plan.horizon).clip(max=rows)] > seen[origins]]
    return torch.as_tensor(history.start + (useful if len(useful) else origins)).to(windows.device)


@torch.no_grad()
def prepare(
    history: RowBuffer, settings: Settings, device: torch.device, generator: torch.Generator
) -> tuple[Core, Scales, Windows]:
    """Resolve the plan, and build an untrained core with its scales and fixed graphs."""
    scales, z = fit_scales(history, settings.known)
    plan = _plan(z, history.covariates.shape[1], settings)
    # Laid out for the longest reach that the lagged graph could turn out to need.
    widest = replace(plan, local_lags=3 * (plan.dynamic == "lagged" and len(z) > WIDTHS[3]))
    windows = Windows(history, widest, scales, device)
    origins = training_origins(windows)

    core = Core(plan, generator).to(device, torch.float32)
    filled = windows.values[:, widest.reach :]
    span = min(max(plan.horizon, 12), len(z) // 2)
    typical = (filled[:, span:] - filled[:, :-span]).abs_().mean(-1)
    core.norm.typical[:, 0] = torch.maximum(typical, filled.diff().abs_().mean(-1))
    if settings.static_graph is not None:
        graph = static_graph(settings.static_graph, z, settings.n_neighbors, settings.seed)
        core.static.copy_(torch.from_numpy(graph))
    older = torch.tensor([history.stop - plan.memory], device=device)
    rows = min(len(z) - plan.memory - int(origins[0] - history.start), _JUMP_CELLS // len(filled))
    core.jump_limits.copy_(jump_limits(windows.anomalies(older, max(rows, 1))[0]))
    fit_long_run(core, windows, origins)
    if plan.dynamic == "lagged" and (lags := choose_local_lags(core, windows, origins)):
        settled = core
        core = Core(replace(plan, local_lags=lags), generator).to(device, torch.float32)
        for name in ("norm.typical", "static", "long_run", "integrated", "jump_limits"):
            core.get_buffer(name).copy_(settled.get_buffer(name))
    windows.plan = core.plan
    return core, scales, windows
