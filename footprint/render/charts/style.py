"""The look that all charts share."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from footprint.files import OwnFolder

BLUE, ORANGE, GREEN, RED, PURPLE, GREY = "#2563a8", "#d9822b", "#2e8b57", "#c5372c", "#7b52ab", "#6b7280"
PALETTE = (BLUE, ORANGE, GREEN, RED, PURPLE, "#1c9aa8", "#b08900", "#c2569b", "#7a5c46", GREY)


@contextmanager
def chart(folder: Path, path: Path, width: float, height: float) -> Iterator[Figure]:
    """A figure of this size in inches, saved as PNG or SVG when the block ends. `path` lies in `folder`."""
    with matplotlib.rc_context(), warnings.catch_warnings():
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
                "svg.fonttype": "none",
                "svg.hashsalt": "footprint",  # the same data give the same file, so git sees no change
            }
        )
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = Figure(figsize=(width, height), dpi=110)
        yield figure
        image, kind = io.BytesIO(), path.suffix.removeprefix(".")
        figure.savefig(image, format=kind, metadata={"Date": None} if kind == "svg" else None)
        OwnFolder(folder).write(path, image.getvalue())
