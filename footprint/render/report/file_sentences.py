"""The wording of the report on one binary: its findings, and what it says about the parts that are missing."""

from itertools import zip_longest
from pathlib import Path

from footprint.binary.diff import Diff
from footprint.binary.figures import Source
from footprint.binary.linkmap.advice import how_to_get_map
from footprint.binary.stack.result import EntryKind, StackEntry
from footprint.render.document import Tone, bytes_in_regions, plural, signed
from footprint.render.report.headlines import Headline
from footprint.render.report.sentences import percent
from footprint.render.sources import source_note
from footprint.render.views.stack.phrases import answer
from footprint.review.one_file.result import FilePart, FileReport
from footprint.text.phrases import join_names

_REGIONS_NAMED = 3
_MAPS_WITHOUT_REGIONS = ("lld", "gold", "mold")
_NEARLY_FULL_SHARE = 0.9
_PART_NAMES = {
    FilePart.LAYOUT: "layout by address",
    FilePart.SYMBOLS: "symbol names",
    FilePart.REFERENCES: "chains of references",
    FilePart.STACK: "stack depth",
    FilePart.ADVICE: "advice",
    FilePart.MODELS: "models",
}


def file_names(report: FileReport) -> tuple[str, str | None]:
    """Name the file and its base file, with no more of their folders than tells the two apart."""
    if report.growth is None:
        return report.path.name, None
    new, old = report.path.parts, report.growth.base.parts
    pairs = zip_longest(reversed(new), reversed(old))
    count = next((number for number, (ours, theirs) in enumerate(pairs, 1) if ours != theirs), 1)
    return Path(*new[-count:]).as_posix(), Path(*old[-count:]).as_posix()


def totals(report: FileReport) -> str:
    """Return the totals of GNU size, such as "text 6,120 · data 4 · bss 5,380"."""
    measured = report.measured
    sizes = measured.sizes or measured.estimated
    if sizes is None:
        return ""
    about = "" if measured.sizes else "about "
    return f"text {about}{sizes.text:,} · data {about}{sizes.data:,} · bss {about}{sizes.bss:,}"


def notes(report: FileReport) -> list[str]:
    """Return what a reader must know about the figures."""
    measured = report.measured
    from_map = [] if measured.source is Source.IMAGE else [source_note(measured.source)]
    return [
        *from_map,
        *measured.notes,
        *(() if FilePart.SYMBOLS in report.obstacles else measured.group_notes),
    ]


def omissions(report: FileReport) -> list[str]:
    """Return a sentence for each reason why parts of the report are missing."""
    parts_by_reason: dict[str, list[str]] = {}
    for part, reason in report.obstacles.items():
        parts_by_reason.setdefault(reason, []).append(_PART_NAMES[part])
    sentences = []
    for reason, (*others, last) in parts_by_reason.items():
        parts = f"{', '.join(others)} or {last}" if others else last
        sentences.append(f"No {parts}, because {report.path.name} {reason}.")
    return sentences


def stacks(report: FileReport) -> list[tuple[str, StackEntry]]:
    """Return the main stack and each task's, with what to call them."""
    if report.stack is None:
        return []
    tasks = [entry for entry in report.stack.report.entries if entry.kind is EntryKind.TASK]
    return [("main stack", report.stack.report.main), *((f"task {task.name}", task) for task in tasks)]


def file_headlines(report: FileReport) -> list[Headline]:
    """Return the findings at the top of the page: those of the four that the file allows."""
    found = (_fullest(report), _growth(report), _stack(report), _advice(report))
    return [headline for headline in found if headline]


