import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pcr_core.linalg.arpack import arpack_eigenpairs
from pcr_core.linalg.arrays import descending_order, rough_centre
from pcr_core.linalg.downdate import downdated_eigenpairs
from pcr_core.linalg.eigen import Dense, leading_eigenpairs
from pcr_core.linalg.lapack import dense_eigenpairs, triangular_root
from pcr_core.linalg.moments import Marginal, Root, Scatter

ORDER = 340


def rotated(spectrum):
    basis = np.linalg.qr(np.random.default_rng(1).standard_normal((len(spectrum),) * 2)).Q
    return basis * spectrum @ basis.T


@pytest.mark.parametrize(
    "spectrum",
    [
        pytest.param(0.9 ** np.arange(ORDER), id="decaying"),
        pytest.param(np.linspace(2, 1, ORDER), id="flat"),
        pytest.param(np.r_[3.0, 2.0, np.zeros(ORDER - 2)], id="low-rank"),
        pytest.param(np.r_[np.full(15, 2.0), 0.5 ** np.arange(ORDER - 15)], id="long-tie"),
        pytest.param(np.ones(ORDER), id="identity"),
        pytest.param(np.zeros(ORDER), id="zero"),
    ],
)
@pytest.mark.parametrize("is_rotated", [False, True])
@pytest.mark.parametrize("count", [20, 30])
@pytest.mark.parametrize("unit", [1e-90, 1e90])
@pytest.mark.parametrize(
    "solve",
    [dense_eigenpairs, lambda matrix, count: leading_eigenpairs(Dense(matrix), count)],
    ids=["dense", "iterative"],
)
def test_leading_eigenpairs(spectrum, is_rotated, count, unit, solve):
    matrix = rotated(spectrum) if is_rotated else np.diag(spectrum)
    values, vectors = solve(matrix * unit, count)
    values /= unit
    assert_allclose(values, spectrum[:count], atol=1e-12)
    assert_allclose(matrix @ vectors, vectors * values, atol=1e-10)
    assert_allclose(vectors.T @ vectors, np.eye(count), atol=1e-12)


@pytest.mark.parametrize("unit", [1e-90, 1, 1e90])
def test_arpack_parts_a_crowded_spectrum(unit):
    spectrum = np.linspace(2, 1, 520)
    matrix = rotated(spectrum)
    values, vectors = arpack_eigenpairs(matrix * unit, 12)
    assert_allclose(values / unit, spectrum[:12], rtol=1e-12)
    assert_allclose(matrix @ vectors, vectors * spectrum[:12], atol=1e-10)


def test_every_copy_of_an_eigenvalue_is_found_in_a_crowded_spectrum():
    spectrum = np.linspace(2, 1, 520)
    spectrum[3:6] = spectrum[3]
    assert_allclose(leading_eigenpairs(Dense(rotated(spectrum)), 7)[0], spectrum[:7], rtol=1e-12)


@pytest.mark.parametrize("heights", [[1], [3], [40], [2, 1], [3, 30, 9], [50, 35, 50]])
def test_a_triangular_root_has_the_products_of_its_blocks(heights):
    table = np.random.default_rng(0).standard_normal((sum(heights), 35))
    blocks = np.split(table, np.cumsum(heights)[:-1])
    root = triangular_root(blocks)
    assert_allclose(
        np.abs(triangular_root([root, root])[: len(root)]), np.abs(root) * 2**0.5, atol=1e-12
    )
    assert_allclose(np.abs(root), np.abs(np.linalg.qr(table, mode="r")), atol=1e-12)


def test_downdates_match_a_dense_solver_and_doubt_only_degenerate_rows():
    eigenvalues = 0.6 ** np.arange(30)
    removed = np.random.default_rng(0).standard_normal((40, 30)) * np.sqrt(eigenvalues / 100)
    removed[0, 2] = 0
    removed[1, 2] = 1e-9
    values, vectors, is_trusted = downdated_eigenpairs(eigenvalues, removed, 10)
    assert is_trusted[1:].all()
    for row in np.flatnonzero(is_trusted):
        matrix = np.diag(eigenvalues) - np.outer(removed[row], removed[row])
        assert_allclose(values[row], np.linalg.eigvalsh(matrix)[::-1][:10], rtol=1e-12)
        assert_allclose(vectors[row] @ matrix, vectors[row] * values[row, :, None], atol=1e-13)


@pytest.mark.parametrize("form_type", [Scatter, Marginal, Root])
def test_merged_moments_are_those_of_all_rows(form_type):
    table = np.random.default_rng(0).standard_normal((50, 5)) + 1e6
    form = form_type(3, 2)
    parts = [form.of(table[:, :3], table[:, 3:], rows) for rows in np.split(np.arange(50), [1, 20])]
    merged = form.merge(parts)
    scatter = 49 * np.cov(table.T)
    expected = np.vstack([scatter.diagonal(), scatter[3:]]) if form_type is Marginal else scatter
    products = merged.products.T @ merged.products if form_type is Root else merged.products
    assert_allclose(merged.mean, table.mean(axis=0), rtol=1e-15)
    assert_allclose(products, expected, atol=1e-7)


@pytest.mark.parametrize("form_type", [Scatter, Root])
def test_moments_are_subtracted_only_where_no_digits_cancel(form_type):
    table = np.random.default_rng(0).standard_normal((50, 5))
    table[0] *= 1e3
    table[:, 1], table[:, 2] = table[:, 0], 7
    form = form_type(4, 1)

    def moments(first, last):
        return form.of(table[:, :4], table[:, 4:], np.arange(first, last))

    rest = form.without(moments(0, 50), moments(45, 50))
    products = rest.products.T @ rest.products if form_type is Root else rest.products
    assert_allclose(products, 44 * np.cov(table[:45].T))
    assert_allclose(rest.mean, table[:45].mean(axis=0))
    assert form.without(moments(0, 50), moments(0, 5)) is None


def test_the_rough_centre_of_five_rows_is_their_median():
    rows = np.random.default_rng(0).integers(0, 6, (5, 2_000)).astype(float)
    assert_array_equal(rough_centre(rows, np.arange(5)), np.median(rows, axis=0))


@pytest.mark.parametrize("n_distinct", [3, 2**50])
def test_descending_order_is_that_of_a_stable_sort(n_distinct):
    values = np.random.default_rng(0).integers(n_distinct, size=500).astype(float)
    assert descending_order(values).tolist() == sorted(range(500), key=lambda i: -values[i])
