"""Values that belong to features: bars for a few, curves for a spectrum, and stems otherwise."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from matplotlib.axes import Axes

from pcr_core import Model
from pcr_core.features.columns import ColumnFeatures
from pcr_core.linalg.arrays import Floats
from pcr_service.report.canvas import BLUE, GREEN, GREY, ORANGE, Caption, draw_legend, name_points
from pcr_service.report.component_plots import component_name
from pcr_service.report.text import listing, plot_label
from pcr_service.report.thinning import thin_line
from pcr_service.report.wavelengths import SpectralAxis, spectral_axis

_MOST_BARS = 30
_MOST_POINTS = 1200
_MOST_NAMED = 6
_GAP_IN_STEPS = 10
_COLOURS = (BLUE, ORANGE, GREEN)


class FeaturePlots:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._names = model.feature_names

    def coefficients(self, values: Floats, axes: Axes) -> Caption:
        unit, title, features = "unit", "Coefficient", self._model.projection.features
        # Scaling says that the units differ, and then plain coefficients cannot be compared.
        if self._model.spec.scale and isinstance(features, ColumnFeatures):
            values = (
                values * features.for_every_column(features.divisor[:, None], len(values))[:, 0]
            )
            unit, title = "standard deviation", "Coefficient × sd"
        self._draw(axes, values[:, None], [title])
        axes.set_ylabel(title)
        largest = [self._names[place] for place in np.argsort(-np.abs(values))[:3] if values[place]]
        after = " after preprocessing" * bool(self._model.spec.preprocessing)
        return Caption(
            "Coefficients",
            f"The change in the prediction for one {unit} of each feature{after}. "
            f"Largest: {listing(largest) or 'none'}.",
        )

    def loadings(self, loadings: Floats, axes: Axes) -> Caption:
        count = min(self._model.n_components, len(_COLOURS))
        labels = [component_name(self._model, place) for place in range(count)]
        self._draw(axes, loadings[:, :count], labels)
        axes.set_ylabel("Loading")
        draw_legend(axes)
        cut = f" The first {count} are shown." * (count < self._model.n_components)
        return Caption("Loadings", f"The weight of each feature in a component.{cut}")

    @cached_property
    def _axis(self) -> SpectralAxis | None:
        return spectral_axis(self._names)

    def _draw(self, axes: Axes, series: Floats, labels: Sequence[str]) -> None:
        axes.axhline(0, color=GREY, linewidth=0.8)
        if len(self._names) <= _MOST_BARS:
            self._draw_bars(axes, series, labels)
        elif self._axis:
            _draw_curves(axes, self._axis, series, labels)
        else:
            self._draw_stems(axes, series, labels)

    def _draw_bars(self, axes: Axes, series: Floats, labels: Sequence[str]) -> None:
        places, width = np.arange(len(self._names)), 0.75 / len(labels)
        for index, label in enumerate(labels):
            centres = places + (index - (len(labels) - 1) / 2) * width
            axes.bar(centres, series[:, index], width, color=_COLOURS[index], label=label)
        names = [plot_label(name, 18) for name in self._names]
        if max(map(len, names)) * len(names) <= 100:
            axes.set_xticks(places, names)
        else:
            axes.set_xticks(places, names, rotation=35, rotation_mode="anchor", ha="right")
            axes.figure.subplots_adjust(bottom=0.35)
        margin = max(0.7, (8 - len(places)) / 2)  # or a lone bar would fill the page
        axes.set_xlim(-margin, places[-1] + margin)
        axes.grid(visible=False, axis="x")

    def _draw_stems(self, axes: Axes, series: Floats, labels: Sequence[str]) -> None:
        for index, label in enumerate(labels):
            kept = thin_line(series[:, index], _MOST_POINTS // 2)
            # One broken line is a fraction of the size of as many separate ones.
            x = np.repeat(kept + (index - (len(labels) - 1) / 2) / 4, 3)
            y = np.outer(series[kept, index], [0, 1, np.nan]).ravel()
            width = np.clip(500 / len(kept) / len(labels), 0.8, 4)
            style = {"linewidth": width, "solid_capstyle": "butt", "label": label}
            axes.plot(x, y, color=_COLOURS[index], **style)
        axes.set_xlabel("Feature, in column order")
        axes.margins(x=0.01, y=0.1)
        peaks = series[np.arange(len(series)), np.abs(series).argmax(axis=1)]
        largest = np.argsort(-np.abs(peaks))[:_MOST_NAMED]
        largest = largest[peaks[largest] != 0]
        names = [self._names[place] for place in largest]
        name_points(axes, names, largest.astype(float), peaks[largest])


def _draw_curves(axes: Axes, axis: SpectralAxis, series: Floats, labels: Sequence[str]) -> None:
    positions = axis.positions
    steps = np.abs(np.diff(positions))
    # A line across a band that was left out would show values that do not exist.
    stretch = np.concatenate([[0], np.cumsum(steps > _GAP_IN_STEPS * np.median(steps))])
    for index, label in enumerate(labels):
        kept = thin_line(series[:, index], _MOST_POINTS)
        gaps = np.flatnonzero(np.diff(stretch[kept])) + 1
        x, y = (np.insert(values[kept], gaps, np.nan) for values in (positions, series[:, index]))
        is_alone = np.isnan(np.append(y[1:], np.nan)) & np.isnan(np.insert(y[:-1], 0, np.nan))
        axes.plot(x, y, color=_COLOURS[index], linewidth=1.3, label=label, zorder=3 - index / 10)
        axes.plot(x[is_alone], y[is_alone], "o", color=_COLOURS[index], markersize=3)
    # Wavenumbers run downwards, in the file and by custom.
    margin = (positions[-1] - positions[0]) / 200
    axes.set_xlim(positions[0] - margin, positions[-1] + margin)
    axes.set_xlabel(plot_label(axis.title, 80))
