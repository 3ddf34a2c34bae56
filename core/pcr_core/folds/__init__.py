"""Divisions of the rows into those to learn from and those to test on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from pcr_core.linalg.arrays import Indexes


@dataclass(frozen=True, slots=True, eq=False)
class Fold:
    """One division of the rows. All indexes ascend."""

    n_rows: int
    test: Indexes
    left_out: Indexes
    """Every row that is kept from training: the test rows, and any that lie in their future."""

    @classmethod
    def whole(cls, n_rows: int) -> "Fold":
        """The fold of the final fit, which trains on every row."""
        nothing = np.empty(0, dtype=np.intp)
        return cls(n_rows, nothing, nothing)

    @property
    def is_whole(self) -> bool:
        return not len(self.left_out)

    @property
    def n_train(self) -> int:
        return self.n_rows - len(self.left_out)

    @property
    def train(self) -> Indexes:
        """Made on demand: stored, the training rows of leave-one-out would take n² integers."""
        is_kept = np.ones(self.n_rows, dtype=bool)
        is_kept[self.left_out] = False
        return is_kept.nonzero()[0]


@dataclass(frozen=True)
class Folds:
    """The folds of one scheme on one number of rows."""

    n_rows: int
    folds: Sequence[Fold]
    parts: Sequence[Indexes]
    """Disjoint sets of rows, each of which a fold trains on either wholly or not at all."""

    @classmethod
    def holding_out(cls, parts: Sequence[Indexes], n_rows: int) -> "Folds":
        """Hold out each part in turn."""
        return cls(n_rows, [Fold(n_rows, part, part) for part in parts], parts)

    def __iter__(self) -> Iterator[Fold]:
        return iter(self.folds)

    def __len__(self) -> int:
        return len(self.folds)

    def fold_of_row(self) -> Indexes:
        """The fold that tests each row, or -1 where none does."""
        numbers = np.full(self.n_rows, -1, dtype=np.intp)
        for number, fold in enumerate(self.folds):
            numbers[fold.test] = number
        return numbers
