"""Chromium, and the service on loopback: at the root, and under a prefix as a proxy shows it."""

import shutil
import socket
import threading
from contextlib import contextmanager

import pytest
import uvicorn
from playwright.sync_api import sync_playwright
from starlette.applications import Starlette
from starlette.routing import Mount

from pcr_service.api.app import create_app
from pcr_service.settings import Settings

NO_BACKGROUND_NETWORKING = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextmanager
def _serve(store, prefix):
    app = create_app(Settings(store=store))
    site = Starlette(routes=[Mount(prefix, app)], lifespan=app.router.lifespan_context)
    server = uvicorn.Server(uvicorn.Config(site, log_config=None))
    # The socket already listens, so a request waits for the server to start.
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}{prefix}"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def prefix():
    return ""


@pytest.fixture
def service(tmp_path, prefix):
    with _serve(tmp_path / "store", prefix) as url:
        yield url


@pytest.fixture(scope="session")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "these tests need Chromium on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=NO_BACKGROUND_NETWORKING)


@pytest.fixture
def page(browser, service):
    """A tab that fails the test if it logs an error, opens a dialog or asks another site."""
    faults = []

    def check_request(request):
        if not request.url.startswith((service, "file:", "data:", "blob:")):
            faults.append(request.url)

    with browser.new_context(viewport={"width": 1100, "height": 800}) as context:
        page = context.new_page()
        page.on("request", check_request)
        page.on("pageerror", faults.append)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        yield page
    assert faults == []
