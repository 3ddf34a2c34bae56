"""What holds for each method alike."""

import gc
import weakref

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pydantic import ValidationError

import oracle
from pcr_core import DataError, FitSpec, Model, fit
from pcr_core.data.preprocessing import preprocess

METHODS = [
    {"kind": "linear"},
    {"kind": "supervised"},
    {"kind": "kernel"},
    {"kind": "kernel", "kernel": "laplacian", "landmarks": 25},
    {"kind": "ridge"},
    {"kind": "pls"},
    {"kind": "simple"},
]
every_method = pytest.mark.parametrize(
    "method", METHODS, ids=lambda it: "-".join(map(str, it.values()))
)


@every_method
@pytest.mark.parametrize("shape", [(60, 8), (40, 100)])
def test_the_defaults_give_a_good_model_that_survives_storage(method, shape):
    X, Y = oracle.latent_data(2 * shape[0], shape[1], 2)
    model = fit(X[::2], Y[::2], FitSpec(method=method))
    assert ((Y[1::2] - model.predict(X[1::2])).std(axis=0) < 0.5 * Y.std(axis=0)).all()
    assert_allclose(model.rmse, np.sqrt(((Y[::2] - model.predict(X[::2])) ** 2).mean(axis=0)))
    assert_allclose(model.transform(X[::2]), model.scores, atol=1e-8)

    restored = Model.from_state(model.to_state())
    assert_array_equal(restored.predict(X), model.predict(X))
    assert (restored.method, restored.tuning) == (model.method, model.tuning)
    assert restored.details == model.details


@every_method
@pytest.mark.parametrize("steps", [["impute", "snv"], ["msc"]])
def test_preprocessing_is_learned_in_each_fold(method, steps):
    X, Y = oracle.latent_data(30, 12)
    X += np.linspace(0, 9, 12)
    if "impute" in steps:
        X[::4, 2] = np.nan
    spec = FitSpec(
        method=method,
        preprocessing=[{"step": step} for step in steps],
        cv={"scheme": "kfold", "folds": 3},
    )
    model = fit(X, Y, spec)
    size = {} if method["kind"] == "ridge" else {"n_components": model.n_components}
    settled = FitSpec(method=model.method, preprocessing=spec.preprocessing, **size)

    def refit(X_train, Y_train, new):
        return fit(X_train, Y_train, settled).predict(new)[:, None]

    if "landmarks" not in method:  # a fold fitted alone would draw other landmarks
        assert_allclose(model.cv_error, oracle.cv_rmse(refit, X, Y, spec.cv)[0])
    restored = Model.from_state(model.to_state())
    assert_allclose(restored.predict(X), model.training.fitted)


@every_method
def test_the_chosen_settings_give_the_same_model_again(method):
    X, Y = oracle.latent_data(40, 10)
    model = fit(X, Y, FitSpec(method=method))
    size = {} if method["kind"] == "ridge" else {"n_components": model.n_components}
    again = fit(X, Y, FitSpec(method=model.method.model_dump(), **size))
    assert again.cv_error is None
    assert_allclose(again.predict(X), model.predict(X))


@every_method
@pytest.mark.parametrize(("unit", "offset"), [(1e-12, 0), (1e12, 0), (1, 1e7)])
def test_units_and_offsets_change_nothing(method, unit, offset):
    X, Y = oracle.latent_data(40, 10)
    spec = FitSpec(method=method)
    plain, moved = fit(X, Y, spec), fit(X * unit + offset, Y / unit, spec)
    assert_allclose(moved.predict(X * unit + offset) * unit, plain.predict(X), atol=1e-4)


@every_method
@settings(oracle.seeded, max_examples=25)
@given(st.data(), oracle.awkward_data(), st.booleans())
def test_awkward_data_simply_works(method, data, table, scale):
    X, Y = table
    model = fit(X, Y, FitSpec(method=method, scale=scale, cv=data.draw(oracle.schemes(len(X)))))
    assert np.isfinite(model.cv_error).all()
    assert np.isfinite(model.predict(X)).all()


@every_method
def test_two_rows_are_enough_and_constant_data_is_not(method):
    spec = FitSpec(method=method)
    assert_allclose(fit([[1.0], [3.0]], [10, 20], spec).predict([[2.0]]), 15)
    with pytest.raises(DataError, match="constant"):
        fit(np.ones((5, 3)), np.arange(5), spec)


