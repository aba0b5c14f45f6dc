"""The look that all charts share, and how a chart is saved. Every chart is drawn under `own_style`."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import matplotlib

from footprint.files import OwnFolder

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BLUE = "#2563a8"
ORANGE = "#d9822b"
GREEN = "#2e8b57"
RED = "#c5372c"
PURPLE = "#7b52ab"
GREY = "#6b7280"
# For things that only need telling apart, such as components.
PALETTE = (BLUE, ORANGE, GREEN, RED, PURPLE, "#1c9aa8", "#b08900", "#c2569b", "#7a5c46", GREY)
FRAME_COLOUR = "#9ca3af"
GRID_COLOUR = "#eceef1"
FONT_SIZE = 9
TITLE_SIZE = 10

_DOTS_PER_INCH = 110


@contextmanager
def chart(folder: Path, path: Path, width: float, height: float) -> Iterator["Figure"]:
    """Yield an empty figure of this size in inches, and save it to `path` when the block ends.

    The suffix of `path` chooses PNG or SVG. `path` must lie in `folder`, the output folder that the user named.
    """
    with own_style():
        figure = new_figure(width, height)
        yield figure
        OwnFolder(folder).write(path, encode(figure, path.suffix.removeprefix(".")))


@contextmanager
def own_style() -> Iterator[None]:
    """Ignore the user's own matplotlib settings inside the block, and restore them after it."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        _apply_style()
        # A name may have characters that the font lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def new_figure(width: float, height: float) -> "Figure":
    """Return an empty figure of this size in inches."""
    from matplotlib.figure import Figure  # slow to import, and not needed if every chart is current

    return Figure(figsize=(width, height), dpi=_DOTS_PER_INCH)


def _apply_style() -> None:
    matplotlib.rcdefaults()
    matplotlib.rcParams.update(
        {
            "font.size": FONT_SIZE,
            "text.parse_math": False,  # $ in a name is a dollar sign
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.edgecolor": FRAME_COLOUR,
            "axes.grid": True,
            "axes.axisbelow": True,
            "axes.titlelocation": "left",
            "axes.titlesize": TITLE_SIZE,
            "axes.titleweight": "bold",
            "grid.color": GRID_COLOUR,
            "legend.frameon": False,
            "svg.fonttype": "none",  # text stays text, and does not become outlines
            "svg.hashsalt": "footprint",  # the same data give the same file, so git sees no change
        }
    )


def encode(figure: "Figure", image_format: str) -> bytes:
    """Return the content of a file in the format "png" or "svg"."""
    # An SVG file would otherwise hold the time of drawing, and differ in every run.
    metadata = {"Date": None} if image_format == "svg" else None
    image = io.BytesIO()
    figure.savefig(image, format=image_format, metadata=metadata)
    return image.getvalue()
