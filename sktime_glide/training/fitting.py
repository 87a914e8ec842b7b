"""Training a model from scratch, and continuing on new rows."""

import copy
from dataclasses import replace

import numpy as np
import torch
from scipy.special import stdtrit
from torch import Tensor

from sktime_glide.training.calibration import error_table
from sktime_glide.training.core import Core
from sktime_glide.training.examples import Example, Examples, loss
from sktime_glide.training.history import History
from sktime_glide.training.loop import Trainer, draws, spaced
from sktime_glide.training.model import Model
from sktime_glide.training.optimiser import Optimiser
from sktime_glide.training.plan import Budget, Settings
from sktime_glide.training.preparation import fit_anchor, fit_widths, prepare, training_origins
from sktime_glide.training.regressions import affordable_origins, fit_gate
from sktime_glide.training.shifts import without_shifts
from sktime_glide.training.warp import Warp

MAX_STEPS = 600
UPDATE_STEPS = 40
_WINDOWS_A_BATCH = 512  # origins times series
_EPOCHS = 12
_DECAY = 0.1
_SEARCH_SHARE = 0.6  # of the steps, at most, are taken before the validation rows join in
_VALIDATION_ROWS, _VALIDATION_WINDOWS = 4000, 8000
_RECENT_SHARE = 0.25


