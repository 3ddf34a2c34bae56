from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist, pdist

import oracle
from memory import peak_bytes
from pcr_core import DataError, FitSpec, OptionError, PcrError, fit

KERNELS = {
    "rbf": lambda a, b, gamma: np.exp(-gamma * cdist(a, b, "sqeuclidean")),
    "laplacian": lambda a, b, gamma: np.exp(-gamma * cdist(a, b, "cityblock")),
    "poly": lambda a, b, gamma: (gamma * a @ b.T + 1) ** 3,
}


def spec(**settings):
    options = {name: settings.pop(name) for name in [*settings] if name in FitSpec.model_fields}
    return FitSpec(method={"kind": "kernel", **settings}, **options)


def kernel_path(X, Y, new, count, method, scale=False, all_rows=None):
    kernel = partial(KERNELS[method.kernel], gamma=method.gamma)
    prepare = oracle.standardise(X, scale) if scale else lambda rows: rows
    if method.landmarks:
        shuffled = all_rows[np.random.default_rng(0).permutation(len(all_rows))]
        in_training = (shuffled[:, None] == X).all(axis=2).any(axis=1)
        landmarks = prepare(shuffled[in_training][: method.landmarks])
        values, vectors = np.linalg.eigh(kernel(landmarks, landmarks))
        is_real = values > 1e-12 * values[-1]
        whitener = vectors[:, is_real] / np.sqrt(values[is_real])
        features = [kernel(prepare(rows), landmarks) @ whitener for rows in (X, new)]
        return oracle.pcr_path(features[0], Y, features[1], count)
    among, across = kernel(prepare(X), prepare(X)), kernel(prepare(new), prepare(X))
    centring = np.eye(len(X)) - 1 / len(X)
    values, vectors = np.linalg.eigh(centring @ among @ centring)
    vectors = centring @ vectors[:, values > 1e-12 * among.sum() / len(X)][:, ::-1]
    means = among.mean(axis=0)
    return oracle.path_from_scores((among - means) @ vectors, Y, (across - means) @ vectors, count)


def assert_every_gamma_matches(X, Y, fit_spec, tolerance=1e-6):
    model = fit(X, Y, fit_spec)
    path = partial(kernel_path, scale=fit_spec.scale, all_rows=X)
    oracle.assert_matches(model, partial(path, method=model.method), X, Y, tolerance)
    for tried in model.tuning:
        at_gamma = partial(path, method=tried.method, count=tried.n_components)
        expected = oracle.cv_rmse(at_gamma, X, Y, fit_spec.cv)[-1]
        assert_allclose(tried.cv_error, expected, rtol=tolerance)


@oracle.seeded
@given(
    st.data(),
    st.builds(oracle.latent_data, st.integers(5, 40), st.integers(3, 30), st.integers(1, 2)),
    st.sampled_from([*KERNELS]),
    st.booleans(),
    st.sampled_from([None, 4, 12]),
)
def test_any_kernel_and_scheme_matches_a_refit(data, table, kernel, scale, landmarks):
    cv = data.draw(oracle.schemes(len(table[0])))
    settings = {"kernel": kernel, "gamma_grid": [0.01, 0.05], "landmarks": landmarks}
    assert_every_gamma_matches(*table, spec(**settings, scale=scale, cv=cv, max_components=6))


@pytest.mark.parametrize("landmarks", [None, 100])
@pytest.mark.parametrize("gamma", [0.003, 0.5])
def test_large_routes_match_a_refit(gamma, landmarks):
    cv = {"scheme": "kfold", "folds": 3}
    options = spec(gamma=gamma, landmarks=landmarks, cv=cv, max_components=15)
    assert_every_gamma_matches(*oracle.latent_data(600, 4), options, tolerance=1e-5)


@pytest.mark.parametrize("landmarks", [None, 30])
def test_the_linear_kernel_is_linear_pcr_without_coefficients(landmarks):
    X, Y = oracle.latent_data(50, 10)
    model, linear = fit(X + 100, Y, spec(kernel="linear", landmarks=landmarks)), fit(X + 100, Y)
    assert_allclose(model.cv_rmse, linear.cv_rmse)
    assert_allclose(model.predict(X + 100), linear.predict(X + 100))
    assert (model.coefficients, model.intercepts, model.loadings) == (None, None, None)


@pytest.mark.parametrize(("kernel", "metric"), [("rbf", "sqeuclidean"), ("laplacian", "cityblock")])
def test_default_gammas_follow_the_median_distance(kernel, metric):
    X, Y = oracle.latent_data(40, 6)
    gammas = [tried.method.gamma for tried in fit(X, Y, spec(kernel=kernel)).tuning]
    assert_allclose(gammas, np.logspace(-3, 1, 5) / np.median(pdist(X, metric)))


@pytest.mark.parametrize("landmarks", [None, 40])
def test_it_beats_linear_pcr_on_a_curved_surface(landmarks):
    X = np.random.default_rng(0).uniform(-2, 2, (400, 2))
    y = np.sin(2 * X[:, 0]) * X[:, 1]
    kernel, linear = (fit(X[:200], y[:200], it) for it in (spec(landmarks=landmarks), None))
    assert np.std(y[200:] - kernel.predict(X[200:])) < 0.1 * np.std(
        y[200:] - linear.predict(X[200:])
    )


