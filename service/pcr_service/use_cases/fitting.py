"""Storing what a fit has made."""

from datetime import UTC, datetime

from pcr_service.ids import new_id
from pcr_service.records import ModelSummary
from pcr_service.use_cases.sources import Fitted


def summarise(fitted: Fitted, labels: dict[str, str]) -> ModelSummary:
    now = datetime.now(UTC)
    return ModelSummary.of(
        fitted.model,
        model_id=new_id(now),
        created_at=now,
        labels=labels,
        dataset_id=fitted.dataset_id,
        table_notices=fitted.notices,
    )
