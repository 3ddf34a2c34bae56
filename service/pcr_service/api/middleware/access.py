"""Who may call: anyone with a key, or with no keys set, anything but another site's web page."""

import hashlib
import hmac
from collections.abc import Awaitable, Sequence
from functools import lru_cache

from pydantic import SecretStr
from starlette.types import ASGIApp, Receive, Scope, Send

from pcr_core.errors import quote
from pcr_service.api import paths
from pcr_service.errors import ForbiddenError, UnauthorizedError
from pcr_service.runtime import hosts

_SAFE_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})
# `none` is the user's own doing. `same-site` would include every other port on localhost.
_OWN_SITE = (b"same-origin", b"none")


class RequireKey:
    """A browser never adds a bearer key by itself, so this keeps other sites' pages out too."""

    def __init__(self, app: ASGIApp, keys: Sequence[SecretStr]) -> None:
        self._app = app
        self._digests = [_digest(key.get_secret_value().encode()) for key in keys]

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        if paths.needs_key(paths.route_path(scope)):
            self._check(dict(scope["headers"]).get(b"authorization", b""))
        return self._app(scope, receive, send)

    def _check(self, authorization: bytes) -> None:
        scheme, _, key = authorization.partition(b" ")
        if scheme.lower() != b"bearer":
            raise UnauthorizedError(
                "missing_key", "This route needs an API key, as in `Authorization: Bearer KEY`."
            )
        given = _digest(key.strip())
        # A sum, where `any` would stop early and so tell which key matched.
        if not sum(hmac.compare_digest(given, digest) for digest in self._digests):
            raise UnauthorizedError("invalid_key", "The API key is not one of PCR_API_KEYS.")


def _digest(key: bytes) -> bytes:
    """Comparing digests takes the same time whatever the keys' lengths."""
    return hashlib.sha256(key).digest()


class RefuseOtherSites:
    """A page can post to loopback, and can read the answers once its own name points there."""

    def __init__(self, app: ASGIApp, allowed_hosts: Sequence[str]) -> None:
        self._app, self._allowed_hosts = app, tuple(allowed_hosts)

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        if paths.route_path(scope) not in paths.PROBES:
            headers = dict(scope["headers"])
            self._check_host(headers.get(b"host", b"localhost"))  # a browser always sends one
            if scope["method"] not in _SAFE_METHODS and self._is_cross_site(headers):
                raise ForbiddenError(
                    "cross_site_request",
                    "Origin or Sec-Fetch-Site says that another site's page made this request. "
                    "Call the service from a program or from its /docs, or set PCR_API_KEYS.",
                )
        return self._app(scope, receive, send)

    def _check_host(self, host: bytes) -> None:
        if not _is_allowed(host, self._allowed_hosts):
            raise ForbiddenError(
                "host_not_allowed",
                f"The request is for the host {quote(host.decode('latin-1'))}. With no "
                "PCR_API_KEYS, the service answers only for loopback and PCR_ALLOWED_HOSTS.",
            )

    def _is_cross_site(self, headers: dict[bytes, bytes]) -> bool:
        site, origin = headers.get(b"sec-fetch-site"), headers.get(b"origin")
        if site is not None and site not in _OWN_SITE:
            return True
        if origin is None:
            return False
        authority = origin.partition(b"://")[2]
        if site is None:  # browsers send it only to HTTPS and to loopback
            return authority != headers.get(b"host")
        # The page has the address that the browser called, which a proxy may have rewritten.
        return not _is_allowed(authority, self._allowed_hosts)


@lru_cache(maxsize=64)
def _is_allowed(authority: bytes, patterns: tuple[str, ...]) -> bool:
    name = hosts.name_in(authority.decode("latin-1"))
    return hosts.is_loopback(name) or any(hosts.matches(name, pattern) for pattern in patterns)
