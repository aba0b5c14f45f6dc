"""Marking the steps on a metric's curve, and labelling the most important with their commit and size.

`panels` calls `mark_steps` for each curve. Most of this module finds room for the labels. It works
in shares of the panel: (0, 0) is the bottom left corner and (1, 1) the top right.
"""

from typing import NamedTuple

import numpy as np

from footprint.history.steps import Step
from footprint.render.charts.plotted_trend import PlottedTrend
from footprint.render.charts.sketch import Alignment, Floats, Lettering, Panel, Pen
from footprint.render.charts.style import GREEN, ORANGE, RED
from footprint.render.document import short_sha, signed

_MOST_MARKERS = 150
_MOST_LABELS = 8

_LABEL_WIDTH = 0.215
_LABEL_HEIGHT = 0.085
# Failed builds are marked below this band, and tags are named above it.
_LOWEST_LABEL = 0.08
_HIGHEST_LABEL = 0.88
# Where a label may go, relative to its marker, best first: left or right of it, at ever greater distances.
_X_OFFSETS = (-_LABEL_WIDTH - 0.01, 0.015)
_Y_OFFSETS = (0.07, 0.17, -0.09, 0.27, -0.19, 0.37, -0.29, -0.39, 0.47, -0.49)


class _LabelPlace(NamedTuple):
    x: float  # the label's left edge
    y: float  # its middle
    is_left_of_marker: bool


def step_colour(step: Step, delta: int) -> str:
    """Return orange for a step that the environment caused; otherwise red for growth and green for a saving."""
    if step.cause == "environment":
        return ORANGE
    return RED if delta > 0 else GREEN


def mark_steps(panel: Panel, plotted: PlottedTrend, metric: str, *, values: Floats) -> None:
    """Put a dot on each step of a metric whose curve is `values`, and label as many as there is room for.

    Flagged steps come first, and then the largest.
    """
    steps = [step for step in plotted.steps if metric in step.deltas]
    steps.sort(key=lambda step: (not step.flagged, -abs(step.deltas[metric])))
    layout = _LabelLayout(panel, plotted.x, values)
    for rank, step in enumerate(steps[:_MOST_MARKERS]):
        index = step.index - plotted.start
        delta = step.deltas[metric]
        marker = (plotted.x[index], values[index])
        colour = step_colour(step, delta)
        panel.plot([marker[0]], [marker[1]], Pen(colour, style="", marker="o", marker_size=5))
        if rank >= _MOST_LABELS:
            continue
        if place := layout.reserve_place_near(index):
            text = f"{short_sha(step.row.sha)} {signed(delta)}"
            _draw_label(panel, text, marker=marker, place=place, colour=colour)


class _LabelLayout:
    """Hands out places for labels in one panel, so that no two overlap."""

    def __init__(self, panel: Panel, x: Floats, values: Floats) -> None:
        left, right = panel.x_limits
        bottom, top = panel.y_limits
        self._curve_x = (x - left) / (right - left)
        self._curve_y = (values - bottom) / (top - bottom)
        self._taken: list[_LabelPlace] = []

    def reserve_place_near(self, index: int) -> _LabelPlace | None:
        """Return the best free place near a row's marker, or None. A place on the curve is the last resort."""
        marker_x, marker_y = self._curve_x[index], self._curve_y[index]
        candidates = [
            _LabelPlace(marker_x + x_offset, marker_y + y_offset, is_left_of_marker=x_offset < 0)
            for y_offset in _Y_OFFSETS
            for x_offset in _X_OFFSETS
        ]
        free = [place for place in candidates if self._is_free(place)]
        if not free:
            return None
        clear_of_curve = [place for place in free if not self._covers_curve(place)]
        best = clear_of_curve[0] if clear_of_curve else free[0]
        self._taken.append(best)
        return best

    def _is_free(self, place: _LabelPlace) -> bool:
        if not (0 <= place.x <= 1 - _LABEL_WIDTH and _LOWEST_LABEL < place.y < _HIGHEST_LABEL):
            return False
        return all(
            abs(place.x - other.x) > _LABEL_WIDTH or abs(place.y - other.y) > _LABEL_HEIGHT
            for other in self._taken
        )

    def _covers_curve(self, place: _LabelPlace) -> bool:
        # A row's value lasts until the next row, so the last row before the label's left edge counts too.
        first = max(int(np.searchsorted(self._curve_x, place.x)) - 1, 0)
        end = int(np.searchsorted(self._curve_x, place.x + _LABEL_WIDTH))
        heights = self._curve_y[first:end]
        if heights.size == 0:
            return False
        return bool(heights.min() - _LABEL_HEIGHT / 2 < place.y < heights.max() + _LABEL_HEIGHT / 2)


def _draw_label(
    panel: Panel, text: str, *, marker: tuple[float, float], place: _LabelPlace, colour: str
) -> None:
    """Draw a label, with a line to its marker from the label's nearer edge. `marker` is in data coordinates."""
    alignment: Alignment
    if place.is_left_of_marker:
        edge_x, alignment = place.x + _LABEL_WIDTH, "right"
    else:
        edge_x, alignment = place.x, "left"
    x, y = panel.x_at(edge_x), panel.y_at(place.y)
    panel.plot([x, marker[0]], [y, marker[1]], Pen(colour, width=0.6))
    lettering = Lettering(size=8, colour=colour, horizontal=alignment, vertical="center", has_backing=True)
    panel.write(x, y, text, lettering)
