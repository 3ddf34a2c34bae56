"""Each rule follows its definition, and the search goes as far as it should."""

from functools import partial

import numpy as np
import pytest

import oracle
from pcr_core import FitSpec, OptionError, fit

seeds = pytest.mark.parametrize("seed", range(8))


def two_targets(seed):
    X, Y = oracle.latent_data(60, 12, 2, noise=1.0, seed=seed)
    return X, Y * [1, 1000]


def residuals(X, Y):
    path = partial(oracle.pcr_path, count=12)
    return np.concatenate(oracle.held_out_residuals(path, X, Y, None))


def chosen(X, Y, rule, **settings):
    return fit(X, Y, FitSpec(selection={"rule": rule, **settings})).n_components


@seeds
def test_cv_min_weighs_each_target_by_its_variance(seed):
    X, Y = two_targets(seed)
    loss = ((residuals(X, Y) ** 2).mean(axis=0) / Y.var(axis=0)).mean(axis=1)
    model = fit(X, Y)
    assert model.n_components == loss[1:].argmin() + 1
    assert (model.cv_error == model.cv_rmse[model.n_components]).all()


@seeds
def test_one_sigma_takes_the_most_that_any_target_asks_for(seed):
    X, Y = two_targets(seed)
    held_out = residuals(X, Y)
    rmse = np.sqrt((held_out**2).mean(axis=0))
    is_close = rmse - held_out.std(axis=0, ddof=1) / np.sqrt(60) < rmse.min(axis=0)
    assert chosen(X, Y, "cv_one_sigma") == max(1, *is_close.argmax(axis=0))


@seeds
def test_park_and_mallows_follow_their_formulas(seed):
    X, Y = two_targets(seed)
    squares = ((Y[:, None] - oracle.pcr_path(X, Y, X, 12)) ** 2).sum(axis=0)
    noise = squares[12] / (60 - 13)
    cp = (squares / noise - 60 + 2 * (np.arange(13)[:, None] + 1)).sum(axis=1)
    assert chosen(X, Y, "mallows_cp") == cp[1:].argmin() + 1

    centred = X - X.mean(axis=0)
    cutoffs = 12 * noise / (np.linalg.lstsq(centred, Y)[0] ** 2).sum(axis=0)
    assert chosen(X, Y, "park") == (oracle.svd(centred)[1] ** 2 >= cutoffs.min()).sum()


@pytest.mark.parametrize("threshold", [0.01, 0.5, 0.99, 0.999999])
def test_variance_takes_the_fewest_that_reach_the_threshold(threshold):
    X, Y = oracle.latent_data(70, 200, decay=0.93)
    eigenvalues = oracle.svd(X - X.mean(axis=0))[1] ** 2
    expected = (eigenvalues.cumsum() < threshold * eigenvalues.sum()).sum() + 1
    assert chosen(X, Y, "variance", threshold=threshold) == expected


def test_all_of_the_variance_is_the_rank():
    X, Y = oracle.latent_data(40, 30, rank=7, decay=0.03)
    assert chosen(X, Y, "variance", threshold=1) == 7


@pytest.mark.parametrize("rule", ["park", "mallows_cp"])
def test_rules_that_need_least_squares_say_when_rows_are_too_few(rule):
    with pytest.raises(OptionError, match="has 10 rows and rank 9"):
        chosen(*oracle.latent_data(10, 30), rule)


@pytest.mark.parametrize("rule", ["cv_min", "cv_one_sigma", "mallows_cp"])
def test_an_exact_fit_stops_at_the_components_that_it_needs(rule):
    axes = np.diag([32.0, 16, 8, 4, 2, 1])
    X = np.tile(np.vstack([axes, -axes]), (5, 1))  # every fold has the same principal axes
    cv = {"scheme": "consecutive", "folds": 5}
    model = fit(X, X[:, 0] + X[:, 1], FitSpec(selection={"rule": rule}, cv=cv))
    assert model.n_components == 2


def test_the_search_doubles_while_the_best_lies_in_its_last_quarter():
    X, _ = oracle.latent_data(400, 150, decay=0.95)
    U, *_ = oracle.svd(X - X.mean(axis=0))
    noise = 0.05 * np.random.default_rng(1).standard_normal(400)
    assert len(fit(X, U[:, :3].sum(axis=1) + noise).cv_rmse) == 21
    assert len(fit(X, U[:, :35].sum(axis=1) + noise).cv_rmse) == 81


def test_the_curve_ends_at_the_rank():
    X, Y = oracle.latent_data(30, 10, rank=4)
    assert len(fit(X, Y, FitSpec(max_components=1000)).cv_rmse) == 5


@pytest.mark.parametrize(
    ("options", "length"),
    [
        ({"n_components": 3}, None),
        ({"selection": {"rule": "park"}}, None),
        ({"n_components": 3, "cv": {"scheme": "loo"}}, 4),
        ({"n_components": 3, "max_components": 8, "cv": {"scheme": "loo"}}, 9),
    ],
)
def test_a_choice_made_without_folds_is_cross_validated_only_on_request(options, length):
    model = fit(*oracle.latent_data(30, 10), FitSpec(**options))
    assert (None if model.cv_rmse is None else len(model.cv_rmse)) == length
    assert (model.cv_error is None) == (length is None)


@pytest.mark.parametrize("shape", [(30, 10), (10, 30)])
@pytest.mark.parametrize("offset", [0, 1e6])
def test_a_fixed_number_above_the_rank_names_the_largest_that_works(shape, offset):
    X, Y = oracle.latent_data(*shape, rank=4)
    with pytest.raises(OptionError, match="the largest that works is 4"):
        fit(X + offset, Y, FitSpec(n_components=5))