def _batch_size(core: Core, budget: Budget, origins: int) -> int:
    default = max(min(_WINDOWS_A_BATCH // core.plan.n_series, 128), 6)
    return min(budget.batch_size or default, origins)


def _with_recent(
    pool: Tensor, since: int, count: int, share: float, generator: torch.Generator
) -> Tensor:
    """Draw origins from the whole pool, but ``share`` of them from row ``since`` on."""
    recent = pool[pool >= min(since, int(pool[-1]))]
    extra = min(int(share * count), 2 * len(recent))
    both = torch.cat([draws(pool, count - extra, generator), draws(recent, extra + 1, generator)])
    return draws(both, count, generator)


@torch.inference_mode(False)
@torch.enable_grad()
def fit(history: History, settings: Settings, budget: Budget) -> Model:
    """Search on the older rows, calibrate on the newest, then finish training on all of them."""
    generator = torch.Generator().manual_seed(settings.seed)
    # A covariate's effect is additive in the data's own units, so it rules the warp out.
    warp = Warp.fit(history.values, allowed=settings.use_candidates and not settings.known.any())
    history = warp.history(history)
    core, scales, windows = prepare(history, settings, torch.device(budget.device), generator)
    if shifts := core.shifts(windows, torch.tensor([history.stop], device=windows.device)):
        # Forecasts will take this shift out of what they read, so training does too.
        history = without_shifts(history, shifts[0], scales.scale)[0]
        core, scales, windows = prepare(history, settings, windows.device, generator)
    plan, pool = core.plan, training_origins(windows)
    held = min(max(int(budget.validation_fraction * len(pool)), plan.horizon), _VALIDATION_ROWS)
    split = int(pool[-max(min(held, len(pool) // 2), 1)])
    older, newer = pool[pool < split], pool[pool >= split]
    older = older if len(older) else newer
    checked = spaced(newer, max(_VALIDATION_WINDOWS // plan.n_series, 48))
    if core.lagged is not None:
        fit_gate(core, windows, older, generator)
        older, checked = (spaced(part, affordable_origins(core)) for part in (older, checked))
        pool = torch.cat([older, checked])
    examples = Examples(core, windows, pool)
    if plan.use_candidates:
        fit_anchor(examples, older)
    fit_widths(examples, older)
    validation = [examples.at(chunk) for chunk in windows.chunks(checked)]

    size = _batch_size(core, budget, len(older))
    # Many series make each batch larger, so fewer steps do.
    most = int(MAX_STEPS * min(_WINDOWS_A_BATCH / (size * plan.n_series), 1) ** 0.3)
    steps = budget.max_steps or min(max(_EPOCHS * len(pool) // size, 80), most)
    search = max(int(_SEARCH_SHARE * steps), 1)
    trainer = Trainer(_optimiser(core), budget.learning_rate, steps, budget.verbose)
    best = trainer.until_no_better(
        examples.losses(draws(older, search * size, generator), size, split),
        lambda: (
            float(torch.stack([loss(core, one) * len(one.seen) for one in validation]).sum())
            / len(checked)
        ),
        search,
        every=-(-search // 6),
        patience=2,
    )
    table, width = _calibrate(core, validation, len(newer)), _width(core, validation)
    if final := best * (steps - search) // search:
        origins = _with_recent(pool, split, final * size, _RECENT_SHARE, generator)
        trainer.anneal(examples.losses(origins, size), final)
    # After many passes over few rows, spreads narrow by memory, not by skill: undo that.
    passes = trainer.optimiser.count * size / len(pool)
    table *= max(width / _width(core, validation), 1) ** min(passes / _EPOCHS, 1)
    return Model(core, warp, scales, table, trainer.finish())


@torch.no_grad()
def _width(core: Core, validation: list[Example]) -> float:
    return sum(float(core(one.inputs)[2].sqrt().sum()) for one in validation) ** 2 + 1e-30


def _optimiser(core: Core) -> Optimiser:
    trained = [core.network] if core.local is None else [core.network, core.local]
    matrices = [
        weight
        for name, weight in core.network.named_parameters()
        if name.endswith("weight") and not name.startswith(("temporal", "prediction"))
    ]
    return Optimiser((p for module in trained for p in module.parameters()), _DECAY, matrices)


@torch.no_grad()
def _calibrate(core: Core, validation: list[Example], rows: int) -> np.ndarray:
    """Set how far the network is trusted, and tabulate its errors, on rows it has not seen."""
    plan = core.plan
    parts = [(*core(one.inputs), one.change, one.seen) for one in validation]
    anchor, correction, spread, change, seen = map(torch.cat, zip(*parts, strict=True))
    miss, shares = change - anchor, torch.linspace(0, 1, 5, device=seen.device)
    errors = torch.stack([((miss - k * correction).abs() * seen).mean((1, 2)) for k in shares])
    independent = min(len(seen), max(2 * rows / (plan.horizon + 1), 1))
    if plan.use_candidates and not core.anchor.any():
        # Nothing simple beat the last value, so the network must do so beyond doubt.
        gain = errors[0] - errors[-1]
        doubt = gain.std().nan_to_num(torch.inf) / independent**0.5 + 0.003 * errors[0].mean()
        needed = stdtrit(max(independent - 1, 1), 0.975)
        core.trust.copy_((gain.mean() / (doubt + 1e-12) - needed).clamp(0, 1))
    elif plan.use_candidates:
        means = errors.mean(1)
        core.trust.copy_(shares[means <= 1.005 * means.min()].max())

    error = miss - core.trust * correction
    side = torch.where(error < 0, spread[..., 0, :], spread[..., 1, :])
    # A series that stands still, such as solar power at night, says nothing about the others.
    informative = (seen > 0) & (side > 0) & change.any(-1, keepdim=True)
    scores = (error / side)[informative].double().cpu().numpy()
    # The fewer the held-out horizons, the less of the future's variety they have shown.
    caution = (1 + 2 / independent) ** 0.5
    return caution * error_table(scores, independent * (plan.n_series * plan.horizon) ** 0.5)


@torch.inference_mode(False)
@torch.enable_grad()
def refine(model: Model, history: History, new_rows: int, seed: int, budget: Budget) -> Model:
    """Continue from the model's weights for a few gentle steps, with stress on the new rows."""
    core = copy.deepcopy(model.core)
    generator = torch.Generator().manual_seed(seed + history.stop)
    windows = model.windows(history, history.start)
    pool = training_origins(windows)
    size = _batch_size(core, budget, len(pool))
    steps = min(1 + 4 * new_rows // size, UPDATE_STEPS, budget.max_steps or UPDATE_STEPS)
    since = history.stop - new_rows - core.plan.horizon
    origins = _with_recent(pool, since, steps * size, 0.5, generator)
    examples = Examples(core, windows, origins.unique())
    trainer = Trainer(_optimiser(core), budget.learning_rate, steps, budget.verbose)
    trainer.anneal(examples.losses(origins, size), steps, start=0.3)
    trainer.finish()
    return replace(model, core=core)
