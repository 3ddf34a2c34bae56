from functools import partial

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

import oracle
from pcr_core import FitSpec, OptionError, fit


@pytest.mark.parametrize("scheme", ["kfold", "loo", "forward"])
@pytest.mark.parametrize("level", [0.5, 0.9])
def test_residuals_are_taken_where_the_other_folds_would_choose(scheme, level):
    X, Y = oracle.latent_data(39, 12, 2, noise=1.5)
    spec = FitSpec(cv={"scheme": scheme})
    by_fold = oracle.held_out_residuals(partial(oracle.pcr_path, count=12), X, Y, spec.cv)
    honest = []
    for fold, own in enumerate(by_fold):
        others = np.concatenate(by_fold[:fold] + by_fold[fold + 1 :])
        honest.append(own[:, 1 + (others**2 / Y.var(axis=0)).sum(axis=(0, 2))[1:].argmin()])
    sizes = np.sort(np.abs(np.concatenate(honest)), axis=0)
    expected = sizes[int(np.ceil(level * (len(sizes) + 1))) - 1]

    model = fit(X, Y, spec)
    interval = model.interval(X[:1], level)
    assert interval.kind == "held_out"
    assert_allclose(interval.upper - model.predict(X[:1]), [expected])
    assert_allclose(model.predict(X[:1]) - interval.lower, [expected])


def test_a_lone_fold_uses_the_chosen_model():
    X, Y = oracle.latent_data(40, 6)
    model = fit(X, Y, FitSpec(cv={"scheme": "forward", "folds": 1}))
    assert_allclose(np.sqrt((model.held_out.residuals**2).mean()), model.cv_error)


def test_without_folds_it_is_the_interval_of_least_squares_on_the_scores():
    X, Y = oracle.latent_data(40, 10)
    model = fit(X[:30], Y[:30, 0], FitSpec(n_components=3))
    design = sm.add_constant(model.transform(X))
    prediction = sm.OLS(Y[:30, 0], design[:30]).fit().get_prediction(design[30:])
    interval = model.interval(X[30:], 0.9)
    assert interval.kind == "student"
    assert_allclose(np.c_[interval.lower, interval.upper], prediction.conf_int(obs=True, alpha=0.1))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"n_components": 6},
        {"method": {"kind": "supervised", "n_features_grid": [5, 15, 40]}, "max_components": 8},
        {"method": {"kind": "kernel"}},
        {"method": {"kind": "ridge"}},
        {"method": {"kind": "pls"}, "max_components": 8},
        {"method": {"kind": "simple"}, "max_components": 6, "cv": {"scheme": "kfold", "folds": 5}},
    ],
    ids=str,
)
def test_ninety_percent_intervals_cover_about_ninety_percent(options):
    covered = []
    for seed in range(40):
        X, Y = oracle.latent_data(439, 40, noise=0.7, seed=seed)
        interval = fit(X[:39], Y[:39], FitSpec(**options)).interval(X[39:], 0.9)
        covered.append(((interval.lower <= Y[39:]) & (Y[39:] <= interval.upper)).mean())
    assert 0.87 < np.mean(covered) < 0.94


def test_a_level_beyond_the_residuals_names_the_highest_possible():
    X, Y = oracle.latent_data(19, 4)
    model = fit(X, Y)
    widest = model.interval(X, 0.95).upper - model.predict(X)
    assert_allclose(widest, np.abs(model.held_out.residuals).max())
    with pytest.raises(OptionError, match=r"highest possible level is 0.95 \(19/20\)"):
        model.interval(X, 0.951)


@pytest.mark.parametrize(
    ("options", "level", "code"),
    [
        ({"method": {"kind": "pls"}, "n_components": 2}, 0.9, "interval_needs_cv"),
        ({"n_components": 9}, 0.9, "interval_needs_cv"),
        ({}, 95, "invalid_interval"),
        ({}, np.nan, "invalid_interval"),
    ],
)
def test_an_interval_that_cannot_be_honest_is_refused(options, level, code):
    X, Y = oracle.latent_data(10, 20)
    with pytest.raises(OptionError) as error:
        fit(X, Y, FitSpec(**options)).interval(X, level)
    assert error.value.code == code
