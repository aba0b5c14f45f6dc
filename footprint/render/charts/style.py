"""The look that all charts share, and how a chart is saved. Every chart is drawn inside a `with chart(...)` block."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from footprint.files import OwnFolder

BLUE = "#2563a8"
ORANGE = "#d9822b"
GREEN = "#2e8b57"
RED = "#c5372c"
PURPLE = "#7b52ab"
GREY = "#6b7280"
# For things that only need telling apart, such as components.
PALETTE = (BLUE, ORANGE, GREEN, RED, PURPLE, "#1c9aa8", "#b08900", "#c2569b", "#7a5c46", GREY)

_DOTS_PER_INCH = 110


@contextmanager
def chart(folder: Path, path: Path, width: float, height: float) -> Iterator[Figure]:
    """Yield an empty figure of this size in inches, and save it to `path` when the block ends.

    The suffix of `path` chooses PNG or SVG. `path` must lie in `folder`, the output folder that the user named.
    The user's own matplotlib settings are ignored inside the block and restored after it.
    """
    with matplotlib.rc_context(), warnings.catch_warnings():
        _apply_style()
        # A name may have characters that the font lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = Figure(figsize=(width, height), dpi=_DOTS_PER_INCH)
        yield figure
        OwnFolder(folder).write(path, _encode(figure, path.suffix.removeprefix(".")))


def _apply_style() -> None:
    matplotlib.rcdefaults()
    matplotlib.rcParams.update(
        {
            "font.size": 9,
            "text.parse_math": False,  # $ in a name is a dollar sign
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.edgecolor": "#9ca3af",
            "axes.grid": True,
            "axes.axisbelow": True,
            "axes.titlelocation": "left",
            "axes.titlesize": 10,
            "axes.titleweight": "bold",
            "grid.color": "#eceef1",
            "legend.frameon": False,
            "svg.fonttype": "none",  # text stays text, and does not become outlines
            "svg.hashsalt": "footprint",  # the same data give the same file, so git sees no change
        }
    )


def _encode(figure: Figure, image_format: str) -> bytes:
    # An SVG file would otherwise hold the time of drawing, and differ in every run.
    metadata = {"Date": None} if image_format == "svg" else None
    image = io.BytesIO()
    figure.savefig(image, format=image_format, metadata=metadata)
    return image.getvalue()
