import json

import numpy as np
import pytest

from sktime_glide._checks import check_choice, resolve_seed
from sktime_glide.datasets import make_npr, make_switching
from sktime_glide.storage.labels import decode, encode

GENERATORS = [np.random.default_rng, np.random.RandomState]


def test_an_integer_keeps_its_seed():
    assert resolve_seed(0) == resolve_seed(np.int64(0)) == 2968811710


@pytest.mark.parametrize("make", GENERATORS)
def test_a_generator_is_drawn_from_and_can_be_saved(make):
    generator = make(1)
    first = resolve_seed(generator)
    restored = decode(json.loads(json.dumps(encode(generator))))
    assert first == resolve_seed(make(1))
    assert resolve_seed(restored) == resolve_seed(generator) != first


@pytest.mark.parametrize("make", GENERATORS)
@pytest.mark.parametrize("data", [make_npr, make_switching])
def test_data_sets_take_generators(make, data):
    draws = [data(n_timepoints=30, random_state=make(seed)) for seed in (1, 1, 2)]
    assert draws[0].equals(draws[1]) and not draws[0].equals(draws[2])


@pytest.mark.parametrize("seed", [-1, True, np.True_, 0.5, "0"])
def test_other_seeds_are_refused(seed):
    with pytest.raises(ValueError, match="random_state must be"):
        resolve_seed(seed)


def test_numpy_booleans_are_booleans_and_integers_are_not():
    check_choice("verbose", np.True_, (False, True))
    with pytest.raises(ValueError, match="verbose"):
        check_choice("verbose", 1, (False, True))
