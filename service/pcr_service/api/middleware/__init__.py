"""Plain ASGI middleware. `api.app` gives the order.

One that has nothing to do afterwards returns the next one's awaitable, which spares a coroutine.
"""
