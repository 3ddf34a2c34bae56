from functools import partial

import numpy as np
import pytest
import scipy.linalg
import simple_oracle
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import oracle
from pcr_core import FitSpec, Model, OptionError, fit

SIMPLE = {"kind": "simple"}


def naive_path(X, Y, new, count, scale=False):
    prepare = oracle.standardise(X, scale)
    Z = prepare(X)
    L = simple_oracle.loadings(Z.T @ Z, min(count, len(oracle.svd(Z)[1])), allow_blocks=True)
    return oracle.path_from_scores(Z @ L, Y, prepare(new) @ L, count)


def fit_simple(X, count, **options):
    return fit(X, np.arange(len(X)), FitSpec(method=SIMPLE, n_components=count, **options))


def groups_of(model):
    return [(" ".join(it.positive), " ".join(it.negative)) for it in model.details.groups]


def uncorrelated(n_columns):
    return scipy.linalg.hadamard(16)[:, 1 : n_columns + 1].astype(float)


@oracle.seeded
@given(st.data(), oracle.awkward_data(), st.booleans(), st.integers(1, 6))
def test_any_shape_and_scheme_matches_the_definition(data, table, scale, limit):
    X, Y = table
    cv = data.draw(oracle.schemes(len(X)))
    model = fit(X, Y, FitSpec(method=SIMPLE, scale=scale, cv=cv, max_components=limit))
    oracle.assert_matches(model, partial(naive_path, scale=scale), X, Y, 1e-5)


@pytest.mark.parametrize("shape", [(60, 12), (15, 40), (150, 500), (400, 330)])
def test_loadings_scores_and_optimality_match_the_definition(shape):
    X, _ = oracle.latent_data(*shape)
    model = fit_simple(X, 5)
    Z = X - X.mean(axis=0)
    L = simple_oracle.loadings(Z.T @ Z, 5, allow_blocks=True)
    assert_allclose(model.loadings, simple_oracle.turned_like(L, model.loadings))
    assert model.details.optimality == pytest.approx(simple_oracle.optimality(Z.T @ Z, L))
    assert_allclose(model.scores.T @ model.scores, np.diag(model.eigenvalues), atol=1e-9)
    explained = np.square(np.linalg.qr(Z @ L).Q.T @ Z).sum(axis=1) / np.square(Z).sum()
    assert_allclose(model.explained_variance_ratio, explained)


@pytest.mark.parametrize("n_rows", [300, 3000])
def test_planted_contrasts_are_recovered_and_survive_storage(n_rows):
    rng = np.random.default_rng(0)
    planted = np.array([[1] * 8, [1, 1, -1, -1, 0, 0, 0, 0], [0, 0, 0, 0, -1, 2, -1, 0]])
    planted = planted / np.linalg.norm(planted, axis=1, keepdims=True)
    factors = rng.standard_normal((n_rows, 3)) * [9, 3, 1]
    X = factors @ planted + 0.05 * rng.standard_normal((n_rows, 8))
    spec = FitSpec(method=SIMPLE, max_components=3)
    fitted = fit(X, factors[:, 1:], spec, feature_names=list("abcdefgh"))

    model = Model.from_state(fitted.to_state())

    assert groups_of(model) == [("a b c d e f g h", ""), ("a b", "c d"), ("f", "e g")]
    assert_allclose(model.loadings, planted.T)
    assert model.details.optimality > 0.999
    assert (model.r2 > 0.99).all()
    assert_array_equal(model.predict(X), fitted.predict(X))


@pytest.mark.parametrize("unit", [1e-12, 0.1, 1, 7, 1e12])
class TestTies:
    def test_equal_loadings_stay_together(self, unit):
        # Splitting x2 from x3 would give x1 against x2, which has more variance than any cut-off.
        X = uncorrelated(2) @ [[4, -1, -1], [0, 2.95, -2.95]]
        assert groups_of(fit_simple(X * unit, 1)) == [("x1", "x2 x3")]

    def test_of_equal_gains_the_sparser_wins(self, unit):
        X = uncorrelated(1) @ [[1, np.sqrt(2) - 1]]
        assert groups_of(fit_simple(X * unit, 1)) == [("x1", "")]

    def test_uncorrelated_columns_of_equal_variance_come_one_by_one(self, unit):
        X = uncorrelated(3) @ np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3))).Q
        assert groups_of(fit_simple(X * unit, 3)) == [("x1", ""), ("x2", ""), ("x3", "")]


@pytest.mark.parametrize("shape", [(40, 6), (12, 30)])
def test_constant_and_used_up_columns_join_no_group(shape):
    X, _ = oracle.latent_data(*shape, decay=1.0)
    X[:, 0] *= 1e10
    X[:, 1] = 0.1
    model = fit_simple(X, 5)
    assert groups_of(model)[0] == ("x1", "")
    assert not model.loadings[:2, 1:].any()


def test_one_feature_is_a_straight_line():
    model = fit([[1], [2], [4], [7]], [3, 5, 9, 15], FitSpec(method=SIMPLE))
    assert_allclose(model.coefficients, [[2]])
    assert groups_of(model) == [("x1", "")]
    assert model.details.optimality == pytest.approx(1)


def test_all_components_of_ill_conditioned_data_give_least_squares():
    X, Y = oracle.latent_data(50, 10, 2, decay=0.1)
    model = fit(X, Y, FitSpec(method=SIMPLE, n_components=10))
    expected = np.linalg.lstsq(X - X.mean(axis=0), Y - Y.mean(axis=0))[0]
    assert_allclose(model.coefficients, expected, rtol=1e-4)


@pytest.mark.parametrize("shape", [(30, 10), (10, 30)])
@pytest.mark.parametrize("offset", [0, 1e6])
def test_it_stops_at_the_rank(shape, offset):
    X, _ = oracle.latent_data(*shape, rank=4)
    with pytest.raises(OptionError, match="the largest that works is 4"):
        fit_simple(X + offset, 5)
