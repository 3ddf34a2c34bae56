"""Fit on rows that are read once and never held: linear PCR, ridge and PLS.

Those methods see rows only through each fold's moments, which merge across blocks, partitions and
machines. The merged moments become a small table with the same means and products, and the ordinary
solvers take it from there, with a seeded sample of real rows for scores and residuals.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import helmert

from pcr_core.cost import Cost
from pcr_core.data.inputs import Targets, TrainingData, as_floats, check_values, checked_names
from pcr_core.errors import DataError, OptionError
from pcr_core.fitting import solve
from pcr_core.folds import Folds
from pcr_core.folds.schemes import Dealt, KFold
from pcr_core.linalg.arrays import Floats, Indexes, seeded_sample
from pcr_core.linalg.moments import Moments, Root
from pcr_core.linalg.threads import parallel_map, threads_for, worker_threads
from pcr_core.model.fitted import Model
from pcr_core.planning import estimate_cost
from pcr_core.progress import Progress, ProgressCallback
from pcr_core.search.choice import needs_folds
from pcr_core.solving.problem import Condensed, Problem
from pcr_core.spec import FitSpec

SAMPLED_ROWS = 10_000
_LEADING_ROWS = 1_000  # kept in order, for the notices about neighbours
_MOST_FOLDS = 50
_BLOCK_CELLS = 2**20

Result = TypeVar("Result")


class Partition(Protocol):
    """A run of rows that can be read on its own. For a cluster, it must survive pickling."""

    @property
    def n_rows(self) -> int: ...

    def blocks(self) -> Iterator[tuple[ArrayLike, ArrayLike]]:
        """X and y as `fit` takes them, a few rows at a time."""


@dataclass(frozen=True)
class Digest:
    """All that is kept of some rows."""

    roots: dict[int, Moments] = field(default_factory=dict)
    """For each fold, the moments of its rows."""
    kept: list[Floats] = field(default_factory=list)
    """Blocks of [X | Y], of the rows that were asked for."""

    def absorb(self, later: "Digest", form: Root) -> None:
        self.kept.extend(later.kept)
        for fold, root in later.roots.items():
            self.roots[fold] = form.merge([self.roots[fold], root]) if fold in self.roots else root


class Runner(Protocol):
    def __call__(self, tasks: Sequence[Callable[[], Result]], /) -> Iterable[Result]:
        """Run tasks anywhere, and give their results in order."""


def obstacle_to_streaming(spec: FitSpec) -> str | None:
    """The option that needs all rows in memory, if there is one."""
    if not spec.method.needs_only_moments:
        return f"method {spec.method.model_dump_json(exclude_none=True)}"
    if spec.preprocessing:
        return "preprocessing"
    if spec.cv and not isinstance(spec.cv, Dealt):
        return f"cv scheme '{spec.cv.scheme}'"
    if isinstance(spec.cv, Dealt) and spec.cv.folds > _MOST_FOLDS:
        return f"cv with more than {_MOST_FOLDS} folds"
    return None


def block_rows(width: int) -> int:
    """A good length for a block. Much shorter, and its merges cost more than its rows."""
    return max(_BLOCK_CELLS // width, 10 * width)


def estimate_stream_cost(
    n_rows: int, n_features: int, n_targets: int, spec: FitSpec, *, at_once: int, reading_bytes: int
) -> Cost:
    """With partitions read `at_once`, each of which takes `reading_bytes` beside its blocks."""
    width = n_features + n_targets
    n_folds = (spec.cv or KFold()).count(n_rows) if needs_folds(spec) else 1
    digest, n_stand_ins = n_folds * width**2, min(n_rows, SAMPLED_ROWS) + n_folds * (width + 1)
    task = 3 * min(n_rows, block_rows(width)) * width + 4 * digest + reading_bytes / 8
    shuffle = 2 * min(n_rows, 10**7)  # past which `KFold` needs none
    held = at_once * task + 2 * digest + 4 * n_stand_ins * width + shuffle
    reading = Cost.of(held, n_rows * width * (4 * width + 400))
    return reading + estimate_cost(n_stand_ins, n_features, n_targets, spec)


def run_in_threads(
    tasks: Sequence[Callable[[], Result]], at_once: int | None = None
) -> Iterator[Result]:
    batch = at_once or threads_for()  # so that finished digests do not pile up
    for start in range(0, len(tasks), batch):
        yield from parallel_map(lambda task: task(), tasks[start : start + batch])


def fit_stream(
    partitions: Sequence[Partition],
    spec: FitSpec,
    *,
    feature_names: Sequence[str],
    target_names: Sequence[str],
    run: Runner = run_in_threads,
    progress: ProgressCallback | None = None,
) -> Model:
    """The model that `fit` would give on all the rows, in memory that does not grow with them."""
    if obstacle := obstacle_to_streaming(spec):
        raise OptionError("cannot_stream", f"A fit with {obstacle} needs all rows in memory.")
    starts = np.cumsum([0, *(partition.n_rows for partition in partitions)]).tolist()
    if (n_rows := starts[-1]) < 2:
        raise DataError("too_few_rows", f"A fit needs at least 2 rows, but got {n_rows}.", "X")
    scheme = spec.cv if isinstance(spec.cv, Dealt) else KFold()
    plan = _Plan(
        n_rows,
        scheme if needs_folds(spec) else None,
        checked_names(feature_names, len(feature_names), "feature_names", "X"),
        checked_names(target_names, len(target_names), "target_names", "y"),
    )
    tracker = Progress(progress)
    tracker.begin("reading", 0.9, n_rows)
    total = Digest()
    tasks = [partial(plan.digest, *place) for place in zip(partitions, starts, strict=False)]
    with worker_threads():
        for partition, digest in zip(partitions, run(tasks), strict=True):
            total.absorb(digest, plan.form)
            tracker.advance(partition.n_rows)
        problem = plan.pose(total, spec.scale, tracker)
        targets = Targets(problem.Y, plan.target_names, is_vector=False)
        targets.check_they_vary()
        return solve(TrainingData(problem.X, plan.feature_names, targets), spec, problem, ())


@dataclass(frozen=True)
class _Plan:
    """What every task must agree on. It is small, however many rows there are."""

    n_rows: int
    scheme: Dealt | None
    feature_names: tuple[str, ...]
    target_names: tuple[str, ...]

    @property
    def form(self) -> Root:
        return Root(len(self.feature_names), len(self.target_names))

    def digest(self, partition: Partition, first_row: int) -> Digest:
        total, form, wanted = Digest(), self.form, np.union1d(*self._sampled_and_leading())
        with worker_threads():
            for X, Y in self._checked_blocks(partition, first_row):
                ends = [first_row, first_row + len(X)]
                folds = self._folds_of(np.arange(*ends))
                present = np.unique(folds).tolist()
                members = [np.flatnonzero(folds == fold) for fold in present]
                moments = parallel_map(partial(form.of, X, Y), members, len(X) * form.row_cost)
                roots = dict(zip(present, moments, strict=True))
                kept = wanted[slice(*wanted.searchsorted(ends))] - first_row
                total.absorb(Digest(roots, [np.hstack([X[kept], Y[kept]])]), form)
                first_row += len(X)
        return total

    def pose(self, digest: Digest, scale: bool, progress: Progress) -> Problem:
        """The sampled rows, which count for nothing in any sum, then each fold's stand-ins."""
        sampled, leading = self._sampled_and_leading()
        wanted, kept = np.union1d(sampled, leading), np.vstack(digest.kept)
        roots = [root for _, root in sorted(digest.roots.items())]
        tables = [kept[wanted.searchsorted(sampled)], *map(_stand_in, roots)]
        lengths = [len(table) for table in tables]
        shares = [
            0,
            *(root.count / length for root, length in zip(roots, lengths[1:], strict=True)),
        ]
        fold_of_row = np.append(self._folds_of(sampled), np.arange(len(roots)).repeat(lengths[1:]))
        parts = [np.flatnonzero(fold_of_row == fold) for fold in range(len(roots))]

        split = [len(self.feature_names)]
        X, Y = np.hsplit(np.vstack(tables), split)
        first_X, first_Y = np.hsplit(kept[: len(leading)], split)
        neighbours = (first_X, first_Y, self._folds_of(leading))
        condensed = Condensed(roots, np.repeat(shares, lengths), sampled, neighbours)
        folds = Folds.holding_out(parts, len(X)) if self.scheme else None
        return Problem(X, Y, scale, folds, condensed=condensed, progress=progress)

    def _checked_blocks(self, partition: Partition, start: int) -> Iterator[tuple[Floats, Floats]]:
        row, end = start, start + partition.n_rows
        for features, outcomes in partition.blocks():
            X, y = as_floats(features, "X"), as_floats(outcomes, "y")
            Y = y[:, None] if y.ndim == 1 else y
            n_features, n_targets = len(self.feature_names), len(self.target_names)
            if X.shape[1:] != (n_features,) or Y.shape != (len(X), n_targets):
                raise DataError(
                    "invalid_shape",
                    f"The block from row {row} has shapes {X.shape} and {y.shape}, but the names "
                    f"call for (rows, {n_features}) and (rows, {n_targets}).",
                    "X",
                )
            check_values(X, "X", self.feature_names, first_row=row)
            check_values(Y, "targets", self.target_names, first_row=row)
            if (row := row + len(X)) > end:
                break
            yield X, Y
        if row != end:
            raise DataError(
                "length_mismatch",
                f"The partition from row {start} has n_rows {partition.n_rows}, but its blocks "
                f"hold {'more' if row > end else row - start}.",
                "X",
            )

    def _sampled_and_leading(self) -> tuple[Indexes, Indexes]:
        return seeded_sample(self.n_rows, SAMPLED_ROWS), np.arange(min(self.n_rows, _LEADING_ROWS))

    def _folds_of(self, rows: Indexes) -> Indexes:
        return self.scheme.deal(rows, self.n_rows) if self.scheme else np.zeros_like(rows)


def _stand_in(root: Moments) -> Floats:
    """Rows with the same mean and covariance, and so the same mean error under any linear model."""
    count = len(root.products) + 1
    contrasts = helmert(count).T
    rows: Floats = root.mean + contrasts @ root.products * np.sqrt(count / root.count)
    return rows
