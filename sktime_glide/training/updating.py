"""Going on from a fitted model: training on new rows, and taking in new series."""

import copy
from dataclasses import replace

import numpy as np
import torch

from sktime_glide.frames.buffer import RowBuffer, taken
from sktime_glide.model.fitted import Calendar, FittedModel
from sktime_glide.model.graph_stage import MAX_TRAILING_SERIES
from sktime_glide.model.local import Correction
from sktime_glide.preprocessing.windows import spaced
from sktime_glide.training.examples import make_examples
from sktime_glide.training.local import LocalTraining, batch_size
from sktime_glide.training.settings import TrainingOptions
from sktime_glide.training.shares import local_share, rows_spanned
from sktime_glide.training.split import independent_origins, useful_origins

UPDATE_STEPS, UPDATE_RATE = 40, 0.25  # the rate is a share of the peak
PASSES = 4  # over the new rows
UPDATE_WINDOWS, FEWEST_ORIGINS = 4000, 4
NEW_SHARE = 0.5  # of the origins that are trained on
KEPT_EVIDENCE = 1000  # origins


def refine(
    model: FittedModel, rows: RowBuffer, calendar: Calendar, new_rows: int, options: TrainingOptions
) -> FittedModel:
    """Judge the network on the new rows, then train it on them for a few gentle steps."""
    predictor, n = model.predictor, rows.values.shape[1]
    config, seed = predictor.config, [predictor.config.seed, abs(rows.stop)]
    rng = np.random.default_rng(seed)
    generator = torch.Generator().manual_seed(int(rng.integers(2**32)))
    since = rows.stop - new_rows - config.horizon + 1
    earliest = rows.start + config.context * (rows.start > config.fit_start)
    pool = useful_origins(
        rows, max(min(since, rows.stop - config.graph_stride), earliest), config.horizon
    )
    size = batch_size(options, n, len(pool))
    steps = min(1 + PASSES * new_rows // size, UPDATE_STEPS, options.max_steps or UPDATE_STEPS)
    count = max(min(steps * size, UPDATE_WINDOWS // n), FEWEST_ORIGINS) // 2
    parts = (spaced(part, count) for part in (pool, pool[pool >= since]))
    with model.reading(rows, calendar) as source:
        log = model.logged(source, np.array([rows.stop]))
        examples = make_examples(predictor, source, np.union1d(*parts), rng)
        examples = examples._replace(batch=predictor.with_graphs(examples.batch))
        assert predictor.local is not None
        local = copy.deepcopy(predictor.local)
        training = LocalTraining(
            local, predictor.layer_static(predictor.static), size, generator, options, steps
        )
        evidence, share = model.evidence, predictor.local_share
        everything = torch.arange(len(examples.origins), device=predictor.device)
        unseen = everything[examples.origins >= model.trained_until]
        if config.use_prior and len(unseen):
            fresh = training.evidence(examples.take(unseen))
            evidence = np.concatenate([evidence, fresh])[-KEPT_EVIDENCE:]
            share = local_share(
                evidence, independent_origins(rows_spanned(evidence), config.horizon)
            )
        local.note(examples.batch)
        recent = everything[examples.origins >= min(since, int(examples.origins[-1]))]
        order = training.order_stressing(everything, recent, NEW_SHARE, steps)
        with torch.enable_grad():
            training.trainer.anneal(training.losses(examples, order), steps, start=UPDATE_RATE)
        training.trainer.finish()
    changed = replace(
        model,
        predictor=replace(predictor, local=local, local_share=share),
        log=log.until(rows.stop, model.schedule.steps) if config.known else log,
        trained_until=max(rows.stop, model.trained_until),
        evidence=evidence,
    )
    return changed.remembering(source.memo)


def can_regroup(model: FittedModel, n_series: int) -> bool:
    """Tell whether new series can join without training from scratch."""
    predictor = model.predictor
    flexible = predictor.local is not None and predictor.local.takes_any_series
    return flexible and (predictor.lagged is None or n_series <= MAX_TRAILING_SERIES)


def regroup(model: FittedModel, positions: np.ndarray, bounds: np.ndarray) -> FittedModel:
    """Keep the series at these old positions; -1 gives a new one, which starts as the average."""
    predictor, new = model.predictor, positions < 0
    assert isinstance(predictor.local, Correction)

    def averaged(array: np.ndarray) -> np.ndarray:
        return np.where(new[:, None], array.mean(0), array[positions])

    with torch.inference_mode(False):
        local = copy.deepcopy(predictor.local)
        local.regroup(lambda rows: torch.tensor(averaged(rows.detach().cpu().numpy())).to(rows))
    seeks_neighbours = predictor.config.static_graph == "knn"
    grown = replace(
        predictor,
        local=local,
        static=predictor.static and predictor.static.regrouped(positions, len(predictor.newcomers)),
        newcomers=np.where(new, seeks_neighbours, predictor.newcomers[positions]),
        graph_shares=averaged(predictor.graph_shares),
        typical=averaged(predictor.typical.T).T,
    )
    log, held_out = model.log.regrouped(positions), model.held_out
    held_out = held_out and held_out._replace(deviations=taken(held_out.deviations, positions, 0))
    changed = replace(model, predictor=grown, log=log, bounds=bounds, held_out=held_out)
    return changed.remembering(None)
