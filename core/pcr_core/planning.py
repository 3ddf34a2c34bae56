"""What can be known of a fit before it starts, for a caller that queues them."""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from pcr_core.cost import Cost, Workload
from pcr_core.data.preprocessing import Impute, Msc
from pcr_core.errors import OptionError
from pcr_core.fitting import checked_problem, fit
from pcr_core.folds.schemes import KFold
from pcr_core.linalg.threads import single_threaded_blas
from pcr_core.search.choice import needs_folds
from pcr_core.spec import FitSpec

_QUICK_SECONDS = 1.0


def check_fit(
    X: ArrayLike,
    y: ArrayLike,
    spec: FitSpec,
    *,
    feature_names: Sequence[str] | None = None,
    target_names: Sequence[str] | None = None,
) -> Cost:
    """Raise whatever `fit` would raise before its real work, and otherwise estimate that work."""
    with single_threaded_blas():  # once woken, its pool would spin all through the fit
        data, _ = checked_problem(X, y, spec, feature_names, target_names)
    n_rows, n_features = data.X.shape
    cost = estimate_cost(n_rows, n_features, len(data.targets.names), spec)
    has_too_many = (spec.n_components or 0) > spec.method.largest_rank(n_rows, n_features)
    if has_too_many and cost.seconds < _QUICK_SECONDS:
        fit(data.X, data.targets.Y, spec)  # which refuses too, and knows the rank exactly
    check_n_components(n_rows, n_features, spec)
    return cost


def check_n_components(n_rows: int, n_features: int, spec: FitSpec) -> None:
    """Refuse more components than any data of this shape has."""
    if (spec.n_components or 0) > (most := spec.method.largest_rank(n_rows, n_features)):
        raise OptionError(
            "too_many_components",
            f"n_components is {spec.n_components}, but X has {n_rows} rows and {n_features} "
            f"columns, so the largest that works is {most}, or less if some depend on others.",
            "n_components",
        )


def estimate_cost(n_rows: int, n_features: int, n_targets: int, spec: FitSpec) -> Cost:
    """Roughly the memory and time that `fit` will take on data of this shape."""
    n_folds = (spec.cv or KFold()).count(n_rows) if needs_folds(spec) else 0
    may_learn = any(isinstance(step, Impute | Msc) for step in spec.preprocessing)
    asked = spec.max_components or spec.n_components
    work = Workload(n_rows, n_features, n_targets, n_folds, asked, not (spec.scale or may_learn))
    copies = bool(spec.preprocessing) + may_learn * (1 + work.threads)
    passes = len(spec.preprocessing) * (work.n_fits if may_learn else 1)
    return spec.method.cost(work) + Cost.of(copies * work.size, 200 * passes * work.size)
