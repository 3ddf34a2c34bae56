"""A fit on Parquet files: streamed where the options allow it, and otherwise loaded."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property, partial

import pcr_core
from pcr_core import FitSpec
from pcr_core.cost import Cost
from pcr_core.errors import quote_some
from pcr_core.folds.schemes import Grouped
from pcr_core.planning import check_n_components
from pcr_core.progress import ProgressCallback
from pcr_core.streaming import (
    SAMPLED_ROWS,
    Runner,
    estimate_stream_cost,
    obstacle_to_streaming,
    run_in_threads,
)
from pcr_service.errors import RefusedError, TableError, TableTooLargeError
from pcr_service.files.as_table import load_table
from pcr_service.files.layout import Layout, reword
from pcr_service.files.parquet import RowGroup, read_footers, reading_bytes
from pcr_service.files.partitions import survey
from pcr_service.files.roots import find_files
from pcr_service.scheduling.budget import Budget
from pcr_service.settings import Settings
from pcr_service.storage.opening import Store
from pcr_service.tables.options import Limits
from pcr_service.tables.samples import rows_without_target
from pcr_service.tables.selection import ColumnChoice
from pcr_service.use_cases.sources import Fitted, Plan, plan_table

_LOADED_CELL_BYTES = 32  # the table, the features, and the copies on the way between them
_CELLS_CHECKED_AT_ONCE = 1_000_000
_SHARE_OF_BUDGET = 0.9  # the rest is for the process itself
_AMPLE_STREAM_BYTES = 2**29


@dataclass(frozen=True)
class Files:
    paths: Sequence[str]
    choice: ColumnChoice
    nbytes: int = 0

    def plan(self, spec: FitSpec, store: Store, settings: Settings) -> Plan:
        footers = read_footers(find_files(self.paths, settings.data_roots))
        named = spec.cv.groups if isinstance(spec.cv, Grouped) else None
        with _speaking_of_files():
            layout = Layout.choose(footers, self.choice, named if isinstance(named, str) else None)
        groups = [group for footer in footers for group in footer.groups]
        return _FileFit(groups, layout, self.choice, spec, settings).plan()


@dataclass(frozen=True)
class _FileFit:
    groups: list[RowGroup]
    layout: Layout
    choice: ColumnChoice
    spec: FitSpec
    settings: Settings

    @cached_property
    def n_rows(self) -> int:
        return sum(group.n_rows for group in self.groups)

    @cached_property
    def budget(self) -> int:
        return int(_SHARE_OF_BUDGET * Budget.of(self.settings).bytes)

    def plan(self) -> Plan:
        shape = (self.n_rows, self.layout.n_features, len(self.layout.targets))
        cells = self.n_rows * sum(shape[1:])
        reading = reading_bytes(self.groups, len(self.layout.types))
        held = cells * _LOADED_CELL_BYTES + self.n_rows * self.layout.text_bytes
        loading = pcr_core.estimate_cost(*shape, self.spec) + Cost(held + reading, held / 5e8)

        if not self._obstacle():
            at_once, streaming = self._streaming_cost(shape, reading)
            # A stream's sample would hold all of a few rows, and its moments outgrow wide ones.
            is_small = self.n_rows <= SAMPLED_ROWS and loading.bytes <= self.budget
            is_wide = self.n_rows <= 20 * shape[1] and loading.bytes <= streaming.bytes
            if not (is_small or is_wide):
                return self._put_off(partial(self._stream, at_once), streaming)
        elif loading.bytes > self.budget:
            raise self._cannot_load()
        if cells <= _CELLS_CHECKED_AT_ONCE:
            return self._load()
        return self._put_off(lambda progress: self._load().run(progress), loading)

    def _put_off(self, run: Callable[[ProgressCallback], Fitted], cost: Cost) -> Plan:
        """The rows are read only when the fit runs, so check now what their shape can show."""
        if not self.layout.open_factors:  # whose levels, and so columns, are not all known yet
            check_n_components(self.n_rows, self.layout.n_features, self.spec)
        return Plan(run, cost, always_heavy=True)

    def _streaming_cost(self, shape: tuple[int, int, int], reading: int) -> tuple[int, Cost]:
        """With how many partitions to read at once. A lone one spreads its folds over the cores."""
        for at_once in range(Budget.of(self.settings).cpus, 0, -1):
            cost = estimate_stream_cost(*shape, self.spec, at_once=at_once, reading_bytes=reading)
            if cost.bytes <= min(self.budget, _AMPLE_STREAM_BYTES):
                break
        return at_once, cost

    def _obstacle(self) -> str | None:
        if factors := self.layout.open_factors:
            return f"the categories in {quote_some(factors)} (which files.exclude can leave out)"
        return obstacle_to_streaming(self.spec)

    def _cannot_load(self) -> RefusedError:
        return RefusedError(
            "cannot_stream",
            f"A fit with {self._obstacle() or 'so many columns'} needs all {self.n_rows:,} rows "
            "in memory, which is more than PCR_FIT_MEMORY_BYTES allows. Linear PCR, ridge and PLS "
            "stream any number of rows, on columns of numbers, with no preprocessing, and with "
            "kfold, consecutive or interleaved folds.",
            field="files",
        )

    def _load(self) -> Plan:
        layout, choice = self.layout, self.choice
        labels = [] if layout.label is None else [layout.label]
        names, spelt = [*layout.types, *labels], {*layout.spelt, *labels}
        table = load_table(self.groups, names, spelt, layout.label)
        # The table holds only what was chosen. Left unnamed, constant text can still drop out.
        chosen = ColumnChoice(
            targets=choice.targets,
            features=choice.features and list(layout.features),
            exclude=[],
            factors=layout.declared,
        )
        limits = Limits(self.budget // _LOADED_CELL_BYTES, self.budget)
        try:
            with _speaking_of_files():
                plan = plan_table(table, chosen, self.spec, limits)
        except TableTooLargeError:  # a factor had more levels than the first rows showed
            raise self._cannot_load() from None

        def run(progress: ProgressCallback) -> Fitted:
            fitted = plan.run(progress)
            return replace(fitted, notices=[*layout.notices, *fitted.notices])

        if plan.cost.bytes > self.budget and self._obstacle():
            raise self._cannot_load()
        return replace(plan, run=run)

    def _stream(self, at_once: int, progress: ProgressCallback) -> Fitted:
        layout = self.layout
        with _runner(self.settings.dask_scheduler, at_once) as run:
            partitions = survey(self.groups, layout.features, layout.targets, run)
            n_kept = sum(partition.n_rows for partition in partitions)
            first_left_out = next((p.first_left_out for p in partitions if p.first_left_out), "")
            with _speaking_of_files():
                notices = rows_without_target(layout.targets, n_kept, self.n_rows, first_left_out)
            model = pcr_core.fit_stream(
                partitions,
                self.spec,
                feature_names=layout.streamed_names,
                target_names=self.choice.targets,
                run=run,
                progress=progress,
            )
        return Fitted(model, [*layout.notices, *notices])


def _runner(scheduler: str | None, at_once: int) -> AbstractContextManager[Runner]:
    if scheduler is None:
        return nullcontext(partial(run_in_threads, at_once=at_once))
    from pcr_service.files.cluster import dask_runner  # noqa: PLC0415  (an extra, slow to import)

    return dask_runner(scheduler)


@contextmanager
def _speaking_of_files() -> Iterator[None]:
    try:
        yield
    except TableError as error:
        field = error.field and error.field.replace("dataset", "files")
        raise TableError(error.code, reword(str(error)), field=field) from None
