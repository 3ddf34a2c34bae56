"""Factorisations from LAPACK, while other threads go on.

NumPy can only find every eigenpair, and has no recursive QR: each takes twice as long or more.
SciPy's wrappers hold the GIL, so that folds would run one at a time. SciPy also exports its LAPACK
as C functions, and ctypes lets go of the GIL while it calls one.
"""

import ctypes
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import LowLevelCallable
from scipy.linalg import cython_lapack

from pcr_core.linalg.arrays import Floats

Eigenpairs = tuple[Floats, Floats]
"""The largest eigenvalues, descending, and their eigenvectors as columns."""

_PANEL = 16  # columns reduced at a time; LAPACK's own choice of 32 is slower below order 1,000
_QR_PANEL = 24

_address_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _routine(name: str) -> Callable[..., None]:
    """LAPACK takes every argument by reference, and reports failure in a last one."""
    exported = LowLevelCallable.from_cython(cython_lapack, name)
    if "int *" not in exported.signature:
        raise ImportError("pcr_core needs a SciPy whose LAPACK has 32-bit integers, as on PyPI.")
    prototype = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * exported.signature.count("*"))
    function = prototype(_address_in(exported.function, exported.signature.encode()))

    def call(*arguments: bytes | int | NDArray[Any]) -> None:
        status = ctypes.c_int()
        function(*map(_by_reference, arguments), ctypes.byref(status))
        if status.value:
            raise np.linalg.LinAlgError(f"{name} ended with status {status.value}")

    return call


def _by_reference(argument: bytes | int | NDArray[Any]) -> object:
    if isinstance(argument, np.ndarray):
        return ctypes.byref(ctypes.c_char.from_buffer(argument.data))  # refuses one with gaps
    return argument if isinstance(argument, bytes) else ctypes.byref(ctypes.c_int(argument))


_dgeqrt, _dpotrf, _dsytrd, _dstemr, _dsterf, _dstein, _dormtr, _dtpqrt = map(
    _routine, ("dgeqrt", "dpotrf", "dsytrd", "dstemr", "dsterf", "dstein", "dormtr", "dtpqrt")
)


def triangular_root(row_blocks: Iterable[Floats]) -> Floats:
    """R of the QR decomposition of the stacked blocks, holding one block at a time."""
    remaining = iter(row_blocks)
    root = _root_of(next(remaining))
    for block in remaining:
        if len(root) < root.shape[1]:
            root = _root_of(np.vstack([root, block]))
        else:
            _take_in(root, block)
    return root


def _root_of(rows: Floats) -> Floats:
    height, width = rows.shape
    columns, panel = np.array(rows.T, order="C"), min(height, width, _QR_PANEL)
    factors, work = np.empty((2, panel * width))
    _dgeqrt(height, width, panel, columns, height, factors, panel, work)
    return np.asfortranarray(np.triu(columns.T[:width]))


def _take_in(root: Floats, rows: Floats) -> None:
    """Add rows to a full triangle, in place. Another triangle takes a third of the time."""
    height, width = rows.shape
    n_triangular = height if height == width and not np.tril(rows, -1).any() else 0
    columns, panel = np.array(rows.T, order="C"), min(width, _QR_PANEL)
    factors, work = np.empty((2, panel * width))
    _dtpqrt(
        height, width, n_triangular, panel, root.T, width, columns, height, factors, panel, work
    )


def is_positive_definite(matrix: Floats) -> bool:
    """By Cholesky's factorisation, which overwrites the matrix. That must be in C order."""
    try:
        _dpotrf(b"L", len(matrix), matrix, len(matrix))
    except np.linalg.LinAlgError:
        return False
    return True


def dense_eigenpairs(matrix: Floats, count: int) -> Eigenpairs:
    pairs = None
    if count > 0 and 3 * count + 20 < len(matrix):
        with suppress(np.linalg.LinAlgError):  # tight clusters can defeat the quicker solvers
            pairs = _last_eigenpairs(matrix, count)
    values, vectors = pairs or np.linalg.eigh(matrix)
    return values[::-1][:count].copy(), vectors[:, ::-1][:, :count].copy()


def _last_eigenpairs(matrix: Floats, count: int) -> tuple[Floats, Floats]:
    """Reflect the matrix into a tridiagonal one, solve that, and reflect the vectors back."""
    n = len(matrix)
    reflectors = np.array(matrix, order="C")  # to Fortran it is the transpose, which is the same
    bands, factors, work = np.zeros((2, n)), np.empty(n), np.empty(64 * (n + 65))
    _dsytrd(b"L", n, reflectors, n, *bands, factors, work, _PANEL * n)

    if not (unit := np.abs(bands).max()):
        raise np.linalg.LinAlgError("the matrix is zero")
    solve = _by_bisection if 16 * count < n else _by_inverse_iteration
    values, vectors = solve(bands / unit, count)  # some of their tolerances are absolute

    room = len(work) if count > 32 else count  # with little, it reflects one at a time
    _dormtr(b"L", b"L", b"N", n, count, reflectors, n, factors, vectors, n, work, room)
    return values * unit, vectors.T


def _by_bisection(bands: Floats, count: int) -> tuple[Floats, Floats]:
    """Pays only for the wanted eigenvalues, but dearly for each. The vectors are rows."""
    n = bands.shape[1]
    values, vectors, work = np.empty(n), np.empty((count, n)), np.empty(18 * n)
    found, supports, integers = (np.zeros(size, np.intc) for size in (1, 2 * n, 10 * n))
    unused_bounds = np.zeros((2, 1))
    _dstemr(
        b"V", b"I", n, *bands, *unused_bounds, n - count + 1, n, found, values, vectors, n,
        count, supports, 0, work, len(work), integers, len(integers),
    )  # fmt: skip
    if found[0] != count:
        raise np.linalg.LinAlgError("the cut falls inside a tie")
    return values[:count], vectors


def _by_inverse_iteration(bands: Floats, count: int) -> tuple[Floats, Floats]:
    """Finds every eigenvalue, and then the wanted vectors, as rows."""
    n = bands.shape[1]
    values, beside = bands.copy()
    _dsterf(n, values, beside)
    values, vectors, work = values[n - count :], np.empty((count, n)), np.empty(5 * n)
    block_of_value, block_ends, pivots, failures = np.ones((4, n), np.intc)
    block_ends[0] = n
    _dstein(
        n, *bands, count, values, block_of_value, block_ends, vectors, n, work, pivots, failures
    )
    return values, vectors
