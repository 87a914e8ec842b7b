import numpy as np
import pytest

from sktime_glide.prior.history import Clocks, History
from sktime_glide.prior.support import find_support
from tests.helpers import waves


def summarised(values, *stops, history=None):
    clocks = Clocks(np.full(len(values), 12.0), np.zeros(len(values)), 0.0, 0.0)
    history = history or History.empty(0, clocks, 10)
    for stop in (*stops, values.shape[1]):
        offsets, part = np.zeros(stop, np.int64), values[:, history.stop : stop].copy()
        offsets.flags.writeable = False
        history = history.extended(part, 0 * np.nan_to_num(part), offsets)
    return history


def rows(history):
    return history.tape.summaries[:, : history.stop]


def test_summaries_are_the_same_however_the_rows_arrive():
    values = waves(600).mask(waves(600, seed=1) > 1.1).to_numpy().T
    assert (rows(summarised(values)) == rows(summarised(values, 1, 7, 8, 400))).all()


def test_two_histories_that_go_on_from_one_leave_each_other_alone():
    values = waves(200).to_numpy().T
    start = summarised(values[:, :150], 140)
    first, second = summarised(values, history=start), summarised(values + 1, history=start)
    assert (rows(first) == rows(summarised(values))).all()
    assert (rows(second)["value"][:, 150:] == values[:, 150:] + 1).all()


@pytest.mark.parametrize(("value", "is_code"), [(-999, 1), (50, 0)])
def test_a_far_value_is_kept_beside_a_clean_one(value, is_code):
    values = waves(200, 1).to_numpy().T.copy()
    values[0, 150] = value
    row = rows(summarised(values))[0, 150]
    assert row["given"] == value and (row["value"] == value) != is_code
    assert abs(row["clean"]) < 1.5 and row["code"] == is_code


def test_a_second_far_value_confirms_a_shift():
    values = waves(200, 1).to_numpy().T + 50 * (np.arange(200) >= 150)
    assert (rows(summarised(values))["clean"] == values)[0, 150:154].tolist() == [0, 1, 1, 1]


def test_the_settled_level_forgets_the_rows_before_a_shift_and_the_profile_ignores_it():
    values = waves(200, 1).to_numpy().T
    plain, shifted = (rows(summarised(values + k * (np.arange(200) >= 150)))[0] for k in (0, 5))
    assert plain["settled_rows"][152] > 30 and shifted["settled_rows"][152] < 3
    assert np.abs(shifted["settled"] - plain["settled"] - 5)[152:].max() < 0.25
    assert np.abs(shifted["profile"] - plain["profile"]).max() < 0.2


def test_each_phase_has_a_size_of_its_own_moves():
    loud = np.arange(600) % 12 < 6
    values = np.random.default_rng(0).normal(size=(1, 600)) * np.where(loud, 5, 0.5)
    moves = rows(summarised(values))["phase_move"][0, -12:]
    assert moves[:6].min() > 5 * moves[6:].max()


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (np.resize([0.5, -1.2, 3], 90), (0, -np.inf, np.inf, 0)),
        (np.resize([0, 12, 36, np.nan], 90), (12, 0, np.inf, 0)),
        (np.resize([0, 1, 1], 90), (1, 0, 1, 0)),
        (np.resize([0, 0, -7.5], 90), (0, -np.inf, 0, 0)),
        (np.arange(90) ** 1.5, (0, 89**1.5, np.inf, 1)),
        (np.repeat([100, 200], 45), (1, 0, np.inf, 0)),  # two prices are no lots of a hundred
    ],
)
def test_what_a_series_has_kept_to(values, expected):
    support = find_support(values[None].astype(float), np.nanmin(values)[None])
    assert np.ravel(support) == pytest.approx(expected)
