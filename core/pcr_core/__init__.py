"""Principal component regression: arrays and a `FitSpec` in, an immutable `Model` out."""

from pcr_core.errors import DataError, OptionError, PcrError, UnknownFormatError
from pcr_core.findings import Notice
from pcr_core.fitting import fit
from pcr_core.model.fitted import Model
from pcr_core.nsca.analysis import SimpleNsca, simple_nsca
from pcr_core.planning import check_fit, estimate_cost
from pcr_core.spec import FitSpec
from pcr_core.streaming import fit_stream
from pcr_core.trust.accuracy import Accuracy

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
    "check_fit",
    "estimate_cost",
    "fit",
    "fit_stream",
    "simple_nsca",
]
