"""A model's report: one HTML page that needs no other file."""

import os
from collections.abc import Sequence
from pathlib import Path

from pcr_core import Model
from pcr_service.records.models import ModelSummary


def render_report(
    model: Model,
    summary: ModelSummary,
    row_labels: Sequence[str] | None,
    *,
    cache_folder: Path | None,
) -> str:
    """The page. `row_labels` has one for each training row. Blocks, and is safe in any thread."""
    # Matplotlib will not load without a folder for its list of fonts, and a read-only container
    # has neither a home nor /tmp.
    if cache_folder:
        os.environ.setdefault("MPLCONFIGDIR", str(cache_folder))
    from pcr_service.report import page  # noqa: PLC0415 - loading it would slow every start-up

    return page.render(model, summary, row_labels)
