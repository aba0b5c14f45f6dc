"""Files that are compiled for speed, or not optimised at all."""

from collections import defaultdict
from collections.abc import Iterator

from footprint.advice.evidence.code_style import levels_from_code
from footprint.advice.evidence.compiler_flags import CompilerFlags, optimisation_level
from footprint.advice.evidence.processor import is_from_llvm, is_thumb_1
from footprint.advice.finding import Finding, FlagChange, Place
from footprint.advice.fixes import describe_flags
from footprint.advice.savings import Saving
from footprint.advice.subject import Subject
from footprint.binary.elf import EM_AVR, EM_RISCV, EM_X86_64, Elf

NAME = "optimisation"

# The share of the code that -Os saved on real projects, from -O0 and from -O2. -O3 adds to the second.
_LLVM, _GCC_THUMB_2, _GCC_X86, _GCC_SMALL = (0.39, 0.30), (0.55, 0.22), (0.48, 0.26), (0.55, 0.13)
_MORE_AT_O3 = 0.09
_SMALLEST_SAVING = 128
_SMALLEST_SAMPLE = 2048

_CHANGE = FlagChange(
    compile=("-Os",),
    sdk_settings={
        "zephyr": "CONFIG_SIZE_OPTIMIZATIONS=y",
        "esp-idf": "CONFIG_COMPILER_OPTIMIZATION_SIZE=y",
        "pico-sdk": "cmake -DCMAKE_BUILD_TYPE=MinSizeRel",
        "riot": "CFLAGS_OPT = -Os",
        "cargo": 'Build with --release, and in Cargo.toml:\n[profile.release]\nopt-level = "s"',
    },
)
_FOR_TFLM = (
    "make CORE_OPTIMIZATION_LEVEL=-Os KERNEL_OPTIMIZATION_LEVEL=-Os THIRD_PARTY_KERNEL_OPTIMIZATION_LEVEL=-Os"
)


def find(subject: Subject) -> Iterator[Finding]:
    """Recorded flags decide. Only where there are none does the code."""
    flags = CompilerFlags(subject)
    recorded = {node: flags.of(node) for node in subject.own_functions}
    levels = levels_from_code(subject, [node for node, known in recorded.items() if not known])
    levels |= {node: optimisation_level(known) for node, known in recorded.items() if known}
    shares = _shares(subject.elf)
    levels = {
        node: level
        for node, level in levels.items()
        if level in shares and not subject.is_ignored(NAME, node)
    }
    saved = {node: subject.size(node) * shares[level] for node, level in levels.items()}
    if sum(saved.values()) < _SMALLEST_SAVING:
        return
    found = " or ".join(sorted(set(levels.values())))
    source = "is compiled with" if all(recorded[node] for node in levels) else "looks compiled with"
    yield Finding(
        rule=NAME,
        summary=f"{sum(map(subject.size, levels)):,} B of code {source} {found}; the estimate for -Os is rough.",
        fix=_fix(subject, levels, found),
        to_check="that the code is still fast enough, and that no delay loop or missing volatile relies on the level",
        saving=_saving(subject, saved),
        places=_places(subject, saved, levels),
        flags=_CHANGE,
    )


def _shares(elf: Elf) -> dict[str, float]:
    """GCC has less to trade for speed on the smallest processors."""
    if is_from_llvm(elf):
        at_0, at_2 = _LLVM
    elif elf.machine in (EM_AVR, EM_RISCV) or is_thumb_1(elf):
        at_0, at_2 = _GCC_SMALL
    else:
        at_0, at_2 = _GCC_X86 if elf.machine == EM_X86_64 else _GCC_THUMB_2
    return {"-O0": at_0, "-O2": at_2, "-O3": at_2 + _MORE_AT_O3, "-Ofast": at_2 + _MORE_AT_O3}


def _saving(subject: Subject, saved: dict[int, float]) -> Saving:
    """The few functions that are copied to RAM are too small a sample for a rough share."""
    shares = subject.shrinking(saved).shares
    kinds = {stretch: subject.region_kind(stretch.region) for stretch in shares}
    in_ram = sum(stretch.size for stretch in shares if kinds[stretch] == "ram")
    if in_ram >= _SMALLEST_SAMPLE or set(kinds.values()) == {"ram"}:
        return Saving(shares)
    return Saving({stretch: share for stretch, share in shares.items() if kinds[stretch] != "ram"})


def _fix(subject: Subject, levels: dict[int, str], found: str) -> str:
    """The last -O flag counts, and a build system often puts its own after the user's."""
    objects = (subject.nodes[node].owner.object or "" for node in levels)
    if subject.build_system == "tflm" or all("libtensorflow-microlite.a" in name for name in objects):
        return _FOR_TFLM
    if subject.sdk in _CHANGE.sdk_settings:
        return describe_flags(subject, _CHANGE)
    return (
        f"{describe_flags(subject, _CHANGE)}\nThe last -O flag counts, so take out any {found} that follows."
    )


def _places(subject: Subject, saved: dict[int, float], levels: dict[int, str]) -> tuple[Place, ...]:
    """Each file is shown by its largest function."""
    files: dict[str | None, list[int]] = defaultdict(list)
    for node in sorted(saved, key=subject.size, reverse=True):
        files[subject.nodes[node].owner.file].append(node)
    places = [
        subject.place(
            nodes[0],
            round(sum(saved[node] for node in nodes)),
            levels[nodes[0]] + (f", with {len(nodes) - 1} more of its file" if nodes[1:] else ""),
        )
        for nodes in files.values()
    ]
    return tuple(sorted(places, key=lambda place: -(place.size or 0)))
