"""Simple components the slow and obvious way: form S, and build every candidate."""

import numpy as np


def candidates(a, allow_blocks):
    a = np.round(a / np.abs(a).max(), 8)  # equal but for rounding is equal
    for cut_off in sorted({0, *np.abs(a)}, reverse=True):
        b = np.sign(a) * (np.abs(a) > cut_off)
        if (b > 0).any() and (b < 0).any():
            b = (b > 0) / (b > 0).sum() - (b < 0) / (b < 0).sum()
        elif not (allow_blocks and b.any()):
            continue
        yield b / np.linalg.norm(b)


def unexplained(S, L):
    return S - S @ L @ np.linalg.solve(L.T @ S @ L, L.T @ S)


def loadings(S, count, allow_blocks):
    """L. The caller keeps `count` within the rank."""
    L = np.empty((len(S), 0))
    for _ in range(count):
        rest = unexplained(S, L)
        sparsest_first = list(candidates(np.linalg.eigh(rest).eigenvectors[:, -1], allow_blocks))
        gains = np.array([b @ rest @ b for b in sparsest_first])
        L = np.column_stack([L, sparsest_first[np.argmax(gains >= (1 - 1e-8) * gains.max())]])
    return L


def optimality(S, L):
    gains = [b @ unexplained(S, L[:, :k]) @ b for k, b in enumerate(L.T)]
    return sum(gains) / np.linalg.eigvalsh(S)[-len(gains) :].sum()


def turned_like(L, other):
    return L * np.sign((L * other).sum(axis=0))
