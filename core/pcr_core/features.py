"""The part of a model that turns a new row into the features that its directions apply to."""

from dataclasses import dataclass

from pcr_core.linalg.arrays import Floats


@dataclass(frozen=True)
class ColumnFeatures:
    """The columns themselves, centred and perhaps scaled."""

    centre: Floats
    divisor: Floats

    def in_original_units(self, weights: Floats) -> Floats:
        return weights / self.divisor[:, None]

    def project(self, X: Floats, weights: Floats) -> Floats:
        # Centring first, not in the intercept, keeps the digits of columns on a large offset.
        return (X - self.centre) @ self.in_original_units(weights)
