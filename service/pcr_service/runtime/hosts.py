"""Host names, as in `--host`, a `Host` header or an origin."""

import ipaddress
import re

_AUTHORITY = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9._-]+))(?::\d*)?")


def name_in(authority: str) -> str:
    """`example.org` for `Example.org:8000`, `::1` for `[::1]`, and nothing if it is malformed."""
    match = _AUTHORITY.fullmatch(authority.lower())
    return (match[1] or match[2].removesuffix(".")) if match else ""


def is_loopback(name: str) -> bool:
    """Never by DNS, whose answer is for the name's owner to choose."""
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name == "localhost"


def as_pattern(text: str) -> str:
    """An entry of PCR_ALLOWED_HOSTS, in the form that `matches` takes."""
    if text == "*":
        return text
    name = name_in(text.removeprefix("*."))
    if not name:
        raise ValueError("each must be like pcr.example.org, *.example.org, 10.0.0.5 or [fd00::5]")
    return f"*.{name}" if text.startswith("*.") else name


def matches(name: str, pattern: str) -> bool:
    return name.endswith(pattern[1:]) if pattern.startswith("*") else name == pattern
