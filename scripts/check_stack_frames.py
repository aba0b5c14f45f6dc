"""Compare footprint's frames with those that the compiler wrote with -fstack-usage.

    python scripts/check_stack_frames.py [--code-alone] [--list] ELF FOLDER [ELF FOLDER ...]

FOLDER is searched for the .su files of the build that gave ELF. footprint itself never reads them. The exit status is
1 if a frame is smaller than the compiler's, if a dynamic one goes unnoticed, or if fewer than 99% agree.

GCC leaves out the argument registers that an Arm function pushes first, to put them beside the arguments on the
stack. Those bytes are real, so footprint counts them, and such frames are counted apart here.
"""

import argparse
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from footprint.binary.dwarf.call_frames import CallFrames, rule_at
from footprint.binary.elf import EM_ARM, STT_FUNC
from footprint.binary.image import ReadOptions, open_program
from footprint.binary.names import split_name
from footprint.binary.references.graph import ReferenceGraph
from footprint.binary.stack.function import FunctionCode, Transfer
from footprint.binary.stack.program import Program
from footprint.binary.stack.walker import FunctionWalks

EQUAL, PUSHED_ARGUMENTS, LARGER, SMALLER = "equal", "with pushed arguments", "larger", "smaller"
UNKNOWN, DYNAMIC, MISSED_DYNAMIC, AMBIGUOUS = "not known", "dynamic", "dynamic but missed", "name not unique"
UNDER_BOUND = "below GCC's upper bound"  # it adds up arrays that are never there at the same time
CONSTANT_ARRAY = "dynamic only in name"  # the length is a constant that -O0 does not fold
STATIC = (EQUAL, PUSHED_ARGUMENTS, LARGER, SMALLER, UNKNOWN)
CALL_EQUAL, CALL_DEEPER, CALL_SHALLOWER = "calls equal", "calls deeper", "calls shallower"
FAULTS = (SMALLER, MISSED_DYNAMIC, CALL_SHALLOWER)
ARGUMENT_REGISTER_BYTES = 16
THUNKS = ("_ZTh", "_ZTv", "_ZTc")  # GCC writes these by itself, and gives them no line
GOAL = 0.99


class Usage(NamedTuple):
    """One line of a .su file."""

    frame: int
    kind: str  # static, dynamic, or "dynamic,bounded" if the frame is only an upper bound
    source: str


UNMATCHED = Usage(-1, "", "")


def plain_name(name: str) -> str:
    """Reduce a symbol or a C++ signature to what both have: `int a::f<T>(T) [with T = int]` gives `f`."""
    name = re.sub(r"<lambda\(.*>$", "operator()", name) if " [with " not in name else name
    name = re.sub(r"operator\W+(?=\()", "operator", name.partition(" [with ")[0])
    while (shorter := re.sub(r"<[^<>]*>|\([^()]*\)|\{[^{}]*\}", "", name)) != name:
        name = shorter
    words = [word for word in re.findall(r"[~\w.$]+", name) if word not in ("const", "volatile")]
    return words[-1].partition(".")[0] if words else name


def clone_kinds(name: str) -> str:
    """Return `.part.isra` for `f.part.0.isra.0`. A .su file has only some of the numbers."""
    return "".join(re.findall(r"\.(?:part|isra|constprop)", name))


def key_of_symbol(symbol: str) -> str:
    return plain_name(split_name(symbol)[0]) + clone_kinds(symbol)


def read_usage(folder: Path) -> dict[str, set[Usage]]:
    """Return the lines by linked name where an object file tells it, and else by `key_of_symbol`.

    The lines have no linked names, but overloads and templates are in the same order as in the object file.
    """
    usage: dict[str, set[Usage]] = defaultdict(set)
    for path in folder.rglob("*.su"):
        lines: dict[str, list[Usage]] = defaultdict(list)
        for line in path.read_text().splitlines():
            place, frame, kind = line.rsplit("\t", 2)
            source, *_, name = re.split(r"(?::\d+)+:", place, maxsplit=1)
            key = key_of_symbol(name) if name.startswith("_Z") else plain_name(name) + clone_kinds(name)
            lines[key].append(Usage(int(frame), kind, Path(source).name))
        symbols = symbols_of_object(path, set(lines)) if lines else {}
        for key, entries in lines.items() if not symbols else ():
            usage[key].update(entries)
        for key, names in symbols.items():
            if len(names) == len(lines[key]):
                for name, entry in zip(names, lines[key], strict=True):
                    usage[name].add(entry)
            elif lines[key]:  # GCC cuts a signature at its last dot, so some lines have lost their names
                usage.update({name: {UNMATCHED} for name in names if name not in usage})
    return usage


def symbols_of_object(usage_file: Path, keys: set[str]) -> dict[str, list[str]]:
    """Return the functions of the object file beside a .su file, in order and by `key_of_symbol`."""
    symbols: dict[str, list[str]] = defaultdict(list)
    for path in (usage_file.with_suffix(".o"), usage_file.with_suffix(".obj")):
        elf = open_program(path, ReadOptions()).elf if path.exists() else None
        defined = [each for each in elf.symbols if each.type == STT_FUNC and each.section > 0] if elf else []
        defined.sort(key=lambda each: key_of_symbol(each.name) in keys)  # of aliases, the last one counts
        for _, name in sorted({(each.section, each.address): each.name for each in defined}.items()):
            if ".cold" not in name and not name.startswith(THUNKS):
                symbols[key_of_symbol(name)].append(name)
    return symbols


