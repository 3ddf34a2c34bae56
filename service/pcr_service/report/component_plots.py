"""What the components hold, and where the training rows lie among them."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from pcr_core import Model
from pcr_core.linalg.arrays import Floats
from pcr_service.report.canvas import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    PALE,
    RED,
    Caption,
    count_along_x,
    draw_legend,
    draw_points,
    name_points,
    use_log_scale,
)
from pcr_service.report.rows import Rows
from pcr_service.report.text import counted, readable

_T2 = "Hotelling’s T²"
_MOST_BARS = 30
_MOST_POINTS = 1200
_MOST_NAMED = 8
_LIMIT: dict[str, Any] = {"color": GREY, "linewidth": 0.9, "linestyle": (0, (4, 3))}
_CROWDED = 15
_WIDEST_RANGE = 1e6


def component_name(model: Model, place: int) -> str:
    return f"Component {model.components[place]} ({model.explained_variance_ratio[place]:.1%})"


def scree(model: Model, axes: Axes) -> Caption:
    shares = 100 * model.explained_variance_ratio[:_MOST_BARS]
    places = np.arange(len(shares))
    axes.bar(places, shares, color=BLUE, width=0.7, label="each")
    axes.plot(places, shares.cumsum(), "o-", color=INK, markersize=4, linewidth=1, label="total")
    # Components that were ranked by the outcome are not used in the order of their numbers.
    ticks = places[:: 1 + len(places) // 11]
    axes.set_xticks(ticks, [str(model.components[place]) for place in ticks])
    axes.set(xlim=(-0.9, max(len(places), 4) - 0.1), xlabel="Component", ylabel="Variance (%)")
    axes.grid(visible=False, axis="x")
    draw_legend(axes)
    cut = f" The first {_MOST_BARS} are shown." * (model.n_components > _MOST_BARS)
    return Caption(
        "Scree",
        f"The model holds {model.explained_variance_ratio.sum():.2%} of the features’ variance "
        f"in {counted(model.n_components, 'component')}.{cut}",
    )


def scores(model: Model, axes: Axes) -> Caption:
    training = model.training
    if model.n_components > 1:
        x, y = training.scores[:, 0], training.scores[:, 1]
        axes.set(xlabel=component_name(model, 0), ylabel=component_name(model, 1))
    else:
        x, y = training.rows.astype(float), training.scores[:, 0]
        axes.set(xlabel="Row", ylabel=component_name(model, 0))
        count_along_x(axes)

    measured = training.measured[:, 0]
    low, high = np.quantile(measured, [1 / 3, 2 / 3])
    is_low = measured <= low if low < measured.max() else measured < low
    is_high = (measured >= high) & ~is_low
    thirds = (
        ("low", BLUE, is_low),
        ("middle", PALE, ~is_low & ~is_high),
        ("high", ORANGE, is_high),
    )
    for label, colour, members in thirds:
        if members.any():
            draw_points(axes, x[members], y[members], _MOST_POINTS // 3, color=colour, label=label)
    draw_legend(axes)
    return Caption(
        "Scores",
        f"The training rows, coloured by {readable(model.target_names[0])}. "
        "Separate clusters may be separate batches.",
    )


def distances(rows: Rows, axes: Axes) -> Caption:
    found, numbers = rows.distances, rows.model.training.rows
    if found.q is not None and found.q_limit:
        x = _fit_axis(axes, "x", _T2, found.t2, found.t2_limit)
        y = _fit_axis(axes, "y", "Q", found.q, found.q_limit)
        axes.axvline(found.t2_limit, **_LIMIT)
        axes.axhline(found.q_limit, **_LIMIT, label="99% limits")
        caption = Caption(
            "T² against Q",
            "High T² is extreme along the components; high Q is off them. "
            "Q’s limit is set for new rows, which lie farther off than these.",
        )
    else:
        x, y = numbers.astype(float), _fit_axis(axes, "y", _T2, found.t2, found.t2_limit)
        axes.axhline(found.t2_limit, **_LIMIT, label="99% limit")
        axes.set_xlabel("Row")
        count_along_x(axes)
        reason = "A precomputed kernel has no Q" if found.q is None else "Q is 0 for every row"
        caption = Caption("T²", f"A row with a high T² is extreme along the components. {reason}.")

    outside, named = rows.outliers, rows.outliers[:_MOST_NAMED]
    draw_points(axes, np.delete(x, outside), np.delete(y, outside), _MOST_POINTS // 2, color=BLUE)
    if len(outside):
        size = 6 if len(outside) <= 50 else 3.5
        style = {"color": RED, "markersize": size, "label": "outside"}
        draw_points(axes, x[outside], y[outside], _MOST_POINTS // 2, **style)
        name_points(axes, rows.names(numbers[named]), x[named], y[named])
    for line in axes.lines:
        line.set_clip_on(False)  # or a point near 0 would be cut in half
    draw_legend(axes)
    return caption


def _fit_axis(axes: Axes, direction: str, title: str, values: Floats, limit: float) -> Floats:
    """Go logarithmic where most rows would be pressed against 0. Returns the values to draw."""
    top = max(values.max(), limit)
    if top < _CROWDED * np.quantile(values, 0.75):
        axes.set(**{f"{direction}lim": (0, 1.08 * top), f"{direction}label": title})
        return values
    bottom = max(np.quantile(values, 0.02), limit / _WIDEST_RANGE) / 2
    use_log_scale(axes, direction)
    axes.set(**{f"{direction}lim": (bottom, 2 * top), f"{direction}label": f"{title} (log scale)"})
    return np.maximum(values, bottom)
