"""How well the model predicts one target."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from matplotlib.axes import Axes

from pcr_core import Model
from pcr_core.linalg.arrays import Floats, Indexes
from pcr_service.report.canvas import (
    BLUE,
    GREY,
    PALE,
    RED,
    Caption,
    Plot,
    count_along_x,
    draw_legend,
    draw_points,
    name_points,
    use_log_scale,
)
from pcr_service.report.rows import Rows
from pcr_service.report.text import counted, number
from pcr_service.report.thinning import thin_line

_MOST_CURVE_POINTS = 200
_MOST_NAMED = 4
_FAR_IN_RMSE = 3


@dataclass(frozen=True)
class TargetPlots:
    model: Model
    rows: Rows
    target: int
    most_points: int

    def plots(self) -> list[Plot]:
        choices: list[Plot] = []
        if self.model.cv_rmse is not None:
            choices.append(partial(self.error_curve, self.model.cv_rmse[:, self.target]))
        if self.model.tuning:
            choices.append(self.tuning_curve)
        return [*choices, self.predicted_against_measured, self.residuals]

    def error_curve(self, errors: Floats, axes: Axes) -> Caption:
        count = self.model.n_components
        _draw_choice(axes, np.arange(len(errors), dtype=float), errors, count, f"k = {count}")
        axes.set_xlabel("Components")
        count_along_x(axes)
        return Caption(
            "Cross-validation",
            f"The error on held-out rows. The model keeps {counted(count, 'component')}; "
            "with none, it would predict the mean.",
        )

    def tuning_curve(self, axes: Axes) -> Caption:
        name = f"{self.model.method.tunable}"
        tried = [(getattr(c.method, name), c.cv_error[self.target]) for c in self.model.tuning]
        values, errors = np.array(sorted(tried)).T
        chosen = getattr(self.model.method, name)
        if values[0] > 0 and values[-1] > 30 * values[0]:
            use_log_scale(axes, "x")
        _draw_choice(axes, values, errors, chosen, f"{name} = {chosen:.4g}")
        axes.set_xlabel(name)
        return Caption(
            f"Choice of {name}",
            f"The error on held-out rows for {counted(len(values), 'value')}, "
            f"from {values[0]:.5g} to {values[-1]:.5g}.",
        )

    def predicted_against_measured(self, axes: Axes) -> Caption:
        _, measured, residuals = self._errors
        if self.model.held_out:
            training = self.model.training
            known, fitted = training.measured[:, self.target], training.fitted[:, self.target]
            draw_points(axes, known, fitted, self.most_points // 2, color=PALE, label="training")
        predicted = measured - residuals
        draw_points(axes, measured, predicted, self.most_points, color=BLUE, label=self._kind)
        ends = (*axes.get_xlim(), *axes.get_ylim())
        limits = (min(ends), max(ends))
        axes.plot(limits, limits, color=GREY, linewidth=0.8, zorder=1)
        axes.set(xlim=limits, ylim=limits, xlabel="Measured", ylabel="Predicted")
        draw_legend(axes)
        return Caption(
            "Predicted against measured",
            "A held-out row is predicted by a model that was chosen and fitted on other rows."
            if self.model.held_out
            else "The model has seen these rows, so expect new ones to lie farther from the line.",
        )

    def residuals(self, axes: Axes) -> Caption:
        rows, measured, residuals = self._errors
        predicted, sizes = measured - residuals, np.abs(residuals)
        axes.axhline(0, color=GREY, linewidth=0.8)
        draw_points(axes, predicted, residuals, self.most_points, color=BLUE)
        axes.set(xlabel="Predicted", ylabel="Measured − predicted")
        text = f"Of the {self._kind} rows. A curve or a funnel is structure that the model misses."

        largest = np.argsort(-sizes)[:_MOST_NAMED]
        far = largest[sizes[largest] > _FAR_IN_RMSE * np.sqrt(np.mean(sizes**2))]
        if len(far):
            axes.plot(predicted[far], residuals[far], "o", color=RED, markersize=6)
            name_points(axes, self.rows.names(rows[far]), predicted[far], residuals[far])
            text += f" The worst beyond {_FAR_IN_RMSE} × RMSE are named."
        return Caption("Residuals", text)

    @property
    def _kind(self) -> str:
        return "held-out" if self.model.held_out else "training"

    @cached_property
    def _errors(self) -> tuple[Indexes, Floats, Floats]:
        """Rows, with their measurements and the most honest residuals that the model has."""
        if held := self.model.held_out:
            return held.rows, held.measured[:, self.target], held.residuals[:, self.target]
        training = self.model.training
        measured = training.measured[:, self.target]
        return training.rows, measured, measured - training.fitted[:, self.target]


def _draw_choice(axes: Axes, values: Floats, errors: Floats, chosen: float, label: str) -> None:
    kept = thin_line(errors, _MOST_CURVE_POINTS)
    marker = "o" if len(values) <= 45 else ""
    axes.plot(values[kept], errors[kept], color=BLUE, marker=marker, markersize=4)
    error = float(np.interp(chosen, values, errors))
    axes.axvline(chosen, color=RED, linewidth=0.8, linestyle=(0, (4, 3)))
    axes.plot(chosen, error, "o", color=RED, markersize=8, label=f"{label}, RMSE {number(error)}")
    # Too many components can blow the error up, which would flatten the part worth seeing.
    ceiling = min(errors.max(), max(3 * errors[0], 8 * error))
    axes.set(ylim=(0, 1.08 * ceiling or 1), ylabel="Cross-validated RMSE")
    draw_legend(axes)
