"""What turns a row into the features that a model's directions apply to."""

from pcr_core.features.columns import ColumnFeatures
from pcr_core.features.kernels import KernelFeatures

Features = ColumnFeatures | KernelFeatures
