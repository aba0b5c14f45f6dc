"""Which flags a build is to get, and what became of them."""

import platform
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from footprint.advice.finding import FlagChange
from footprint.binary.elf import EM_AARCH64, EM_X86_64

EDITOR = Path(__file__).with_name("editor.py")
OUT_OF_REACH = "?"  # in place of a toolchain's name
_HOST_MACHINES = {"x86_64": (EM_X86_64,), "aarch64": (EM_AARCH64,)}


@dataclass(frozen=True)
class ToolchainFlags:
    """A change of flags for one toolchain's commands, so that a cross build's host tools are left alone."""

    change: FlagChange
    toolchain: str = (
        ""  # the compilers' prefix or clang's target, such as arm-none-eabi; empty for the host's
    )


@dataclass(frozen=True)
class FlagRequest:
    """What to change in a build's commands. With no changes, it only finds out which toolchains are used."""

    changes: Mapping[str, ToolchainFlags] = field(default_factory=dict)  # by name, in the order to apply them
    essentials: Mapping[str, int] = field(
        default_factory=dict
    )  # what the binary must keep; see advice.essentials
    keep_overflowed: bool = False  # have the linker write a binary that does not fit

    def as_plain_data(self) -> dict[str, object]:
        """Return the request as `editor.CommandEditor` takes it."""
        changes = [
            {
                "name": name,
                "toolchain": flags.toolchain,
                "compile": flags.change.compile,
                "compile_cpp": flags.change.compile_cpp,
                "link": flags.change.link,
                "remove": flags.change.remove,
            }
            for name, flags in self.changes.items()
        ]
        return {"changes": changes, "keep_overflowed": self.keep_overflowed}


class FlagNotes:
    """What `editor.CommandEditor` noted during one build."""

    def __init__(self, notes: Iterable[Sequence[str]]) -> None:
        self._applied: set[tuple[str, str]] = set()
        self._commands: Counter[str] = Counter()  # by toolchain
        self._linked_by: dict[str, str] = {}  # the toolchain, by the output's file name
        for toolchain, kind, *details in notes:
            if kind == "applied":
                self._applied.add((details[0], details[1]))
                continue
            self._commands[toolchain] += 1
            if kind == "link":
                self._linked_by[Path(details[0]).name] = toolchain

    def toolchain_of(self, binary: Path, machine: int | None) -> str:
        """Return the toolchain that linked a binary for this ELF machine.

        For one that was renamed, that is the busiest cross toolchain. It is never the host's for another processor.
        """
        if binary.name in self._linked_by:
            return self._linked_by[binary.name]
        cross = (toolchain for toolchain, _ in self._commands.most_common() if toolchain)
        return next(cross, "" if machine in _HOST_MACHINES.get(platform.machine(), ()) else OUT_OF_REACH)

    def why_not_applied(self, name: str, flags: ToolchainFlags) -> str | None:
        """Return why a change cannot be said to have been tried, or None if it was."""
        change = flags.change
        if not self._commands or flags.toolchain == OUT_OF_REACH:
            return "footprint could not reach the build's compiler, or it is neither GCC nor Clang"
        if flags.toolchain not in self._commands:
            used = " and ".join(toolchain or "the host's" for toolchain in sorted(self._commands))
            wanted = flags.toolchain or "the host's"
            return f"the build's toolchain is {used}, not {wanted}"
        compile_flags = (*change.compile, *change.compile_cpp)
        if compile_flags and (name, "compile") not in self._applied:
            return f"no compilation took {' '.join(compile_flags)}"
        if change.link and (name, "link") not in self._applied:
            return f"no link took {' '.join(change.link)}"
        if not (compile_flags or change.link) and (name, "remove") not in self._applied:
            return f"no command had {' or '.join(change.remove)}"
        return None
