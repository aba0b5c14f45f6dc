"""`footprint report`: write the page of one binary, or the release review.

With a file it calls `review.one_file.report`, and without one `review.report`. HTML is written to a file by
`render.report`, and the other formats are shown through `render.views`. Each half is imported only when it runs.
"""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from footprint.binary.read_options import FileOptions
from footprint.cli import console, options
from footprint.cli.outputs import refuse_committed_links
from footprint.errors import InputError, refuse_options
from footprint.files import write_named
from footprint.measure.project import REPORT_FILE, Project
from footprint.progress import logger
from footprint.render.formats import Format
from footprint.store.metrics import DEFAULT_THRESHOLD

if TYPE_CHECKING:
    from footprint.review.one_file.result import FileReport
    from footprint.review.review import Review


class ReportFormat(StrEnum):
    """The values of --format: those of every command, and HTML."""

    html = "html"
    markdown = "markdown"
    json = "json"
    table = "table"
    csv = "csv"


def command(
    file: Annotated[
        str | None,
        Argument(metavar="[FILE]", help="An ELF file, an archive or a link map. Default: review the logs."),
    ] = None,
    base_file: Annotated[
        Path | None,
        Option("--base-file", metavar="OLD", help="With FILE, also show the growth since this file."),
    ] = None,
    link_map: options.MapOption = None,
    linker_script: options.LinkerScriptOption = None,
    debug_file: options.DebugFileOption = None,
    base_map: Annotated[
        Path | None, Option("--base-map", metavar="FILE", help="Like --map, for OLD.")
    ] = None,
    base_debug_file: Annotated[
        Path | None, Option("--base-debug-file", metavar="FILE", help="Like --debug-file, for OLD.")
    ] = None,
    start: Annotated[
        str | None,
        Option("--from", metavar="REV", help="The last release. Default: the last tag, or the whole log."),
    ] = None,
    end: Annotated[str | None, Option("--to", metavar="REV", help="This release. Default: HEAD.")] = None,
    targets: options.TargetsOption = None,
    binaries: options.BinariesOption = None,
    threshold: options.ThresholdOption = DEFAULT_THRESHOLD,
    measure: Annotated[
        bool, Option("--measure", help="First build and log the ends of the release that are not measured.")
    ] = False,
    jobs: options.JobsOption = None,
    output: Annotated[
        Path | None,
        Option("--output", metavar="FILE", help=f"Default: {REPORT_FILE} for HTML, else standard output."),
    ] = None,
    repo: options.RepoOption = None,
    config: options.ConfigOption = None,
    data_dir: options.DataDirOption = None,
    format: Annotated[
        ReportFormat, Option("--format", help="Markdown's charts go in a folder beside the output.")
    ] = ReportFormat.html,
) -> None:
    """Write a page that explores one binary or, with no FILE, the release review from the logs."""
    if output and output.is_dir():
        raise InputError(f"--output {output}: is a folder; name a file in it")
    for_base = {"--base-map": base_map, "--base-debug-file": base_debug_file}
    if file is None:
        from footprint.review.report import ReviewOptions, report

        for_file = {"--base-file": base_file, "--map": link_map, "--linker-script": linker_script}
        refuse_options({**for_file, "--debug-file": debug_file, **for_base}, "`report FILE`")
        review_options = ReviewOptions(
            start=start,
            end=end,
            targets=targets or (),
            binaries=binaries or (),
            threshold=threshold,
            measure=measure,
            jobs=jobs,
        )
        _show_review(report(Project.open(repo, config, data_dir), review_options), format, output)
        return

    from footprint.review.one_file.report import BaseFile, report_file

    for_review = {
        "--from": start,
        "--to": end,
        "--binary": binaries,
        "--threshold": threshold != DEFAULT_THRESHOLD,
        "--measure": measure,
        "--jobs": jobs,
        "--data-dir": data_dir,
    }
    refuse_options(for_review, "the release review, which takes no FILE")
    if base_file is None:
        refuse_options(for_base, "a --base-file")
    if targets and len(targets) > 1:
        raise InputError("--target: a file comes from one target, so give only one")
    given = FileOptions(
        repo=repo,
        config=config,
        target=targets[0] if targets else None,
        link_map=link_map,
        linker_script=linker_script,
        debug_file=debug_file,
    )
    base = BaseFile(base_file, base_map, base_debug_file) if base_file else None
    _show_file(report_file(Path(file), given, base), format, output)


def _show_file(report: "FileReport", format: ReportFormat, output: Path | None) -> None:
    if format is ReportFormat.html:
        from footprint.render.report.file_page import file_page
        from footprint.render.report.file_sentences import omissions

        _write_page(file_page(report), output)
        for sentence in omissions(report):
            logger.warning("%s", sentence)
    else:
        from footprint.render.views.file_report import file_report_view

        console.show(file_report_view(report), Format(format), output)


def _show_review(review: "Review", format: ReportFormat, output: Path | None) -> None:
    if format is ReportFormat.html:
        from footprint.render.report.headlines import headlines
        from footprint.render.report.html import review_page

        _write_page(review_page(review), output)
        if review.all_gaps:
            logger.warning("%s", headlines(review)[0].text)
    else:
        from footprint.render.views.report import report_view

        path = output or Path(REPORT_FILE)
        charts = path.with_name(f"{path.stem}-charts")
        if format is ReportFormat.markdown:
            refuse_committed_links(charts)
        console.show(report_view(review, charts), Format(format), output)


def _write_page(page: str, output: Path | None) -> None:
    path = output or Path(REPORT_FILE)
    if output is None:
        refuse_committed_links(path)
    write_named(path, page)
    logger.info("wrote %s", path)
