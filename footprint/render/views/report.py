"""The output of `footprint report` as terminal text, Markdown with charts, CSV and JSON.

`report_view` takes the `Review` that `review.report` returns. The wording and the JSON come from `render.report`,
which also writes the default format, the HTML page.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from footprint.advice.outline import FindingOutline
from footprint.history.steps import Trend
from footprint.judgement.outcome import Judgement
from footprint.render import markdown
from footprint.render.document import (
    Block,
    Cell,
    Code,
    Delta,
    Heading,
    Line,
    Table,
    View,
    bytes_in_regions,
    clipped,
    plural,
    short_sha,
    signed,
)
from footprint.render.names import ShortNames
from footprint.render.report import ranking, sentences, verdicts
from footprint.render.report.headlines import headlines
from footprint.render.report.json_output import review_json
from footprint.render.views.advise.phrases import risk_cell
from footprint.render.views.stack.phrases import answer
from footprint.render.views.stack_changes import (
    frames_table,
    frames_text,
    path_blocks,
    stack_name,
    unknown_lines,
)
from footprint.review.comparable import without_components
from footprint.review.components import has_components
from footprint.review.headroom import MetricSummary
from footprint.review.ranking import RankedStep
from footprint.review.review import BinaryReview, Review
from footprint.review.stack import StackDetails
from footprint.review.symbols import SymbolSize

_STEPS_SHOWN = 20
_FAILURES_SHOWN = 20
_SYMBOLS_SHOWN = 10
_SYMBOL_WIDTH = 300
# For a step that spans a range of commits.
_SUBJECTS_SHOWN = 8
_SUBJECT_WIDTH = 60


def report_view(review: Review, charts: Path) -> View:
    """Return the view of a review.

    Building its Markdown also draws a chart for each binary, into the folder `charts`. The links to these assume
    that the Markdown file is written beside that folder.
    """
    return View(
        json=lambda: review_json(review),
        blocks=lambda: _blocks(review),
        csv=lambda: _csv(review),
        markdown=lambda: _markdown(review, charts),
    )


def _blocks(review: Review) -> list[Block]:
    blocks: list[Block] = [Heading(verdicts.first_line(review)), *_overview(review)]
    for binary in review.binaries:
        blocks.append(Heading(sentences.binary_name(binary)))
        blocks += _binary_sections(binary, review.threshold)
    return blocks


def _markdown(review: Review, charts: Path) -> str:
    _draw_charts(review, charts)
    pieces = [f"# {markdown.escape(verdicts.first_line(review))}\n", markdown.render(list(_overview(review)))]
    for binary in review.binaries:
        name = markdown.escape(sentences.binary_name(binary))
        pieces.append(f"## {name}\n")
        if binary.history.rows:
            address = quote(
                _chart_path(binary, charts).relative_to(charts.parent).as_posix(), errors="replace"
            )
            pieces.append(f"![The history of {name}]({address})\n")
        pieces.append(markdown.render(list(_binary_sections(binary, review.threshold))))
    return "\n".join(pieces)


def _chart_path(binary: BinaryReview, charts: Path) -> Path:
    return charts / binary.history.series / f"{binary.history.binary}.png"


def _draw_charts(review: Review, charts: Path) -> None:
    """Draw each binary's rows in the release as `trend` would, with each metric's tightest limit."""
    # Deferred, because matplotlib is slow to import.
    from footprint.render.charts.trend import BinaryChart, Window, draw_binaries

    wanted = {}
    for binary in review.binaries:
        if binary.history.rows:
            ceilings = {
                summary.metric: summary.ceiling(summary.tightest_limit)
                for summary in binary.summaries
                if summary.tightest_limit
            }
            window = Window(rows=len(binary.history.rows) - binary.start)
            wanted[_chart_path(binary, charts)] = BinaryChart(_trend_to_draw(binary), window, ceilings)
    draw_binaries(wanted, charts)


def _trend_to_draw(binary: BinaryReview) -> Trend:
    # The chart would call any failure a failed build, and draw a row that lacks components as a drop to zero.
    history = binary.history
    history = replace(
        history, failures=[(at, entry) for at, entry in history.failures if verdicts.is_broken_code(entry)]
    )
    if not all(has_components(row) for row in history.rows[binary.start :]):
        history = replace(history, rows=without_components(history.rows))
    steps = [step for step in binary.trend.steps if step.index > binary.start]
    return replace(binary.trend, history=history, steps=steps)


def _overview(review: Review) -> Iterator[Block]:
    yield Line(f"{sentences.release_range(review)} · {sentences.scope(review)}")
    for headline in headlines(review):
        yield Line(headline.text, headline.tone)
    yield _summary_table(review)


def _summary_table(review: Review) -> Table:
    """Return a row for each main metric of each binary. A binary's name and state are on its first row only."""
    columns = ("binary", "state", "metric", "size", "change", "limit", "headroom", "runs out")
    rows: list[list[Cell]] = []
    for binary in review.binaries:
        name_cells: list[Cell] = [sentences.binary_name(binary), verdicts.binary_badge(binary, review)]
        if not binary.summaries:
            rows.append(name_cells)
        for summary in binary.main_summaries:
            change = Delta(summary.delta) if binary.is_change_known else "unknown"
            row: list[Cell] = [*name_cells, sentences.metric_label(summary.metric), summary.new, change]
            if limit := summary.tightest_limit:
                row += [limit.size, limit.headroom, sentences.runs_out(limit)]
            rows.append(row)
            name_cells = [None, None]
    return Table(columns, [row + [None] * (len(columns) - len(row)) for row in rows])


