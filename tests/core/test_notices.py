import numpy as np
import pytest

import oracle
from pcr_core import FitSpec, fit


def codes(X, y, **options):
    return {notice.code for notice in fit(X, y, FitSpec(**options)).notices}


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("shape", [(30, 200), (200, 15), (25, 3)])
def test_ordinary_data_has_none(shape, seed):
    assert codes(*oracle.latent_data(*shape, seed=seed)) == set()


def test_constant_features_are_named():
    X, Y = oracle.latent_data(40, 5)
    X[:, 1] = 7
    (notice,) = fit(X, Y).notices
    assert notice.code == "constant_feature"
    assert '"x2"' in notice.message


def test_uneven_spread_matters_only_without_scaling():
    X, Y = oracle.latent_data(40, 5)
    X[:, 2] *= 1000
    assert codes(X, Y) == {"uneven_spread"}
    assert codes(X, Y, scale=True) == set()


@pytest.mark.parametrize("n_features", [1, 30])
def test_repeated_rows_matter_only_across_folds(n_features):
    X, Y = oracle.latent_data(40, n_features)
    X, Y = np.vstack([X, X[:6]]), np.vstack([Y, Y[:6]])
    assert codes(X, Y) == {"repeated_rows"}
    assert codes(X, Y, cv={"scheme": "grouped", "groups": [*range(40), *range(6)]}) == set()
    assert codes(X, Y, n_components=1) == set()


def test_rows_that_repeat_by_chance_are_ordinary():
    rng = np.random.default_rng(0)
    X = rng.integers(3, size=(200, 4))
    assert codes(X, X.sum(axis=1) + rng.standard_normal(200)) == set()


def test_collinear_discrete_columns_repeat_by_chance_too():
    rng = np.random.default_rng(0)
    age = rng.integers(18, 70, 300)
    assert codes(np.c_[age, age**2], age + rng.standard_normal(300), scale=True) == set()
    mood = rng.standard_normal((300, 1))
    answers = (3 + mood + 0.4 * rng.standard_normal((300, 9))).round().clip(1, 5)
    assert codes(answers[:, 1:], answers[:, 0]) == set()


def test_a_copied_spectrum_counts_even_with_another_target_value():
    X, Y = oracle.latent_data(40, 30)
    assert codes(np.vstack([X, X[:6]]), np.vstack([Y, Y[:6] + 0.01])) == {"repeated_rows"}


def test_a_weak_signal_in_many_rows_is_a_gain():
    table = np.random.default_rng(0).standard_normal((200_000, 6))
    for noise in table[:, 2:].T:
        assert codes(table[:, :2], 0.02 * table[:, 0] + noise) == set()


def test_a_time_series_shows_through_columns_of_noise():
    table = np.random.default_rng(0).standard_normal((300, 51))
    table[:, :11] = table[:, :11].cumsum(axis=0)
    assert "time_series" in codes(table[:, 1:], table[:, 0])


def test_the_edge_is_where_the_error_is_lowest_whatever_the_rule():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200, 60)) * np.linspace(2, 1, 60)
    options = {"max_components": 15, "selection": {"rule": "cv_one_sigma"}}
    assert "max_components_reached" in codes(X, X @ rng.standard_normal(60), **options)


def test_pure_noise_nearly_always_shows_no_gain():
    draws = np.random.default_rng(0).standard_normal((40, 50, 31))
    assert sum("no_gain_over_mean" in codes(X[:, 1:], X[:, 0]) for X in draws) >= 36


@pytest.mark.parametrize("scheme", ["kfold", "consecutive", "interleaved", "loo", "forward"])
def test_a_time_series_needs_the_forward_scheme(scheme):
    X, Y = (steps.cumsum(axis=0) for steps in oracle.latent_data(150, 12))
    assert ("time_series" in codes(X, Y, cv={"scheme": scheme})) == (scheme != "forward")


def test_a_table_sorted_by_its_target_is_no_time_series():
    X, _ = oracle.latent_data(100, 30, decay=0.2)
    y = X[:, 0] / X[:, 0].std() + 0.01 * np.random.default_rng(1).standard_normal(100)
    assert "time_series" not in codes(X[y.argsort()], np.sort(y))


def test_grouped_replicates_are_no_time_series():
    X, Y = (table.repeat(8, axis=0) for table in oracle.latent_data(30, 20))
    X += 1e-3 * np.random.default_rng(1).standard_normal(X.shape)
    assert codes(X, Y) == {"time_series"}
    assert codes(X, Y, cv={"scheme": "grouped", "groups": np.arange(240) // 8}) == set()


@pytest.mark.parametrize("order", ["variance", "association"])
def test_the_edge_of_the_search_matters_only_below_the_rank(order):
    options = {"max_components": 2, "method": {"kind": "linear", "order": order}}
    for rank, expected in [(9, {"max_components_reached"}), (2, set())]:
        X, _ = oracle.latent_data(80, 9, rank=rank)
        U, *_ = oracle.svd(X - X.mean(axis=0))
        assert codes(X, U[:, :3].sum(axis=1), **options) == expected
