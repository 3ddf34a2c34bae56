"""Regression on simple components, each a contrast between two groups of columns or an average."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from pcr_core.cost import Cost, Workload
from pcr_core.findings import Details, Groups
from pcr_core.folds import Fold
from pcr_core.linalg.contrasts import cumulative_optimality, simple_components
from pcr_core.methods.base import Method, Solver
from pcr_core.solving.components import Components
from pcr_core.solving.problem import Problem
from pcr_core.solving.stand_ins import StandIns, iteration_cost

if TYPE_CHECKING:
    from pcr_core.spec import FitSpec


class SimpleMethod(Method):
    """Simple components: each averages one group of features, or sets two against each other."""

    kind: Literal["simple"] = "simple"
    """Names the method."""

    def cost(self, work: Workload) -> Cost:
        axis = 1e7 + 4 * min(work.short_side, 500) * work.short_side**2
        return iteration_cost(work, copies=3, per_value=400, per_component=axis)

    def solver(self, problem: Problem, spec: "FitSpec") -> Solver:
        return SimpleSolver(problem, self)


class SimpleSolver(Solver):
    def __init__(self, problem: Problem, method: SimpleMethod) -> None:
        self._stand_ins = StandIns(problem, may_rotate_columns=False)
        super().__init__(problem, self._stand_ins.columns, [method])

    def components(self, fold: Fold, setting: int, count: int) -> Components:
        rows = self._stand_ins.of(fold)
        count = min(count, fold.n_train - 1, self.most_components)
        # Most data has a common level, whose eigenvector offers no two-sided candidate.
        found = simple_components(rows.features, count, rows.rounding, allow_blocks=True)
        return rows.regress(found.directions, found.scores, found.patterns, found.loadings)

    def details(
        self,
        setting: int,
        components: Components,
        feature_names: Sequence[str],
        target_names: Sequence[str],
    ) -> Details:
        features = self._stand_ins.of(self.problem.whole).features
        return Details(
            groups=tuple(Groups.of(loading, feature_names) for loading in components.loadings.T),
            optimality=cumulative_optimality(features, components.eigenvalues)[-1],
        )
