"""Thinning, and reading a spectrum's axis from names."""

import numpy as np
import pytest

from pcr_service.report.thinning import thin_cloud, thin_line
from pcr_service.report.wavelengths import spectral_axis


def test_a_thinned_line_keeps_its_spikes_and_ends():
    values = np.random.default_rng(0).normal(size=20_000)
    values[[777, 778, 15_001]] = [50, -50, 9]
    kept = thin_line(values, 400)

    assert len(kept) <= 400
    assert {0, 777, 778, 15_001, 19_999} <= set(kept)


def test_a_thinned_cloud_keeps_its_strays_and_its_dense_middle():
    x, y = np.random.default_rng(0).normal(size=(2, 200_000))
    angles = np.linspace(0, 6, 12)
    x[:12], y[:12] = 12 * np.cos(angles), 12 * np.sin(angles)
    kept = thin_cloud(x, y, 300)

    assert len(kept) <= 300
    assert set(range(12)) <= set(kept)
    assert np.mean(np.hypot(x[kept], y[kept]) < 2) > 0.4


def test_a_cloud_of_one_repeated_point_can_be_thinned():
    assert 0 < len(thin_cloud(np.ones(500), np.ones(500), 100)) <= 100


@pytest.mark.parametrize(
    ("names", "positions", "title"),
    [
        (["900", "902.5"], [900, 902.5], "Wavelength or channel"),
        (["-0,5", "0,5"], [-0.5, 0.5], "Wavelength or channel"),
        (["wl9", "wl12"], [9, 12], "Feature (wl#)"),
        (["band-1", "band-2"], [1, 2], "Feature (band-#)"),
        (["NIR.900 nm", "NIR.902 nm"], [900, 902], "Wavelength (nm)"),
        (["d2_900nm", "d2_902nm"], [900, 902], "Wavelength (nm)"),
        (["4000 cm-1", "3996 cm-1"], [4000, 3996], "Wavenumber (cm⁻¹)"),
    ],
)
def test_an_axis_is_read_from_names(names, positions, title):
    axis = spectral_axis(names)
    assert (axis.positions.tolist(), axis.title) == (positions, title)


@pytest.mark.parametrize(
    "names", [["a", "b"], ["a1", "b2"], ["1", "3", "2"], ["900", "902", "pH"], ["r1c1", "r2c2"]]
)
def test_other_names_make_no_axis(names):
    assert spectral_axis(names) is None
