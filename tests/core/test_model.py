import dataclasses

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal

import oracle
from pcr_core import DataError, FitSpec, Model, UnknownFormatError, fit

X, Y = oracle.latent_data(30, 4, 2)


@pytest.mark.parametrize("y", [Y[:, 0], Y[:, :1], Y])
def test_predictions_are_shaped_like_y(y):
    assert fit(X, y).predict(X).shape == y.shape


def test_named_columns_may_come_in_any_order():
    model = fit(X, Y, feature_names=["a", "b", "c", "d"])
    assert_allclose(model.predict(X[:, [2, 0, 3, 1]], ["c", "a", "d", "b"]), model.predict(X))


def test_data_frames_are_matched_by_their_names():
    frame = pd.DataFrame(X, columns=[900, 902, 904, 906])
    model = fit(frame, pd.DataFrame(Y, columns=["fat", "water"]))
    assert model.target_names == ("fat", "water")
    assert_allclose(model.predict(frame.iloc[:, ::-1]), model.predict(X))


def test_dummy_and_nullable_columns_of_a_frame_are_numbers_and_gaps():
    plain = np.column_stack([X, X[:, 0] > 0, np.arange(len(X))])
    plain[2, 1] = plain[3, 5] = np.nan
    frame = pd.DataFrame(plain).astype({1: "Float64", 4: bool, 5: "Int64"})
    spec = FitSpec(preprocessing=[{"step": "impute"}])
    assert_array_equal(fit(frame, Y, spec).predict(frame), fit(plain, Y, spec).predict(plain))
    with pytest.raises(DataError, match=r"missing value .* at row 2, column 1"):
        fit(frame, Y)


@pytest.mark.parametrize("convert", [np.asfortranarray, np.float32, np.ndarray.tolist])
def test_many_blocks_in_another_type_or_layout_give_the_same_bits(convert):
    features, targets = oracle.latent_data(3_000, 100)
    features = features.astype(np.float32).astype(np.float64)
    spec = FitSpec(n_components=3)
    model = fit(convert(features), targets, spec)
    assert_array_equal(
        model.predict(convert(features)), fit(features, targets, spec).predict(features)
    )
    features[2_900, 7] = np.inf
    with pytest.raises(DataError, match="inf at row 2900, column 7"):
        model.predict(convert(features))


def test_a_model_is_immutable_and_leaves_its_data_alone():
    features, targets = X.copy(), Y.copy()
    model = fit(features, targets, FitSpec(scale=True))
    assert_array_equal(features, X)
    before = model.predict(X)
    features[:] = targets[:] = 0
    assert_array_equal(model.predict(X), before)
    with pytest.raises(dataclasses.FrozenInstanceError):
        model.n_samples = 1
    with pytest.raises(ValueError, match="read-only"):
        model.loadings[0] = 1


def leaves(value):
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    else:
        yield value


def test_the_state_is_plain_and_restores_the_model():
    model = fit(X * [1, 1, 1, 1e3], Y, FitSpec(cv={"scheme": "grouped", "groups": [*"abc"] * 10}))
    state = model.to_state()
    assert {type(leaf) for leaf in leaves(state)} <= {str, int, float, bool, type(None), np.ndarray}
    restored = Model.from_state(state)
    assert_equal(restored.to_state(), state)
    assert (restored.spec, restored.notices) == (model.spec, model.notices)
    assert_array_equal(restored.predict(X), model.predict(X))


def test_a_later_format_is_refused():
    with pytest.raises(UnknownFormatError, match="format 99"):
        Model.from_state({**fit(X, Y).to_state(), "format_version": 99})


def test_very_many_scores_are_sampled(monkeypatch):
    monkeypatch.setattr("pcr_core.model.training._KEPT_VALUES", 1)
    many, targets = oracle.latent_data(50_000, 4)
    model = fit(many, targets, FitSpec(n_components=2))
    assert len(model.score_rows) == 10_000
    assert_allclose(model.scores, model.transform(many[model.score_rows]), atol=1e-12)
    assert_allclose(model.rmse, np.sqrt(((targets - model.predict(many)) ** 2).mean()))


def test_options_may_be_a_dict():
    model = fit(*oracle.latent_data(20, 4), {"n_components": 2, "scale": True})
    assert model.spec == FitSpec(n_components=2, scale=True)
