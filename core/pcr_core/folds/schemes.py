"""Cross-validation schemes, and the folds that they cut."""

import heapq
from abc import abstractmethod
from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, StrictStr
from typing_extensions import TypeAliasType

from pcr_core.errors import OptionError, counted, quote
from pcr_core.folds import Fold, Folds
from pcr_core.linalg.arrays import Indexes
from pcr_core.options import LARGEST_INTEGER, NUMERIC, Count, Natural, Options

FoldCount = Annotated[int, Field(ge=2, le=LARGEST_INTEGER), NUMERIC]
GroupLabel = TypeAliasType("GroupLabel", Annotated[int, NUMERIC] | StrictStr)
RowGroups = TypeAliasType("RowGroups", tuple[GroupLabel, ...] | StrictStr)

_MOST_SHUFFLED_ROWS = 10_000_000


class Scheme(Options):
    @abstractmethod
    def split(self, n_rows: int) -> Folds: ...

    def count(self, n_rows: int) -> int:
        """At most how many folds there will be."""
        return min(getattr(self, "folds", n_rows), n_rows)


class Dealt(Scheme):
    """A scheme in which a row's fold follows from its number, so that rows can be streamed."""

    folds: FoldCount = 10
    """The number of folds, or one for each row if there are fewer rows."""

    @abstractmethod
    def deal(self, rows: Indexes, n_rows: int) -> Indexes:
        """The fold of each of `rows`."""

    def split(self, n_rows: int) -> Folds:
        folds = self.deal(np.arange(n_rows), n_rows)
        narrow = folds.astype(np.min_scalar_type(self.folds))  # which NumPy sorts in linear time
        ends = np.bincount(folds).cumsum()[:-1]
        return Folds.holding_out(np.split(narrow.argsort(kind="stable"), ends), n_rows)


