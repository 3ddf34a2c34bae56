"""Listing, naming and removing what is stored."""

from collections.abc import Callable
from typing import TypeVar

from pcr_service.records.aliases import Alias
from pcr_service.records.base import Record
from pcr_service.records.datasets import DatasetPage
from pcr_service.records.models import ModelPage
from pcr_service.storage.aliases import AliasStore
from pcr_service.storage.cache import ModelCache
from pcr_service.storage.datasets import DatasetStore
from pcr_service.storage.listing import read_each
from pcr_service.storage.models import ModelStore

Entry = TypeVar("Entry", bound=Record)


def list_models(store: ModelStore, *, limit: int, before: str | None) -> ModelPage:
    models, damaged, next_cursor = page_of(store.ids(), store.entry, limit, before)
    return ModelPage(models=models, damaged=damaged, next_cursor=next_cursor)


def list_datasets(store: DatasetStore, *, limit: int, before: str | None) -> DatasetPage:
    datasets, damaged, next_cursor = page_of(store.ids(), store.entry, limit, before)
    return DatasetPage(datasets=datasets, damaged=damaged, next_cursor=next_cursor)


def delete_model(aliases: AliasStore, cache: ModelCache, model_id: str) -> None:
    aliases.delete_model(model_id)
    cache.evict(model_id)


def set_alias(aliases: AliasStore, cache: ModelCache, name: str, reference: str) -> Alias:
    alias = aliases.point(name, reference)
    cache.references.note(name, alias.model_id)
    return alias


def delete_alias(aliases: AliasStore, cache: ModelCache, name: str) -> None:
    aliases.delete(name)
    cache.references.note(name, None)


def page_of(
    every_id: list[str], read_entry: Callable[[str], Entry], limit: int, before: str | None
) -> tuple[list[Entry], list[str], str | None]:
    """The newest `limit` items that are older than the item `before`, which need not exist."""
    ids = [item_id for item_id in every_id if before is None or item_id < before]
    entries, damaged = read_each(read_entry, ids[:limit])
    return entries, damaged, ids[limit - 1] if len(ids) > limit else None
