"""Turns a function that draws on Matplotlib axes into inline SVG, in the report's style."""

import gc
import io
import re
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib.style
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator
from matplotlib.transforms import Bbox

from pcr_core.linalg.arrays import Floats
from pcr_service.report.text import plot_label
from pcr_service.report.thinning import thin_cloud

# Told apart with any kind of colour blindness (Okabe and Ito).
BLUE, ORANGE, GREEN, RED = "#0072b2", "#e69f00", "#009e73", "#d55e00"
INK, GREY, PALE = "#1c2733", "#66727f", "#b4bfca"

# In points, which the page shows as about one pixel each.
_PAGE_WIDTH, _GAP, _HEIGHT = 960, 24, 250
_LEFT, _RIGHT, _TOP, _BOTTOM = 62, 16, 24, 40
_FONT_SIZE = 11
_CREDITS = ("Creator", "Date", "Format", "Type")  # left out: they would link to other sites

_STYLE: dict[str, Any] = {
    # Text stays text, so the browser finds a font for any script, and a reader can search it.
    "svg.fonttype": "none",
    # The second has a box for every character, so measuring a name never warns of a missing one.
    "font.family": ["DejaVu Sans", "Last Resort High-Efficiency"],
    "svg.hashsalt": "pcr",  # in place of a random one, so that a model always gets the same page
    "font.size": _FONT_SIZE,
    "text.parse_math": False,
    "text.color": INK,
    "axes.edgecolor": PALE,
    "axes.labelcolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.limits": (-4, 5),
    "grid.color": "#edf0f3",
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "xtick.major.pad": 5,
    "legend.frameon": False,
    "legend.fontsize": 10,
    "legend.handlelength": 1.2,
    "legend.handletextpad": 0.3,
    "legend.columnspacing": 0.9,
    "legend.borderpad": 0,
    "legend.borderaxespad": 0.3,
    "lines.linewidth": 1.6,
    "lines.markeredgewidth": 0,
    "path.simplify": False,  # lines come already thinned
}

# The style is process-wide while it is in force, and Matplotlib's caches are not thread-safe.
_DRAWING = threading.Lock()


@dataclass(frozen=True)
class Caption:
    title: str
    text: str


@dataclass(frozen=True)
class Chart:
    caption: Caption
    svg: Markup


Plot = Callable[[Axes], Caption]


def chart_row(plots: Sequence[Plot]) -> list[Chart]:
    """Charts that share the width of the page."""
    width = (_PAGE_WIDTH + _GAP) / len(plots) - _GAP
    charts = []
    with _DRAWING, matplotlib.style.context(_STYLE, after_reset=True):
        for plot in plots:
            charts.append(_chart(plot, width))
            # A figure is thousands of objects in cycles. Left to age, they bring on a full
            # collection, which stalls every other request for 50 ms.
            gc.collect(generation=1)
    return charts


def draw_points(axes: Axes, x: Floats, y: Floats, most: int, **style: Any) -> None:
    kept = thin_cloud(x, y, most)
    size, alpha = (6, 0.85) if len(x) <= 100 else (4.5, 0.7) if len(x) <= 500 else (3.6, 0.65)
    axes.plot(x[kept], y[kept], "o", **{"markersize": size, "alpha": alpha, **style})


def draw_legend(axes: Axes) -> None:
    """Above the plot, where it hides no data."""
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=4)


def name_points(axes: Axes, names: Sequence[str], x: Floats, y: Floats) -> None:
    """Write each name where it covers no earlier one. Call it once the limits are settled."""
    axes.autoscale_view()
    taken: list[Bbox] = []
    for name, point in zip(names, zip(x, y, strict=True), strict=True):
        label = plot_label(name, 20)
        across, up = axes.transData.transform(point)
        width = 0.6 * _FONT_SIZE * len(label) * (1 if label.isascii() else 1.6)
        side = 1 if across + width + 5 < axes.bbox.x1 else -1
        for lift in (6, -6):
            box = Bbox.from_bounds(across + 5 * side, up + lift - 5, side * width, 11)
            if box.y0 > axes.bbox.y0 and not box.count_overlaps(taken):
                taken.append(box)
                axes.annotate(
                    label,
                    point,
                    (5 * side, lift),
                    textcoords="offset points",
                    horizontalalignment="left" if side > 0 else "right",
                    verticalalignment="center",
                    fontsize=10,
                )
                break


def count_along_x(axes: Axes) -> None:
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5], min_n_ticks=1))


def use_log_scale(axes: Axes, direction: str) -> None:
    """With plain labels: Matplotlib's own are formulas, which this style leaves unparsed."""
    axes.set(**{f"{direction}scale": "log"})
    axis = axes.xaxis if direction == "x" else axes.yaxis
    axis.set_major_locator(LogLocator(numticks=5))
    axis.set_major_formatter("{x:g}")
    axis.minorticks_off()


def _chart(plot: Plot, width: float) -> Chart:
    figure = Figure((width / 72, _HEIGHT / 72), dpi=72, frameon=False)
    # Fixed margins line the charts up, and spare the trial drawing that a layout engine needs.
    figure.subplots_adjust(_LEFT / width, _BOTTOM / _HEIGHT, 1 - _RIGHT / width, 1 - _TOP / _HEIGHT)
    axes = figure.add_subplot()
    axes.locator_params(axis="x", nbins=int(width / 65), steps=[1, 2, 5, 10])
    axes.locator_params(axis="y", nbins=6, steps=[1, 2, 5, 10])
    axes.yaxis.set_label_coords((12 - _LEFT) / axes.bbox.width, 0.5)
    caption = plot(axes)

    file = io.StringIO()
    figure.savefig(file, format="svg", metadata=dict.fromkeys(_CREDITS))
    return Chart(caption, _inline(file.getvalue()))


def _inline(document: str) -> Markup:
    """Drop the XML prologue, and the groups' ids, which every chart would repeat."""
    svg = re.sub(r'<g id="\w[\w.]*"', "<g", document[document.index("<svg") :])
    svg = svg.replace("<svg", '<svg aria-hidden="true"', 1)  # the page gives it a label
    return Markup(re.sub(r"\n +", "\n", svg))  # noqa: S704 - Matplotlib has escaped the text