class KFold(Dealt):
    """Shuffled folds: up to 10 million rows, those of scikit-learn's `KFold` with that seed."""

    scheme: Literal["kfold"] = "kfold"
    """Names the scheme."""
    seed: Natural = 0
    """Seeds the shuffle."""

    def deal(self, rows: Indexes, n_rows: int) -> Indexes:
        if n_rows <= _MOST_SHUFFLED_ROWS:
            return _shuffled_folds(n_rows, self.count(n_rows), self.seed)[rows].astype(np.intp)
        # A shuffle takes memory for every row. Instead, each run of `folds` rows is dealt from a
        # starting fold that a hash (SplitMix64's last steps) draws for it.
        bits = (rows // self.folds + (self.seed << 32)).astype(np.uint64)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            bits = (bits ^ (bits >> shift)) * np.uint64(factor)
        return (rows + (bits >> 32).astype(np.intp)) % self.folds


class Consecutive(Dealt):
    """Folds of neighbouring rows."""

    scheme: Literal["consecutive"] = "consecutive"
    """Names the scheme."""

    def deal(self, rows: Indexes, n_rows: int) -> Indexes:
        return _run_lengths(n_rows, self.count(n_rows)).cumsum().searchsorted(rows, side="right")


class Interleaved(Dealt):
    """Row i goes to fold i mod `folds`."""

    scheme: Literal["interleaved"] = "interleaved"
    """Names the scheme."""

    def deal(self, rows: Indexes, n_rows: int) -> Indexes:
        return rows % self.folds


class LeaveOneOut(Scheme):
    """Each row is a fold."""

    scheme: Literal["loo"] = "loo"
    """Names the scheme."""

    def split(self, n_rows: int) -> Folds:
        return Folds.holding_out(list(np.arange(n_rows)[:, None]), n_rows)


class Grouped(Scheme):
    """Rows of one group, such as the replicates of a sample, stay in one fold."""

    scheme: Literal["grouped"] = "grouped"
    """Names the scheme."""
    groups: RowGroups
    """The group of each row, as whole numbers or text; or the dataset's column that holds it."""
    folds: FoldCount = 10
    """The number of folds, or one for each group if there are fewer groups."""

    def split(self, n_rows: int) -> Folds:
        if isinstance(self.groups, str):
            raise OptionError(
                "invalid_folds",
                f"cv.groups names the column {quote(self.groups)}, which only a dataset can have; "
                "give a list with the group of each row.",
                "cv.groups",
            )
        groups = _rows_by_label(self.groups, n_rows, "cv.groups")
        members: list[list[Indexes]] = [[] for _ in range(min(self.folds, len(groups)))]
        sizes = [(0, fold) for fold in range(len(members))]
        # The largest group left joins the smallest fold, which evens out their sizes.
        for group in sorted(groups, key=len, reverse=True):
            size, fold = sizes[0]
            heapq.heapreplace(sizes, (size + len(group), fold))
            members[fold].append(group)
        return Folds.holding_out([np.sort(np.concatenate(fold)) for fold in members], n_rows)


class Custom(Scheme):
    """Folds of the caller's own making."""

    scheme: Literal["custom"] = "custom"
    """Names the scheme."""
    assignments: tuple[Annotated[int, NUMERIC], ...]
    """The fold of each row. Rows with the same number are held out together."""

    def split(self, n_rows: int) -> Folds:
        return Folds.holding_out(_rows_by_label(self.assignments, n_rows, "cv.assignments"), n_rows)

    def count(self, n_rows: int) -> int:
        return len(set(self.assignments))


class Forward(Scheme):
    """For rows in time order: each block of later rows is predicted from earlier rows only."""

    scheme: Literal["forward"] = "forward"
    """Names the scheme."""
    folds: Count = 10
    """The number of blocks that the rows after `min_train` are cut into."""
    min_train: Count | None = None
    """The number of leading rows that are never predicted. Half of the rows by default."""
    gap: Natural = 0
    """The number of rows just before each block that it may not learn from."""

    def split(self, n_rows: int) -> Folds:
        first = self.min_train or n_rows // 2
        if first >= n_rows:
            raise OptionError(
                "invalid_folds",
                f"cv.min_train is {first}, which leaves none of the {n_rows} rows to predict; "
                f"the largest that works is {n_rows - 1}.",
                "cv.min_train",
            )
        if self.gap >= first:
            raise OptionError(
                "invalid_folds",
                f"cv.gap is {self.gap}, which leaves none of the first {counted(first, 'row')} "
                f"to learn from; the largest that works is {first - 1}, or raise cv.min_train.",
                "cv.gap",
            )
        rows = np.arange(n_rows)
        blocks = np.array_split(rows[first:], self.count(n_rows - first))
        ends = [int(block[0]) - self.gap for block in blocks]
        folds = [Fold(n_rows, block, rows[end:]) for block, end in zip(blocks, ends, strict=True)]
        return Folds(n_rows, folds, np.split(rows, ends))


CvSpec = TypeAliasType(
    "CvSpec",
    Annotated[
        KFold | Consecutive | Interleaved | LeaveOneOut | Grouped | Forward | Custom,
        Field(discriminator="scheme"),
    ],
)


def make_folds(scheme: Scheme | None, n_rows: int) -> Folds:
    """The folds of `scheme`, or the default folds."""
    return (scheme or KFold()).split(n_rows)


def _run_lengths(n_rows: int, n_folds: int) -> Indexes:
    """As equal as can be, with the longer first."""
    return n_rows // n_folds + (np.arange(n_folds) < n_rows % n_folds)


@lru_cache(maxsize=1)  # a stream asks again for every block
def _shuffled_folds(n_rows: int, n_folds: int, seed: int) -> NDArray[np.unsignedinteger]:
    order = np.arange(n_rows, dtype=np.int32)
    np.random.RandomState(seed).shuffle(order)  # its stream is frozen under every NumPy
    numbers = np.arange(n_folds, dtype=np.min_scalar_type(n_folds))
    folds = np.empty(n_rows, dtype=numbers.dtype)
    folds[order] = numbers.repeat(_run_lengths(n_rows, n_folds))
    return folds


def _rows_by_label(labels: Sequence[Hashable], n_rows: int, field: str) -> list[Indexes]:
    if len(labels) != n_rows:
        raise OptionError(
            "length_mismatch",
            f"{field} has {counted(len(labels), 'value')} but X has {n_rows} rows; "
            "give one for each row.",
            field,
        )
    rows: dict[Hashable, list[int]] = {}
    for row, label in enumerate(labels):
        rows.setdefault(label, []).append(row)
    if len(rows) == 1:
        raise OptionError(
            "invalid_folds",
            f"{field} has the same value in every row, so nothing can be held out; "
            "at least two different values are needed.",
            field,
        )
    return [np.array(members, dtype=np.intp) for members in rows.values()]
