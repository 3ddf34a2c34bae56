"""Listing and removing what is stored."""

from collections.abc import Callable
from typing import TypeVar

from pcr_service.dataset_records import DatasetPage
from pcr_service.errors import DamagedError, NotFoundError
from pcr_service.records import ModelPage, Record
from pcr_service.storage.cache import ModelCache
from pcr_service.storage.datasets import DatasetStore
from pcr_service.storage.models import ModelStore

Entry = TypeVar("Entry", bound=Record)


def list_models(store: ModelStore, *, limit: int, before: str | None) -> ModelPage:
    models, damaged, next_cursor = _page(store.ids(), store.entry, limit, before)
    return ModelPage(models=models, damaged=damaged, next_cursor=next_cursor)


def list_datasets(store: DatasetStore, *, limit: int, before: str | None) -> DatasetPage:
    datasets, damaged, next_cursor = _page(store.ids(), store.entry, limit, before)
    return DatasetPage(datasets=datasets, damaged=damaged, next_cursor=next_cursor)


def delete_model(store: ModelStore, cache: ModelCache, model_id: str) -> None:
    store.delete(model_id)
    cache.evict(model_id)


def _page(
    every_id: list[str], read_entry: Callable[[str], Entry], limit: int, before: str | None
) -> tuple[list[Entry], list[str], str | None]:
    """The newest `limit` items that are older than the item `before`, which need not exist."""
    ids = [item_id for item_id in every_id if before is None or item_id < before]
    entries, damaged = [], []
    for item_id in ids[:limit]:
        try:
            entries.append(read_entry(item_id))
        except DamagedError:
            damaged.append(item_id)
        except NotFoundError:
            continue  # deleted since the ids were listed
    return entries, damaged, ids[limit - 1] if len(ids) > limit else None
