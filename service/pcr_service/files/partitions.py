"""Row groups as the partitions of `pcr_core.fit_stream`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from pcr_core.errors import quote
from pcr_core.linalg.arrays import LARGEST_VALUE, Floats, Mask
from pcr_core.streaming import Runner, block_rows
from pcr_service.errors import TableError
from pcr_service.files.parquet import Batch, RowGroup, read_batches

# Enough partitions to occupy a small cluster and to show progress, each quick to do again.
_WANTED_PARTITIONS = 64
_MOST_CELLS = 2**24
_LEAST_ROWS_PER_COLUMN = 100  # or merging the moments would cost more than making them


@dataclass(frozen=True)
class ParquetPartition:
    """The rows of some row groups that have every target."""

    groups: Sequence[RowGroup]
    features: Sequence[str]
    targets: Sequence[str]
    n_rows: int
    first_left_out: str | None

    def blocks(self) -> Iterator[tuple[Floats, Floats]]:
        names, split = [*self.features, *self.targets], len(self.features)
        pieces: list[Floats] = []
        n_waiting, n_left = 0, self.n_rows
        for batch in read_batches(self.groups, names):
            numbers = batch.numbers(names)
            is_kept = _has_targets(numbers[split:])
            _check_values(batch, names, numbers, is_kept)
            pieces.append((numbers if is_kept.all() else numbers[:, is_kept]).T)
            n_waiting += len(pieces[-1])
            # Small files are joined: each block costs a merge, however few rows it has.
            if n_waiting and n_waiting >= min(block_rows(len(names)), n_left):
                block = np.concatenate(pieces, out=np.empty((n_waiting, len(names))))
                pieces, n_waiting, n_left = [], 0, n_left - n_waiting
                yield block[:, :split], block[:, split:]


def survey(
    groups: Sequence[RowGroup], features: Sequence[str], targets: Sequence[str], run: Runner
) -> list[ParquetPartition]:
    """Read the targets alone. A row's fold depends on how many of the others have them."""
    runs = list(_cut(groups, len(features) + len(targets)))
    counts = run([partial(_count, groups, targets) for groups in runs])
    return [
        ParquetPartition(groups, features, targets, *count)
        for groups, count in zip(runs, counts, strict=True)
    ]


def _cut(groups: Sequence[RowGroup], width: int) -> Iterator[Sequence[RowGroup]]:
    """From the data alone, so that the number of workers has no say in the result."""
    share = sum(group.n_rows for group in groups) // _WANTED_PARTITIONS
    wanted = max(min(share, _MOST_CELLS // width), _LEAST_ROWS_PER_COLUMN * width)
    start = n_rows = 0
    for end, group in enumerate(groups, 1):
        n_rows += group.n_rows
        if n_rows >= wanted or end == len(groups):
            yield groups[start:end]
            start, n_rows = end, 0


def _count(groups: Sequence[RowGroup], targets: Sequence[str]) -> tuple[int, str | None]:
    n_rows, first_left_out = 0, None
    for batch in read_batches(groups, targets):
        is_kept = _has_targets(batch.numbers(targets))
        n_rows += int(is_kept.sum())
        if first_left_out is None and not is_kept.all():
            first_left_out = batch.place(int(is_kept.argmin()))
    return n_rows, first_left_out


def _has_targets(targets: Floats) -> Mask:
    return np.asarray(~np.isnan(targets).any(axis=0))


def _check_values(batch: Batch, names: Sequence[str], numbers: Floats, is_kept: Mask) -> None:
    """The core would refuse the same cells, but knows nothing of files."""
    if numbers.min() >= -LARGEST_VALUE and numbers.max() <= LARGEST_VALUE:
        return
    is_unusable = ~(np.abs(numbers) <= LARGEST_VALUE) & is_kept
    if not is_unusable.any():
        return
    row = int(is_unusable.any(axis=0).argmax())
    column = int(is_unusable[:, row].argmax())
    value, cell = numbers[column, row], f"{batch.place(row)}, column ({quote(names[column])})"
    if np.isnan(value):
        raise TableError(
            "missing_value",
            f"There is no value at {cell}. Fill it in, or put the column in files.exclude. If "
            'the rows fit in memory, "preprocessing": [{"step": "impute"}] fills it for you.',
        )
    raise TableError(
        "number_out_of_range" if np.isfinite(value) else "not_finite",
        f"The number at {cell} is {value:g}. It must be within ±{LARGEST_VALUE:g}.",
    )
