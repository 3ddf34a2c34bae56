"""A few eigenpairs of a dense symmetric matrix, from LAPACK, while other threads go on.

NumPy can only find every pair, which takes twice as long or more. SciPy's wrappers can stop at the
wanted ones, but they hold the GIL, so that folds would run one at a time. SciPy also exports its
LAPACK as C functions, and ctypes lets go of the GIL while it calls one.
"""

import ctypes
from collections.abc import Callable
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

_address_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _routine(name: str) -> Callable[..., None]:
    """LAPACK takes every argument by reference, and reports failure in a last one."""
    exported = LowLevelCallable.from_cython(cython_lapack, name)
    if "int *" not in exported.signature:
        raise ImportError("pcr_core needs a SciPy whose LAPACK has 32-bit integers, as on PyPI.")
    function = ctypes.CFUNCTYPE(None)(_address_in(exported.function, exported.signature.encode()))

    def call(*arguments: bytes | int | NDArray[Any]) -> None:
        status = ctypes.c_int()
        function(*map(_by_reference, arguments), ctypes.byref(status))
        if status.value:
            raise np.linalg.LinAlgError(f"{name} ended with status {status.value}")

    return call


def _by_reference(argument: bytes | int | NDArray[Any]) -> object:
    if isinstance(argument, np.ndarray):
        return ctypes.byref(ctypes.c_char.from_buffer(argument))  # refuses one that has gaps
    return argument if isinstance(argument, bytes) else ctypes.byref(ctypes.c_int(argument))


_dsytrd, _dsterf, _dstein, _dormtr = map(_routine, ("dsytrd", "dsterf", "dstein", "dormtr"))


def dense_eigenpairs(matrix: Floats, count: int) -> Eigenpairs:
    pairs = None
    if count > 0 and 3 * count + 40 < len(matrix):
        with suppress(np.linalg.LinAlgError):  # inverse iteration may fail to settle
            pairs = _last_eigenpairs(matrix, count)
    values, vectors = pairs or np.linalg.eigh(matrix)
    return values[::-1][:count].copy(), vectors[:, ::-1][:, :count].copy()


def _last_eigenpairs(matrix: Floats, count: int) -> tuple[Floats, Floats]:
    """Make it tridiagonal, find every eigenvalue and the wanted vectors, and take those back."""
    n = len(matrix)
    reflectors = np.array(matrix, order="C")  # to Fortran it is the transpose, which is the same
    diagonal, beside = tridiagonal = np.zeros((2, n))
    factors, work = np.empty(n), np.empty(64 * (n + 65))
    _dsytrd(b"L", n, reflectors, n, diagonal, beside, factors, work, _PANEL * n)

    # Inverse iteration judges its progress on an absolute scale.
    if not (unit := np.abs(tridiagonal).max()):
        raise np.linalg.LinAlgError("the matrix is zero")
    tridiagonal /= unit
    values = diagonal.copy()
    _dsterf(n, values, beside.copy())
    values = values[n - count :]

    vectors = np.empty((count, n))
    block_of_value, block_ends, pivots, failures = np.ones((4, n), dtype=np.intc)
    block_ends[0] = n
    _dstein(
        n, diagonal, beside, count, values, block_of_value, block_ends, vectors, n, work, pivots,
        failures,
    )  # fmt: skip
    # With little room it reflects one at a time, which is quicker for few vectors.
    room = len(work) if count > 32 else count
    _dormtr(b"L", b"L", b"N", n, count, reflectors, n, factors, vectors, n, work, room)
    return values * unit, vectors.T
