"""Running the rules on one binary."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from footprint.advice.evidence.lines import with_lines
from footprint.advice.finding import Finding
from footprint.advice.rules import all_rules, stack_size
from footprint.advice.savings import together
from footprint.advice.subject import Subject
from footprint.binary.elf import ET_REL
from footprint.binary.figures import Region
from footprint.binary.image import Image
from footprint.binary.references.graph import ReferenceGraph, can_build_graph
from footprint.binary.side_by_side import run_both
from footprint.errors import InputError, did_you_mean

# A finding is worth an engineer's time if it saves this much of a region, and this share of what the region holds.
_SMALLEST_SAVING = 64
_SMALLEST_SHARE = 0.002
_ALWAYS_WORTH_IT = 512
_NODES_FOR_TWO_CORES = 2000


@dataclass(frozen=True)
class Advice:
    """The findings for one binary, largest first."""

    findings: tuple[Finding, ...]
    regions: tuple[Region, ...]
    unchecked: tuple[str, ...] = ()  # what the file lacks for some rules: "map" or "debug data"

    @property
    def estimate_of_all(self) -> dict[str, int]:
        """The bytes that all findings would save in each region, with those that several remove counted once."""
        return together(finding.saving for finding in self.findings).by_region


def find_obstacle(image: Image) -> str | None:
    """Return why there can be no advice on a binary, as the rest of a sentence about it, or None if there can."""
    if image.elf is None:
        return "has no code; give the linked ELF file"
    if image.elf.type == ET_REL:
        return "is an object file, in which nothing is kept or dropped yet; give a linked one"
    if not can_build_graph(image.elf):
        return "is for a processor whose code footprint cannot read; link with -Wl,--emit-relocs"
    if all(piece.owner.is_label for piece in image.pieces):
        return "has no symbols; give the unstripped file, or --debug-file"
    return None


def advise_image(
    image: Image,
    graph: ReferenceGraph | None = None,
    *,
    build_system: str | None = None,
    ignore: Sequence[str] = (),
    arena_used: int | None = None,
) -> Advice:
    """Return what is worth doing. Each of `ignore` is a rule's name, or RULE:SYMBOL."""
    if obstacle := find_obstacle(image):
        raise InputError(f"{image.name}: {obstacle}")
    ignored_rules, ignored_symbols = parse_ignore(ignore)
    graph = graph or image.graph or ReferenceGraph(image, keep_instructions=True)
    subject = Subject(
        image,
        graph,
        build_system=build_system,
        ignored_rules=ignored_rules,
        ignored_symbols=ignored_symbols,
        arena_used=arena_used,
    )
    findings = _run_rules(subject)
    findings.sort(key=lambda finding: (-finding.saving.total, finding.rule, finding.summary))
    findings = with_lines(subject, findings)
    has_debug_data = subject.elf.has_dwarf or subject.elf.debug_file is not None
    lacks = {"map": image.link_map is None, "debug data": not has_debug_data}
    return Advice(tuple(findings), image.regions, unchecked=tuple(name for name in lacks if lacks[name]))


def _run_rules(subject: Subject) -> list[Finding]:
    """In a large program the stack's rule takes as long as all others together, so it gets a core of its own."""

    def run(names: Sequence[str]) -> list[Finding]:
        findings = (
            finding for name in names if subject.is_wanted(name) for finding in all_rules()[name](subject)
        )
        return [finding for finding in findings if _is_worth_doing(finding, subject.image.regions)]

    if len(subject.nodes) < _NODES_FOR_TWO_CORES:
        return run(list(all_rules()))
    others = [name for name in all_rules() if name != stack_size.NAME]
    of_stack, of_others = run_both(lambda: run([stack_size.NAME]), lambda: run(others))
    return of_stack + of_others


def parse_ignore(ignore: Sequence[str]) -> tuple[set[str], dict[str, list[str]]]:
    """Return the rules that are ignored, and the patterns of the symbols that each other rule leaves out."""
    rules, symbols = set(), defaultdict(list)
    for entry in ignore:
        rule, _, symbol = entry.partition(":")
        if rule not in all_rules():
            raise InputError(
                f"advise.ignore: there is no rule {rule!r}{did_you_mean(rule, list(all_rules()))}"
            )
        if symbol:
            symbols[rule].append(symbol)
        else:
            rules.add(rule)
    return rules, symbols


def _is_worth_doing(finding: Finding, regions: Sequence[Region]) -> bool:
    saved = finding.saving.by_region
    return any(
        saved.get(region.name, 0)
        >= min(max(_SMALLEST_SAVING, _SMALLEST_SHARE * region.value_for_growth), _ALWAYS_WORTH_IT)
        for region in regions
    )