def _fullest(report: FileReport) -> Headline:
    region, memory = report.fullest_region, report.fuller_memory
    if memory and memory.length:
        return _fullness("Fullest memory", memory.name, used=memory.used, length=memory.length)
    if region is None or region.length is None:
        sizes = bytes_in_regions({each.name: each.used for each in report.regions})
        if not report.layout:
            return Headline("Size", sizes, "")
        remedy = f"{how_to_get_map(report.measured.linker)}, or pass --map or --linker-script"
        if report.has_map or report.measured.linker in _MAPS_WITHOUT_REGIONS:
            remedy = "pass --linker-script with a script that has a MEMORY command"
        return Headline("Size", sizes, f"To see how full the memories are, {remedy}.")
    share = region.value_for_max / region.length
    is_fullest = not any(each.length and each.value_for_max / each.length > share for each in report.regions)
    topic = "Fullest region" if is_fullest else "Fullest region, apart from fixed ones"
    return _fullness(topic, region.name, used=region.value_for_max, length=region.length)


def _fullness(topic: str, name: str, *, used: int, length: int) -> Headline:
    if used > length:
        return Headline(
            topic,
            f"{name} overflows by {used - length:,} B",
            f"It needs {used:,} B and has {length:,} B.",
            "bad",
        )
    detail = f"{length - used:,} B are left of {length:,} B."
    return Headline(topic, f"{name} is {percent(used / length)} full", detail, fullness_tone(used / length))


def fullness_tone(share: float) -> Tone:
    """Return the tone for a memory that is this full."""
    if share > 1:
        return "bad"
    return "warn" if share > _NEARLY_FULL_SHARE else "plain"


def _growth(report: FileReport) -> Headline | None:
    if report.growth is None:
        return None
    topic = f"Since {file_names(report)[1]}"
    if report.growth.comparable_diff is None:
        return Headline(topic, "Regions not compared", _why_not_compared(report.growth.diff), "warn")
    changed = sorted(
        (each for each in report.growth.diff.regions if each.delta), key=lambda each: -abs(each.delta)
    )
    if not changed:
        count = len(report.growth.diff.size_changes)
        return Headline(topic, "No growth", f"{plural(count, 'symbol')} changed size.")
    largest, *others = (f"{signed(region.delta)} B of {region.name}" for region in changed)
    detail = f"Also {join_names(others, _REGIONS_NAMED)}." if others else "No other region changed."
    return Headline(topic, largest, detail)


def _why_not_compared(diff: Diff) -> str:
    changes = [f"{total.name} {signed(total.delta)}" for total in diff.totals if total.name != "total"]
    totals = f"Change in bytes: {', '.join(changes)}. " if changes else ""
    return (
        f"{totals}The two have no region in common. If one lacks its map, pass --map or --base-map, "
        "or --linker-script for both."
    )


def _stack(report: FileReport) -> Headline | None:
    if report.stack is None:
        return None
    severity = ("good", "plain", "warn", "bad")
    label, entry = max(stacks(report), key=lambda stack: severity.index(answer(*stack).tone))
    figures = f"{entry.depth:,} B" if entry.available is None else f"{entry.depth:,} of {entry.available:,} B"
    if not entry.is_bounded:
        figures = f"At least {figures}"
        detail = f"The {label} has no bound; the section Stack says why."
    elif entry.available is None:
        detail = f"The most that the {label} ever holds. Its size is not known."
    elif entry.is_over:
        detail = f"The {label} can overflow by {entry.depth - entry.available:,} B."
    else:
        detail = f"The {label} holds on its deepest path."
    if entry.is_bounded and report.stack.report.notes:
        detail += " Mind the notes under Stack."
    return Headline("Stack depth", figures, detail, answer(label, entry).tone)


def _advice(report: FileReport) -> Headline | None:
    if report.advice is None:
        return None
    topic = "Ways to get bytes back"
    saved = report.advice.estimate_of_all
    if not report.advice.findings or not saved:
        return Headline(topic, "None found", "No rule found anything worth doing.")
    region = max(saved, key=lambda name: saved[name])
    if report.region_in_trouble and saved.get(report.region_in_trouble.name, 0) > 0:
        region = report.region_in_trouble.name
    others = bytes_in_regions({name: size for name, size in saved.items() if name != region})
    detail = f"An estimate, from {plural(len(report.advice.findings), 'finding')}."
    if others != bytes_in_regions({}):
        detail += f" In other regions: {others}."
    return Headline(topic, f"About {saved[region]:,} B of {region}", detail)
