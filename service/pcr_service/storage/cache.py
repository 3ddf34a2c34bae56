"""Loaded models, kept in memory up to a number of bytes."""

import math
import threading

from cachetools import LRUCache, TTLCache, cached

from pcr_core import Model
from pcr_service.storage.models import ModelStore

# A model never changes, but another worker may delete it. This is how long that can go unseen.
RECHECK_SECONDS = 1.0


class ModelCache:
    def __init__(self, store: ModelStore, max_bytes: int) -> None:
        self._store = store
        self._lock = threading.Condition()  # never held while the store is read
        self._models: LRUCache[str, Model] = LRUCache(max_bytes, getsizeof=_footprint)
        self._seen_in_store: TTLCache[str, bool] = TTLCache(math.inf, RECHECK_SECONDS)
        # With a condition, requests that arrive during a load wait for it instead of repeating it.
        self._load_once = cached(self._models, key=str, condition=self._lock)(store.load)

    def peek(self, model_id: str) -> Model | None:
        """The model, if it can be had without touching the store. Safe on the event loop."""
        with self._lock:
            return self._models.get(model_id) if model_id in self._seen_in_store else None

    def get(self, model_id: str) -> Model:
        """The model, after checking that it still exists, and loading it if need be."""
        self._store.require(model_id)
        with self._lock:
            self._seen_in_store[model_id] = True
        return self._load_once(model_id)

    def evict(self, model_id: str) -> None:
        with self._lock:
            self._models.pop(model_id, None)
            self._seen_in_store.pop(model_id, None)


def _footprint(model: Model) -> int:
    """With an allowance for the Python objects that outweigh the data in a small model."""
    return model.nbytes + 4096
