import numpy as np
import pandas as pd
import pytest
from sktime.transformations.compose import YtoX
from sktime.utils.estimator_checks import check_estimator

from sktime_glide import TCVTransformer, tcv
from sktime_glide.transformations import is_tcv_column
from tests.helpers import noise

Y = noise(150, 3).set_axis(pd.date_range("2024-01-01", periods=150, freq="h"))
MESSY = Y.mask(Y > 2).drop(Y.index[[40, 80, 81, 100]])
SETTINGS = [{}, {"output": "mean", "step_length": 3}, {"output": "share", "lag": 2}]


def test_passes_every_conformance_check():
    assert set(check_estimator(TCVTransformer, verbose=False).values()) == {"PASSED"}


def test_outputs_agree_with_equation_1():
    change = TCVTransformer().fit_transform(Y)["tcv"]
    assert (change[:24] == 0).all()
    assert change[24:].mean() == pytest.approx(tcv(Y))
    mean = TCVTransformer(output="mean", mean_length=5).fit_transform(Y)["tcv"]
    np.testing.assert_allclose(mean[24:], change[24:].rolling(5, min_periods=1).mean())
    np.testing.assert_allclose(TCVTransformer(output="share").fit_transform(Y)[24:].sum(axis=1), 1)


@pytest.mark.parametrize("update_first", [False, True])
@pytest.mark.parametrize("settings", SETTINGS)
def test_streaming_equals_batch(settings, update_first):
    batch = TCVTransformer(**settings).fit_transform(MESSY)
    assert batch.index.equals(MESSY.index)
    assert np.isfinite(batch).all(axis=None)
    transformer = TCVTransformer(**settings).fit(MESSY[:10])
    for start, stop in [(10, 11), (11, 79), (79, 90), (90, 146)]:
        rows = MESSY[start:stop]
        if update_first:
            transformer.update(rows, update_params=False)
        pd.testing.assert_frame_equal(transformer.transform(rows), batch[start:stop])
        transformer.update(rows, update_params=False)


@pytest.mark.parametrize("settings", SETTINGS)
def test_causal(settings):
    changed = pd.concat([Y[:100], Y[100:] ** 2])
    first, second = (TCVTransformer(**settings).fit_transform(y) for y in (Y, changed))
    pd.testing.assert_frame_equal(first[:100], second[:100])
    assert not first[:101].equals(second[:101])


def test_each_instance_of_a_panel_on_its_own():
    result = TCVTransformer().fit_transform(pd.concat({"u": Y, "v": Y[50:] ** 2}))
    np.testing.assert_allclose(result.loc["v"], TCVTransformer().fit_transform(Y[50:] ** 2))


def test_context_follows_the_instance_label():
    panel = pd.concat({"u": Y, "v": Y**2})
    later = panel.index.get_level_values(1) >= Y.index[100]
    streamed = TCVTransformer().fit(panel[~later]).transform(panel[later].loc[["v"]])
    np.testing.assert_allclose(streamed, TCVTransformer().fit_transform(Y**2)[100:])


def test_rows_far_from_the_context_warm_up_anew():
    expected = TCVTransformer().fit_transform(Y[100:])
    pd.testing.assert_frame_equal(
        TCVTransformer().fit(Y[:50]).transform(Y[100:].astype(object)), expected
    )


def test_one_column_warns_and_none_is_an_error():
    with pytest.warns(UserWarning, match="single series"):
        assert not TCVTransformer().fit_transform(Y["s0"]).any()
    with pytest.raises(ValueError, match="0 columns"):
        TCVTransformer().fit(Y).transform(Y[[]])


@pytest.mark.parametrize("output", ["change", "mean", "share"])
def test_outputs_are_recognised_among_other_covariates(output):
    transformer = TCVTransformer(output=output)
    feature = transformer.fit_transform(Y)
    others = pd.DataFrame(1.0, Y.index, ["price", "TCV", "itcv", "tcvs", 0])
    for X in (
        others.join(feature),
        pd.concat({"known": others, "measured": feature}, axis=1),
        others.join((transformer + TCVTransformer(6)).fit_transform(Y)),
        others.join((YtoX() * transformer).fit_transform(others[["price"]], Y)),
    ):
        found = [is_tcv_column(label, Y.columns) for label in X.columns]
        assert found == [False] * 5 + [True] * (X.shape[1] - 5)


def test_suffixes_are_recognised_and_positions_are_not():
    feature = TCVTransformer().fit_transform(Y)
    assert all(map(is_tcv_column, feature.merge(feature, left_index=True, right_index=True)))
    assert not is_tcv_column(0, [0, 1])
