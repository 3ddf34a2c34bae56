"""Serving under a proxy's prefix, whether or not the proxy strips it."""

from collections.abc import Iterable

from starlette.types import ASGIApp, Receive, Scope, Send

from pcr_service.errors import ConfigurationError


class Prefix:
    """Gives every request the form that ASGI asks for: a `path` that starts with `root_path`."""

    def __init__(self, app: ASGIApp, prefix: str) -> None:
        self._app, self._prefix = app, prefix

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope["path"]
        if path == self._prefix:
            scope["path"] = f"{path}/"
        elif not path.startswith(f"{self._prefix}/"):
            scope["path"] = self._prefix + path
        scope["root_path"] = self._prefix
        await self._app(scope, receive, send)


def check_prefix(prefix: str, templates: Iterable[str]) -> None:
    """Under `/models`, nothing would tell whether a request for `/models` has been stripped."""
    for template in templates:
        if prefix and f"{template}/".startswith(f"{prefix}/"):
            raise ConfigurationError(
                f"PCR_ROOT_PATH: the route {template} starts with {prefix}. Choose another prefix."
            )