def _binary_sections(binary: BinaryReview, threshold: int) -> Iterator[Block]:
    for gap in binary.gaps:
        if gap.place != "budget":  # those have notes
            yield Line(f"Not judged, because {verdicts.gap_text(gap)}.", "warn")
    for note in binary.notes:
        yield Line(sentences.note(note), "warn")
    for entry in binary.failures[-_FAILURES_SHOWN:]:
        message = entry.failure.message if entry.failure else ""
        yield Line(f"{short_sha(entry.sha)} {verdicts.failure_words(entry)}: {message}", "warn")
    if not binary.summaries:
        return

    names = ranking.short_names(binary)
    yield Heading("Commits by bytes")
    if binary.is_change_known:
        yield _ranking_table(binary, threshold, names)
    else:
        yield Line(sentences.CHANGE_UNKNOWN)
    if binary.components:
        yield Heading("Growth by component")
        yield _component_table(binary)
    if changed_symbols := binary.details.changed_symbols:
        yield Heading("The symbols that changed most")
        yield _symbol_table(changed_symbols[:_SYMBOLS_SHOWN], names)
    if binary.stack:
        yield Heading("Stack")
        yield from _stack_blocks(binary.stack)
    if model_lines := sentences.model_lines(binary.details.ml):
        yield Heading("Model")
        for text in model_lines:
            yield Line(text)
    yield Heading("Forecast")
    yield _forecast_table(binary)
    if binary.advice is not None:
        yield Heading("Ways to get bytes back")
        yield _advice_table(binary.advice) if binary.advice else Line("Nothing worth doing was found.")


def _advice_table(findings: Sequence[FindingOutline]) -> Table:
    rows: list[list[Cell]] = [
        [finding.rule, bytes_in_regions(finding.estimate), risk_cell(finding.risk), finding.summary]
        for finding in findings
    ]
    return Table(("rule", "would save, as an estimate", "risk", "finding"), rows)


def _stack_blocks(details: StackDetails) -> Iterator[Block]:
    for metric, entry in details.stacks.items():
        yield answer(stack_name(metric), entry)
    for number, (metric, entry) in enumerate(details.stacks.items()):
        if number == 0 or entry.is_over:
            yield from unknown_lines(entry.unknowns)
            yield from path_blocks(metric, entry)
    if details.frames:
        yield frames_table(details.frames, _SYMBOLS_SHOWN)


