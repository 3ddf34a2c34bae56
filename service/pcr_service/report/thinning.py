"""Which points to draw when there are too many. A plain sample would lose those that matter."""

import numpy as np

from pcr_core.linalg.arrays import Floats, Indexes, seeded_sample


def thin_line(values: Floats, most: int) -> Indexes:
    """The ends, and the lowest and highest point of each stretch, so that every spike stays."""
    if len(values) <= most:
        return np.arange(len(values))
    kept = [0, len(values) - 1]
    for stretch in np.array_split(np.arange(len(values)), most // 2 - 1):
        kept += [stretch[values[stretch].argmin()], stretch[values[stretch].argmax()]]
    return np.unique(kept)


def thin_cloud(x: Floats, y: Floats, most: int) -> Indexes:
    """A point from every occupied cell of a grid, for the strays, and a sample, for the density."""
    if len(x) <= most:
        return np.arange(len(x))
    extremes = [x.argmin(), x.argmax(), y.argmin(), y.argmax()]
    side = 64
    while len(outline := _one_for_each_cell(x, y, side)) > most * 2 // 3:
        side = side * 3 // 4
    sample = seeded_sample(len(x), most - len(outline) - len(extremes))
    return np.unique(np.concatenate([extremes, outline, sample]))


def _one_for_each_cell(x: Floats, y: Floats, side: int) -> Indexes:
    column, row = (((v - v.min()) / (np.ptp(v) or 1) * (side - 1)).round() for v in (x, y))
    # The smallest type that holds a cell's number sorts several times as fast.
    return np.unique((column * side + row).astype(np.uint16), return_index=True)[1]
