import numpy as np
import pytest
import simple_oracle
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import oracle
from pcr_core import DataError, simple_nsca

EYES_BY_HAIR = [[68, 119, 26, 7], [20, 84, 17, 94], [15, 54, 14, 10], [5, 29, 14, 16]]
TWO_TIED_AXES = [[1, 1, 2, 0, 1], [2, 0, 0, 1, 2], [2, 0, 2, 1, 0], [1, 1, 0, 1, 0]]


def test_the_worked_example():
    result = simple_nsca(EYES_BY_HAIR)
    assert result.tau == pytest.approx(0.113638, abs=5e-7)
    assert_allclose(result.eigenvalues, [0.07441, 0.00404, 0.00037], atol=5e-6)
    assert_array_equal(np.sign(result.rows.contrasts[0]), [-1, 1, 0, 0])
    assert_array_equal(np.sign(result.columns.contrasts[0]), [-1, -1, 0, 1])
    assert result.rows.cumulative_optimality[0] == pytest.approx(0.980, abs=5e-4)
    assert result.columns.cumulative_optimality[0] == pytest.approx(0.947, abs=5e-4)
    assert result.note is None


@oracle.seeded
@given(st.integers(2, 9), st.integers(2, 9), st.integers(0, 2**16), st.booleans())
def test_any_table_matches_the_definition(n_rows, n_columns, seed, has_twins):
    counts = np.random.default_rng(seed).integers(1, 500, (n_rows, n_columns))
    if has_twins:
        counts = np.pad(counts, (0, 1), mode="wrap")
    p = counts / counts.sum()
    Pi, D = p / p.sum(axis=0) - p.sum(axis=1)[:, None], np.diag(p.sum(axis=0))
    of_rows, of_columns = Pi @ D @ Pi.T, D**0.5 @ Pi.T @ Pi @ D**0.5

    result = simple_nsca(counts)

    assert result.tau == pytest.approx(of_rows.trace() / (1 - (p.sum(axis=1) ** 2).sum()))
    for side, S in [(result.rows, of_rows), (result.columns, of_columns)]:
        L = simple_oracle.loadings(S, min(n_rows, n_columns) - 1, allow_blocks=False)
        contrasts, axes = np.transpose(side.contrasts), np.transpose(side.axes)
        assert_allclose(contrasts, simple_oracle.turned_like(L, contrasts))
        expected = [simple_oracle.optimality(S, L[:, : k + 1]) for k in range(L.shape[1])]
        assert_allclose(side.cumulative_optimality, expected)
        assert side.optimality == side.cumulative_optimality[-1]
        assert_allclose(S @ axes, axes * result.eigenvalues, atol=1e-12)
        assert ((contrasts * axes).sum(axis=0) > -1e-9).all()


@pytest.mark.parametrize("counts", [EYES_BY_HAIR, TWO_TIED_AXES, np.eye(5)])
@pytest.mark.parametrize("unit", [1e-12, 0.37, 7, 1e12])
def test_only_the_proportions_matter_even_with_tied_eigenvalues(counts, unit):
    plain, scaled = simple_nsca(counts), simple_nsca(np.multiply(counts, unit))
    assert scaled.tau == pytest.approx(plain.tau)
    for ours, theirs in [(scaled.rows, plain.rows), (scaled.columns, plain.columns)]:
        assert_allclose(ours.contrasts, theirs.contrasts)


def test_a_planted_contrast_is_the_only_one():
    result = simple_nsca(100 + 30 * np.outer([-1, 0, 2, -1], [1, 1, 0, -1, -1]))
    (rows,), (columns,) = result.rows.groups, result.columns.groups
    assert (rows.positive, rows.negative) == (("r3",), ("r1", "r4"))
    assert (columns.positive, columns.negative) == (("c1", "c2"), ("c4", "c5"))
    assert_allclose([result.rows.optimality, result.columns.optimality], 1)


@pytest.mark.parametrize("counts", [np.eye(3), [[1e15, 0], [0, 1]], [[4, 0, 9], [0, 2, 0]]])
def test_columns_that_settle_the_row_give_a_tau_of_one(counts):
    assert simple_nsca(counts).tau == pytest.approx(1)


@oracle.seeded
@given(st.integers(2, 30), st.integers(2, 30), st.integers(0, 2**16))
def test_rounding_is_not_taken_for_association(n_rows, n_columns, seed):
    rng = np.random.default_rng(seed)
    result = simple_nsca(np.outer(rng.lognormal(0, 3, n_rows), rng.lognormal(0, 3, n_columns)))
    assert (result.tau, result.eigenvalues) == (0, ())
    assert result.rows.contrasts == result.columns.contrasts == ()
    assert "no association" in result.note


@pytest.mark.parametrize("counts", [[1, 2], [], [[[1, 2], [3, 4]]] * 2])
def test_only_a_table_is_accepted(counts):
    with pytest.raises(DataError, match="at least 2 rows and 2 columns"):
        simple_nsca(counts)
