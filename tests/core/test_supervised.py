from functools import partial

import numpy as np
import pytest
from hypothesis import given, reject
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import oracle
from pcr_core import DataError, FitSpec, OptionError, fit


def spec(**settings):
    options = {name: settings.pop(name) for name in [*settings] if name in FitSpec.model_fields}
    return FitSpec(method={"kind": "supervised", **settings}, **options)


def screening_scores(Z, Y, score):
    scores = np.zeros((Y.shape[1], Z.shape[1]))
    varying = np.ptp(Z, axis=0) > 0
    x = Z[:, varying] - Z[:, varying].mean(axis=0)
    for target, y in enumerate((Y - Y.mean(axis=0)).T):
        slopes = y @ x / (x**2).sum(axis=0)
        variances = ((y[:, None] - x * slopes) ** 2).sum(axis=0) / (len(x) - 2)
        errors = np.sqrt(variances / (x**2).sum(axis=0))
        fudge = np.median(errors) if score == "moderated_t" else 0
        scores[target, varying] = slopes / (errors + fudge)
    return scores


def supervised_path(X, Y, new, count, size, score="t", scale=False):
    strengths = (screening_scores(oracle.standardise(X, scale)(X), Y, score) ** 2).sum(axis=0)
    order = np.argsort(-strengths, kind="stable")
    kept = order[:size]
    if size < len(order):  # the definition leaves open which of two tied features is kept
        last, first_out = strengths[order[size - 1 : size + 1]]
        if first_out > (1 - 1e-10) * last:
            reject()
    return oracle.pcr_path(X[:, kept], Y, new[:, kept], count, scale)


def assert_every_size_matches(X, Y, fit_spec):
    model = fit(X, Y, fit_spec)
    path = partial(supervised_path, score=fit_spec.method.score, scale=fit_spec.scale)
    oracle.assert_matches(model, partial(path, size=model.method.n_features), X, Y, 1e-5)
    for tried in model.tuning:
        at_size = partial(path, size=tried.method.n_features, count=tried.n_components)
        assert_allclose(tried.cv_error, oracle.cv_rmse(at_size, X, Y, fit_spec.cv)[-1], rtol=1e-5)


@oracle.seeded
@given(st.data(), oracle.awkward_data(12), st.booleans(), st.sampled_from(["t", "moderated_t"]))
def test_any_shape_and_scheme_matches_screening_in_every_fold(data, table, scale, score):
    X, Y = table
    sizes = data.draw(st.lists(st.integers(1, X.shape[1]), min_size=1, max_size=3))
    cv = data.draw(oracle.schemes(len(X)))
    options = spec(n_features_grid=sizes, score=score, scale=scale, cv=cv, max_components=4)
    assert_every_size_matches(X, Y, options)


@pytest.mark.parametrize("shape", [(80, 20), (20, 80)])
def test_ill_conditioned_features_match_too(shape):
    X, Y = oracle.latent_data(*shape, rank=8, decay=0.12)
    assert_every_size_matches(X, Y, spec(n_features_grid=[10, 19, shape[1]], max_components=8))


@pytest.mark.parametrize("score", ["t", "moderated_t"])
def test_the_scores_and_kept_features_are_reported(score):
    X, Y = oracle.latent_data(30, 50, 2)
    model = fit(X, Y, spec(n_features=7, n_components=2, score=score))
    expected = screening_scores(X, Y, score)
    kept = np.sort(np.argsort(-(expected**2).sum(axis=0))[:7])
    assert_allclose(list(model.details.feature_scores.values()), expected)
    assert model.details.selected_features == tuple(f"x{column + 1}" for column in kept)
    assert np.flatnonzero(model.coefficients[:, 0]).tolist() == kept.tolist()
    assert_allclose(X @ model.coefficients + model.intercepts, model.predict(X))
    assert (model.std_errors, model.cv_rmse, model.tuning) == (None, None, ())


def test_named_rows_need_only_the_kept_features():
    X, Y = oracle.latent_data(30, 50)
    model = fit(X, Y, spec(n_features=5))
    names = model.details.selected_features[::-1]
    rows = X[:, [model.feature_names.index(name) for name in names]]
    assert_allclose(model.predict(rows, names), model.predict(X))
    with pytest.raises(DataError, match=f'lacks "{names[0]}"'):
        model.predict(rows[:, 1:], names[1:])


def test_pure_noise_keeps_an_error_near_its_standard_deviation():
    tables = np.random.default_rng(0).standard_normal((5, 60, 2001))
    ratios = [fit(X[:, 1:], X[:, 0], spec()).cv_error / X[:, 0].std() for X in tables]
    assert np.mean(ratios) > 0.93


def test_it_beats_linear_pcr_when_the_signal_is_in_a_few_quiet_features():
    rng = np.random.default_rng(0)
    X, y = 3 * rng.standard_normal((400, 1000)), rng.standard_normal(400)
    X[:, :10] = y[:, None] + 0.5 * rng.standard_normal((400, 10))
    supervised, linear = (fit(X[:80], y[:80], options) for options in (spec(), None))
    assert np.std(y[80:] - supervised.predict(X[80:])) < 0.3 * np.std(
        y[80:] - linear.predict(X[80:])
    )


def test_a_fixed_k_passes_over_sizes_that_are_too_small():
    X, _ = oracle.latent_data(30, 50, decay=1)
    model = fit(X, X[:, 0], spec(n_features_grid=[1, 6], n_components=3))
    assert (model.method.n_features, model.n_components) == (6, 3)


@pytest.mark.parametrize(
    ("settings", "largest"), [({"n_features": 9}, 8), ({"n_features": 2, "n_components": 3}, 2)]
)
def test_too_much_names_the_largest_that_works(settings, largest):
    with pytest.raises(OptionError, match=f"largest that works is {largest}"):
        fit(*oracle.latent_data(30, 8), spec(**settings))
