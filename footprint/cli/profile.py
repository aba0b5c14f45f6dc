"""`footprint profile`: options for `runtime.profile`, whose result it draws and prints."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from footprint.cli import console
from footprint.cli.options import FormatOption, ImageKind, ImageOption, TopOption
from footprint.errors import InputError
from footprint.progress import logger
from footprint.render.document import plural
from footprint.render.formats import Format
from footprint.render.views.profile import profile_view
from footprint.runtime.chart_data.charts import ProfileChartOptions
from footprint.runtime.profile import profile

# Limits for the charts' numeric options, far beyond any real value. They also rule out 0, infinity and NaN.
_SMALLEST_NUMBER, _LARGEST_NUMBER = 1e-12, 1e18


def command(
    files: Annotated[
        list[Path], Argument(metavar="FILE...", help="Logs, CSVs, records, or folders of them.")
    ],
    labels: Annotated[
        list[str] | None,
        Option(metavar="PATTERN", help="Labels in file names, as in '*_l{layer}_{trial}.csv'; repeatable."),
    ] = None,
    operator: Annotated[
        list[str] | None, Option(metavar="GLOB", help="List and chart only these operators; repeatable.")
    ] = None,
    output: Annotated[Path | None, Option(metavar="DIR", help="Draw the charts in this folder.")] = None,
    image: ImageOption = ImageKind.png,
    bin_width: Annotated[
        float | None, Option(metavar="TIME", help="The width of the histograms' bins, in us or ticks.")
    ] = None,
    sweep: Annotated[
        list[str] | None,
        Option(metavar="LABEL", help="Chart time and throughput against this numeric label; repeatable."),
    ] = None,
    peak_gflops: Annotated[
        float | None, Option(metavar="N", help="The roofline's ceiling, in GFLOP/s.")
    ] = None,
    peak_bandwidth: Annotated[
        float | None, Option(metavar="N", help="The roofline's slope, in GB/s.")
    ] = None,
    extract: Annotated[
        Path | None, Option(metavar="DIR", help="Write VGF records' blobs in this folder.")
    ] = None,
    top: TopOption = 20,
    format: FormatOption = Format.table,
) -> None:
    """Read run-time statistics from device and profiler logs.

    Reads TFLM console logs, the CSVs of nvprof, Nsight Systems and Nsight Compute, and ExecuTorch's VGF
    neural statistics as JSON or in an ETDump. The format is detected from the content.
    """
    chart_options = ProfileChartOptions(
        bin_width=bin_width, sweep_labels=sweep or (), peak_gflops=peak_gflops, peak_bandwidth=peak_bandwidth
    )
    _check_chart_options(chart_options, output)
    for folder in (output, extract):
        if folder and folder.exists() and not folder.is_dir():
            raise InputError(f"{folder}: is a file, not a folder")

    result = profile(
        files,
        labels=labels or (),
        operators=operator or (),
        charts=chart_options if output else None,
        extract=extract,
    )

    chart_files = []
    if output and result.charts:
        from footprint.render.charts.profile import draw_charts  # matplotlib is slow to import

        chart_files = draw_charts(result.charts, output, extension=image)
    if extract:
        logger.info("wrote %s in %s", plural(len(result.blob_files), "blob"), extract)
    console.show(profile_view(result, top, chart_files), format)


def _check_chart_options(options: ProfileChartOptions, output: Path | None) -> None:
    """Refuse a number that is out of range, and any chart option if no chart is to be drawn."""
    numbers = {
        "--bin-width": options.bin_width,
        "--peak-gflops": options.peak_gflops,
        "--peak-bandwidth": options.peak_bandwidth,
    }
    for flag, number in numbers.items():
        if number is not None and not _SMALLEST_NUMBER < number < _LARGEST_NUMBER:
            raise InputError(f"{flag} {number:g}: use a number above 0")
    for flag, value in {**numbers, "--sweep": options.sweep_labels}.items():
        if value and not output:
            raise InputError(f"{flag} is for a chart; add --output DIR")
