"""A model's errors on a test set."""

from collections.abc import Mapping, Sequence

import numpy as np

from pcr_core import Model
from pcr_core.linalg.arrays import Floats
from pcr_service.records.models import Encoding, Evaluation
from pcr_service.tables.samples import read_outcomes, samples_to_predict
from pcr_service.tables.table import Table


def evaluate_arrays(
    model: Model, X: Floats, targets: Mapping[str, Floats], feature_names: Sequence[str] | None
) -> Evaluation:
    # `y` is the name of an outcome that was given none, so it matches any lone outcome.
    names = list(targets)
    if len(names) == len(model.target_names) == 1 and "y" in (*names, *model.target_names):
        names = list(model.target_names)
    Y = np.column_stack(list(targets.values()))
    accuracies = model.evaluate(X, Y, feature_names, target_names=names)
    return Evaluation(n_samples=len(X), targets=accuracies, notices=[])


def evaluate_table(
    model: Model, encoding: Encoding, table: Table, target_names: Sequence[str] | None
) -> Evaluation:
    """By default, on those of the model's targets that the table has."""
    present = [name for name in model.target_names if table.index.find(name) is not None]
    outcomes = read_outcomes(table, target_names or present or model.target_names)
    samples = samples_to_predict(table, outcomes.rows, model, encoding)
    with samples.placing_errors():
        evaluation = evaluate_arrays(model, samples.X, outcomes.by_name, samples.feature_names)
    return evaluation.model_copy(update={"notices": outcomes.notices})
