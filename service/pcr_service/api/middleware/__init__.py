"""Plain ASGI middleware. `api.app` gives the order."""
