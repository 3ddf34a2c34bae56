"""Parquet files that a fit names by path, and that may hold more rows than memory does."""
