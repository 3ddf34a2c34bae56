"""Line up the columns of new rows with those that a model was fitted on."""

from collections.abc import Sequence

import numpy as np

from pcr_core.errors import DataError, counted, quote_some
from pcr_core.inputs import checked_names
from pcr_core.linalg.arrays import Indexes


def match_columns(
    known: tuple[str, ...], given: Sequence[str] | None, width: int
) -> Indexes | slice:
    """Where each known feature is among `width` columns, which `given` names if it is there."""
    if given is None:
        if width != len(known):
            raise DataError(
                "length_mismatch",
                f"X has {counted(width, 'column')} but the model has "
                f"{counted(len(known), 'feature')}; give one column for each.",
                "X",
            )
        return slice(None)
    if width == len(known) and tuple(given) == known:
        return slice(None)

    given = checked_names(given, width, "feature_names", "X")
    places = {name: column for column, name in enumerate(given)}
    known_set = set(known)
    missing = [name for name in known if name not in places]
    if unknown := [name for name in given if name not in known_set]:
        raise DataError(
            "unknown_feature",
            f"feature_names has {quote_some(unknown)}, which the model does not know; "
            + (f"it still needs {quote_some(missing)}." if missing else "leave them out."),
            "feature_names",
        )
    if missing:
        raise DataError(
            "missing_feature",
            f"feature_names lacks {quote_some(missing)}, which the model needs.",
            "feature_names",
        )
    return np.array([places[name] for name in known])
