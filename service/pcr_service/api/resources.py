"""What the routes of one server process share."""

from anyio import CapacityLimiter
from fastapi import Request

from pcr_service.scheduling.budget import body_memory
from pcr_service.settings import Settings
from pcr_service.storage.cache import ModelCache
from pcr_service.storage.opening import open_store
from pcr_service.tables.options import Limits
from pcr_service.use_cases.fitting import Fitter
from pcr_service.use_cases.jobs.runner import JobRunner


class Resources:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.body_memory = body_memory(settings)
        self.table_limits = Limits(settings.max_table_cells, settings.max_unpacked_bytes)
        self.store = store = open_store(settings)
        self.cache = ModelCache(store, settings.cache_bytes)
        # Threads that requests stuck on the store cannot use up.
        self.predict_slots = CapacityLimiter(40)
        # Apart from the general thread pool, so that waiting analyses hold up no other request.
        self.analysis_slots = CapacityLimiter(settings.max_concurrent_fits)
        # A table takes several times its file's size in memory while it is read.
        self.table_slots = CapacityLimiter(settings.max_concurrent_fits)
        # Parsing holds the interpreter lock, so a second at once would only take more memory.
        self.parse_slot = CapacityLimiter(1)
        # Bodies that may take seconds wait for each other, and not in front of the rest.
        self.huge_parse_slot = CapacityLimiter(1)
        # Plots are drawn one at a time, and waiting reports should not each hold a thread.
        self.report_slot = CapacityLimiter(1)
        self.fitter = Fitter(settings, store, self.table_slots)
        self.jobs = JobRunner(settings, store, self.fitter)


def resources_of(request: Request) -> Resources:
    resources: Resources = request.scope["state"]["resources"]
    return resources
