"""Every Prometheus metric. docs/deployment.md describes each.

Feed them from a server process, never from a fit's own process, whose counts would be lost.
Label values come from a fixed set in the code, never from a request.
"""

import os
from pathlib import Path

import psutil
from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    disable_created_metrics,
    generate_latest,
    multiprocess,
)

# With this variable set when prometheus_client is imported, each worker counts in files there.
FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"

_REQUEST_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30, 300)
_FIT_BUCKETS = (0.01, 0.05, 0.25, 1, 5, 15, 60, 300, 900, 3600)

REGISTRY = CollectorRegistry()
disable_created_metrics()  # type: ignore[no-untyped-call]


def _counter(name: str, meaning: str, *labels: str) -> Counter:
    return Counter(name, meaning, labels, registry=REGISTRY)


def _gauge(name: str, meaning: str) -> Gauge:
    return Gauge(name, meaning, registry=REGISTRY, multiprocess_mode="livesum")


def _histogram(name: str, meaning: str, buckets: tuple[float, ...], *labels: str) -> Histogram:
    return Histogram(name, meaning, labels, registry=REGISTRY, buckets=buckets)


REQUESTS = _counter("pcr_http_requests_total", "Requests answered.", "method", "route", "status")
REQUEST_SECONDS = _histogram(
    "pcr_http_request_duration_seconds", "Time to answer.", _REQUEST_BUCKETS, "method", "route"
)

# `method` is the method's kind, and `outcome` is succeeded, failed or cancelled.
FITS = _counter("pcr_fits_total", "Fits that have ended.", "method", "outcome")
FIT_SECONDS = _histogram("pcr_fit_duration_seconds", "Time that a fit ran.", _FIT_BUCKETS, "method")
FITS_QUEUED = _gauge("pcr_fits_queued", "Fits that wait for a slot.")
FITS_RUNNING = _gauge("pcr_fits_running", "Fits that hold a slot.")

STORE_FAULTS = _counter("pcr_store_faults_total", "Store operations that failed.", "operation")
CACHE_LOADS = _counter("pcr_model_cache_loads_total", "Models loaded from the store.")
CACHE_BYTES = _gauge("pcr_model_cache_bytes", "Size of the loaded models.")


def render() -> bytes:
    """The metrics of all workers, in Prometheus' text format."""
    folder = os.environ.get(FOLDER_VARIABLE)
    if folder is None:
        return generate_latest(REGISTRY)
    _forget_gauges_of_dead_workers(Path(folder))
    return generate_latest(multiprocess.MultiProcessCollector(None, folder))  # type: ignore[no-untyped-call]


def _forget_gauges_of_dead_workers(folder: Path) -> None:
    """Or a killed worker's fits would be running for ever. Its counters stay in the totals."""
    for file in folder.glob("gauge_live*.db"):
        if not psutil.pid_exists(int(file.stem.rpartition("_")[2])):
            file.unlink(missing_ok=True)
