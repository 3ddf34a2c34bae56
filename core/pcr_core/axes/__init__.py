"""Principal axes of any fold, by the cheapest route that is as accurate as an SVD."""

from pcr_core.axes.direct import DirectAxes, may_iterate
from pcr_core.axes.guard import PrincipalAxes
from pcr_core.axes.tall import TallAxes
from pcr_core.axes.wide import WideAxes
from pcr_core.solving.problem import Problem


def principal_axes(problem: Problem, count: int) -> PrincipalAxes:
    """`count` is how many components will be asked for first."""
    iterates = may_iterate(problem, count)
    return DirectAxes(problem, _by_products) if iterates else _by_products(problem)


def _by_products(problem: Problem) -> PrincipalAxes:
    """Work on the shorter side of X."""
    n_rows, n_features = problem.X.shape
    return TallAxes(problem) if n_rows > n_features or problem.condensed else WideAxes(problem)
