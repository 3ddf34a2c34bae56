"""What a search asks of a solver, and whether a fast route's answer is accurate enough for it."""

from dataclasses import dataclass, replace

from pcr_core.solving.components import Components

FIRST_LIMIT = 20
"""Where a search for the number of components stops before it considers going further."""

# A matrix of products carries errors of ε times its norm. An eigenvalue this far above its norm's
# rounding still has nine digits.
_CLEAR_OF_ROUNDING = 1e-7


@dataclass(frozen=True)
class Wanted:
    """The first `count` components of some rows, or as many as they have."""

    count: int
    needed: int | None = None
    """The fewest that will do. Any past these may be left out, if they would take an SVD."""
    penalty: float = 0
    """Only each eigenvalue plus this much must be accurate."""

    def accept(self, fast: Components, cancelled: float = 0) -> Components | None:
        """Those that are clear of rounding, if they are enough.

        `cancelled` is the norm of what was subtracted in making their matrix.
        """
        values = fast.eigenvalues
        if not len(values):
            return fast
        is_clear = values + self.penalty > _CLEAR_OF_ROUNDING * (values[0] + cancelled)
        if is_clear[-1]:
            return fast
        n_clear = int(is_clear.sum())
        is_enough = self.needed is not None and n_clear >= self.needed
        return replace(fast.first(n_clear), stops_early=True) if is_enough else None
