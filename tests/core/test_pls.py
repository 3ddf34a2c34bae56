from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.cross_decomposition import PLSRegression

import oracle
from memory import peak_bytes
from pcr_core import FitSpec, OptionError, fit

PLS = {"kind": "pls"}


def nipals_path(X, Y, new, count, scale=False):
    """Deflate the features after every component, as the textbooks do."""
    prepare = oracle.standardise(X, scale)
    Z, new, targets = prepare(X), prepare(new), oracle.standardise(Y, True)(Y)
    scores, new_scores = np.empty((len(Z), 0)), np.empty((len(new), 0))
    for _ in range(min(count, len(oracle.svd(Z)[1]))):
        weight = np.linalg.svd(Z.T @ targets, full_matrices=False).U[:, :1]
        score, new_score = Z @ weight, new @ weight
        loading = score.T @ Z / (score.T @ score)
        Z, new = Z - score @ loading, new - new_score @ loading
        targets = targets - score @ (score.T @ targets) / (score.T @ score)
        scores, new_scores = np.hstack([scores, score]), np.hstack([new_scores, new_score])
    return oracle.path_from_scores(scores, Y, new_scores, count)


@oracle.seeded
@given(st.data(), oracle.awkward_data(), st.booleans(), st.integers(1, 8))
def test_any_shape_and_scheme_matches_textbook_nipals(data, table, scale, limit):
    X, Y = table
    cv = data.draw(oracle.schemes(len(X)))
    model = fit(X, Y, FitSpec(method=PLS, scale=scale, cv=cv, max_components=limit))
    oracle.assert_matches(model, partial(nipals_path, scale=scale), X, Y, 1e-5)


def test_many_folds_of_tall_data_match_too():
    X, Y = oracle.latent_data(100, 6)
    model = fit(X, Y, FitSpec(method=PLS, cv={"scheme": "loo"}))
    oracle.assert_matches(model, nipals_path, X, Y)


@pytest.mark.parametrize("shape", [(60, 10), (90, 30), (20, 70)])
def test_several_targets_match_scikit_learn(shape):
    X, Y = oracle.latent_data(*shape, 3)
    Y *= [1, 10, 100]
    model = fit(X, Y, FitSpec(method=PLS, n_components=3, scale=True))
    theirs = PLSRegression(3, tol=1e-22, max_iter=10_000).fit(X, Y)
    assert_allclose(model.coefficients, theirs.coef_.T, rtol=1e-6)
    assert_allclose(np.abs(model.loadings), np.abs(theirs.x_loadings_), atol=1e-7)
    explained = (theirs.x_scores_**2).sum(axis=0) * (theirs.x_loadings_**2).sum(axis=0)
    assert_allclose(model.explained_variance_ratio, explained / (X.size - shape[1]))


@pytest.mark.parametrize("shape", [(30, 10), (10, 30)])
@pytest.mark.parametrize("offset", [0, 1e6])
def test_it_stops_at_the_rank(shape, offset):
    X, Y = oracle.latent_data(*shape, rank=4)
    with pytest.raises(OptionError, match="the largest that works is 4"):
        fit(X + offset, Y, FitSpec(method=PLS, n_components=5))


def test_folds_that_step_together_hold_little_even_with_many_targets():
    X, Y = oracle.latent_data(150, 3, 100)
    spec = FitSpec(method=PLS, cv={"scheme": "loo"}, n_components=1)
    peak = peak_bytes(fit, X, Y, spec)
    assert peak < 15e6  # all 150 folds at once would take 60 MB
