"""Runs the application on Uvicorn: the checks at start-up, the workers and their connections."""
