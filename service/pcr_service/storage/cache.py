"""Loaded models, kept in memory up to a number of bytes."""

import threading
from dataclasses import dataclass

from cachetools import LRUCache, cached

from pcr_core import Model
from pcr_service.errors import ModelNotFoundError
from pcr_service.records.models import Encoding
from pcr_service.runtime import metrics
from pcr_service.storage.opening import Store
from pcr_service.storage.references import References


@dataclass(frozen=True, slots=True)
class LoadedModel:
    """All that predicting needs from the store."""

    model_id: str
    model: Model
    encoding: Encoding


class ModelCache:
    """A model never changes, so only the way to it, by a `reference` (an id or alias), can age."""

    def __init__(self, store: Store, max_bytes: int) -> None:
        self.references = References(store.aliases)
        self._store = store.models
        self._lock = threading.Condition()  # never held while the store is read
        self._models: LRUCache[str, LoadedModel] = LRUCache(max_bytes, getsizeof=_footprint)
        # With a condition, requests that arrive during a load wait for it instead of repeating it.
        self._load_once = cached(self._models, key=str, condition=self._lock)(self._load)

    def peek(self, reference: str) -> LoadedModel | None:
        """The model, if it can be had without waiting. Safe on the event loop."""
        return self._loaded(self.references.peek(reference))

    def holds(self, reference: str) -> bool:
        """Whether `get` can do without the store. Safe on the event loop."""
        return self._loaded(self.references.last_known(reference)) is not None

    def get(self, reference: str) -> LoadedModel:
        model_id = self.references.resolve(reference)
        try:
            return self._load_once(model_id)
        except ModelNotFoundError:
            # Within the last second, an alias may have been moved and its old model deleted.
            return self._load_once(self.references.look_up(reference))
        finally:
            metrics.CACHE_BYTES.set(self._models.currsize)

    def evict(self, model_id: str) -> None:
        self.references.note(model_id, None)
        with self._lock:
            self._models.pop(model_id, None)
        metrics.CACHE_BYTES.set(self._models.currsize)

    def _loaded(self, model_id: str | None) -> LoadedModel | None:
        with self._lock:
            return self._models.get(model_id) if model_id else None

    def _load(self, model_id: str) -> LoadedModel:
        loaded = LoadedModel(model_id, self._store.load(model_id), self._store.encoding(model_id))
        metrics.CACHE_LOADS.inc()
        return loaded


def _footprint(loaded: LoadedModel) -> int:
    """With an allowance for the Python objects that outweigh the data in a small model."""
    return loaded.model.nbytes + 4096
