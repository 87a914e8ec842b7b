import numpy as np
import pandas as pd
import pytest
import torch

from sktime_glide.pretraining import command, table
from sktime_glide.pretraining.real import read_corpus
from sktime_glide.prior import weights
from sktime_glide.prior.loss import training_loss
from sktime_glide.prior.network import Network, Sizes
from tests.helpers import waves


@pytest.fixture
def corpus(tmp_path, monkeypatch):
    monkeypatch.setattr(command, "TABLES_A_ROUND", 6)
    monkeypatch.setattr(command, "WARM_UP_STEPS", 2)
    monkeypatch.setattr(table, "QUERIES", 100)
    monkeypatch.setattr(torch, "set_flush_denormal", lambda on: None)
    waves(300, period=7, index=pd.date_range("2020", periods=300)).to_parquet(
        tmp_path / "a.parquet"
    )
    return tmp_path


def examples(corpus, seed, number=0):
    return command.Rounds(read_corpus(corpus, []), seed)[number]


def loss(network, found):
    inputs = found.inputs._replace(
        occasions=found.inputs.occasions.float(), errors=found.inputs.errors.float()
    )
    with torch.no_grad():
        return float((training_loss(network(inputs), found.truth) * found.weight).mean())


def untrained():
    return Network(weights.shipped_prior().sizes, torch.Generator().manual_seed(0))


def run(corpus, name, *more):
    sizes = "--rounds 4 --steps 8 --batch 64 --held 2 --workers 0"
    command.main([str(corpus), str(corpus / name), *sizes.split(), *more])
    return weights.read(corpus / name / "prior.safetensors")


def test_the_command_learns_and_resumes_to_the_same_weights(corpus, monkeypatch):
    whole, unseen = run(corpus, "whole"), examples(corpus, 9)
    assert loss(whole, unseen) < 0.95 * loss(untrained(), unseen)

    make = command.Rounds.__getitem__

    def stopping(rounds, number):
        if number == 3:
            raise KeyboardInterrupt
        return make(rounds, number)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(command, "SECONDS_A_CHECKPOINT", 0)
        patch.setattr(command.Rounds, "__getitem__", stopping)
        run(corpus, "parts")
    resumed = weights.to_arrays(run(corpus, "parts"))
    for name, array in weights.to_arrays(whole).items():
        np.testing.assert_array_equal(resumed[name], array)
    with pytest.raises(ValueError, match="other settings"):
        run(corpus, "parts", "--seed", "1")


def test_the_shipped_weights_are_trained_small_and_fit_the_inputs(corpus):
    found, shipped = examples(corpus, 9), weights.shipped_prior()
    assert shipped.sizes == Sizes(*found.inputs.widths())
    assert loss(shipped, found) < 0.75 * loss(untrained(), found)
    assert weights.SHIPPED.stat().st_size < 5_000_000


def test_examples_are_finite_and_follow_their_seed(corpus):
    first, again, other = (examples(corpus, seed) for seed in (0, 0, 1))
    assert all(tensor.isfinite().all() for tensor in (*first.inputs, first.truth))
    assert torch.equal(first.truth, again.truth)
    assert not torch.equal(first.truth, other.truth)


def test_a_folder_without_tables_is_refused(tmp_path):
    with pytest.raises(ValueError, match="no parquet tables"):
        read_corpus(tmp_path, [])
