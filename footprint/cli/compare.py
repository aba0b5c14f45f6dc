"""`footprint compare`: options for `history.compare`, and its two report files."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Option

from footprint.binary.read_options import FileOptions
from footprint.cli import console, options
from footprint.cli.outputs import refuse_committed_links
from footprint.errors import InputError, Status
from footprint.files import write_named
from footprint.history.compare import compare
from footprint.progress import logger
from footprint.render.formats import Format
from footprint.render.views.compare import compare_view, json_report, markdown_report
from footprint.runtime.comparison import DEFAULT_TOLERANCE, Tolerances

_DEFAULT_REPORT = Path("regression_report.md")


def command(
    old: Annotated[
        str, Option(metavar="A", help="The earlier status file, profile, folder or logged revision.")
    ],
    new: Annotated[str, Option(metavar="B", help="The later one, of the same kind.")],
    report_file: Annotated[
        Path,
        Option("--report-file", "-f", metavar="FILE", help="The Markdown report; its JSON goes beside it."),
    ] = _DEFAULT_REPORT,
    perf_tol_regression: Annotated[
        float,
        Option(
            "--perf-tol-regression",
            "-r",
            metavar="FRACTION",
            help="Flag a slowdown larger than this; 0.05 is 5%.",
        ),
    ] = DEFAULT_TOLERANCE,
    perf_tol_progression: Annotated[
        float,
        Option("--perf-tol-progression", "-p", metavar="FRACTION", help="List a speed-up larger than this."),
    ] = DEFAULT_TOLERANCE,
    stages: Annotated[
        str | None,
        Option(
            metavar="A,B,C",
            help="The stages in the status files, from worst to best, if not the default ones.",
        ),
    ] = None,
    labels: Annotated[
        list[str] | None, Option(metavar="PATTERN", help="Labels in file names, as in `profile`; repeatable.")
    ] = None,
    exit_zero: Annotated[bool, Option("--exit-zero", help="Exit with 0 even after a regression.")] = False,
    targets: options.TargetsOption = None,
    binaries: options.BinariesOption = None,
    repo: options.RepoOption = None,
    config: options.ConfigOption = None,
    data_dir: options.DataDirOption = None,
    format: options.FormatOption = Format.table,
    output: options.OutputOption = None,
) -> int:
    """Find stage and time regressions between two runs.

    Compares two status files model by model, two profiles operator by operator, or two revisions in the log
    binary by binary. Exits with 1 if an entry stops at an earlier stage than before, or is slower beyond the
    tolerance.
    """
    json_file = _json_beside(report_file, inputs=(old, new))
    if report_file == _DEFAULT_REPORT:
        refuse_committed_links(report_file, json_file)
    comparison = compare(
        old,
        new,
        Tolerances(regression=perf_tol_regression, progression=perf_tol_progression),
        given=FileOptions(repo=repo, config=config, data_dir=data_dir),
        selection=options.selection(targets=targets, binaries=binaries),
        stages=None if stages is None else stages.split(","),
        labels=labels or (),
    )
    write_named(report_file, markdown_report(comparison))
    write_named(json_file, json_report(comparison))
    console.show(compare_view(comparison), format, output)
    logger.info("wrote %s and %s", report_file, json_file)
    return Status.FLAGGED if comparison.regressed and not exit_zero else Status.OK


def _json_beside(report_file: Path, inputs: Sequence[str]) -> Path:
    """Return where the JSON report goes, after making sure that neither report overwrites an input."""
    if report_file.is_dir() or report_file.suffix.lower() == ".json":
        raise InputError(f"--report-file {report_file}: name a Markdown file; its JSON goes beside it")
    json_file = report_file.with_name(report_file.stem + ".json")
    for written in (report_file, json_file):
        if written.exists() and any(os.path.exists(name) and written.samefile(name) for name in inputs):
            raise InputError(
                f"--report-file {report_file}: would overwrite the input {written}; name another"
            )
    return json_file
