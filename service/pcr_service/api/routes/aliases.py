"""Aliases: stable names for models, for roll-out and roll-back."""

from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Path, Request, Response
from pydantic import BaseModel, ConfigDict

from pcr_service.api.bodies import JsonBodyRoute, json_response
from pcr_service.api.resources import resources_of
from pcr_service.records.aliases import NAME_RULE, Alias, AliasList
from pcr_service.records.models import ModelReference
from pcr_service.use_cases import catalog

NameInPath = Annotated[str, Path(description=NAME_RULE)]

router = APIRouter(prefix="/aliases", tags=["aliases"])


class AliasRequest(BaseModel):
    """Where an alias is to point. Given another alias, it takes that one's present model."""

    model_config = ConfigDict(extra="forbid")

    model_id: ModelReference


@router.get("", response_model=AliasList)
def list_aliases(request: Request) -> Response:
    """List every alias."""
    return json_response(resources_of(request).store.aliases.all())


async def set_alias(body: AliasRequest, request: Request, name: NameInPath) -> Response:
    """Make or move an alias, atomically. Other workers follow within about a second."""
    resources = resources_of(request)
    alias = await to_thread.run_sync(
        catalog.set_alias, resources.store.aliases, resources.cache, name, body.model_id
    )
    return json_response(alias)


router.add_api_route(
    "/{name}", set_alias, methods=["PUT"], response_model=Alias, route_class_override=JsonBodyRoute
)


@router.get("/{name}", response_model=Alias)
def get_alias(name: NameInPath, request: Request) -> Response:
    """Get the model that an alias points to."""
    return json_response(resources_of(request).store.aliases.get(name))


@router.delete("/{name}", status_code=204)
def delete_alias(name: NameInPath, request: Request) -> Response:
    """Delete an alias. Its model stays."""
    resources = resources_of(request)
    catalog.delete_alias(resources.store.aliases, resources.cache, name)
    return Response(status_code=204)
