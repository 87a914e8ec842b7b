"""Fitting the regression graphs: the long-run one, and the gate of the trailing ones."""

import torch
from torch import Tensor

from sktime_glide.nn import LaggedGraph
from sktime_glide.nn.lagged import WIDTHS
from sktime_glide.nn.regression import follow_paths, lag_matrix, sparse_regression
from sktime_glide.optimisation.loop import Trainer, draws, spaced
from sktime_glide.optimisation.optimiser import Optimiser
from sktime_glide.training.core import Core
from sktime_glide.training.windows import Windows

_LONG_RUN_ROWS = 8000
_LONG_RUN_PARENTS = 10
_MAX_LOCAL_LAGS = 3
_GAIN_NEEDED = 0.015  # share of the one-step error that the trailing estimates must remove
_GATE_STEPS, _GATE_BATCH, _GATE_HORIZON = 250, 768, 8


def fit_long_run(core: Core, windows: Windows, origins: Tensor) -> None:
    """Decide which series drift, and regress each on the past of all, or only on its own."""
    plan, stop = core.plan, windows.history.stop
    rows = min(stop - int(origins[0]), _LONG_RUN_ROWS)
    anomalies = windows.anomalies(origins.new_tensor([stop]), rows + 1)[0]
    # One less the lag-1 autocorrelation; a series drifts if its rows cannot tell that from zero.
    reversion = anomalies.diff().square().mean(-1) / (2 * anomalies.var(-1) + 1e-12)
    core.integrated.copy_(((reversion * rows < 25) & (reversion < 0.2))[:, None])

    x = core.drivers(anomalies)
    x = x if plan.dynamic == "lagged" else x[:, None]
    n, sources = x.shape[-2], x.shape[-2] * plan.lags
    moments = x.new_zeros((*x.shape[:-2], sources + n, sources + n), dtype=torch.float64)
    for start in range(0, rows - plan.lags, 1024):
        both = torch.cat(lag_matrix(x[..., start : start + 1024 + plan.lags], plan.lags), -2)
        moments += both @ both.mT
    total = moments[..., sources:, sources:].diagonal(dim1=-1, dim2=-2)[..., None]
    gram, cross = moments[..., :sources, :sources], moments[..., sources:, :sources]
    weights = sparse_regression(gram, cross, total, max(rows - plan.lags, 1), _LONG_RUN_PARENTS)[0]
    if plan.dynamic != "lagged":
        weights = torch.diag_embed(weights[:, 0].T).transpose(0, 1).flatten(1)
    core.long_run.copy_(weights)


def _drivers(core: Core, windows: Windows, origins: Tensor, rows: int, ahead: int) -> Tensor:
    return core.drivers(windows.anomalies(origins + ahead, rows + ahead + 1))


def _pieces(origins: Tensor, lagged: LaggedGraph, n: int) -> tuple[Tensor, ...]:
    return origins.split(max(2**21 // (len(WIDTHS) * (n * (lagged.lags + 1)) ** 2 + 500 * n), 1))


def choose_local_lags(core: Core, windows: Windows, origins: Tensor) -> int:
    """Return the lags at which trailing estimates beat the long-run graph, or 0 if none do."""
    n = core.plan.n_series
    origins = origins[(origins >= origins[0] + WIDTHS[3]) & (origins < windows.history.stop)]
    if n == 1 or len(origins) < WIDTHS[3]:
        return 0
    most = max(min(_MAX_LOCAL_LAGS, 300 // n), 1)
    origins = spaced(origins, max(min(1_500_000 // (n * most) ** 2, 500), 24))
    targets = slice(None, None, -(-n // 96))

    def gain(lags: int) -> float:
        lagged = LaggedGraph(n, lags, torch.Generator()).to(windows.device, torch.float32)
        gains, errors = [], []
        for piece in _pieces(origins, lagged, n):
            x = _drivers(core, windows, piece, lagged.window_length, 1)
            past, truth = x[..., :-1], x[:, None, targets, -1:]
            real = ~windows.target(piece)[:, None, targets, :1].isnan()
            settled = follow_paths(core.long_run, past, 1)[:, None, targets]
            state = lag_matrix(x[..., -lags - 1 :], lags)[0]
            local = lagged.estimates(past, targets)[0] @ state[:, None]
            local = torch.cat([local, (local + settled) / 2], 1)
            errors.append(((truth - settled).abs() * real).mean((2, 3)))
            gains.append(errors[-1] - ((truth - local).abs() * real).mean((2, 3)))
        by_origin = torch.cat(gains)
        assured = by_origin.mean(0) - 2 * by_origin.std(0) / len(by_origin) ** 0.5
        return float(assured.max() / (torch.cat(errors).mean() + 1e-4))

    gains = {most: gain(most)}
    if gains[most] > -_GAIN_NEEDED / 3:
        gains |= {lags: gain(lags) for lags in range(1, most)}
    best = max(gains, key=lambda lags: gains[lags] - 0.002 * lags)
    return best if gains[best] > _GAIN_NEEDED else 0


def affordable_origins(core: Core) -> int:
    """Return at how many origins the lagged graph is estimated for training."""
    return max(min(5_000_000 // (core.plan.n_series**2 * core.plan.local_lags), 6000), 96)


def fit_gate(core: Core, windows: Windows, origins: Tensor, generator: torch.Generator) -> None:
    """Train the lagged graph's gate to mix its estimates' forecasts of the next few rows."""
    lagged, n = core.lagged, core.plan.n_series
    assert lagged is not None
    origins = origins[origins <= windows.history.stop - _GATE_HORIZON]
    origins = spaced(origins, max(affordable_origins(core) // 2, 64))
    parts = []
    for piece in _pieces(origins, lagged, n):
        x = _drivers(core, windows, piece, lagged.window_length, _GATE_HORIZON)
        past, truth = x.tensor_split([-_GATE_HORIZON], -1)
        graphs, evidence = lagged.estimates(past)
        parts.append((evidence, follow_paths(graphs, past[:, None], _GATE_HORIZON), truth))
    evidence, paths, truth = map(torch.cat, zip(*parts, strict=True))
    size = max(_GATE_BATCH // n, 4)
    pool = torch.arange(len(truth), device=truth.device)
    losses = (
        ((lagged.weights(evidence[k]) * paths[k]).sum(1) - truth[k]).abs().mean()
        for k in draws(pool, _GATE_STEPS * size, generator).split(size)
    )
    Trainer(Optimiser(lagged.parameters(), 0.1), 0.01, _GATE_STEPS, False).anneal(
        losses, _GATE_STEPS
    )


@torch.no_grad()
def lagged_graphs(core: Core, windows: Windows, origins: Tensor) -> Tensor:
    """Return the (origin, target, lag * source) lagged graphs."""
    lagged = core.lagged
    assert lagged is not None
    pieces = _pieces(origins, lagged, core.plan.n_series)
    return torch.cat([lagged(_drivers(core, windows, k, lagged.window_length, 0)) for k in pieces])
