"""Moments, eigenpairs and downdates. Nothing here knows about regression."""
