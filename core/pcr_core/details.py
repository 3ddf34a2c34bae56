"""What a method finds out beside its predictions."""

from pydantic import BaseModel, ConfigDict


class Details(BaseModel):
    """Each field belongs to one method, and is None for the others."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)

    selected_features: tuple[str, ...] | None = None
    """Supervised PCR: the features that were kept, in column order."""
    feature_scores: dict[str, tuple[float, ...]] | None = None
    """Supervised PCR: for each target, the screening score of every feature."""
