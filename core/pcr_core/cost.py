"""What a fit will take, judged from its shape and options before any work is done."""

from dataclasses import dataclass

from pcr_core.linalg.arrays import SPARE_VALUES
from pcr_core.linalg.threads import threads_for

_OPERATIONS_PER_SECOND = 2e10  # one core, in a mix of products and passes over memory
_USUAL_SEARCH = 80  # where a search with no `max_components` has nearly always ended


@dataclass(frozen=True)
class Cost:
    """Rough figures, meant to err high: for admitting a fit, not for measuring one."""

    bytes: int
    """The peak, beyond X and y."""
    seconds: float
    """On one core."""

    @classmethod
    def of(cls, values: float, operations: float) -> "Cost":
        return cls(int(8 * values), operations / _OPERATIONS_PER_SECOND)

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.bytes + other.bytes, self.seconds + other.seconds)


@dataclass(frozen=True)
class Workload:
    n_rows: int
    n_features: int
    n_targets: int
    n_folds: int
    """0 when nothing is cross-validated."""
    asked_components: int | None
    shares_work: bool
    """False where scaling or a step that learns makes the columns differ in every fold."""

    @property
    def size(self) -> int:
        return self.n_rows * self.n_features

    @property
    def short_side(self) -> int:
        return min(self.n_rows, self.n_features)

    @property
    def n_fits(self) -> int:
        return self.n_folds + 1

    @property
    def threads(self) -> int:
        """The fits that run at once."""
        return min(threads_for(), max(self.n_folds, 1))

    def components(self, most: int, usual: int = _USUAL_SEARCH) -> int:
        return min(self.asked_components or usual, most)

    def principal_axes(self, count: int, n_settings: int = 1) -> Cost:
        """Of one matrix of products, and of each fold's eigenpairs or, at worst, its SVD."""
        side = self.short_side + self.n_targets
        eigenpairs = min(10 * side, 200 * count) * side**2
        products = self.size * (side + 100) * (2 if self.shares_work else self.n_fits)
        kept_svds = min(2 * self.n_folds * side**2, SPARE_VALUES)
        return Cost.of(
            (4 + 7 * self.threads) * side**2 + kept_svds + 5 * self.n_features * count,
            products + self.n_fits * n_settings * eigenpairs,
        )

    def bookkeeping(self, count: int, n_settings: int = 1) -> Cost:
        """Of the held-out errors, the training scores, and Python's own work in each fold."""
        n_rows, candidates = self.n_rows, n_settings * (count + 1) * self.n_targets
        sampled = min(n_rows, max(1_000, 20_000_000 // candidates), 10_000) * bool(self.n_folds)
        errors = candidates * (2 * sampled + 8 * self.n_folds) + 50 * self.n_folds
        scores = min(n_rows * count, max(2_000_000, 10_000 * count))
        by_row = n_rows * (12 + 4 * self.n_targets)
        by_feature = self.n_features * (40 + 15 * self.n_targets)
        return Cost.of(
            errors + scores + by_row + by_feature + 2**20 * self.threads,
            2e7 * self.n_fits * n_settings + 4 * self.size * count + 100 * n_rows * candidates,
        )