def _ranking_table(binary: BinaryReview, threshold: int, names: ShortNames) -> Table:
    metrics = [summary.metric for summary in binary.main_summaries]
    rows: list[Sequence[Cell]] = []
    for step in binary.ranking.steps[:_STEPS_SHOWN]:
        deltas = [Delta(step.deltas.get(metric, 0)) for metric in metrics]
        rows.append(
            [Code(ranking.commit_name(step), step.link), *deltas, _describe_step(binary, step, names)]
        )
    if rest := binary.ranking.steps[_STEPS_SHOWN:]:
        deltas = [Delta(binary.ranking.sum_after(_STEPS_SHOWN, metric)) for metric in metrics]
        rows.append([plural(len(rest), "more step"), *deltas, None])
    for label, sums in ranking.sum_rows(binary, threshold, binary.main_summaries):
        deltas = [Delta(value) for value in sums]
        rows.append([label, *deltas, None])
    labels = [sentences.metric_label(metric) for metric in metrics]
    return Table(("commit", *labels, "what"), rows)


def _describe_step(binary: BinaryReview, step: RankedStep, names: ShortNames) -> str:
    subject = ranking.subject(step)
    if author := ranking.author(step):
        subject += f" ({author})"
    pieces = [subject]
    if step.is_range and step.commit_count:
        pieces.append(_newest_subjects(step))
    pieces.append(ranking.environment_change(step))
    if step.exceeded_limits:
        pieces.append(f"over the growth limit: {ranking.exceeded_limits(step)}")
    if step.reason:
        pieces.append(f"accepted: {step.reason}")
    if diff := binary.details.diffs.get(step.index):
        symbols = ranking.top_symbols(diff, names)
        pieces.append(", ".join(f"{label} {signed(change.delta)}" for label, change in symbols))
        if step.changes_the_stack:
            pieces.append(frames_text(diff.frames))
    return " · ".join(piece for piece in pieces if piece)


def _newest_subjects(step: RankedStep) -> str:
    subjects = [clipped(commit.subject, _SUBJECT_WIDTH) for commit in step.commits[-_SUBJECTS_SHOWN:]]
    if len(step.commits) > _SUBJECTS_SHOWN:
        subjects.insert(0, "…")
    return "; ".join(subjects)


def _component_table(binary: BinaryReview) -> Table:
    rows: list[Sequence[Cell]] = []
    for change in binary.components:
        label = sentences.metric_label(change.metric)
        if binary.is_change_known:
            rows.append((label, change.old, change.new, Delta(change.delta)))
        else:
            rows.append((label, None, change.new, "unknown"))
    return Table(("component", "before", "now", "change"), rows)


def _symbol_table(symbols: Sequence[SymbolSize], names: ShortNames) -> Table:
    rows: list[Sequence[Cell]] = []
    for symbol in symbols:
        name = Code(clipped(names.in_table(symbol.name), _SYMBOL_WIDTH))
        rows.append((name, Code(symbol.file or ""), symbol.region, symbol.size, Delta(symbol.delta or 0)))
    return Table(("symbol", "file", "region", "size", "change"), rows)


def _forecast_table(binary: BinaryReview) -> Table:
    rows = [
        (
            sentences.limit_with_size(summary, limit),
            limit.headroom if limit else None,
            sentences.runs_out(limit),
            sentences.forecast_basis(summary),
        )
        for summary, limit in sentences.forecast_rows(binary)
    ]
    return Table(("limit", "headroom", "runs out", "basis"), rows)


def _csv(review: Review) -> Table:
    """Return a row for each metric. A binary with no figures, and a budget that matches none, get one row each."""
    figure_columns = ("metric", "old", "new", "delta", "limit", "headroom")
    no_figures: list[Cell] = [None] * len(figure_columns)
    rows: list[Sequence[Cell]] = []
    for binary in review.binaries:
        reasons = "; ".join(verdicts.gap_text(gap) for gap in binary.gaps)
        for figures in [_csv_figures(summary, binary) for summary in binary.summaries] or [no_figures]:
            rows.append(
                [binary.history.series, binary.history.binary, *figures, binary.judgement.value, reasons]
            )
    for gap in review.gaps:
        rows.append([None, None, *no_figures, Judgement.NOT_JUDGED.value, verdicts.gap_text(gap)])
    return Table(("series", "binary", *figure_columns, "judgement", "not_judged"), rows)


def _csv_figures(summary: MetricSummary, binary: BinaryReview) -> list[Cell]:
    figures: list[Cell] = [summary.metric, None, summary.new, None]
    if binary.is_change_known:
        figures = [summary.metric, summary.old, summary.new, summary.delta]
    if limit := summary.tightest_limit:
        return [*figures, limit.size, limit.headroom]
    return [*figures, None, None]
