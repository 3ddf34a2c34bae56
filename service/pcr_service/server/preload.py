"""Run once by the helper that fits' processes are forked from, so that none of them has to."""

import gc

import pyarrow as pa

import pcr_service.api.routes.fits  # noqa: F401  (and with it all that a fit or its body needs)
from pcr_core.linalg.threads import single_threaded_blas

with single_threaded_blas():  # its first use searches every loaded library
    pass
pa.array([])  # its first use imports pandas, where that is installed
gc.freeze()  # or a collection in a new process would copy every page that holds an object
