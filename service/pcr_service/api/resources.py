"""What the routes of one server process share."""

from anyio import CapacityLimiter
from fastapi import Request

from pcr_service.settings import Settings
from pcr_service.storage.cache import ModelCache
from pcr_service.storage.models import open_store


class Resources:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = open_store(settings)
        self.cache = ModelCache(self.store, settings.cache_bytes)
        # Apart from the general thread pool, so that waiting fits hold up no other request.
        self.fit_slots = CapacityLimiter(settings.max_concurrent_fits)


def resources_of(request: Request) -> Resources:
    resources: Resources = request.scope["state"]["resources"]
    return resources
