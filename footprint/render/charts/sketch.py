"""A chart as plain data: its lines, areas, texts and legends, each at its place on the page.

`panels` fills a `Sketch` through `Panel`, and `painter` turns it into an image. A sketch is quick to make, so
`saving` can tell from it whether a chart has changed, and another process can paint it. `Panel` stands in for
matplotlib's axes, which take several times as long to create and lay out as their content takes to paint.

Places and lengths are in points (1/72 inch), from the page's bottom left corner.
"""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from footprint.render.charts.style import FONT_SIZE, FRAME_COLOUR, GREY, GRID_COLOUR, TITLE_SIZE

Floats = NDArray[np.float64]
Alignment = Literal["left", "center", "right"]
POINTS_PER_INCH = 72

_FRAME_WIDTH = 0.8  # of the grid and the ticks too
_TICK_LENGTH = 3.5
_TICK_LABEL_DISTANCE = 7
_TITLE_DISTANCE = 6
_NOTE_DISTANCE = 19  # of the note under the x axis's labels
_AXIS_NAME_GAP = 4
_DIGIT_WIDTH = 0.63 * FONT_SIZE


class Rectangle(NamedTuple):
    """A part of the page."""

    left: float
    bottom: float
    width: float
    height: float

    def split(self, shares: Sequence[float], gap: float, *, downwards: bool) -> list["Rectangle"]:
        """Divide it into rows, from the top, or else into columns. `gap` is relative to their average size."""
        length = self.height if downwards else self.width
        average = length / (len(shares) + gap * (len(shares) - 1))
        parts = []
        offset = 0.0
        for share in shares:
            size = average * len(shares) * share / sum(shares)
            if downwards:
                parts.append(self._replace(bottom=self.bottom + length - offset - size, height=size))
            else:
                parts.append(self._replace(left=self.left + offset, width=size))
            offset += size + gap * average
        return parts

    def grid(self, rows: int, columns: int, *, row_gap: float, column_gap: float) -> list["Rectangle"]:
        """Divide it into equal cells, in reading order."""
        return [
            cell
            for row in self.split([1] * rows, row_gap, downwards=True)
            for cell in row.split([1] * columns, column_gap, downwards=False)
        ]


class Pen(NamedTuple):
    """How a line and its markers look. Styles and markers are spelled as in matplotlib; "" is none."""

    colour: str
    width: float = 1.5
    style: Literal["-", "--", ":", ""] = "-"
    marker: str = ""
    marker_size: float = 6
    marker_edge_width: float = 1
    is_hollow: bool = False  # the markers
    is_stepped: bool = False  # each value lasts until the next
    has_flat_ends: bool = False  # the line stops exactly at its last point


class Stroke(NamedTuple):
    """A line through points. A NaN lifts the pen."""

    x: Floats
    y: Floats
    pen: Pen
    clip: Rectangle | None = None
    is_behind_areas: bool = False


class ShadedArea(NamedTuple):
    """A polygon with no outline."""

    x: Floats
    y: Floats
    colour: str
    opacity: float


class Lettering(NamedTuple):
    """How a text looks, and which of its points is at the place given. Alignments are spelled as in matplotlib."""

    size: float = FONT_SIZE
    colour: str = "black"
    is_bold: bool = False
    horizontal: Alignment = "left"
    vertical: Literal["baseline", "center", "center_baseline", "top"] = "baseline"
    rotation: float = 0
    has_backing: bool = False  # white, so that it can be read on top of a curve


class Caption(NamedTuple):
    """A text on the page."""

    x: float
    y: float
    text: str
    lettering: Lettering


class MarkLegend(NamedTuple):
    """The meaning of each kind of mark, in one row that ends at a point."""

    right: float
    top: float
    pens: Mapping[str, Pen]


class AreaLegend(NamedTuple):
    """The name and colour of each area, in the top left corner of a panel."""

    panel: Rectangle
    entries: Sequence[tuple[str, str]]
    opacity: float
    columns: int


class Sketch(NamedTuple):
    """All that is on one chart."""

    width: float
    height: float
    areas: list[ShadedArea]
    strokes: list[Stroke]
    captions: list[Caption]
    legends: list[MarkLegend | AreaLegend]

    @classmethod
    def blank(cls, width: float, height: float) -> "Sketch":
        """Return an empty page."""
        return cls(width, height, areas=[], strokes=[], captions=[], legends=[])


