"""Files that are compiled for speed, or not optimised at all."""

from collections import defaultdict
from collections.abc import Iterator

from footprint.advice.evidence.code_style import levels_from_code
from footprint.advice.evidence.compiler_flags import CompilerFlags, optimisation_level
from footprint.advice.evidence.processor import is_thumb_1
from footprint.advice.finding import Finding, FlagChange, Place
from footprint.advice.fixes import describe_flags
from footprint.advice.subject import Subject
from footprint.binary.elf import EM_AVR

NAME = "optimisation"

# The share of the code that -Os saved on real projects. GCC has less to trade for speed on the smallest processors.
_SHARES = {"-O0": 0.55, "-O2": 0.22, "-O3": 0.30, "-Ofast": 0.30}
_SHARES_WHEN_SMALL = {"-O0": 0.55, "-O2": 0.13, "-O3": 0.22, "-Ofast": 0.22}
_SMALLEST_SAVING = 256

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
    is_small = subject.elf.machine == EM_AVR or is_thumb_1(subject.elf)
    shares = _SHARES_WHEN_SMALL if is_small else _SHARES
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
        saving=subject.shrinking(saved),
        places=_places(subject, saved, levels),
        flags=_CHANGE,
    )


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
