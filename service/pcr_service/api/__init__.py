"""The HTTP transport: routes, wire schemas and the mapping from errors to statuses."""
