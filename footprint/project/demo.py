"""`demo`: the sample firmware, taken through what a team would do with its own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from footprint.build.executors import open_executor
from footprint.config.settings import Selection
from footprint.errors import BuildError, InputError
from footprint.files import write_named
from footprint.history.backfill import Backfill, backfill
from footprint.history.gate import POLICY, Checker, Gate
from footprint.history.measurer import Measurer, Policy
from footprint.history.project import CHARTS, REPORT, Project
from footprint.history.review import Question, review
from footprint.history.timeline import Timeline
from footprint.history.trend import Thresholds, Trend, find_trends
from footprint.progress import notices
from footprint.project.sample import MAIN, create_sample
from footprint.render.document import Block, Code, Delta, Heading, Line, Table, plural, short, signed
from footprint.render.gates import findings, verdict
from footprint.render.report_html import review_page
from footprint.render.trend_charts import Window, draw_trends
from footprint.render.trends import symbols_text

_FIRST_RELEASE = "v0.1"


@dataclass(frozen=True)
class Demo:
    folder: Path
    measured: Backfill
    trends: Sequence[Trend]
    gate: Gate
    files: Sequence[Path]


def run_demo(folder: Path, jobs: int | None) -> Demo:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder}: exists and is not empty; remove it, or name another folder")
    create_sample(folder)
    project = Project.open(folder)
    timeline = Timeline(project.repository, MAIN)
    targets = project.settings.targets(Selection())
    notices.info(
        "building %d commits for %s", len(timeline.line), " and ".join(each.series for each in targets)
    )
    with open_executor(project.settings.root, jobs) as executor:
        measured = backfill(Measurer(project, executor, Policy()), targets, timeline.line, announcing=False)
        for each in measured.measurements:
            if each.sha == timeline.line[-1] and (failure := each.failure):
                raise BuildError(f"the sample does not build for {each.target.name} here: {failure.message}")
        gate = Checker(project, Measurer(project, executor, POLICY), MAIN).working_tree(Selection())
    trends = find_trends(timeline.histories(project.store), timeline, project.store, Thresholds())
    charts = draw_trends(trends, Window(), folder / CHARTS, "png")
    page = folder / REPORT
    write_named(page, review_page(review(project, Question(_FIRST_RELEASE, MAIN))))
    return Demo(folder, measured, trends, gate, [page, *charts])


def summary(demo: Demo) -> Iterator[Block]:
    commits, builds = plural(len(demo.measured.commits), "commit"), plural(demo.measured.build_count, "build")
    yield Line(f"Measured {commits} with {builds}; commits to the documentation alone needed none.")
    for trend in demo.trends:
        history = trend.history
        yield Heading(f"{history.series}/{history.binary}" + (" is flagged" if trend.flagged else ""))
        rows = []
        for step in trend.steps:
            metric = max(
                (name for name in step.deltas if name != "ticks"),
                key=lambda name: abs(step.deltas[name]),
                default="ticks",
            )
            subject = step.commit.subject if step.commit else None
            rows.append(
                (
                    Code(short(step.row.sha)),
                    metric,
                    Delta(step.deltas[metric]),
                    subject,
                    symbols_text(step.symbols[:1]),
                )
            )
        yield Table(("commit", "metric", "step", "subject", "top symbol"), rows)
        if creep := max(trend.creep, key=lambda each: each.delta, default=None):
            yield Line(
                f"Creep: {creep.metric} grew by {signed(creep.delta)} in changes too small to be steps.",
                "warn",
            )
        for _, entry in history.failures:
            yield Line(
                f"Broken: {short(entry.sha)}, {entry.failure.message if entry.failure else ''}", "warn"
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
