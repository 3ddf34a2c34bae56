"""Line up the columns of new rows with those that a model was fitted on."""

from collections.abc import Sequence

import numpy as np

from pcr_core.data.inputs import checked_names
from pcr_core.errors import DataError, counted, quote_some
from pcr_core.linalg.arrays import Indexes


def match_columns(
    known: tuple[str, ...], used: Indexes | None, given: Sequence[str] | None, width: int
) -> Indexes | slice:
    """Where each used feature is among `width` columns.

    Without `given` names, the columns must be all the `known` features. With them, known features
    that the model does not use may be left out.
    """
    if given is None:
        if width != len(known):
            raise DataError(
                "length_mismatch",
                f"X has {counted(width, 'column')} but the model has "
                f"{counted(len(known), 'feature')}; give one column for each.",
                "X",
            )
        return slice(None) if used is None else used
    if width == len(known) and tuple(given) == known:
        return slice(None) if used is None else used

    given = checked_names(given, width, "feature_names", "X")
    places = {name: column for column, name in enumerate(given)}
    known_set = set(known)
    needed = known if used is None else [known[column] for column in used.tolist()]
    missing = [name for name in needed if name not in places]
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
    return np.array([places[name] for name in needed])


def match_targets(known: tuple[str, ...], given: Sequence[str]) -> list[int]:
    """Where each given target is among the model's."""
    if unknown := [name for name in given if name not in known]:
        raise DataError(
            "unknown_target",
            f"The model does not predict {quote_some(unknown)}; it predicts {quote_some(known)}.",
            "targets",
        )
    return [known.index(name) for name in given]
