"""A change of compiler and linker flags, in the words of the project's build system."""

from collections.abc import Iterator, Sequence

from footprint.advice.finding import FlagChange
from footprint.advice.subject import Subject


def describe_flags(subject: Subject, change: FlagChange) -> str:
    """Return the lines that make a change. An SDK's own setting comes first, since the SDK would override a flag."""
    if subject.sdk and subject.sdk in change.sdk_settings:
        return change.sdk_settings[subject.sdk]
    return word_flags(_build_system(subject), change)


def word_flags(build_system: str | None, change: FlagChange) -> str:
    """Return the lines that make a change in a build system, which is given by the name of its preset."""
    lines = [f"Take {flag} out of the flags." for flag in change.remove]
    if change.compile or change.compile_cpp or change.link:
        lines += _WORDINGS.get(build_system or "make", _for_make)(change)
    return "\n".join(lines)


def _build_system(subject: Subject) -> str | None:
    """CMake keeps its objects in folders that a map names, so it is known even with no configuration."""
    if subject.sdk in ("zephyr", "esp-idf", "pico-sdk") and subject.build_system != "platformio":
        return "cmake"
    link_map = subject.image.link_map
    if subject.build_system is None and link_map and any("CMakeFiles" in name for name in link_map.objects):
        return "cmake"
    return subject.build_system


def _for_make(change: FlagChange) -> Iterator[str]:
    if change.compile:
        yield f"CFLAGS += {' '.join(change.compile)}"
    if change.compile or change.compile_cpp:
        yield f"CXXFLAGS += {' '.join([*change.compile, *change.compile_cpp])}"
    if change.link:
        yield f"LDFLAGS += {' '.join(change.link)}"


def _for_cmake(change: FlagChange) -> Iterator[str]:
    for_cpp = [f"$<$<COMPILE_LANGUAGE:CXX>:{flag}>" for flag in change.compile_cpp]
    if change.compile or for_cpp:
        yield f"add_compile_options({' '.join([*change.compile, *for_cpp])})"
    if change.link:
        yield f"add_link_options({' '.join(change.link)})"


def _for_meson(change: FlagChange) -> Iterator[str]:
    def quoted(flags: Sequence[str]) -> str:
        return ", ".join(f"'{flag}'" for flag in flags)

    if change.compile:
        yield f"add_project_arguments({quoted(change.compile)}, language: ['c', 'cpp'])"
    if change.compile_cpp:
        yield f"add_project_arguments({quoted(change.compile_cpp)}, language: 'cpp')"
    if change.link:
        yield f"add_project_link_arguments({quoted(change.link)}, language: ['c', 'cpp'])"


def _for_platformio(change: FlagChange) -> Iterator[str]:
    """Of the linker's flags, `build_flags` passes on only those that start with -Wl."""
    flags = [*change.compile, *change.compile_cpp, *(flag for flag in change.link if flag.startswith("-Wl,"))]
    if flags:
        yield f"build_flags = {' '.join(flags)}"
    if others := [flag for flag in change.link if not flag.startswith("-Wl,")]:
        yield f"env.Append(LINKFLAGS={others})  # in one of extra_scripts"


_WORDINGS = {
    "cmake": _for_cmake,
    "zephyr": _for_cmake,
    "esp-idf": _for_cmake,
    "meson": _for_meson,
    "platformio": _for_platformio,
}
