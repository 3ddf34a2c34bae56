"""Principal component regression: arrays and a `FitSpec` in, an immutable `Model` out."""

from pcr_core.accuracy import Accuracy
from pcr_core.errors import DataError, OptionError, PcrError, UnknownFormatError
from pcr_core.fitting import fit
from pcr_core.model import Model
from pcr_core.notices import Notice
from pcr_core.nsca import SimpleNsca, simple_nsca
from pcr_core.spec import FitSpec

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
    "fit",
    "simple_nsca",
]