def judge_frame(program: Program, code: FunctionCode, entries: set[Usage]) -> str:
    if len({entry[:2] for entry in entries}) > 1 or UNMATCHED in entries:
        return AMBIGUOUS
    frame, kind, _ = next(iter(entries))
    if kind == "dynamic":
        if code.problems:
            return DYNAMIC
        return CONSTANT_ARRAY if code.frame > frame else MISSED_DYNAMIC
    if code.problems:
        return UNKNOWN
    if kind != "static" and code.frame < frame:
        return UNDER_BOUND
    if code.frame <= frame:
        return EQUAL if code.frame == frame else SMALLER
    return PUSHED_ARGUMENTS if code.frame - frame == pushed_arguments(program, code.address) else LARGER


def pushed_arguments(program: Program, address: int) -> int:
    """Return the room for argument registers that an Arm function makes before it saves any other."""
    listing = program.listing_at(address)
    if program.elf.machine != EM_ARM or listing is None:
        return 0
    for index in listing.landmarks:
        if change := listing.step(index).stack_change:
            is_for_arguments = re.fullmatch(
                r"\{(r[0-2], )*r3\}|sp, (sp, )?#\w+", listing.instructions[index][3]
            )
            return -change if is_for_arguments and -change <= ARGUMENT_REGISTER_BYTES else 0
    return 0


def judge_calls(program: Program, code: FunctionCode, stated: CallFrames) -> Iterator[tuple[str, str]]:
    """Compare the depth at each call and tail call with the call-frame information, where that gives it."""
    piece, processor = program.piece_at(code.address), program.processor
    rules = stated.rules(code.address, piece.end) if piece else []
    has_epilogues = any(
        later.offset < earlier.offset for earlier, later in pairwise(rules)
    )  # not from Clang 19
    for site in code.calls.values():
        if site.transfer is Transfer.JUMP and not has_epilogues and any(rule.offset for rule in rules):
            continue
        rule = rule_at(rules, site.address) if piece and site.address < piece.end else None
        if (
            rule
            and rule.register == processor.dwarf_stack_pointer
            and site.transfer is not Transfer.AFTER_LAST_CALL
        ):
            depth = rule.offset - (processor.return_address_size if site.transfer is Transfer.JUMP else 0)
            verdict = (
                CALL_EQUAL if site.depth == depth else CALL_DEEPER if site.depth > depth else CALL_SHALLOWER
            )
            yield verdict, f"{site.depth} at {site.address:#x}, stated {depth}"


def compare(elf: Path, folder: Path, *, code_alone: bool) -> Iterator[tuple[str, str]]:
    """Yield a verdict and its details for each function that the compiler reports on."""
    image = open_program(elf, ReadOptions())
    program = Program(image, ReferenceGraph(image, keep_instructions=True))
    stated = CallFrames(program.elf)
    if code_alone:
        program.call_frames.rules = lambda start, end: []  # type: ignore[method-assign]
    walks, usage = FunctionWalks(program), read_usage(folder)
    for address, owner in program.functions.items():
        symbols = [name for name in program.names_at.get(address, ()) if not name.startswith(THUNKS)]
        for names in (symbols, map(key_of_symbol, symbols)):
            if entries := {entry for name in names for entry in usage.get(name, ())}:
                break
        else:
            continue
        entries = {entry for entry in entries if entry.source == Path(owner.file or "").name} or entries
        code = walks.of(address)
        problems = "".join(f", {cause} at {place:#x}" for cause, place in code.problems.items())
        figures = sorted({entry.frame for entry in entries})
        yield judge_frame(program, code, entries), f"{symbols[0]}: {code.frame}, compiler {figures}{problems}"
        if code_alone:
            yield from (
                (verdict, f"{symbols[0]}: {text}") for verdict, text in judge_calls(program, code, stated)
            )


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("paths", nargs="+", type=Path, metavar="ELF FOLDER")
    parser.add_argument(
        "--code-alone",
        action="store_true",
        help="hide the call-frame information from footprint, and check the depth at each call against it",
    )
    parser.add_argument("--list", action="store_true", help="name each function that differs")
    options = parser.parse_args()
    if len(options.paths) % 2:
        parser.error("give a folder after each ELF file")

    total: Counter[str] = Counter()
    for elf, folder in zip(options.paths[::2], options.paths[1::2], strict=True):
        verdicts = list(compare(elf, folder, code_alone=options.code_alone))
        counts = Counter(verdict for verdict, _ in verdicts)
        total += counts
        print(f"{elf}: " + ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common()))
        for verdict, details in sorted(verdicts):
            is_expected = verdict in (EQUAL, PUSHED_ARGUMENTS, DYNAMIC, AMBIGUOUS, CALL_EQUAL)
            if verdict in FAULTS or (options.list and not is_expected):
                print(f"  {verdict}: {details}")
    static = sum(total[verdict] for verdict in STATIC)
    if not static:
        parser.error("no .su file names a function of these programs")
    share = (total[EQUAL] + total[PUSHED_ARGUMENTS]) / static
    print("in all: " + ", ".join(f"{count} {verdict}" for verdict, count in total.most_common()))
    print(f"of {static} static frames, {total[EQUAL] / static:.2%} are equal and {share:.2%} agree")
    return int(share < GOAL or any(total[verdict] for verdict in FAULTS))


if __name__ == "__main__":
    sys.exit(main())
