"""Clients for S3, set up by the standard `AWS_*` variables."""

import os
from datetime import timedelta

from obstore.store import S3Store

_ENDPOINTS = ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT")


def open_s3(url: str, *, patience_seconds: float = 30) -> S3Store:
    """A client for `s3://bucket/prefix`, whose keys are relative to the prefix. Sends nothing.

    A request fails once the server has been silent for `patience_seconds`. The time that it takes
    to upload a body counts as silence. Only quick failures are tried again: left to itself,
    obstore would keep trying for three minutes.
    """
    patience = timedelta(seconds=patience_seconds)
    return S3Store.from_url(
        url,
        client_options={
            # Like the AWS tools, take an http:// endpoint at its word.
            "allow_http": any(os.getenv(name, "").startswith("http://") for name in _ENDPOINTS),
            "connect_timeout": patience,
            "read_timeout": patience,
            "timeout": timedelta(hours=1),
        },
        retry_config={
            "max_retries": 3,
            "retry_timeout": patience / 2,
            "backoff": {
                "init_backoff": timedelta(milliseconds=50),
                "max_backoff": timedelta(seconds=1),
                "base": 2,
            },
        },
    )
