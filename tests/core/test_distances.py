import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.spatial.distance import cdist

import oracle
from pcr_core import FitSpec, fit


def noisy_spectra(n_rows, seed=0):
    X, Y = oracle.latent_data(n_rows, 150, rank=5, seed=seed)
    return X + 0.01 * np.random.default_rng(seed + 999).standard_normal(X.shape), Y


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize(("shape", "decay"), [((40, 9), 0.7), ((20, 50), 0.7), ((40, 9), 0.05)])
def test_distances_and_limits_follow_their_formulas(shape, decay, scale):
    X, Y = oracle.latent_data(shape[0] + 5, shape[1], decay=decay)
    n, k = shape[0], 3
    Z = oracle.standardise(X[:n], scale)(X)
    _, d, V = oracle.svd(Z[:n])
    scores = Z @ V[:, :k]
    t2 = (scores**2 * (n - 1) / d[:k] ** 2).sum(axis=1)
    q = ((Z - scores @ V[:, :k].T) ** 2).sum(axis=1)
    as_new = q[:n] / (1 - 1 / n - t2[:n] / (n - 1)) ** 2
    mean, variance = as_new.mean(), as_new.var(ddof=1)

    found = fit(X[:n], Y[:n], FitSpec(n_components=k, scale=scale)).distances(X)
    assert_allclose(found.t2, t2, rtol=1e-6)
    assert_allclose(found.q, q, rtol=1e-6)
    assert_allclose(found.t2_limit, k * (n**2 - 1) / (n * (n - k)) * stats.f.ppf(0.99, k, n - k))
    expected = stats.chi2.ppf(0.99, 2 * mean**2 / variance, scale=variance / (2 * mean))
    assert_allclose(found.q_limit, expected, rtol=1e-6)


@pytest.mark.parametrize("kind", ["pls", "simple", "supervised"])
def test_q_is_what_the_scores_leave_of_the_features_in_use(kind):
    X, Y = oracle.latent_data(30, 12)
    method = {"kind": kind} | ({"n_features": 6} if kind == "supervised" else {})
    model = fit(X, Y, FitSpec(method=method, n_components=3))
    Z = (X - X.mean(axis=0))[:, [model.feature_names.index(it) for it in model.required_features]]
    residuals = Z - model.scores @ np.linalg.lstsq(model.scores, Z)[0]
    assert_allclose(model.distances(X).q, (residuals**2).sum(axis=1))
    assert_allclose(model.training.q, (residuals**2).sum(axis=1))


@pytest.mark.parametrize("landmarks", [None, 30])
def test_a_kernels_q_is_in_its_feature_space(landmarks):
    X, Y = oracle.latent_data(35, 4)
    values, vectors = np.linalg.eigh(np.exp(-0.3 * cdist(X, X, "sqeuclidean")))
    explicit = vectors * np.sqrt(values)
    expected = fit(explicit[:30], Y[:30], FitSpec(n_components=5)).distances(explicit)
    method = {"kind": "kernel", "gamma": 0.3, "landmarks": landmarks}
    found = fit(X[:30], Y[:30], FitSpec(method=method, n_components=5)).distances(X)
    assert_allclose([found.t2, found.q], [expected.t2, expected.q], rtol=1e-6)
    assert_allclose(found.q_limit, expected.q_limit, rtol=1e-6)


@pytest.mark.parametrize(
    "options",
    [
        {"n_components": 3},
        {"n_components": 15},
        {},
        {"method": {"kind": "supervised", "n_features": 60}, "n_components": 6},
        {"method": {"kind": "kernel", "gamma": 0.01}, "n_components": 10},
        {"method": {"kind": "ridge", "alpha": 1}},
        {"method": {"kind": "pls"}, "n_components": 7},
        {"method": {"kind": "simple"}, "n_components": 7},
    ],
    ids=str,
)
def test_new_rows_of_wide_data_seldom_raise_a_false_alarm_and_strangers_do(options):
    rates = []
    for seed in range(15):
        X, Y = noisy_spectra(440, seed)
        model = fit(X[:40], Y[:40], FitSpec(**options))
        rates.append(len(model.distances(X[40:]).outside) / 400)
        strangers = X[40:45] + np.sin(np.arange(150))
        assert model.distances(strangers).outside.tolist() == [0, 1, 2, 3, 4]
    assert np.mean(rates) < 0.08


@pytest.mark.parametrize("offset", [0, 1e8])
@pytest.mark.parametrize("shape", [(50, 3), (50, 10), (10, 50)])
def test_a_rounding_sized_q_is_zero_and_never_flags(shape, offset):
    X, Y = oracle.latent_data(*shape, rank=3)
    X = X - X.mean(axis=0) + offset
    model = fit(X, Y, FitSpec(n_components=3))
    found = model.distances(np.vstack([(X[1:] + X[:-1]) / 2, np.full(shape[1], offset)]))
    assert (found.q_limit, found.q.max(), len(found.outside)) == (0, 0, 0)


def test_a_precomputed_kernel_has_t2_alone():
    X, Y = oracle.latent_data(20, 5)
    spec = FitSpec(method={"kind": "kernel", "kernel": "precomputed"}, n_components=2)
    found = fit(X @ X.T, Y, spec).distances(np.vstack([X[0], 100 * X[1]]) @ X.T)
    assert (found.q, found.q_limit, found.outside.tolist()) == (None, None, [1])
