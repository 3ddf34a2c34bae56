"""Simple non-symmetric correspondence analysis (D'Ambra, Amenta and Rousson).

It says, in contrasts between groups of categories, how the columns of a contingency table predict
its rows.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from pcr_core.findings import Finding, Groups
from pcr_core.linalg.arrays import EPSILON, Floats, column_squares
from pcr_core.linalg.contrasts import TIE, cumulative_optimality, simple_components
from pcr_core.linalg.threads import single_threaded_blas
from pcr_core.nsca.contingency import ContingencyTable

_NO_ASSOCIATION = (
    "The table has no association: every column has the same proportions of the rows, so tau is 0 "
    "and there is no contrast to find."
)


class NscaSide(Finding):
    """The contrasts among the rows of a table, or among its columns."""

    labels: tuple[str, ...]
    """The categories, in the order of the loadings."""
    contrasts: tuple[tuple[float, ...], ...]
    """One list of loadings for each contrast. They sum to 0, and their squares to 1."""
    groups: tuple[Groups, ...]
    """The categories that each contrast sets against each other."""
    optimality: float | None
    """The variance of all the contrasts, less what they share, over that of as many ordinary axes.
    Null if there is no contrast."""
    cumulative_optimality: tuple[float, ...]
    """The same for the first contrast alone, the first two, and so on."""
    axes: tuple[tuple[float, ...], ...]
    """The ordinary NSCA axes: one list of loadings, of unit length, for each eigenvalue."""


class SimpleNsca(Finding):
    """How the columns of a contingency table predict its rows."""

    tau: float
    """Goodman and Kruskal's τ: the share of errors in guessing the row that the column removes."""
    eigenvalues: tuple[float, ...]
    """Of the ordinary axes, descending, without those that are zero."""
    rows: NscaSide
    """Contrasts among the categories of the response."""
    columns: NscaSide
    """Contrasts among the categories of the predictor."""
    note: str | None
    """Says so when the table has no association. Null otherwise."""


def simple_nsca(
    counts: ArrayLike,
    *,
    row_labels: Sequence[str] | None = None,
    column_labels: Sequence[str] | None = None,
) -> SimpleNsca:
    """Analyse a contingency table whose rows are the response and whose columns the predictor.

    Labels default to `r1`, `r2`, … and `c1`, `c2`, …. Raises a `DataError` that names the cause if
    the table cannot be used.
    """
    table = ContingencyTable.checked(counts, row_labels, column_labels)
    total, column_totals = table.counts.sum(), table.counts.sum(axis=0)
    row_shares, root_weights = table.counts.sum(axis=1) / total, np.sqrt(column_totals / total)
    profiles = table.counts / column_totals
    # With this ΠD^½ as M, the rows have S = MMᵀ and the columns S = MᵀM.
    departures = (profiles - row_shares[:, None]) * root_weights

    with single_threaded_blas():
        # Against the profiles: without association, the departures are themselves only rounding.
        rounding = sum(profiles.shape) * EPSILON * float(np.linalg.norm(profiles * root_weights))
        row_axes, values, column_axes = _ordinary_axes(departures, rounding)
        return SimpleNsca(
            tau=min((values @ values) / _heterogeneity(row_shares), 1) if len(values) else 0,
            eigenvalues=(values**2).tolist(),
            rows=_side(departures.T, row_axes, values, table.row_labels, rounding),
            columns=_side(departures, column_axes, values, table.column_labels, rounding),
            note=None if len(values) else _NO_ASSOCIATION,
        )


def _ordinary_axes(departures: Floats, rounding: float) -> tuple[Floats, Floats, Floats]:
    """U, δ and V. Each pair of axes is turned together, so that like signs attract."""
    left, values, right = np.linalg.svd(departures, full_matrices=False)
    rank = np.count_nonzero(values[:-1] > rounding)  # centring makes the last one zero
    signs = _signs_that_start_negative(left[:, :rank])
    return left[:, :rank] * signs, values[:rank], right[:rank].T * signs


def _side(
    factor: Floats, axes: Floats, values: Floats, labels: tuple[str, ...], rounding: float
) -> NscaSide:
    found = simple_components(factor, len(values), rounding, allow_blocks=False)
    # Rounding picks the axes of a repeated eigenvalue, so those must not decide a sign.
    is_single = np.isclose(values[:, None], values, rtol=TIE, atol=0).sum(axis=0) == 1
    contrasts = _turned_like(found.loadings, axes * is_single).T
    optimality = cumulative_optimality(factor, column_squares(found.scores)).tolist()
    return NscaSide(
        labels=labels,
        contrasts=contrasts.tolist(),
        groups=tuple(Groups.of(contrast, labels) for contrast in contrasts),
        optimality=optimality[-1] if optimality else None,
        cumulative_optimality=optimality,
        axes=axes.T.tolist(),
    )


def _turned_like(contrasts: Floats, axes: Floats) -> Floats:
    """Point each contrast the way of the axis beside it, unless the two are at right angles."""
    cosines = (contrasts * axes[:, : contrasts.shape[1]]).sum(axis=0)
    signs = np.where(np.abs(cosines) > TIE, np.sign(cosines), _signs_that_start_negative(contrasts))
    return np.where(contrasts == 0, 0, contrasts * signs)  # JSON would show a -0.0


def _signs_that_start_negative(vectors: Floats) -> Floats:
    first = (np.abs(vectors) > TIE).argmax(axis=0)
    signs: Floats = -np.sign(vectors[first, np.arange(vectors.shape[1])])
    return signs


def _heterogeneity(shares: Floats) -> float:
    """1 − Σp², as a sum over pairs, which keeps its digits when one share is nearly 1."""
    return float(2 * shares[1:] @ shares[:-1].cumsum())
