"""What a fit finds out beside its predictions."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Self

from pydantic import BaseModel, ConfigDict
from typing_extensions import TypeAliasType

from pcr_core.linalg.arrays import Floats

FeatureScores = TypeAliasType("FeatureScores", dict[str, tuple[float, ...]])


@dataclass(frozen=True)
class Notice:
    """What a careful analyst would point out. The code is stable; the wording is not."""

    code: str
    message: str


class Finding(BaseModel):
    """A result that can be sent as JSON just as it is."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)


class Groups(Finding):
    """The two sides of a simple component, each in the order of the data."""

    positive: tuple[str, ...]
    """The names that have the positive loading."""
    negative: tuple[str, ...]
    """The names that have the negative loading. Empty for a block, which is a plain average."""

    @classmethod
    def of(cls, loading: Floats, names: Sequence[str]) -> Self:
        return cls(
            positive=tuple(compress(names, loading > 0)),
            negative=tuple(compress(names, loading < 0)),
        )


class Details(Finding):
    """Each field belongs to one method, and is None for the others."""

    selected_features: tuple[str, ...] | None = None
    """Supervised PCR: the features that were kept, in column order."""
    feature_scores: FeatureScores | None = None
    """Supervised PCR: for each target, the screening score of every feature."""
    groups: tuple[Groups, ...] | None = None
    """Simple components: the two groups of features of each kept component."""
    optimality: float | None = None
    """Simple components: the variance of the kept ones, less what they share, over that of as many
    principal components."""
