"""The interactive docs, with their scripts served from here so that they need no internet."""

from fastapi import FastAPI, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import RedirectResponse
from fastapi.staticfiles import StaticFiles

from pcr_service.api.paths import DOCS_ASSETS, DOCS_PAGE


def serve_docs(app: FastAPI) -> None:
    app.add_route("/", _go_to_docs, include_in_schema=False)
    app.add_route(DOCS_PAGE, _show_docs, include_in_schema=False)
    # Only the package's files: its own factory cannot build a subclass of FastAPI.
    app.mount(DOCS_ASSETS, StaticFiles(packages=[("fastapi_offline", "static")]))


async def _go_to_docs(request: Request) -> Response:
    return RedirectResponse(_prefix(request) + DOCS_PAGE)


async def _show_docs(request: Request) -> Response:
    prefix = _prefix(request)
    return get_swagger_ui_html(
        title=f"{request.app.title} API",
        openapi_url=prefix + request.app.openapi_url,
        swagger_js_url=f"{prefix}{DOCS_ASSETS}/swagger-ui-bundle.js",
        swagger_css_url=f"{prefix}{DOCS_ASSETS}/swagger-ui.css",
        swagger_favicon_url=f"{prefix}{DOCS_ASSETS}/favicon.png",
        swagger_ui_parameters={"tryItOutEnabled": True, "defaultModelsExpandDepth": 0},
    )


def _prefix(request: Request) -> str:
    """The path under which a proxy shows the service."""
    root_path: str = request.scope.get("root_path", "")
    return root_path.rstrip("/")