@every_method
@pytest.mark.parametrize("seed", range(5))
def test_a_fold_of_identical_rows_predicts_their_mean(method, seed):
    X = np.random.default_rng(seed).standard_normal((2, 50)).repeat(3, axis=0)
    model = fit(X, np.arange(6), FitSpec(method=method, cv={"scheme": "consecutive", "folds": 2}))
    assert_allclose(model.cv_error, np.sqrt((4 + 9 + 16) / 3))


@every_method
@pytest.mark.parametrize("shape", [(30, 4), (12, 40)])
def test_an_offset_adds_no_rank_to_a_fold(method, shape):
    X, Y = oracle.latent_data(*shape, rank=2)
    X[3, 1] += 1  # the third dimension, which the fold that holds this row out lacks
    plain, moved = (fit(X + offset, Y, FitSpec(method=method)) for offset in (0, 1e4))
    assert_allclose(moved.cv_error, plain.cv_error, rtol=1e-4)
    if plain.cv_rmse is not None:
        assert_allclose(moved.cv_rmse[:4], plain.cv_rmse[:4], rtol=1e-4)


def test_the_same_folds_serve_every_method():
    X, Y = oracle.latent_data(40, 10)
    models = [fit(X, Y, FitSpec(method=method)) for method in METHODS if method["kind"] != "ridge"]
    assert_allclose([model.cv_rmse[0] for model in models], [models[0].cv_rmse[0]] * len(models))


@pytest.mark.parametrize(
    ("method", "options", "words"),
    [
        ({"kind": "ridge"}, {"n_components": 2}, "keeps every component"),
        ({"kind": "ridge"}, {"max_components": 2}, "keeps every component"),
        ({"kind": "ridge"}, {"selection": {"rule": "cv_min"}}, "keeps every component"),
        ({"kind": "ridge", "alpha": 0, "alpha_grid": [1]}, {}, "not both"),
        ({"kind": "ridge", "alpha_grid": []}, {}, "at least 1"),
        ({"kind": "pls"}, {"selection": {"rule": "variance"}}, "or kernel PCR"),
        ({"kind": "supervised"}, {"selection": {"rule": "park"}}, "linear PCR in variance order"),
        ({"kind": "kernel"}, {"selection": {"rule": "mallows_cp"}}, "linear PCR in variance order"),
        ({"kind": "kernel", "degree": 2}, {}, "degree has no meaning for the rbf"),
        ({"kind": "kernel", "kernel": "linear", "gamma": 1}, {}, "gamma has no meaning"),
        ({"kind": "kernel", "kernel": "precomputed", "landmarks": 5}, {}, "landmarks has no"),
        ({"kind": "kernel", "kernel": "precomputed"}, {"scale": True}, "scale has no meaning"),
        (
            {"kind": "kernel", "kernel": "precomputed"},
            {"preprocessing": [{"step": "snv"}]},
            "preprocessing has no",
        ),
        ({"kind": "kernel", "gamma": 0}, {}, "greater than 0"),
    ],
)
def test_an_option_with_no_meaning_is_refused_with_the_reason(method, options, words):
    with pytest.raises(ValidationError, match=words):
        FitSpec(method=method, **options)


@every_method
@pytest.mark.parametrize("shape", [(40, 8), (20, 60)])
@pytest.mark.parametrize("scale", [False, True])
def test_a_folds_copy_of_x_is_freed_without_the_garbage_collector(
    method, shape, scale, monkeypatch
):
    copies = []

    def watched(*arguments):
        learned, X = preprocess(*arguments)
        copies.append(weakref.ref(X))
        return learned, X

    monkeypatch.setattr("pcr_core.fitting.preprocess", watched)
    X, Y = oracle.latent_data(*shape)
    cv = {"scheme": "kfold", "folds": 3}
    spec = FitSpec(method=method, scale=scale, cv=cv, preprocessing=[{"step": "msc"}])
    gc.disable()
    try:
        fit(X + np.arange(shape[1]), Y, spec)
        assert len(copies) > 3
        assert all(copy() is None for copy in copies)
    finally:
        gc.enable()
