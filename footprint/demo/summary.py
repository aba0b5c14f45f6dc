"""What `footprint demo` prints: the findings in the sample, the files to open, and commands to try next.

`cli.demo` passes the result of `run.demo` to `summary`.
"""

from collections.abc import Iterator

from footprint.advice.command import AdvisedBinary
from footprint.advice.verification import Verification
from footprint.binary.stack_summary import STACK_PREFIX, is_stack_metric
from footprint.demo.run import DemoResult
from footprint.history.steps import Step, Trend
from footprint.render.document import (
    Block,
    Cell,
    Code,
    Delta,
    Heading,
    Line,
    Table,
    Verbatim,
    bytes_in_regions,
    plural,
    short_sha,
    signed,
)
from footprint.render.report.headlines import headlines
from footprint.render.report.sentences import release_range
from footprint.render.views.check import findings, verdict
from footprint.render.views.stack_changes import frames_text
from footprint.render.views.trend import symbols_text

_COMMANDS_TO_TRY = (
    "footprint check",
    "footprint trend",
    "footprint diff v0.1 v0.2",
    "footprint bisect v1.0 main",
    "footprint report --measure",
    "footprint advise --verify",
)


def summary(result: DemoResult) -> list[Block]:
    """Return the output of `demo`."""
    commits = plural(len(result.backfill.commits), "commit")
    builds = plural(result.backfill.build_count, "build")
    blocks: list[Block] = [
        Line(f"Measured {commits} with {builds}; commits to the documentation alone needed none.")
    ]
    for trend in result.trends:
        blocks += _trend_blocks(trend)

    blocks.append(Heading(f"On the branch that is checked out: {verdict(result.check)}"))
    for binary in result.check.binaries:
        blocks += findings(binary)

    blocks.append(Heading(f"The release review, {release_range(result.review)}"))
    blocks += [Line(headline.text, headline.tone) for headline in headlines(result.review)]

    blocks += _advice_blocks(result.advised)

    blocks.append(Heading("Open these"))
    blocks += [Line(str(path)) for path in result.files]
    blocks.append(Heading(f"Then try, in {result.folder}"))
    blocks += [Line(command) for command in _COMMANDS_TO_TRY]
    return blocks


def _advice_blocks(advised: AdvisedBinary) -> Iterator[Block]:
    """Yield the finding whose rebuild saved most."""
    yield Heading(f"Getting bytes back in {advised.name}")
    verification = advised.verification or Verification()
    if not verification.in_combined:
        yield Line("With this compiler, no flag saves anything.")
        return
    index = max(verification.in_combined, key=lambda index: verification.tried[index].total)
    finding = advised.advice.findings[index]
    yield Line(
        f"{finding.rule}, for an estimated {bytes_in_regions(finding.saving.by_region)}: {finding.summary}"
    )
    yield Verbatim(finding.fix)
    test = ", and the firmware still runs" if verification.tests else ""
    saving = bytes_in_regions(verification.tried[index].measured or {})
    yield Line(f"Verified: a rebuild with it saves {saving}{test}.", "good")


def _trend_blocks(trend: Trend) -> Iterator[Block]:
    """Yield one binary's steps, its largest creep and its broken commits."""
    history = trend.history
    title = f"{history.series}/{history.binary}"
    if trend.flagged:
        title += " is flagged"
    yield Heading(title)
    yield Table(
        ("commit", "metric", "step", "subject", "top symbol"), [_step_row(step) for step in trend.steps]
    )
    if trend.creep:
        largest = max(trend.creep, key=lambda creep: creep.delta)
        yield Line(
            f"Creep: {largest.metric} grew by {signed(largest.delta)} in changes too small to be steps.",
            "warn",
        )
    for _, entry in history.failures:
        message = entry.failure.message if entry.failure else ""
        yield Line(f"Broken: {short_sha(entry.sha)}, {message}", "warn")


def _step_row(step: Step) -> list[Cell]:
    """Return a row with the size that changed most. Ticks are shown only if no size took a step."""
    size_metrics = [
        metric for metric in step.deltas if metric != "ticks" and not metric.startswith(STACK_PREFIX)
    ]
    metric = max(size_metrics, key=lambda name: abs(step.deltas[name]), default=next(iter(step.deltas)))
    return [
        Code(short_sha(step.row.sha)),
        metric,
        Delta(step.deltas[metric]),
        step.commit.subject if step.commit else None,
        frames_text(step.frames[:1]) if is_stack_metric(metric) else symbols_text(step.symbols[:1]),
    ]
