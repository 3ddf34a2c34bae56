"""The leading eigenpairs of diag(λ) - wwᵀ for many vectors w at once.

The j-th eigenvalue μ is the root of the secular equation 1 - Σ wᵢ²/(λᵢ - μ) = 0 that lies between
λⱼ₊₁ and λⱼ, and its eigenvector is along w/(λ - μ) (Bunch, Nielsen and Sorensen 1978). Each root
is sought as a step from its nearer pole, which keeps the digits of λ - μ however close they are.
"""

import numpy as np

from pcr_core.linalg.arrays import EPSILON, Floats, Indexes, Mask

_MAX_STEPS = 40
_SETTLED = 1e-7  # convergence is quadratic, so the step after one this small is rounding
_TRUSTED_ERROR = 1e-10


def downdated_eigenpairs(
    eigenvalues: Floats, removed: Floats, count: int
) -> tuple[Floats, Floats, Mask]:
    """For each row w of `removed`: `count` eigenvalues, their vectors (as rows), and a verdict.

    The verdict is False where ties, zeros in w or cancellation leave a root uncertain.
    """
    n_rows, order = removed.shape
    # Zero bounds the last root from below, as a pole of no weight.
    poles = np.append(eigenvalues, 0.0)
    weights = np.column_stack([removed**2, np.zeros(n_rows)])
    with np.errstate(all="ignore"):  # a degenerate root turns into NaN, which fails the verdict
        half_gaps = (poles[:count] - poles[1 : count + 1]) / 2
        midpoints = poles[:count] - half_gaps
        in_upper_half = weights @ (1 / (poles[:, None] - midpoints)) < 1
        origins = np.arange(count) + ~in_upper_half
        starts = np.where(in_upper_half, -half_gaps, half_gaps)

        distances = poles - poles[origins][..., None]
        steps = _solve(
            distances.reshape(-1, order + 1),
            weights.repeat(count, axis=0),
            origins.ravel(),
            starts.ravel(),
        ).reshape(n_rows, count)

        vectors = removed[:, None] / (distances[..., :order] - steps[..., None])
        slopes = np.einsum("rjo,rjo->rj", vectors, vectors)
        term_sizes = np.einsum("rjo,ro->rj", np.abs(vectors), np.abs(removed))
        root_errors = EPSILON * (1 + term_sizes) / slopes
        is_trusted = np.isfinite(slopes) & (root_errors < _TRUSTED_ERROR * np.abs(steps))
        vectors /= np.sqrt(slopes)[..., None]
    return poles[origins] + steps, vectors, is_trusted.all(axis=1)


def _solve(distances: Floats, weights: Floats, origins: Indexes, starts: Floats) -> Floats:
    """One root for each row, between its origin pole and its start; NaN if it does not settle.

    Each step keeps the origin's term exact and replaces the others by their tangent.
    """
    pending = np.arange(len(starts))
    own_weights = weights[pending, origins]
    weights[pending, origins] = 0
    roots = np.full(len(starts), np.nan)
    sides = np.sign(starts)
    steps, near, far = starts, np.zeros(len(starts)), np.abs(starts)
    for _ in range(_MAX_STEPS):
        inverses = np.reciprocal(distances - steps[:, None])
        terms = weights * inverses
        others = 1 - terms.sum(axis=1)
        slopes = np.einsum("ro,ro->r", terms, inverses)

        sizes = np.abs(steps)
        is_short = sides * (others + own_weights / steps) > 0
        near, far = np.where(is_short, sizes, near), np.where(is_short, far, sizes)

        # The positive root s of slopes·s² - linear·s - own_weights, free of cancellation.
        linear = sides * others + slopes * sizes
        larger = np.abs(linear) + np.sqrt(linear**2 + 4 * slopes * own_weights)
        proposed = np.where(linear > 0, larger / (2 * slopes), 2 * own_weights / larger)

        has_settled = np.abs(proposed - sizes) <= _SETTLED * sizes
        roots[pending[has_settled]] = (sides * proposed)[has_settled]
        is_bracketed = (near < proposed) & (proposed < far)
        steps = sides * np.where(is_bracketed, proposed, (near + far) / 2)
        if has_settled.all():
            break
        if has_settled.any():
            state = (pending, distances, weights, own_weights, sides, steps, near, far)
            pending, distances, weights, own_weights, sides, steps, near, far = (
                array[~has_settled] for array in state
            )
    return roots