class Panel:
    """A rectangle of a sketch with an x and a y axis, on which things are placed by their values.

    `x_limits` and `y_limits` are the values at its edges.
    """

    def __init__(
        self, sketch: Sketch, place: Rectangle, x_limits: tuple[float, float], y_limits: tuple[float, float]
    ) -> None:
        self.sketch = sketch
        self.place = place
        self.x_limits = x_limits
        self.y_limits = y_limits

    def x_at(self, share: float) -> float:
        """Return the x value at a share of the panel's width."""
        left, right = self.x_limits
        return left + share * (right - left)

    def y_at(self, share: float) -> float:
        """Return the y value at a share of the panel's height."""
        bottom, top = self.y_limits
        return bottom + share * (top - bottom)

    def plot(self, x: ArrayLike, y: ArrayLike, pen: Pen) -> None:
        """Draw a line or markers, as far as they are inside the panel."""
        if np.size(x):
            self.sketch.strokes.append(Stroke(self._page_x(x), self._page_y(y), pen, clip=self.place))

    def rule_at_x(self, x: float, pen: Pen) -> None:
        """Draw a vertical line from edge to edge."""
        self.plot([x, x], self.y_limits, pen)

    def rule_at_y(self, y: float, pen: Pen) -> None:
        """Draw a horizontal line from edge to edge."""
        self.plot(self.x_limits, [y, y], pen)

    def shade(self, x: ArrayLike, y: ArrayLike, colour: str, opacity: float) -> None:
        """Fill the polygon with these corners."""
        self.sketch.areas.append(ShadedArea(self._page_x(x), self._page_y(y), colour, opacity))

    def write(self, x: float, y: float, text: str, lettering: Lettering) -> None:
        """Put a text at a point."""
        self._caption(float(self._page_x(x)), float(self._page_y(y)), text, lettering)

    def title(self, text: str, size: float = TITLE_SIZE, colour: str = "black") -> None:
        """Write above the top left corner."""
        y = self.place.bottom + self.place.height + _TITLE_DISTANCE
        self._caption(self.place.left, y, text, Lettering(size, colour, is_bold=True))

    def subtitle(self, text: str) -> None:
        """Write above the top right corner."""
        left, bottom, width, height = self.place
        lettering = Lettering(colour=GREY, horizontal="right")
        self._caption(left + width, bottom + height + _TITLE_DISTANCE, text, lettering)

    def x_axis(
        self,
        labels: Mapping[float, str],
        *,
        size: float = FONT_SIZE,
        note: str = "",
        is_labelled: bool = True,
    ) -> None:
        """Draw the bottom edge, and a grid line, a tick and a label at each of these values."""
        left, bottom, width, height = self.place
        places = self._page_x(list(labels))
        self._grid(*_segments(places, bottom, bottom + height))
        self._frame([left, left + width], [bottom, bottom])
        if not is_labelled:
            return
        self._ticks(*_segments(places, bottom, bottom - _TICK_LENGTH))
        lettering = Lettering(size, horizontal="center", vertical="top")
        for x, label in zip(places.tolist(), labels.values(), strict=True):
            self._caption(x, bottom - _TICK_LABEL_DISTANCE, label, lettering)
        if note:
            lettering = Lettering(8, GREY, horizontal="right", vertical="top")
            self._caption(left + width, bottom - _NOTE_DISTANCE, note, lettering)

    def y_axis(self, labels: Mapping[float, str], name: str = "") -> None:
        """Draw the left edge, and a grid line, a tick and a label at each of these values."""
        left, bottom, width, height = self.place
        places = self._page_y(list(labels))
        self._grid(*reversed(_segments(places, left, left + width)))
        self._frame([left, left], [bottom, bottom + height])
        self._ticks(*reversed(_segments(places, left, left - _TICK_LENGTH)))
        lettering = Lettering(horizontal="right", vertical="center_baseline")
        for y, label in zip(places.tolist(), labels.values(), strict=True):
            self._caption(left - _TICK_LABEL_DISTANCE, y, label, lettering)
        if name:
            widest = _DIGIT_WIDTH * max(map(len, labels.values()), default=0)
            x = left - _TICK_LABEL_DISTANCE - widest - _AXIS_NAME_GAP
            lettering = Lettering(8, GREY, horizontal="right", vertical="center", rotation=90)
            self._caption(x, bottom + height / 2, name, lettering)

    def _page_x(self, x: ArrayLike) -> Floats:
        left, right = self.x_limits
        return self.place.left + (np.asarray(x, dtype=np.float64) - left) * (
            self.place.width / (right - left)
        )

    def _page_y(self, y: ArrayLike) -> Floats:
        bottom, top = self.y_limits
        scale = self.place.height / (top - bottom)
        return self.place.bottom + (np.asarray(y, dtype=np.float64) - bottom) * scale

    def _caption(self, x: float, y: float, text: str, lettering: Lettering) -> None:
        self.sketch.captions.append(Caption(x, y, text, lettering))

    def _grid(self, x: Floats, y: Floats) -> None:
        self.sketch.strokes.append(Stroke(x, y, Pen(GRID_COLOUR, _FRAME_WIDTH), is_behind_areas=True))

    def _ticks(self, x: Floats, y: Floats) -> None:
        pen = Pen("black", _FRAME_WIDTH, has_flat_ends=True)
        self.sketch.strokes.append(Stroke(x, y, pen, is_behind_areas=True))

    def _frame(self, x: Sequence[float], y: Sequence[float]) -> None:
        self.sketch.strokes.append(Stroke(np.array(x), np.array(y), Pen(FRAME_COLOUR, _FRAME_WIDTH)))


def _segments(places: Floats, start: float, end: float) -> tuple[Floats, Floats]:
    """Return the two coordinates of one broken line that runs from `start` to `end` at each of the places."""
    return np.repeat(places, 3), np.tile([start, end, np.nan], len(places))
