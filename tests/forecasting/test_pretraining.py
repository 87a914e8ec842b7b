"""`pretrain` helps a short new table, does no harm, and travels with the forecaster."""

import copy
import pickle
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from sktime_glide import GLIDEForecaster
from sktime_glide.prior import examples
from sktime_glide.prior.pretrain import prior_loss
from sktime_glide.prior.weights import SHIPPED, read, shipped_prior
from tests.helpers import mae, quick, waves

launches = runpy.run_path(str(Path(__file__).parents[2] / "examples/pretrain.py"))["launches"]
OLD, NEW = launches(200, 30, seed=0, stagger=100), launches(30, 20, seed=1)
KNOWN = NEW.index.get_level_values("week") < 12
STEPS = list(range(1, 9))


def forecast(forecaster):
    return forecaster.fit(NEW[KNOWN]).predict()


@pytest.fixture(scope="module")
def pretrained():
    return quick(fh=STEPS, max_steps=40).pretrain(OLD)


def test_it_helps_a_short_new_table(pretrained):
    plain = mae(forecast(quick(fh=STEPS, max_steps=40)), NEW[~KNOWN])
    assert mae(forecast(pretrained.clone()), NEW[~KNOWN]) < 0.75 * plain
    assert pretrained.pretrained_.gain > 0.1


def test_it_forgets_little_and_leaves_the_packaged_prior_alone(pretrained):
    rng, packaged = np.random.default_rng(5), read(SHIPPED)
    tables = [examples.made_up(rng, examples.MADE_UP[k], packaged.config) for k in (0, 3, 5)]
    general = examples.joined(tables).map(torch.from_numpy)
    before = prior_loss(packaged, general)
    assert prior_loss(shipped_prior(), general) == before
    assert prior_loss(pretrained.pretrained_.network, general) < 1.05 * before


def test_it_survives_refits_copies_and_saving(pretrained, tmp_path):
    fitted = pretrained.clone()
    expected = forecast(fitted)
    fitted.save_safetensors(tmp_path / "model")
    loaded = GLIDEForecaster.load_safetensors(tmp_path / "model")
    pd.testing.assert_frame_equal(loaded.predict(), expected)
    unfitted = pickle.loads(pickle.dumps(pretrained))
    assert unfitted.state == "pretrained"
    for other in (fitted.clone(), fitted, loaded.clone(), loaded, unfitted, copy.copy(pretrained)):
        pd.testing.assert_frame_equal(forecast(other), expected)


def test_it_is_seeded_and_goes_on_from_the_last_call():
    first, second = (quick(fh=STEPS, max_steps=8).pretrain(OLD) for _ in range(2))
    once = forecast(first)
    pd.testing.assert_frame_equal(forecast(second), once)
    assert mae(forecast(first.pretrain(OLD)), NEW[~KNOWN]) < mae(once, NEW[~KNOWN])


def test_training_that_hurts_the_held_out_rows_is_dropped():
    wrecked = quick(fh=STEPS, max_steps=8, learning_rate=0.9).pretrain(OLD)
    assert wrecked.pretrained_ == (shipped_prior(), 0, 0)


def test_a_panel_with_nothing_to_hold_out_changes_nothing():
    y = pd.concat({"n": waves(8), "s": waves(8)})
    y[y.index.get_level_values(1) > 0] = np.nan
    assert quick().pretrain(y).pretrained_.network is shipped_prior()


def test_settings_of_the_later_table_need_not_suit_the_panel():
    graph = pd.DataFrame(1.0, list("abc"), list("abc"))
    forecaster = quick(static_graph=graph, bounds={"a": (0, 1)}, window_length=40, max_steps=1)
    forecaster.pretrain(launches(5, 20, seed=0)).fit(waves())
    assert forecaster.predict(12)["a"].min() >= 0


def test_the_paper_network_has_no_prior_to_continue():
    forecaster = quick(use_candidates=False)
    with pytest.raises(ValueError, match="use_candidates must be True to pretrain"):
        forecaster.pretrain(OLD)
    assert forecaster.state == "new"
