"""Principal component regression: arrays and a `FitSpec` in, an immutable `Model` out."""

from pcr_core.accuracy import Accuracy
from pcr_core.errors import DataError, OptionError, PcrError, UnknownFormatError
from pcr_core.fitting import estimate_cost, fit
from pcr_core.model import Model
from pcr_core.notices import Notice
from pcr_core.nsca import SimpleNsca, simple_nsca
from pcr_core.spec import FitSpec
from pcr_core.streaming import fit_stream

__all__ = [
    "Accuracy",
    "DataError",
    "FitSpec",
    "Model",
    "Notice",
    "OptionError",
    "PcrError",
    "SimpleNsca",
    "UnknownFormatError",
    "estimate_cost",
    "fit",
    "fit_stream",
    "simple_nsca",
]
