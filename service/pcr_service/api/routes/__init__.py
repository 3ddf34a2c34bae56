"""Thin routes: each unpacks a request, calls a use case, and picks where that work runs."""
