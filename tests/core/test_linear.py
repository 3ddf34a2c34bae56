"""Every route of linear PCR gives the numbers of one SVD for each fold."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_info

import oracle
from memory import peak_bytes
from pcr_core import FitSpec, fit

TALL, WIDE = (80, 12), (25, 90)
both_shapes = pytest.mark.parametrize("shape", [TALL, WIDE], ids=["tall", "wide"])


def assert_matches_oracle(X, Y, spec, tolerance=1e-7):
    pool = spec.max_components if spec.method.order == "association" else None
    path = partial(oracle.pcr_path, scale=spec.scale, pool=pool)
    oracle.assert_matches(fit(X, Y, spec), path, X, Y, tolerance)


@oracle.seeded
@given(st.data(), oracle.awkward_data(), st.booleans(), st.integers(1, 60), st.booleans())
def test_any_shape_and_scheme_matches_the_oracle(data, table, scale, limit, by_association):
    X, Y = table
    spec = FitSpec(
        method={"kind": "linear", "order": "association" if by_association else "variance"},
        cv=data.draw(oracle.schemes(len(X))),
        scale=scale,
        max_components=limit,
    )
    assert_matches_oracle(X, Y, spec, tolerance=1e-5)


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize(
    ("shape", "decay", "cv"),
    [
        pytest.param((900, 500), 0.97, {"scheme": "kfold", "folds": 3}, id="lanczos-tall"),
        pytest.param((700, 600), 0.97, {"scheme": "kfold", "folds": 7}, id="lanczos-downdated"),
        pytest.param((600, 700), 0.97, {"scheme": "kfold", "folds": 3}, id="lanczos-wide"),
        pytest.param((600, 400), 1.0, {"scheme": "kfold", "folds": 2}, id="flat-spectrum"),
        pytest.param((30_000, 20), 0.8, {"scheme": "kfold", "folds": 3}, id="many-blocks"),
        pytest.param((40, 9_000), 0.8, {"scheme": "kfold", "folds": 3}, id="many-column-blocks"),
        pytest.param((300, 8), 0.8, {"scheme": "kfold", "folds": 70}, id="subtracted-folds"),
        pytest.param((300, 8), 0.8, {"scheme": "forward", "folds": 70}, id="many-forward-blocks"),
        pytest.param((90, 30), 0.8, {"scheme": "loo"}, id="leave-one-out"),
    ],
)
def test_large_routes_match_the_oracle(shape, decay, cv, scale):
    X, Y = oracle.latent_data(*shape, decay=decay, rank=min(shape))
    assert_matches_oracle(X, Y, FitSpec(cv=cv, scale=scale, max_components=8))


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("shape", [(300, 200), (200, 300)])
@pytest.mark.parametrize(("decay", "offset"), [(0.6, 3), (0.6, 1e6), (1.0, 0), (0.1, 0)])
def test_iterating_on_x_matches_the_oracle_or_hands_over(monkeypatch, shape, decay, offset, scale):
    monkeypatch.setattr("pcr_core.axes.direct._affordable_vectors", lambda _: 80)
    X, Y = oracle.latent_data(*shape, 2, decay=decay)
    X[:, 0] = 0.1
    if (decay, offset) == (0.6, 3):  # here it must manage alone
        monkeypatch.setattr("pcr_core.axes._by_products", lambda _: pytest.fail("handed over"))
    cv = {"scheme": "forward", "folds": 3}
    assert_matches_oracle(X + offset, Y, FitSpec(cv=cv, scale=scale, n_components=6), 1e-6)


@both_shapes
@pytest.mark.parametrize("cv", [{"scheme": "kfold"}, {"scheme": "loo"}])
def test_ill_conditioned_data_keeps_its_digits(shape, cv):
    X, Y = oracle.latent_data(*shape, rank=10, decay=0.12)  # a condition number of 2e8
    assert_matches_oracle(X, Y, FitSpec(cv=cv, n_components=10), tolerance=1e-6)


@both_shapes
@pytest.mark.parametrize("scheme", [{"scheme": "kfold", "folds": 70}, {"scheme": "loo"}])
@pytest.mark.parametrize("row", [0, 7])
def test_a_huge_outlier_does_not_spoil_the_fold_that_holds_it_out(shape, scheme, row):
    X, Y = oracle.latent_data(*shape)
    X[row] *= 1e7
    assert_matches_oracle(X, Y, FitSpec(cv=scheme, max_components=4))


def test_leave_one_out_on_a_design_with_tied_eigenvalues_and_zero_scores():
    levels = np.array(np.meshgrid(*[[-1.0, 0.0, 1.0]] * 3)).reshape(3, -1).T
    Y = levels @ [[1.0], [2.0], [3.0]] + np.random.default_rng(0).standard_normal((27, 1))
    spec = FitSpec(cv={"scheme": "loo"}, n_components=3)
    expected = oracle.cv_rmse(partial(oracle.pcr_path, count=3), levels, Y, spec.cv)
    assert_allclose(fit(levels, Y, spec).cv_rmse[[0, 3]], expected[[0, 3]])


@both_shapes
@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize(
    ("unit", "offset"), [(1e-12, 0), (1e12, 0), (1e-40, 0), (1, 100), (1, 1e8)]
)
def test_units_and_offsets_change_nothing(shape, scale, unit, offset):
    X, Y = oracle.latent_data(*shape, rank=6)
    plain = fit(X, Y, FitSpec(scale=scale))
    moved = fit(X * unit + offset, Y / unit, FitSpec(scale=scale))
    assert moved.n_components == plain.n_components
    assert_allclose(moved.cv_rmse * unit, plain.cv_rmse, rtol=1e-5)
    assert_allclose(moved.predict(X * unit + offset) * unit, plain.predict(X), atol=1e-5)
    assert_allclose(moved.loadings, plain.loadings, atol=1e-5)


@pytest.mark.parametrize("scale", [False, True])
def test_all_components_give_least_squares(scale):
    X, Y = oracle.latent_data(*TALL, n_targets=2)
    design = np.column_stack([np.ones(len(X)), X + 5])
    solution, squares, *_ = np.linalg.lstsq(design, Y)
    variances = np.outer(np.linalg.inv(design.T @ design).diagonal(), squares / (80 - 13))
    model = fit(X + 5, Y, FitSpec(n_components=12, scale=scale))
    assert_allclose(model.intercepts, solution[0])
    assert_allclose(model.coefficients, solution[1:])
    assert_allclose(model.std_errors, np.sqrt(variances[1:]), rtol=1e-6)
    assert_allclose(model.rmse, np.sqrt(squares / 80))
    assert_allclose(model.r2, 1 - squares / 80 / Y.var(axis=0))


def test_columns_in_very_different_units_keep_their_coefficients():
    rng = np.random.default_rng(0)
    units = np.array([1e-5, 1.0, 1e6, 1e-2])
    X = rng.standard_normal((50, 4)) * units
    model = fit(X, X @ (1 / units), FitSpec(n_components=4))
    assert_allclose(model.coefficients[:, 0], 1 / units, rtol=1e-9)


@both_shapes
def test_components_are_those_of_the_svd(shape):
    X, Y = oracle.latent_data(*shape)
    U, d, V = oracle.svd(X - X.mean(axis=0))
    signs = np.sign(V[np.abs(V).argmax(axis=0), np.arange(len(d))])[:5]
    model = fit(X, Y, FitSpec(n_components=5))
    assert_allclose(model.eigenvalues, d[:5] ** 2)
    assert_allclose(model.explained_variance_ratio, d[:5] ** 2 / (d @ d))
    assert_allclose(model.loadings, V[:, :5] * signs, atol=1e-10)
    assert_allclose(model.scores, (U * d)[:, :5] * signs, atol=1e-10)
    assert_allclose(model.transform(X), model.scores, atol=1e-10)


@both_shapes
@pytest.mark.parametrize("scale", [False, True])
def test_a_constant_column_has_no_coefficient(shape, scale):
    X, Y = oracle.latent_data(*shape)
    X[:, 3] = 0.3
    X[::2, 3] = 0.1 + 0.2  # differs in the last bit
    assert fit(X, Y, FitSpec(scale=scale)).coefficients[3, 0] == 0


@pytest.mark.parametrize("shape", [(120, 45), (50, 120)])
@pytest.mark.parametrize("decay", [0.62, 0.72], ids=["faint-at-once", "faint-when-wider"])
def test_a_search_that_widens_decomposes_each_fold_by_svd_once(monkeypatch, shape, decay):
    X, _ = oracle.latent_data(*shape, rank=30, decay=decay)
    noise = np.random.default_rng(1).standard_normal((len(X), 1))
    Y = np.linalg.svd(X - X.mean(axis=0)).U[:, :26].sum(axis=1, keepdims=True) + noise / 1000
    with monkeypatch.context() as patch:
        patch.setattr("numpy.linalg.svd", svd := Mock(wraps=np.linalg.svd))
        model = fit(X, Y)
    assert model.n_components > 20
    assert svd.call_count == 11
    oracle.assert_matches(model, oracle.pcr_path, X, Y)


@pytest.mark.parametrize("method", ["linear", "supervised"])
@pytest.mark.parametrize("shape", [(120, 45), (50, 120)])
def test_looking_ahead_into_faint_components_takes_no_svd(monkeypatch, shape, method):
    X, Y = oracle.latent_data(*shape, decay=0.75)
    spec = FitSpec(method={"kind": method})
    with monkeypatch.context() as patch:
        patch.setattr("numpy.linalg.svd", None)
        model = fit(X, Y, spec)
    assert len(model.cv_rmse) <= 21
    assert_allclose(
        model.cv_rmse,
        fit(X, Y, {"method": {"kind": method}, "max_components": 20}).cv_rmse,
        rtol=1e-8,
    )


def test_two_rows_and_one_feature_are_enough():
    model = fit([[1], [3]], [10, 20])
    assert_allclose(model.predict([[2]]), [15])
    assert model.std_errors is None


def test_association_reports_its_order_and_no_standard_errors():
    X, _ = oracle.latent_data(*TALL)
    U, *_ = oracle.svd(X - X.mean(axis=0))
    spec = FitSpec(method={"kind": "linear", "order": "association"}, n_components=2)
    model = fit(X, 3 * U[:, 6] + U[:, 1], spec)
    assert model.components == (7, 2)
    assert model.std_errors is None


def test_concurrent_fits_give_the_same_bits_and_restore_the_thread_limit():
    X, Y = oracle.latent_data(20_000, 40)
    before = threadpool_info()
    alone = fit(X, Y)
    with ThreadPoolExecutor(3) as pool:
        for model in pool.map(fit, [X, np.asfortranarray(X), X], [Y] * 3):
            assert_array_equal(model.coefficients, alone.coefficients)
            assert_array_equal(model.cv_rmse, alone.cv_rmse)
    assert threadpool_info() == before


@pytest.mark.parametrize("shape", [(60_000, 100), (100, 60_000)])
def test_a_fit_never_copies_x_even_from_a_mapped_file(shape, tmp_path):
    np.save(tmp_path / "X.npy", np.random.default_rng(0).standard_normal(shape))
    X = np.load(tmp_path / "X.npy", mmap_mode="r")
    peak = peak_bytes(fit, X, X[:, 0], FitSpec(max_components=5))
    assert peak < X.nbytes


def test_many_folds_do_not_each_keep_their_svd():
    X, Y = oracle.latent_data(110, 120, decay=0.5)  # so that 15 components need one
    spec = FitSpec(n_components=15, cv={"scheme": "loo"}, scale=True)
    X += 1e-9 * np.random.default_rng(1).standard_normal(X.shape)
    assert peak_bytes(fit, X, Y, spec) < 10e6  # all 110 would take over 20 MB


@pytest.mark.parametrize("noise", [0.1, 1e-7])
@pytest.mark.parametrize("options", [{"scale": True}, {"method": {"kind": "ridge", "alpha": 1e-3}}])
def test_errors_from_moments_are_those_of_the_rows(monkeypatch, noise, options):
    monkeypatch.setattr("pcr_core.model.training._KEPT_VALUES", 1)
    X, Y = oracle.latent_data(15_000, 5, 2, noise=noise)
    model = fit(X, Y, FitSpec(cv={"scheme": "kfold", "folds": 3}, **options))
    assert_allclose(model.rmse, np.sqrt(((Y - model.predict(X)) ** 2).mean(axis=0)))
    if model.cv_rmse is not None:
        oracle.assert_matches(model, partial(oracle.pcr_path, scale=True), X, Y)
