import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

import oracle
from pcr_core import FitSpec, fit


def ridge_predictions(X, Y, new, alpha, scale=False):
    """Least squares with the penalty written as extra rows."""
    prepare, p = oracle.standardise(X, scale), X.shape[1]
    design = np.vstack([prepare(X), np.sqrt(alpha) * np.eye(p)])
    targets = np.vstack([Y - Y.mean(axis=0), np.zeros((p, Y.shape[1]))])
    return Y.mean(axis=0) + prepare(new) @ np.linalg.lstsq(design, targets)[0]


def assert_every_alpha_matches(X, Y, spec):
    model = fit(X, Y, spec)
    for tried in model.tuning:

        def path(*fold, alpha=tried.method.alpha):
            return ridge_predictions(*fold, alpha, spec.scale)[:, None]

        assert_allclose(tried.cv_error, oracle.cv_rmse(path, X, Y, spec.cv)[0], rtol=1e-6)
    expected = ridge_predictions(X, Y, X, model.method.alpha, spec.scale)
    assert_allclose(model.predict(X), expected, atol=1e-6 * np.abs(expected).max())
    return model


@oracle.seeded
@given(st.data(), oracle.awkward_data(), st.booleans())
def test_any_shape_and_scheme_matches_a_refit(data, table, scale):
    X, Y = table
    method = {"kind": "ridge", "alpha_grid": [30, 1e-4, 0.1]}
    spec = FitSpec(method=method, scale=scale, cv=data.draw(oracle.schemes(len(X))))
    model = assert_every_alpha_matches(X, Y, spec)
    losses = [np.mean(np.square(tried.cv_error) / Y.var(axis=0)) for tried in model.tuning]
    assert_allclose(np.mean(model.cv_error**2 / Y.var(axis=0)), min(losses))


@pytest.mark.parametrize("shape", [(30, 8), (15, 40)])
def test_leave_one_out_keeps_its_digits_as_the_penalty_vanishes(shape):
    X, Y = oracle.latent_data(*shape, decay=0.9)
    X[:, 0] = np.arange(len(X)) == 3  # a row of leverage 1
    method = {"kind": "ridge", "alpha_grid": [0, 1e-13, 1]}
    assert_every_alpha_matches(X, Y, FitSpec(method=method, cv={"scheme": "loo"}))


def test_the_default_grid_spans_the_eigenvalues():
    X, Y = oracle.latent_data(40, 8, decay=0.2, noise=0.5)
    eigenvalues = oracle.svd(X - X.mean(axis=0))[1] ** 2
    model = fit(X, Y, FitSpec(method={"kind": "ridge"}))
    ends = [model.tuning[0].method.alpha, model.tuning[-1].method.alpha]
    assert_allclose(ends, [eigenvalues[-1] / 10, eigenvalues[0] * 10])
    assert (model.n_components, model.cv_rmse, model.std_errors) == (8, None, None)


def test_a_fixed_alpha_matches_scikit_learn_and_is_not_cross_validated():
    X, Y = oracle.latent_data(20, 50, 2)
    model = fit(X, Y, FitSpec(method={"kind": "ridge", "alpha": 0.3}))
    theirs = Ridge(0.3).fit(X, Y)
    assert_allclose(model.coefficients, theirs.coef_.T)
    assert_allclose(model.intercepts, theirs.intercept_)
    assert (model.cv_error, model.tuning) == (None, ())


def test_the_default_grid_reaches_low_enough_for_precise_data():
    table = np.random.default_rng(0).standard_normal((300, 6))
    X, y = table[:, 1:], table[:, 1:].sum(axis=1) + 0.01 * table[:, 0]
    assert fit(X, y, FitSpec(method={"kind": "ridge"})).cv_error < 1.05 * fit(X, y).cv_error


@pytest.mark.parametrize("shape", [(60, 24), (27, 70)])
@pytest.mark.parametrize("smallest", [1e-4, 1e-5, 1e-8, 1e-20])
def test_folds_keep_their_digits_where_only_the_penalty_hides_rounding(shape, smallest):
    rank = min(shape[0] - 1, shape[1])
    X, Y = oracle.latent_data(*shape, rank=rank, decay=smallest ** (1 / rank))
    X[0] = np.random.default_rng(1).standard_normal(shape[1])  # far out along the small components
    largest = np.linalg.norm(X - X.mean(axis=0), 2) ** 2
    method = {"kind": "ridge", "alpha_grid": [3e-7 * largest, 1e-3 * largest]}
    assert_every_alpha_matches(X, Y, FitSpec(method=method))
