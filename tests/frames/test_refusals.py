"""One door: fit, update and the TCV functions refuse the same things in the same words."""

import numpy as np
import pandas as pd
import pytest

from sktime_glide import TCVTransformer, similarity_graph, tcv, tcv_test
from tests.helpers import quick, waves

Y = waves(80, index=pd.date_range("2024-01-01", periods=80))
DOORS = {
    "fit": lambda y: quick().fit(y),
    "update": lambda y: quick().fit(Y).update(y),
    "tcv": tcv,
    "tcv_test": tcv_test,
    "graph": similarity_graph,
    "transformer": lambda y: TCVTransformer().fit_transform(y),
}
FAULTS = {
    "infinity": (
        Y.assign(b=Y["b"].mask(Y.index == "2024-01-09", np.inf)),
        ValueError,
        "'b' at row 2024-01-09",
    ),
    "text": (Y.assign(c="x"), TypeError, "text.*'c'"),
    "dates": (Y.assign(c=Y.index), TypeError, "dates.*'c'"),
    "duplicate time": (Y.iloc[[0, 1, *range(1, 80)]], ValueError, "duplicate times: 2024-01-02"),
    "unordered": (Y.iloc[[1, 0, *range(2, 80)]], TypeError, "2024-01-01.*sort_index"),
    "text times": (Y.set_axis(Y.index.astype(str)), TypeError, "to_datetime"),
    "missing time": (Y.set_axis(Y.index.where(Y.index != "2024-01-05")), ValueError, "Row 4"),
    "repeated column": (Y.set_axis(list("aab"), axis=1), ValueError, "repeats.*'a'"),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("door", DOORS)
def test_refusal_names_the_cause(door, fault):
    y, kind, message = FAULTS[fault]
    with pytest.raises(kind, match=message):
        DOORS[door](y)
