"""The report's tables: accuracy, outliers and settings."""

from dataclasses import dataclass

from pydantic import BaseModel

from pcr_core import Model, OptionError
from pcr_core.linalg.arrays import Floats
from pcr_service.records.models import ModelSummary
from pcr_service.report.rows import Rows
from pcr_service.report.text import listing, number, readable, setting

_MOST_TARGETS = 100
_MOST_OUTLIERS = 12
_MOST_GROUPS = 10
_MOST_TAGS = 30
_LEVEL = 0.95

_METHOD_NAMES = {
    "linear": "Linear PCR",
    "supervised": "Supervised PCR",
    "kernel": "Kernel PCR",
    "ridge": "Ridge regression",
    "pls": "Partial least squares",
    "simple": "Simple components",
}


@dataclass(frozen=True)
class Table:
    columns: dict[str, list[str]]
    """By heading. The first holds the rows' names."""
    left_out: int

    @property
    def rows(self) -> list[tuple[str, list[str]]]:
        return [(name, cells) for name, *cells in zip(*self.columns.values(), strict=True)]


def method_name(model: Model) -> str:
    return _METHOD_NAMES.get(model.method.kind, model.method.kind)


def accuracy(model: Model) -> Table:
    columns = {"Target": [readable(name) for name in model.target_names[:_MOST_TARGETS]]}
    if model.cv_error is not None:
        columns["Cross-validated RMSE"] = list(map(number, model.cv_error[:_MOST_TARGETS]))
    if (widths := _half_widths(model)) is not None:
        heading = f"{_LEVEL:.0%} prediction interval"
        columns[heading] = [f"± {number(width)}" for width in widths[:_MOST_TARGETS]]
    columns["Training RMSE"] = list(map(number, model.rmse[:_MOST_TARGETS]))
    columns["Training R²"] = [f"{r2:.4f}" for r2 in model.r2[:_MOST_TARGETS]]
    return Table(columns, max(len(model.target_names) - _MOST_TARGETS, 0))


def outliers(rows: Rows) -> Table:
    shown, found = rows.outliers[:_MOST_OUTLIERS], rows.distances
    columns = {"Row": [readable(name) for name in rows.names(rows.model.training.rows[shown])]}
    for name, values, limit in (("T²", found.t2, found.t2_limit), ("Q", found.q, found.q_limit)):
        if values is not None and limit:
            columns[f"{name} (limit {number(limit)})"] = [
                "▲ " * bool(value > limit) + number(value) for value in values[shown]
            ]
    return Table(columns, len(rows.outliers) - len(shown))


def settings(model: Model, summary: ModelSummary) -> list[tuple[str, str]]:
    spec, names = model.spec, model.feature_names
    entries = [
        ("Method", _described(model.method)),
        ("Components", f"{_kept(model.components)} ({_how_counted(model)})"),
        ("Cross-validation", _validation(model)),
        ("Preprocessing", " → ".join(map(_described, spec.preprocessing)) or "none"),
        ("Scaling", "each feature by its standard deviation" if spec.scale else "centred only"),
        ("Features", listing(names, 5) + f", up to {readable(names[-1])}" * (len(names) > 5)),
    ]
    if summary.selected_features:
        entries.append(("Selected features", listing(summary.selected_features, 30)))
    if summary.optimality is not None:
        entries.append(("Optimality", f"{summary.optimality:.1%}"))
    for component, groups in zip(
        model.components, (summary.groups or ())[:_MOST_GROUPS], strict=False
    ):
        against = f"; against {listing(groups.negative)}" if groups.negative else ""
        entries.append((f"Component {component}", listing(groups.positive) + against))
    if tags := [
        f"{readable(key, 40)}: {readable(text, 200)}" for key, text in summary.labels.items()
    ]:
        entries.append(("Labels", "; ".join(tags[:_MOST_TAGS]) + "; …" * (len(tags) > _MOST_TAGS)))
    return entries


def _half_widths(model: Model) -> Floats | None:
    try:
        return model.held_out.half_widths(_LEVEL) if model.held_out else None
    except OptionError:
        return None  # too few rows for this level


def _kept(components: tuple[int, ...]) -> str:
    count = len(components)
    is_leading = count > 2 and components == tuple(range(1, count + 1))
    return f"1 to {count}" if is_leading else listing(components, 20)


def _how_counted(model: Model) -> str:
    spec = model.spec
    if model.method.keeps_every_component:
        return "all are kept"
    if spec.n_components:
        return "their number was given"
    rule = _described(spec.selection) if spec.selection else "the lowest cross-validated error"
    return f"chosen by {rule}" + f", at most {spec.max_components}" * bool(spec.max_components)


def _validation(model: Model) -> str:
    if model.spec.cv:
        return _described(model.spec.cv)
    return "none" if model.cv_error is None else "shuffled k-fold (the default)"


def _described(options: BaseModel) -> str:
    """In the words of the request, as in `kfold (folds 10; seed 0)`. The tag is the first field."""
    (_, tag), *rest = options.model_dump(exclude_none=True).items()
    details = "; ".join(f"{name} {setting(value)}" for name, value in rest)
    return f"{tag} ({details})" if details else f"{tag}"
