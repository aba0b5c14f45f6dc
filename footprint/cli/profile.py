from collections.abc import Sequence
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
from footprint.runtime import chart_data
from footprint.runtime.profile import load_profile
from footprint.runtime.readers.vgf.records import extract_blobs
from footprint.runtime.statistics import summarise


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
    neural statistics as JSON or in an ETDump. The format is told from the content.
    """
    amounts = {"--bin-width": bin_width, "--peak-gflops": peak_gflops, "--peak-bandwidth": peak_bandwidth}
    for name, amount in amounts.items():
        if amount is not None and not 1e-12 < amount < 1e18:
            raise InputError(f"{name} {amount:g}: give a number above 0")
    for name, given in {**amounts, "--sweep": sweep}.items():
        if given and not output:
            raise InputError(f"{name} is for a chart; add --output DIR")
    for folder in (output, extract):
        if folder and folder.exists() and not folder.is_dir():
            raise InputError(f"{folder}: is a file, not a folder")

    profile = load_profile(files, labels or ())
    groups = chart_data.only_operators([summarise(group) for group in profile.groups], operator or ())
    charts = []
    if output:
        charts = _draw(
            output,
            image,
            chart_data.bars(groups),
            chart_data.histograms(groups, bin_width, totals=not operator),
            [chart_data.sweep(groups, label) for label in dict.fromkeys(sweep or ())],
            chart_data.roofline(groups, peak_gflops, peak_bandwidth),
        )
    if extract:
        logger.info("wrote %s in %s", plural(len(extract_blobs(profile.records, extract)), "blob"), extract)
    console.show(profile_view(profile, groups, top, charts), format)


def _draw(
    folder: Path,
    image: ImageKind,
    bars: Sequence[chart_data.BarChart],
    histograms: Sequence[chart_data.Histogram],
    sweeps: Sequence[chart_data.Sweep],
    roofline: chart_data.Roofline | None,
) -> list[Path]:
    from footprint.render.charts import profile

    charts: list[Path] = []

    def path(name: str) -> Path:
        charts.append(folder / f"{name}.{image}")
        return charts[-1]

    if bars:
        profile.draw_operators(bars, path("operators"))
    else:
        logger.warning("no operator has a time, so there is nothing to chart")
    if histograms:
        profile.draw_histograms(histograms, path("histograms"))
    elif bars:
        logger.info("histograms need a group with several trials")
    for sweep in sweeps:
        profile.draw_sweep(sweep, path(f"sweep-{sweep.label}"))
    if roofline:
        profile.draw_roofline(roofline, path("roofline"))
    return charts
