"""The review as Markdown with charts, as terminal text and as CSV."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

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
    clipped,
    plural,
    short_sha,
)
from footprint.render.report import sentences as words
from footprint.render.report.json_output import review_json
from footprint.render.views.trend import symbols_text
from footprint.review.ranking import RankedStep
from footprint.review.report import BinaryReview, Review

_STEPS_SHOWN, _SYMBOLS_SHOWN, _SUBJECTS_SHOWN = 20, 10, 8


def report_view(review: Review, charts: Path) -> View:
    """Only Markdown draws charts, into the folder `charts`; it is taken to lie beside that folder."""
    return View(
        lambda: review_json(review),
        lambda: [
            Heading(words.title(review)),
            *_overview(review),
            *(
                block
                for each in review.binaries
                for block in (Heading(words.name_of(each)), *_details(review, each))
            ),
        ],
        lambda: _csv(review),
        lambda: _markdown(review, charts),
    )


def _markdown(review: Review, charts: Path) -> str:
    pieces = [f"# {markdown.escape(words.title(review))}\n", markdown.render(list(_overview(review)))]
    for binary in review.binaries:
        name, history = markdown.escape(words.name_of(binary)), binary.history
        pieces.append(f"## {name}\n")
        if history.rows:
            path = charts / history.series / f"{history.binary}.png"
            _draw(binary, charts, path)
            address = quote(path.relative_to(charts.parent).as_posix(), errors="replace")
            pieces.append(f"![The history of {name}]({address})\n")
        pieces.append(markdown.render(list(_details(review, binary))))
    return "\n".join(pieces)


def _draw(binary: BinaryReview, charts: Path, path: Path) -> None:
    from footprint.render.charts.trend import Window, draw_binary

    trend = replace(binary.trend, steps=[step for step in binary.trend.steps if step.index > binary.start])
    ceilings = {each.metric: each.ceiling for each in binary.measures if each.ceiling is not None}
    draw_binary(trend, Window(len(binary.history.rows) - binary.start), charts, path, ceilings)


def _overview(review: Review) -> Iterator[Block]:
    yield Line(f"{words.span(review)} · {words.facts(review)}")
    for each in words.findings(review):
        yield Line(f"{each.topic}: {each.answer}. {each.detail}", each.tone)
    rows: list[Sequence[Cell]] = []
    for binary in review.binaries:
        names: list[Cell] = [words.name_of(binary), words.state(binary)]
        if not binary.measures:
            rows.append([*names, *[None] * 6])
        for measure in binary.columns:
            room: list[Cell] = [None] * 3
            if measure.limits:
                room = [measure.limits[0].size, measure.limits[0].headroom, words.runs_out(measure.limits[0])]
            rows.append([*names, words.label(measure.metric), measure.new, Delta(measure.delta), *room])
            names = [None, None]
    yield Table(("binary", "state", "metric", "size", "change", "limit", "headroom", "runs out"), rows)


def _details(review: Review, binary: BinaryReview) -> Iterator[Block]:
    yield from (Line(note, "warn") for note in binary.notes)
    for entry in binary.failures[-_STEPS_SHOWN:]:
        yield Line(
            f"{short_sha(entry.sha)} did not build: {entry.failure.message if entry.failure else ''}", "warn"
        )
    if not binary.measures:
        return
    yield Heading("Commits by bytes")
    yield _ranking(review, binary)
    if binary.components:
        yield Heading("Growth by component")
        rows = [
            (words.label(each.metric), each.old, each.new, Delta(each.delta)) for each in binary.components
        ]
        yield Table(("component", "before", "now", "change"), rows)
    changed = sorted(
        (each for each in binary.contents.symbols if each.delta), key=lambda s: -abs(s.delta or 0)
    )
    if changed:
        yield Heading("The symbols that changed most")
        yield Table(
            ("symbol", "file", "region", "size", "change"),
            [
                (
                    Code(clipped(each.name, 120)),
                    Code(each.file or ""),
                    each.region,
                    each.size,
                    Delta(each.delta or 0),
                )
                for each in changed[:_SYMBOLS_SHOWN]
            ],
        )
    if lines := list(words.model_lines(binary.contents.ml)):
        yield Heading("Model")
        yield from map(Line, lines)
    yield Heading("Forecast")
    yield Table(
        ("limit", "headroom", "runs out", "basis"),
        [
            (
                words.limit_name(measure, limit),
                limit.headroom if limit else None,
                words.runs_out(limit),
                words.basis(measure.metric, measure.growth),
            )
            for measure, limit in words.forecast_rows(binary)
        ],
    )


def _ranking(review: Review, binary: BinaryReview) -> Table:
    names = [measure.metric for measure in binary.columns]
    shown, rest = binary.ranked[:_STEPS_SHOWN], binary.ranked[_STEPS_SHOWN:]
    rows: list[Sequence[Cell]] = [
        [
            Code(words.commit_name(each), each.link),
            *(Delta(each.deltas.get(name, 0)) for name in names),
            _description(binary, each),
        ]
        for each in shown
    ]
    if rest:
        sums = (Delta(words.summed(rest, name)) for name in names)
        rows.append([plural(len(rest), "more step"), *sums, None])
    rows += [[part, *map(Delta, figures), None] for part, figures in words.parts(binary, review.threshold)]
    return Table(("commit", *map(words.label, names), "what"), rows)


def _description(binary: BinaryReview, ranked: RankedStep) -> str:
    authors, found = words.authors(ranked), binary.contents.diffs.get(ranked.index)
    pieces = (
        words.subject(ranked) + (f" ({authors})" if authors else ""),
        _subjects(ranked) if ranked.is_range and ranked.commit_count else "",
        words.environment(ranked),
        f"over the growth limit: {words.excess(ranked)}" if ranked.excesses else "",
        f"accepted: {ranked.accepted}" if ranked.accepted else "",
        symbols_text(found.top) if found else "",
    )
    return " · ".join(filter(None, pieces))


def _subjects(ranked: RankedStep) -> str:
    subjects = [clipped(commit.subject, 60) for commit in ranked.commits[-_SUBJECTS_SHOWN:]]
    return "; ".join(["…"] * (len(ranked.commits) > _SUBJECTS_SHOWN) + subjects)


def _csv(review: Review) -> Table:
    rows: list[Sequence[Cell]] = []
    for binary in review.binaries:
        for each in binary.measures:
            room = (each.limits[0].size, each.limits[0].headroom) if each.limits else (None, None)
            history = binary.history
            rows.append((history.series, history.binary, each.metric, each.old, each.new, each.delta, *room))
    return Table(("series", "binary", "metric", "old", "new", "delta", "limit", "headroom"), rows)
