import sys

import numpy as np
import pytest
import torch

from sktime_glide.prior import examples, pretrain, weights
from sktime_glide.prior.config import PriorConfig
from sktime_glide.prior.network import PriorNetwork


@pytest.fixture(autouse=True)
def small_rounds(monkeypatch):
    monkeypatch.setattr(examples, "WINDOWS_A_TABLE", 32)
    monkeypatch.setattr(pretrain, "BATCH_SIZE", 256)


def loss(network):
    unseen = examples.make_round([1, 0], PriorConfig()).map(torch.from_numpy)
    with torch.no_grad():
        return float(pretrain.prior_loss(network, unseen))


def untrained():
    return PriorNetwork(PriorConfig(), torch.Generator().manual_seed(0))


def test_the_command_learns_and_resumes_to_the_same_weights(tmp_path, monkeypatch):
    whole = pretrain.pretrain(tmp_path / "whole", 6, 0, "cpu", 0)
    assert loss(whole) < 0.97 * loss(untrained())

    pretrain.pretrain(tmp_path / "parts", 6, 0, "cpu", 0, stop=3)
    arguments = ["pretrain", str(tmp_path / "parts"), "--rounds", "6", "--workers", "0"]
    monkeypatch.setattr(sys, "argv", arguments)
    monkeypatch.setattr(torch, "set_flush_denormal", lambda on: None)
    pretrain.main()
    resumed = weights.to_arrays(weights.read(tmp_path / "parts" / "prior.safetensors"))
    for name, array in weights.to_arrays(whole).items():
        np.testing.assert_array_equal(resumed[name], array)

    with pytest.raises(ValueError, match="another seed"):
        pretrain.pretrain(tmp_path / "parts", 6, 1, "cpu", 0)


def test_the_shipped_weights_are_trained_small_and_of_the_present_configuration():
    assert loss(weights.shipped_prior()) < 0.75 * loss(untrained())
    assert weights.SHIPPED.stat().st_size < 3_000_000
    assert weights.shipped_prior().config == PriorConfig()


def test_examples_are_finite_and_follow_their_seed():
    first, again, other = (examples.make_round([0, k], PriorConfig()) for k in (0, 0, 1))
    assert all(np.isfinite(array).all() for part in first for array in part)
    np.testing.assert_array_equal(first.truth.values, again.truth.values)
    assert not np.array_equal(first.truth.values, other.truth.values)
