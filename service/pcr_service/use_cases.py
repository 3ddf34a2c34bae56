"""What the service does, as plain blocking functions that know no transport."""

from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np
from numpy.typing import NDArray

import pcr_core
from pcr_service.errors import ModelDamagedError, ModelNotFoundError
from pcr_service.ids import new_id
from pcr_service.records import ModelPage, ModelSummary
from pcr_service.storage.cache import ModelCache
from pcr_service.storage.models import ModelStore


def fit_and_store(
    store: ModelStore,
    X: NDArray[np.float64],
    targets: dict[str, NDArray[np.float64]],
    spec: pcr_core.FitSpec,
    *,
    feature_names: Sequence[str] | None,
    labels: dict[str, str],
) -> ModelSummary:
    """Fit a model. Once this returns, the model is on disk."""
    Y = np.column_stack(list(targets.values()))
    model = pcr_core.fit(X, Y, spec, feature_names=feature_names, target_names=list(targets))
    now = datetime.now(UTC)
    summary = ModelSummary.of(model, model_id=new_id(now), created_at=now, labels=labels)
    store.save(model, summary)
    return summary


def predict(
    model: pcr_core.Model, X: NDArray[np.float64], feature_names: Sequence[str] | None
) -> dict[str, NDArray[np.float64]]:
    """One vector of predictions for each target."""
    predictions = model.predict(X, feature_names=feature_names)  # 2-D, as the fitted Y was
    return {name: predictions[:, target] for target, name in enumerate(model.target_names)}


def list_models(store: ModelStore, *, limit: int, before: str | None) -> ModelPage:
    """The newest `limit` models that are older than the model `before`, which need not exist."""
    ids = [model_id for model_id in store.ids() if before is None or model_id < before]
    entries, damaged = [], []
    for model_id in ids[:limit]:
        try:
            entries.append(store.entry(model_id))
        except ModelDamagedError:
            damaged.append(model_id)
        except ModelNotFoundError:
            continue  # deleted since the ids were listed
    next_cursor = ids[limit - 1] if len(ids) > limit else None
    return ModelPage(models=entries, damaged=damaged, next_cursor=next_cursor)


def delete_model(store: ModelStore, cache: ModelCache, model_id: str) -> None:
    store.delete(model_id)
    cache.evict(model_id)
