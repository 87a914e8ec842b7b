"""The trainable model: a batch becomes candidates, context and graphs, and then a forecast."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from sktime_glide.nn import (
    GLIDENetwork,
    LaggedGraph,
    LocalGraph,
    RandomGraph,
    WindowNorm,
    bound_graph,
)
from sktime_glide.nn.cycles import CYCLES, PAST, CycleProfiles
from sktime_glide.nn.normalisation import rescale
from sktime_glide.nn.regression import follow_paths
from sktime_glide.training import shifts
from sktime_glide.training.plan import Plan
from sktime_glide.training.windows import COVARIATE_PAST, Batch, Windows, repeat_cycle

_HARMONICS = 3
_NEIGHBOUR_LAGS = [-2, -3, -5, -9]


class Inputs(NamedTuple):
    """The network's inputs. No trained weight has touched them, so they are made in bulk."""

    window: Tensor  # normalised
    last: Tensor
    scale: Tensor
    context: Tensor
    candidates: Tensor  # (batch, series, candidate, step), as changes from the last value
    anchor: Tensor  # the candidates' fixed blend, in the same units
    graph_input: Tensor  # the lagged graph itself, or the window of another dynamic graph


class Core(nn.Module):
    """The GLIDE network, together with the graphs and candidate forecasts that feed it."""

    static: Tensor  # (target, source)
    long_run: Tensor  # (target, lag * source), the regression over all training rows
    integrated: Tensor  # (series, 1), whether the regressions see a series' changes
    anchor: Tensor  # (candidate, 1), the blend that the network corrects
    trust: Tensor  # the share of the network's correction that is used
    jump_limits: Tensor  # (width, series, 1), past which a jump may be a level shift
    widths: Tensor  # (series, 1, step), the anchor's usual spread, in spread units
    means: Tensor
    steps: Tensor
    frequencies: Tensor

    def __init__(self, plan: Plan, generator: torch.Generator) -> None:
        super().__init__()
        self.plan = plan
        n, horizon = plan.n_series, plan.horizon
        self.norm = WindowNorm(torch.ones(n))
        by_period = [CycleProfiles(CYCLES[k], match=k == 0) for k in range(len(plan.periods))]
        self.profiles = nn.ModuleList(by_period)
        spans = torch.tensor(sorted({min(plan.memory, int(2 ** (k / 2))) for k in range(4, 20)}))
        means = (torch.arange(plan.memory, 0, -1)[:, None] <= spans) / spans
        self.register_buffer("means", means, False)
        self.register_buffer("steps", torch.arange(1.0, horizon + 1), False)
        waves = [2 * math.pi * (k + 1) / p for p in plan.periods for k in range(_HARMONICS)]
        self.register_buffer("frequencies", torch.tensor(waves).float(), False)

        profiles = sum(one.n_profiles for one in by_period)
        paths = 1 + bool(plan.local_lags)
        n_candidates = 3 + paths + 2 * profiles
        n_context = (
            plan.window
            + len(spans)
            + paths * horizon
            + profiles * (horizon + 4)
            + plan.static * plan.path_order * (len(_NEIGHBOUR_LAGS) + 3)
            + 2 * len(waves)
            + len(plan.known) * COVARIATE_PAST
            + sum(plan.known) * horizon
            + 3
        )
        sizes = (n_context, n_candidates) if plan.use_candidates else (0, 0)
        self.network = GLIDENetwork(
            n, plan.window, horizon, plan.hidden_size, plan.path_order, *sizes, generator
        )
        self.lagged = LaggedGraph(n, plan.local_lags, generator) if plan.local_lags else None
        self.local: nn.Module | None = None
        if plan.dynamic in ("gradient", "raw"):
            self.local = LocalGraph(n, gradient=plan.dynamic == "gradient")
        elif plan.dynamic == "random":
            self.local = RandomGraph(n, generator)
        self.register_buffer("static", torch.zeros((n, n) if plan.static else (0, 0)))
        self.register_buffer("long_run", torch.zeros(n, plan.lags * n))
        self.register_buffer("integrated", torch.zeros(n, 1, dtype=torch.bool))
        self.register_buffer("anchor", torch.zeros(sizes[1], 1))
        self.register_buffer("jump_limits", torch.zeros(len(shifts.WIDTHS), n, 1))
        self.register_buffer("widths", torch.ones(n, 1, horizon))
        self.register_buffer("trust", torch.ones(()))

    def shifts(self, windows: Windows, origins: Tensor) -> dict[int, list[tuple[int, int, float]]]:
        """Return the level shifts behind each origin; the paper's network takes none out."""
        if not self.plan.use_candidates:
            return {}
        return shifts.find_shifts(windows.anomalies(origins, self.plan.memory), self.jump_limits)

    def drivers(self, anomalies: Tensor) -> Tensor:
        """Return what the regression graphs see: anomalies, or changes where they drift."""
        return torch.where(self.integrated, anomalies.diff(), anomalies[..., 1:])

    def _path(self, graph: Tensor, batch: Batch) -> Tensor:
        lags = graph.shape[-1] // graph.shape[-2]
        recent = batch.anomalies[..., -lags - 1 :]
        path = follow_paths(graph, self.drivers(recent), self.plan.horizon)
        return batch.seasonal + torch.where(
            self.integrated, recent[..., -1:] + path.cumsum(-1), path
        )

    def inputs(self, batch: Batch, lagged: Tensor | None = None) -> Inputs:
        """Prepare a batch; ``lagged`` gives its lagged graphs if they are already known."""
        plan = self.plan
        window = batch.window[..., -plan.window :]
        normalised, last, scale = self.norm(window)
        if self.lagged is not None and lagged is None:
            lagged = self.dynamic_by_lag(batch)
        graph_input = window if lagged is None else adjacency(lagged)
        if not plan.use_candidates:
            nothing = window[..., :0]
            return Inputs(normalised, last, scale, nothing, nothing, 0 * last, graph_input)

        centred = batch.window - last
        means = centred[..., -plan.memory :] @ self.means
        paths = [self._path(g, batch) - last for g in (self.long_run, lagged) if g is not None]
        half = max(plan.memory // 2, 1)
        drift = (centred[..., -half:].mean(-1) - centred[..., -2 * half : -half].mean(-1)) / half
        flat = means[..., [min(2, means.shape[-1] - 1), -1], None].expand(-1, -1, -1, plan.horizon)
        candidates = [flat, drift[..., None, None] * self.steps, torch.stack(paths, -2)]
        sized, static = [means, *paths], self.static if plan.static else None
        for profiles, cycles, absent in zip(self.profiles, batch.cycles, batch.absent, strict=True):
            profile = profiles(cycles, batch.window, absent, batch.unlike, static) - last[..., None]
            ahead = repeat_cycle(profile[..., PAST:], plan.horizon)
            change = ahead - profile[..., PAST - 1 : PAST]
            candidates += [ahead, change]
            sized += [change.flatten(2), profile[..., [0, PAST - 4, PAST - 2, PAST - 1]].flatten(2)]
        if plan.static:
            spread = torch.cat([last, centred[..., _NEIGHBOUR_LAGS], paths[0][..., [0, -1]]], -1)
            for _ in range(plan.path_order):
                spread = self.static @ spread
                sized += [spread[..., :1] - last, spread[..., 1:]]

        tiny = 1e-6
        motion = (normalised[..., -8:].diff().abs().mean(-1, keepdim=True) + 0.01).log() / 2
        relative = ((scale + tiny) / (self.norm.typical + tiny)).log().clamp_(max=4)
        context = [normalised, rescale(torch.cat(sized, -1), scale), motion, relative]
        context += [batch.age.log1p() / 2, batch.covariates]
        if plan.periods:
            phase = torch.stack([batch.origins % period for period in plan.periods], -1)
            angle = phase.repeat_interleave(_HARMONICS, -1) * self.frequencies
            waves = torch.cat([angle.sin(), angle.cos()], -1)
            context.append(waves[:, None].expand(-1, plan.n_series, -1))
        scaled = torch.cat(candidates, -2).div_(scale[..., None] + 1e-12)
        anchor = (scaled * self.anchor).sum(-2)
        return Inputs(normalised, last, scale, torch.cat(context, -1), scaled, anchor, graph_input)

    def dynamic(self, inputs: Inputs) -> Tensor | None:
        """Return the graph of the GLIDE layer's dynamic branch."""
        if self.local is not None:
            return self.local(inputs.graph_input)
        if self.lagged is not None:
            return inputs.graph_input
        return adjacency(self.long_run) if self.plan.dynamic else None

    def dynamic_by_lag(self, batch: Batch) -> Tensor:
        """Return the (batch, target, lag * source) dynamic graph, before its lags are summed."""
        if self.local is not None:
            return self.local(batch.window[..., -self.plan.window :])
        if self.lagged is not None:
            return self.lagged(self.drivers(batch.anomalies))
        return self.long_run.expand(len(batch.origins), -1, -1)

    def spread_unit(self, scale: Tensor) -> Tensor:
        """Return the size of errors before training: between a window's scale and the usual one."""
        return (scale * torch.maximum(self.norm.typical, 0.1 * scale)).sqrt()

    def forward(self, inputs: Inputs) -> tuple[Tensor, Tensor, Tensor]:
        """Return the anchor's change from the last value, its correction, and the spreads."""
        extras = (inputs.context, inputs.candidates) if self.plan.use_candidates else ()
        static = self.static if self.plan.static else None
        correction, spread = self.network(inputs.window, static, self.dynamic(inputs), *extras)
        scale = inputs.scale
        unit = self.spread_unit(scale)[..., None] * self.widths
        return inputs.anchor * scale, correction * scale, spread * unit


def adjacency(regression: Tensor) -> Tensor:
    """Sum a (..., target, lag * source) graph over its lags, and bound it."""
    return bound_graph(regression.unflatten(-1, (-1, regression.shape[-2])).sum(-2))
