"""`demo`: the sample firmware, taken through what a team would do with its own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from footprint.budgets.check import CheckResult, check
from footprint.builder.options import BuildOptions
from footprint.config.selection import Selection
from footprint.demo.sample import MAIN, create_sample
from footprint.errors import BuildError, InputError
from footprint.files import write_named
from footprint.history.backfill import BackfillResult, CommitChoice, backfill
from footprint.history.timeline import Timeline
from footprint.history.trend import Trend, TrendOptions, trend
from footprint.measure.project import CHARTS_FOLDER, REPORT_FILE, Project
from footprint.progress import logger
from footprint.render.charts.trend import Window, draw_trends
from footprint.render.document import Block, Code, Delta, Heading, Line, Table, plural, short_sha, signed
from footprint.render.report.html import review_page
from footprint.render.views.check import findings, verdict
from footprint.render.views.trend import symbols_text
from footprint.review.report import ReviewOptions, report

_FIRST_RELEASE = "v0.1"


@dataclass(frozen=True)
class Demo:
    folder: Path
    measured: BackfillResult
    trends: Sequence[Trend]
    gate: CheckResult
    files: Sequence[Path]


def run_demo(folder: Path, jobs: int | None) -> Demo:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder}: exists and is not empty; remove it, or name another folder")
    create_sample(folder)
    project = Project.open(folder)
    timeline = Timeline(project.repository, MAIN)
    targets = project.settings.targets(Selection())
    logger.info(
        "building %d commits for %s", len(timeline.line), " and ".join(each.series for each in targets)
    )
    measured = backfill(
        project, CommitChoice(MAIN), selection=Selection(), options=BuildOptions(jobs), announcing=False
    )
    for each in measured.measurements:
        if each.sha == timeline.line[-1] and (failure := each.failure):
            raise BuildError(f"the sample does not build for {each.target.name} here: {failure.message}")
    gate = check(project, Selection(), base=MAIN, jobs=jobs)
    trends = trend(project, TrendOptions(rev=MAIN))
    charts = draw_trends(trends, Window(), folder / CHARTS_FOLDER, "png")
    page = folder / REPORT_FILE
    write_named(page, review_page(report(project, ReviewOptions(_FIRST_RELEASE, MAIN))))
    return Demo(folder, measured, trends, gate, [page, *charts])


def summary(demo: Demo) -> Iterator[Block]:
    commits, builds = plural(len(demo.measured.commits), "commit"), plural(demo.measured.build_count, "build")
    yield Line(f"Measured {commits} with {builds}; commits to the documentation alone needed none.")
    for found in demo.trends:
        history = found.history
        yield Heading(f"{history.series}/{history.binary}" + (" is flagged" if found.flagged else ""))
        rows = []
        for step in found.steps:
            metric = max(
                (name for name in step.deltas if name != "ticks"),
                key=lambda name: abs(step.deltas[name]),
                default="ticks",
            )
            subject = step.commit.subject if step.commit else None
            rows.append(
                (
                    Code(short_sha(step.row.sha)),
                    metric,
                    Delta(step.deltas[metric]),
                    subject,
                    symbols_text(step.symbols[:1]),
                )
            )
        yield Table(("commit", "metric", "step", "subject", "top symbol"), rows)
        if creep := max(found.creep, key=lambda each: each.delta, default=None):
            yield Line(
                f"Creep: {creep.metric} grew by {signed(creep.delta)} in changes too small to be steps.",
                "warn",
            )
        for _, entry in history.failures:
            yield Line(
                f"Broken: {short_sha(entry.sha)}, {entry.failure.message if entry.failure else ''}", "warn"
            )
    yield Heading(f"On the branch that is checked out: {verdict(demo.gate)}")
    for judged in demo.gate.binaries:
        yield from findings(judged)
    yield Heading("Open these")
    yield from (Line(str(path)) for path in demo.files)
    yield Heading(f"Then try, in {demo.folder}")
    yield from map(
        Line, ("footprint check", "footprint trend", "footprint diff v0.1 v0.2", "footprint bisect v1.0 main")
    )
