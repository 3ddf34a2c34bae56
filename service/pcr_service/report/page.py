"""Lays the report out. Every part has a cap, and together they keep the page under 2 MB."""

from collections.abc import Sequence
from functools import partial

from jinja2 import Environment, PackageLoader, StrictUndefined

from pcr_core import Model
from pcr_service.records.models import ModelSummary
from pcr_service.report import component_plots, facts, text
from pcr_service.report.canvas import Chart, Plot, chart_row
from pcr_service.report.feature_plots import FeaturePlots
from pcr_service.report.rows import Rows
from pcr_service.report.target_plots import TargetPlots

_MOST_TARGETS = 6
_MOST_POINTS = 1000  # in one cloud
_POINTS_FOR_ALL_TARGETS = 2000  # in each kind of cloud
_MOST_NOTICES = 30

_TEMPLATES = Environment(
    loader=PackageLoader(__package__, "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(readable=text.readable, counted=text.counted, listing=text.listing)


def render(model: Model, summary: ModelSummary, row_labels: Sequence[str] | None) -> str:
    rows, features = Rows(model, row_labels), FeaturePlots(model)
    return _TEMPLATES.get_template("page.html").render(
        summary=summary,
        target_names=model.target_names,
        method=facts.method_name(model),
        accuracy=facts.accuracy(model),
        is_validated=model.cv_error is not None,
        notices=summary.notices[:_MOST_NOTICES],
        targets=_target_sections(model, rows, features),
        components=_component_section(model, rows, features),
        n_outliers=len(rows.outliers),
        n_examined=len(model.training.rows),
        outliers=facts.outliers(rows),
        has_row_labels=row_labels is not None,
        settings=facts.settings(model, summary),
    )


def _target_sections(
    model: Model, rows: Rows, features: FeaturePlots
) -> dict[str, list[list[Chart]]]:
    names, coefficients = model.target_names[:_MOST_TARGETS], model.coefficients
    most_points = min(_MOST_POINTS, _POINTS_FOR_ALL_TARGETS // len(names))
    sections = {}
    for target, name in enumerate(names):
        plots = TargetPlots(model, rows, target, most_points).plots()
        layout = [plots] if len(plots) <= 3 else [plots[:2], plots[2:]]
        if coefficients is not None:
            layout.append([partial(features.coefficients, coefficients[:, target])])
        sections[name] = [chart_row(row) for row in layout]
    return sections


def _component_section(model: Model, rows: Rows, features: FeaturePlots) -> list[list[Chart]]:
    layout: list[list[Plot]] = [
        [
            partial(component_plots.scree, model),
            partial(component_plots.scores, model),
            partial(component_plots.distances, rows),
        ]
    ]
    if (loadings := model.loadings) is not None:
        layout.append([partial(features.loadings, loadings)])
    return [chart_row(row) for row in layout]
