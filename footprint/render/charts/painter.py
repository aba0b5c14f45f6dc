"""Turning a `Sketch` into a PNG or SVG image.

Whatever decides how a sketch looks is in this file and in `style`: `saving` draws every chart again if either changes.
"""

import io
import math
from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Polygon
from matplotlib.text import Text
from matplotlib.transforms import Affine2D, Bbox, Transform
from numpy.typing import NDArray
from PIL import Image

from footprint.render.charts.sketch import (
    POINTS_PER_INCH,
    AreaLegend,
    Caption,
    Lettering,
    MarkLegend,
    Pen,
    Sketch,
)
from footprint.render.charts.style import encode, new_figure, own_style

_BEHIND_AREAS = 0.5  # matplotlib paints areas at 1, lines at 2 and texts at 3
_BACKING = {"fc": "white", "ec": "none", "pad": 0.6, "alpha": 0.85}
_TEXT_MARGIN = 3  # pixels, for its backing and for letters that overhang
_PNG_COMPRESSION = 3  # the usual 6 takes twice as long


def paint(sketch: Sketch, image_format: str) -> bytes:
    """Return the content of a file in the format "png" or "svg"."""
    with own_style():
        figure = new_figure(sketch.width / POINTS_PER_INCH, sketch.height / POINTS_PER_INCH)
        if image_format == "svg":
            figure.set_dpi(POINTS_PER_INCH)  # as matplotlib would when it saves
        to_pixels = Affine2D().scale(figure.dpi / POINTS_PER_INCH)
        texts = map(_text, sketch.captions) if image_format == "svg" else ()
        for artist in (*_shapes(sketch, to_pixels), *texts):
            artist.set_transform(to_pixels)
            figure.add_artist(artist)
        for legend in sketch.legends:
            _add_legend(figure, legend, to_pixels)
        return encode(figure, "svg") if image_format == "svg" else _png(figure, sketch.captions)


def _png(figure: Figure, captions: list[Caption]) -> bytes:
    """Paint a figure, and the captions on top of it.

    Lettering is most of the work, and the labels of axes recur in panel after panel. So each text is painted once,
    and then copied to the nearest pixel.
    """
    renderer = _renderer(figure.bbox.width, figure.bbox.height, figure.dpi)
    figure.draw(renderer)
    scale, context = figure.dpi / POINTS_PER_INCH, renderer.new_gc()
    for x, y, text, lettering in captions:
        left, bottom, pixels = _painted_text(text, lettering, figure.dpi)
        renderer.draw_image(context, round(x * scale) + left, round(y * scale) + bottom, pixels)
    file = io.BytesIO()
    image = Image.fromarray(_pixels(renderer)).convert("RGB")
    image.save(file, "png", compress_level=_PNG_COMPRESSION, dpi=(figure.dpi, figure.dpi))
    return file.getvalue()


@lru_cache(maxsize=2048)
def _painted_text(text: str, lettering: Lettering, dpi: float) -> tuple[int, int, NDArray[np.uint8]]:
    """Return the bottom left corner of a text's image, relative to the text's place, and its rows from the bottom."""
    figure, ruler = _for_measuring(dpi)
    artist = _text(Caption(0, 0, text, lettering))
    artist.set_figure(figure)
    box = artist.get_window_extent(ruler).padded(_TEXT_MARGIN)
    left, bottom = math.floor(box.x0), math.floor(box.y0)
    renderer = _renderer(math.ceil(box.x1) - left, math.ceil(box.y1) - bottom, dpi)
    artist.set_position((-left, -bottom))
    artist.draw(renderer)
    return left, bottom, _pixels(renderer)[::-1].copy()


@lru_cache(maxsize=1)
def _for_measuring(dpi: float) -> tuple[Figure, RendererAgg]:
    return Figure(dpi=dpi), _renderer(1, 1, dpi)


def _renderer(width: float, height: float, dpi: float) -> RendererAgg:
    return RendererAgg(int(width), int(height), dpi)  # type: ignore[no-untyped-call]


def _pixels(renderer: RendererAgg) -> NDArray[np.uint8]:
    return np.asarray(renderer.buffer_rgba())  # type: ignore[no-untyped-call]


def _shapes(sketch: Sketch, to_pixels: Transform) -> Iterator[Artist]:
    for area in sketch.areas:
        corners = np.column_stack([area.x, area.y])
        yield Polygon(corners, facecolor=area.colour, alpha=area.opacity, linewidth=0)
    for stroke in sketch.strokes:
        line = _line(stroke.pen)
        line.set_data(stroke.x, stroke.y)
        if stroke.clip:
            line.set_clip_box(Bbox.from_bounds(*stroke.clip).transformed(to_pixels))
        if stroke.is_behind_areas:
            line.set_zorder(_BEHIND_AREAS)
        yield line


def _line(pen: Pen) -> Line2D:
    return Line2D(
        [],
        [],
        color=pen.colour,
        linewidth=pen.width,
        linestyle=pen.style,
        marker=pen.marker,
        markersize=pen.marker_size,
        markeredgewidth=pen.marker_edge_width,
        markerfacecolor="none" if pen.is_hollow else pen.colour,
        drawstyle="steps-post" if pen.is_stepped else "default",
        solid_capstyle="butt" if pen.has_flat_ends else "projecting",
    )


def _text(caption: Caption) -> Text:
    lettering = caption.lettering
    text = Text(
        caption.x,
        caption.y,
        caption.text,
        color=lettering.colour,
        horizontalalignment=lettering.horizontal,
        verticalalignment=lettering.vertical,
        rotation=lettering.rotation,
    )
    text.set_fontsize(lettering.size)
    if lettering.is_bold:
        text.set_fontweight("bold")
    if lettering.has_backing:
        text.set_bbox(_BACKING)
    return text


def _add_legend(figure: Figure, legend: MarkLegend | AreaLegend, to_pixels: Transform) -> None:
    if isinstance(legend, MarkLegend):
        figure.legend(
            [_line(pen) for pen in legend.pens.values()],
            list(legend.pens),
            loc="upper right",
            ncols=len(legend.pens),
            bbox_to_anchor=(legend.right, legend.top),
            bbox_transform=to_pixels,
        )
    else:
        figure.legend(
            [Patch(facecolor=colour, alpha=legend.opacity) for _, colour in legend.entries],
            [name for name, _ in legend.entries],
            loc="upper left",
            ncols=legend.columns,
            bbox_to_anchor=tuple(legend.panel),
            bbox_transform=to_pixels,
            fontsize=8,
            handlelength=1,
            columnspacing=1.2,
        )
