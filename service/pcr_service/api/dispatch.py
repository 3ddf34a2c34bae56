"""What keeps a small prediction on the event loop, and all that may take long off it."""

from anyio import to_thread

from pcr_core import Model
from pcr_service.api.resources import Resources
from pcr_service.storage.cache import LoadedModel

# Up to this many operations, predicting takes less time than handing the work to a thread.
_MOST_INLINE_OPERATIONS = 400_000
_COST_OF_WRITING_A_NUMBER = 100


async def load_model(resources: Resources, reference: str) -> LoadedModel:
    if loaded := resources.cache.peek(reference):
        return loaded
    limiter = resources.predict_slots if resources.cache.holds(reference) else None
    return await to_thread.run_sync(resources.cache.get, reference, limiter=limiter)


def is_cheap(model: Model, n_rows: int, passes: int = 1) -> bool:
    per_row = model.cost_per_row + _COST_OF_WRITING_A_NUMBER * len(model.target_names)
    return n_rows * passes * per_row <= _MOST_INLINE_OPERATIONS
