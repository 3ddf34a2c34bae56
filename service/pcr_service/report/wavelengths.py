"""The axis of a spectrum, read from the names of its columns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pcr_core.linalg.arrays import Floats

# A dash is a minus sign only at the start: in "band-12" it is not.
_NUMBER = re.compile(r"((?:^-)?[0-9]{1,15}(?:[.,][0-9]{1,20})?)")
_WAVELENGTH = re.compile(r"(?<![a-z])(nm|[uµμ]m)\b", re.IGNORECASE)
_WAVENUMBER = re.compile(r"cm\^?[-−⁻.][1¹]|1/cm", re.IGNORECASE)


@dataclass(frozen=True)
class SpectralAxis:
    positions: Floats
    title: str


def spectral_axis(names: Sequence[str]) -> SpectralAxis | None:
    """The axis, if the names differ in just one number, which only rises or only falls."""
    pieces = [_NUMBER.split(name) for name in names]  # text, number, text, …
    if len({len(parts) for parts in pieces}) > 1:
        return None
    columns = list(zip(*pieces, strict=True))
    varying = [place for place, column in enumerate(columns) if len(set(column)) > 1]
    if len(varying) != 1 or varying[0] % 2 == 0:
        return None
    place = varying[0]
    positions = np.array([float(text.replace(",", ".")) for text in columns[place]])
    steps = np.diff(positions)
    if not ((steps > 0).all() or (steps < 0).all()):
        return None
    return SpectralAxis(
        positions, _title("".join(pieces[0][:place]), "".join(pieces[0][place + 1 :]))
    )


def _title(before: str, after: str) -> str:
    words = f"{before} {after}".replace("_", " ")
    if unit := _WAVELENGTH.search(words):
        return f"Wavelength ({unit[0]})"
    if _WAVENUMBER.search(words):
        return "Wavenumber (cm⁻¹)"
    return f"Feature ({before}#{after})" if before or after else "Wavelength or channel"