def test_the_variance_rule_counts_the_kernels_eigenvalues():
    X, Y = oracle.latent_data(40, 6)
    centring = np.eye(40) - 1 / 40
    values = np.linalg.eigvalsh(centring @ KERNELS["rbf"](X, X, 0.3) @ centring)[::-1]
    model = fit(X, Y, spec(gamma=0.3, selection={"rule": "variance", "threshold": 0.9}))
    assert model.n_components == (values.cumsum() < 0.9 * values.sum()).sum() + 1


def test_many_rows_get_landmarks_and_never_a_square_matrix():
    X, Y = oracle.latent_data(12_000, 3)
    options = spec(gamma=1.0, n_components=10)
    peak = peak_bytes(lambda: fit(X, Y, options).predict(X))
    model = fit(X, Y, options)
    assert model.method.landmarks == 1000
    assert [notice.code for notice in model.notices] == ["landmarks_used"]
    assert peak < 12_000**2 * 8 / 5
    with pytest.raises(OptionError, match="at most 200 folds"):
        fit(X, Y, spec(cv={"scheme": "loo"}))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("scheme", ["kfold", "loo"])
def test_a_precomputed_kernel_is_the_same_model(dtype, scheme):
    X, Y = oracle.latent_data(70, 2)
    matrix = KERNELS["rbf"](X, X[:60], 0.2).astype(dtype)
    options = {"max_components": 8, "cv": {"scheme": scheme}}
    given = fit(matrix[:60], Y[:60], spec(kernel="precomputed", **options))
    computed = fit(X[:60], Y[:60], spec(gamma=0.2, **options))
    assert_allclose(given.cv_rmse, computed.cv_rmse, rtol=1e-4)
    assert_allclose(given.predict(matrix[60:]), computed.predict(X[60:]), atol=1e-4)


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda K: K[:, :-1], "must be square"),
        (lambda K: K + np.eye(20, k=3), "symmetric.*row 0, column 3"),
        (lambda K: 1 - K, "indefinite"),
        (lambda K: K - 0.5 * np.eye(20), "indefinite"),
    ],
)
def test_a_matrix_that_is_no_kernel_is_refused(damage, words):
    X, Y = oracle.latent_data(20, 3)
    with pytest.raises(DataError, match=words):
        fit(damage(KERNELS["rbf"](X, X, 0.5)), Y, spec(kernel="precomputed"))


@pytest.mark.parametrize(
    ("settings", "code"),
    [
        ({"kernel": "poly", "gamma": 1e40}, "number_out_of_range"),
        ({"gamma": 1e-30}, "no_components"),
        ({"gamma": 1e-30, "landmarks": 5}, "no_components"),
        ({"landmarks": 3, "n_components": 4}, "too_many_components"),
    ],
)
def test_settings_that_leave_nothing_to_fit_are_refused(settings, code):
    with pytest.raises(PcrError) as error:
        fit(*oracle.latent_data(20, 3), spec(**settings))
    assert error.value.code == code


def test_the_search_looks_past_a_plateau():
    X = np.random.default_rng(0).standard_normal((600, 15))
    y = X[:, 0] * X[:, 1] + X[:, 2] ** 2
    model = fit(X[:300], y[:300], spec(kernel="poly", degree=2, gamma=0.05))
    assert np.std(y[300:] - model.predict(X[300:])) < 0.01


@pytest.mark.parametrize("options", [{}, {"scale": True, "preprocessing": [{"step": "impute"}]}])
def test_the_search_crosses_a_long_plateau_with_many_rows(options):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (2_000, 10)) * np.linspace(1, 1.5, 10)
    y = X[:, 5] + X[:, 0] ** 3 + rng.normal(0, 0.03, 2_000)  # one of the last of 220 cubic terms
    X[0, 9] = np.nan if options else X[0, 9]
    cv = {"scheme": "kfold", "folds": 2}
    method = {"kind": "kernel", "gamma": 0.005}
    model = fit(X[:1_400], y[:1_400], FitSpec(method=method, cv=cv, **options))
    assert np.std(y[1_400:] - model.predict(X[1_400:])) < 0.05


def test_an_outlier_does_not_move_the_default_gammas():
    X, Y = oracle.latent_data(60, 3)
    X[5, 2] = 99999999
    assert_allclose(fit(X, Y, spec()).tuning[3].method.gamma, 1 / np.median(pdist(X) ** 2))


def test_a_kernel_printed_with_five_digits_is_accepted():
    X, Y = oracle.latent_data(60, 3)
    printed = np.char.mod("%.5g", (X + 6) @ (X + 6).T).astype(float)
    model = fit(printed, Y, spec(kernel="precomputed", n_components=3))
    assert_allclose(model.rmse, fit(X, Y, FitSpec(n_components=3)).rmse, rtol=0.01)
