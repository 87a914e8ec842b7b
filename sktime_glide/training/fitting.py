"""Training a model from scratch, and continuing on new rows."""

import copy
from dataclasses import replace

import torch
from torch import Tensor

from sktime_glide.frames.buffer import RowBuffer
from sktime_glide.optimisation.loop import Trainer, draws, spaced
from sktime_glide.optimisation.optimiser import Optimiser
from sktime_glide.training.anchor import fit_anchor, fit_widths
from sktime_glide.training.calibration import calibrate, mean_width
from sktime_glide.training.core import Core
from sktime_glide.training.examples import Examples, loss
from sktime_glide.training.model import Model
from sktime_glide.training.plan import Budget, Settings
from sktime_glide.training.preparation import prepare, training_origins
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
def fit(history: RowBuffer, settings: Settings, budget: Budget) -> Model:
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
    table, width = calibrate(core, validation, len(newer)), mean_width(core, validation)
    if final := best * (steps - search) // search:
        origins = _with_recent(pool, split, final * size, _RECENT_SHARE, generator)
        trainer.anneal(examples.losses(origins, size), final)
    # After many passes over few rows, spreads narrow by memory, not by skill: undo that.
    passes = trainer.optimiser.count * size / len(pool)
    table *= max(width / mean_width(core, validation), 1) ** min(passes / _EPOCHS, 1)
    return Model(core, warp, scales, table, trainer.finish())


def _optimiser(core: Core) -> Optimiser:
    trained = [core.network] if core.local is None else [core.network, core.local]
    matrices = [
        weight
        for name, weight in core.network.named_parameters()
        if name.endswith("weight") and not name.startswith(("temporal", "prediction"))
    ]
    return Optimiser((p for module in trained for p in module.parameters()), _DECAY, matrices)


@torch.inference_mode(False)
@torch.enable_grad()
def refine(model: Model, history: RowBuffer, new_rows: int, seed: int, budget: Budget) -> Model:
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
