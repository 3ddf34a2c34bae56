"""Paths as the routes know them, without a proxy's prefix, and which of them are open."""

from starlette.types import Scope

OPEN_INFERENCE = "/v2"

# An orchestrator calls these with no key, and by whatever address the container has.
PROBES = frozenset({"/health/live", "/health/ready", "/v2/health/live", "/v2/health/ready"})

DOCS_PAGE = "/docs"
DOCS_ASSETS = "/docs/assets"


def route_path(scope: Scope) -> str:
    path: str = scope["path"]
    return path.removeprefix(scope.get("root_path", ""))


def is_open_inference(path: str) -> bool:
    return f"{path}/".startswith(f"{OPEN_INFERENCE}/")


def needs_key(path: str) -> bool:
    is_docs = path in {"/", DOCS_PAGE, "/openapi.json"} or path.startswith(f"{DOCS_ASSETS}/")
    return not (is_docs or path in PROBES)
