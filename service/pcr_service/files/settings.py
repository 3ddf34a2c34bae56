"""The types of this package's settings, so that a mistake stops the service as it starts."""

import re
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator


def _check_root(root: str) -> str:
    if re.fullmatch(r"s3://[\w.-]+(/[^/?#]+)*/?", root):
        return root
    if not (folder := Path(root).expanduser()).is_absolute():
        raise ValueError("each must be a folder's full path, s3://bucket or s3://bucket/prefix")
    return str(folder)


def _check_address(address: str) -> str:
    if not re.fullmatch(r"((tcp|tls)://)?[\w.:\[\]-]+:\d+", address):
        raise ValueError("it must be tcp://host:port or tls://host:port")
    if find_spec("distributed") is None:
        raise ValueError("it needs the dask extra, which pip install '.[dask]' adds")
    return address


DataRoot = Annotated[str, AfterValidator(_check_root)]
DaskAddress = Annotated[str, AfterValidator(_check_address)]
