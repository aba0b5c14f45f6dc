"""`footprint cache`: options for `builder.cache`."""

from typing import Annotated

from typer import Option

from footprint.builder.cache import cache_usage
from footprint.cli import console, options
from footprint.render.formats import Format
from footprint.render.views.cache import cache_view


def command(
    clear: Annotated[
        bool, Option("--clear", help="Empty the cache. Later builds are slower, but no size is lost.")
    ] = False,
    format: options.FormatOption = Format.table,
    output: options.OutputOption = None,
) -> None:
    """Show the cache folder. FOOTPRINT_CACHE_DIR moves it, and FOOTPRINT_CACHE_SIZE sets its limit."""
    console.show(cache_view(cache_usage(clear_first=clear)), format, output)
