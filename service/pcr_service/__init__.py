"""Principal component regression over HTTP: docs/architecture.md maps the packages."""
