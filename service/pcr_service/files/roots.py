"""Which files a request means, and whether it may read them."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from pcr_service.errors import ForbiddenError, RefusedError
from pcr_service.files.access import S3, File, LocalFile, S3File, list_objects, quote_path

MOST_FILES = 100_000

_FIELD = "files.paths"
# These formats keep deleted and replaced rows in their folders, and only a log says which.
_ICEBERG_LOG = r"(v\d+|\d+-[-0-9a-f]+)(\.gz)?\.metadata\.json(\.gz)?"
_TABLE_LOG = re.compile(rf"(^|/)(_delta_log|\.hoodie|{_ICEBERG_LOG})(/|$)")


def find_files(paths: Sequence[str], roots: Sequence[str]) -> list[File]:
    """Each file once, in the order of `paths`, and within a folder or prefix in that of names."""
    roots = [*roots, *(os.path.realpath(root) for root in roots if not root.startswith(S3))]
    found: dict[str, File] = {}
    for path in dict.fromkeys(paths):
        if not _is_under(path, roots):
            raise _outside(path, roots)
        files = []
        for file in _objects(path) if path.startswith(S3) else _local_files(path, roots):
            files.append(file)
            if len(found) + len(files) > MOST_FILES:
                raise RefusedError(
                    "too_many_files",
                    f"A fit reads at most {MOST_FILES:,} files. Merge them into larger ones.",
                    field=_FIELD,
                )
        if not files:
            raise RefusedError(
                "no_files",
                f"There is no file at or under {quote_path(path)}. Name a Parquet file, a folder "
                "or an S3 prefix, with no wildcard.",
                field=_FIELD,
            )
        if PurePosixPath(files[0].name) != PurePosixPath(path):  # files may be named one by one
            _refuse_part_of_table(path, roots)
        # A file that was read twice would be in the training and the test folds at once.
        for file in sorted(files, key=_natural_order):
            found.setdefault(file.address, file)
    return list(found.values())


def _is_under(path: str, roots: Sequence[str]) -> bool:
    """Judged from the text alone, so that a refusal says nothing of what exists elsewhere."""
    place = PurePosixPath(path)
    is_plain = path.isprintable() and ".." not in place.parts
    return is_plain and any(
        path.startswith(S3) == root.startswith(S3) and place.is_relative_to(root) for root in roots
    )


def _outside(path: str, roots: Sequence[str]) -> ForbiddenError:
    advice = (
        "Give a full path or s3:// URL under one of them, with no .. and no link that leads out."
        if roots
        else "None is set, so this service reads no files."
    )
    message = f"{quote_path(path)} is outside the roots in PCR_DATA_ROOTS. {advice}"
    return ForbiddenError("outside_data_roots", message, field=_FIELD)


def _local_files(path: str, roots: Sequence[str]) -> Iterator[LocalFile]:
    waiting, seen = [Path(path)], set()
    while waiting:
        named = waiting.pop()
        with _refusing_unreadable(named):
            real = Path(os.path.realpath(named))
            if not any(map(real.is_relative_to, roots)):
                raise _outside(str(named), roots)
            if real in seen:  # links may form a loop
                continue
            seen.add(real)
            if real.is_dir():
                names = sorted(entry.name for entry in real.iterdir())
                waiting += [named / name for name in names if _is_data(name, str(named))]
            elif real.is_file() or named != Path(path):  # a broken link is data that is missing
                yield LocalFile.at(real, str(named))


@contextmanager
def _refusing_unreadable(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = f"{quote_path(str(path))} cannot be read: {error.strerror}."
        raise RefusedError("unreadable_file", message, field=_FIELD) from None


def _objects(url: str) -> Iterator[S3File]:
    bucket, prefix = _bucket_and_prefix(url)
    for file in list_objects(bucket, prefix):
        below = file.key.removeprefix(prefix).lstrip("/")
        if _is_data(below, url) and file.size:  # an empty object stands for a folder
            yield file


def _bucket_and_prefix(url: str) -> tuple[str, str]:
    bucket, *prefix = PurePosixPath(url).parts[1:]
    return bucket, "/".join(prefix)


def _is_data(relative_path: str, folder: str) -> bool:
    """Writers mark what is not with `_` or `.`, as in `_SUCCESS` and `_temporary/`."""
    _refuse_table_log(relative_path, folder)
    return not any(part.startswith(("_", ".")) for part in relative_path.split("/"))


def _refuse_part_of_table(folder: str, roots: Sequence[str]) -> None:
    """A partition, or Iceberg's `data`, looks like plain Parquet, because the log is further up."""
    for part in re.finditer(r"/(?:(data)|[^/=]+=[^/]*)(?=/|$)", folder):
        for log in ["metadata"] if part[1] else ["_delta_log", ".hoodie"]:
            for name in _names_in(f"{folder[: part.start()]}/{log}", roots):
                _refuse_table_log(f"{log}/{name}", folder[: part.start()])


def _names_in(folder: str, roots: Sequence[str]) -> Iterator[str]:
    """None, if the folder is outside the roots."""
    if folder.startswith(S3) and _is_under(folder, roots):
        yield from (file.key for file in list_objects(*_bucket_and_prefix(folder)))
    elif not folder.startswith(S3) and _is_under(os.path.realpath(folder), roots):
        yield from (path.name for path in Path(folder).glob("*"))


def _refuse_table_log(relative_path: str, folder: str) -> None:
    if log := _TABLE_LOG.search(relative_path):
        raise RefusedError(
            "versioned_table",
            f"{quote_path(folder)} holds {log[2]}, so the table's files may include deleted rows. "
            "Name the files of the current version, or export the table as plain Parquet.",
            field=_FIELD,
        )


def _natural_order(file: File) -> tuple[list[str | int], str]:
    """`part-2` comes before `part-10`."""
    pieces = re.split(r"([0-9]+)", file.name)
    return [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)], file.name
