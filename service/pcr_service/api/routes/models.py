"""The stored models. These routes read the store, so they are plain functions, run in threads."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response

from pcr_service.api.bodies import json_response
from pcr_service.api.resources import resources_of
from pcr_service.api.schemas.stored import ModelComponents, PageQuery
from pcr_service.records.models import ModelPage, ModelSummary
from pcr_service.use_cases import catalog

ModelIdInPath = Annotated[str, Path(description="The id that the fit gave, or an alias.")]

router = APIRouter(prefix="/models", tags=["models"])


@router.get("", response_model=ModelPage)
def list_models(query: Annotated[PageQuery, Query()], request: Request) -> Response:
    """List the stored models, newest first."""
    store = resources_of(request).store.models
    return json_response(catalog.list_models(store, limit=query.limit, before=query.cursor))


@router.get("/{model_id}", response_model=ModelSummary)
def get_model(model_id: ModelIdInPath, request: Request) -> Response:
    """Get the summary that the fit gave."""
    store = resources_of(request).store
    return json_response(store.models.summary(store.aliases.resolve(model_id)))


@router.delete("/{model_id}", status_code=204)
def delete_model(model_id: ModelIdInPath, request: Request) -> Response:
    """Delete a model that no alias points to. Other workers follow within about a second."""
    resources = resources_of(request)
    catalog.delete_model(resources.store.aliases, resources.cache, model_id)
    return Response(status_code=204)


@router.get("/{model_id}/components", response_model=ModelComponents)
def get_components(model_id: ModelIdInPath, request: Request) -> Response:
    """Get the eigenvalues, loadings and training scores of the kept components."""
    loaded = resources_of(request).cache.get(model_id)
    return json_response(ModelComponents.of(loaded.model, loaded.model_id))
