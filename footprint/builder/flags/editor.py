"""Changing the flags of one command, if it runs a compiler or a linker.

The tracer loads this file, and the wrappers on PATH run it as a script, so it imports nothing of footprint.

A command is changed where it is first seen: for `ccache gcc ...` that is ccache, which so hashes the flags that are
really used. Nothing that such a command starts may be changed again.
"""

import json
import os
import re
import shlex
import sys
from collections.abc import Mapping, Sequence
from typing import Any

TOOL = re.compile(
    r"(?P<cross_prefix>.+-)?(?P<tool>cc|c\+\+|gcc|g\+\+|clang|clang\+\+|ld(?:\.\w+)?)(?:-[\d.]+)?"
)
_LAUNCHERS = ("ccache", "sccache", "distcc", "icecc", "buildcache")
_HOST = re.compile(
    rf"{os.uname().machine if os.name == 'posix' else ''}-(?:\w+-)?(?:linux(?:-gnu|-musl)?|darwin.*)"
)
# What a build system compiles to learn about the compiler. The project's own flags do not reach these either.
_PROBE = re.compile(r"CMake\w+Compiler(?:Id|ABI)|\bcmTC_|\bconftest\.|meson-private/|^/dev/null$")
_LANGUAGES = {
    ".c": "c",
    ".i": "c",
    **dict.fromkeys((".cc", ".cp", ".cpp", ".cxx", ".c++", ".C", ".ii"), "c++"),
}
_OPTIONS_WITH_VALUE = frozenset(
    "-o -x -u -e -T -L -I -D -U -MF -MT -MQ -include -imacros -isystem -iquote -idirafter -target -Xlinker "  # noqa: SIM905
    "-Xassembler -Xclang -Xpreprocessor --param --sysroot -isysroot -specs --specs".split()
)
_STOPS_BEFORE_LINKING = frozenset(("-c", "-S", "-E", "-M", "-MM", "-fsyntax-only"))
_MAKES_NO_CODE = frozenset(("-E", "-M", "-MM", "-fsyntax-only"))
_SPELLINGS = {"--undefined": "-u", "-specs": "--specs", "-gc-sections": "--gc-sections"}


class CommandEditor:
    """Applies a request to commands, and notes what it did. `FlagRequest.as_plain_data` makes the request.

    Each note is [toolchain, "compile" or "link", the output file] for a command that makes code, or
    [toolchain, "applied", the change's name, "compile", "link" or "remove"].
    """

    def __init__(self, request: Mapping[str, Any]) -> None:
        self._request = request
        self.notes: list[list[str]] = []

    def edit(self, command: Sequence[str], folder: str) -> list[str] | None:
        """Return the command to run instead, or None if it is neither a compiler, a linker nor their launcher."""
        start = 0
        while start < len(command) and os.path.basename(command[start]) in _LAUNCHERS:
            start += 1
        tool = TOOL.fullmatch(os.path.basename(command[start])) if start < len(command) else None
        if tool is None:
            # A cache in front of an unknown script would file that script's objects under the old flags.
            return list(command) if start else None
        program, given = list(command[: start + 1]), list(command[start + 1 :])
        step = _Step(tool, _with_response_files(given, folder))
        if not step.inputs or any(map(_PROBE.search, step.inputs)):
            return list(command)
        if step.links or step.makes_code:
            self.notes.append([step.toolchain, "link" if step.links else "compile", step.output])

        kept, added = step.arguments, []
        for change in self._request["changes"]:
            if change["toolchain"] == step.toolchain and (step.languages or step.links):
                shorter = _without(kept, change["remove"], is_linker=step.is_linker)
                compile_flags, link_flags = step.additions(change)
                parts = {"remove": shorter != kept, "compile": compile_flags, "link": link_flags}
                kept = shorter
                added += [*compile_flags, *link_flags]
                if step.links or step.makes_code:
                    self.notes += [
                        [step.toolchain, "applied", change["name"], part] for part in parts if parts[part]
                    ]
        if step.links and self._request["keep_overflowed"]:
            added.append("--noinhibit-exec" if step.is_linker else "-Wl,--noinhibit-exec")
        return [*program, *(given if kept == step.arguments else kept), *_without_repeated_specs(added, kept)]


class _Step:
    """What one run of a compiler or a linker does."""

    def __init__(self, tool: re.Match[str], arguments: list[str]) -> None:
        self.arguments = arguments
        self.is_linker = tool["tool"].startswith("ld")
        self.inputs: list[str] = []
        self.languages: set[str] = set()  # of C and C++; assembly takes no flags
        self.output = "a.out"
        triple, language = (tool["cross_prefix"] or "").removesuffix("-"), "none"
        options = set()
        remaining = iter(arguments)
        for argument in remaining:
            if argument in _OPTIONS_WITH_VALUE and not (self.is_linker and argument == "-x"):
                argument += next(remaining, "")
            if argument.startswith("-o"):
                self.output = argument[2:]
            elif argument.startswith("-x"):
                language = argument[2:].removesuffix("-header")
            elif argument.startswith(("--target=", "-target")):
                triple = argument.removeprefix("--target=").removeprefix("-target")
            elif argument.startswith("-"):
                options.add(argument)
            else:
                self.inputs.append(argument)
                by_suffix = _LANGUAGES.get(os.path.splitext(argument)[1], "")
                if by_suffix and tool["tool"].endswith("++"):
                    by_suffix = "c++"
                self.languages |= {by_suffix if language == "none" else language} & {"c", "c++"}
        self.toolchain = "" if _HOST.fullmatch(triple) else triple
        self.makes_code = bool(self.languages) and options.isdisjoint(_MAKES_NO_CODE)
        is_partial_link = not options.isdisjoint(("-r", "-Wl,-r", "--relocatable", "-Wl,--relocatable"))
        self.links = not is_partial_link and (self.is_linker or options.isdisjoint(_STOPS_BEFORE_LINKING))

    def additions(self, change: Mapping[str, Any]) -> tuple[list[str], list[str]]:
        """Return the flags that a change adds to this command, for compiling and for linking."""
        compile_flags = list(change["compile"]) if self.languages else []
        if "c++" in self.languages:
            compile_flags += change["compile_cpp"]
        link_flags = list(change["link"]) if self.links else []
        if self.is_linker:  # it has no way to take --specs or -flto
            takes_all = all(flag.startswith("-Wl,") for flag in link_flags)
            link_flags = [word for flag in link_flags for word in flag.split(",")[1:]] if takes_all else []
        return compile_flags, link_flags


def _with_response_files(arguments: Sequence[str], folder: str) -> list[str]:
    expanded = []
    for argument in arguments:
        words = [argument]
        if argument.startswith("@"):
            try:
                with open(os.path.join(folder, argument[1:]), errors="surrogateescape") as file:
                    words = shlex.split(file.read())
            except (OSError, ValueError):
                pass  # the compiler will say so
        expanded += words
    return expanded


def _without(arguments: list[str], unwanted: Sequence[str], *, is_linker: bool) -> list[str]:
    """Take flags out however they are spelt: `-u X` is also -uX, -Wl,-u,X and -Wl,--undefined=X."""
    if not unwanted:
        return arguments
    keys = {_key(flag.removeprefix("-Wl,").replace(",", " ").split()) for flag in unwanted}
    kept = []
    for argument in _without_words(arguments, keys):
        if argument.startswith("-Wl,") and not is_linker:
            if words := _without_words(argument.split(",")[1:], keys):
                kept.append(",".join(["-Wl", *words]))
        else:
            kept.append(argument)
    return kept


def _without_words(words: Sequence[str], keys: set[str]) -> list[str]:
    kept, index = [], 0
    while index < len(words):
        if _key(words[index : index + 1]) in keys:
            index += 1
        elif words[index] != "-Xlinker" and _key(words[index : index + 2]) in keys:
            index += 2
        else:
            kept.append(words[index])
            index += 1
    return kept


def _key(words: Sequence[str]) -> str:
    words = [word.removeprefix("-Wl,") for word in words]
    option, _, value = words[0].partition("=")
    return "".join([_SPELLINGS.get(option, option), value, *words[1:]])


def _without_repeated_specs(added: Sequence[str], present: Sequence[str]) -> list[str]:
    """GCC refuses to read a specs file twice."""
    seen = {_key(present[index : index + count]) for index in range(len(present)) for count in (1, 2)}
    flags = []
    for flag in added:
        key = _key([flag])
        if not (key.startswith("--specs") and key in seen):
            flags.append(flag)
            seen.add(key)
    return flags


def _print_shell_commands(folder: str, command: Sequence[str]) -> None:
    """For a wrapper in `folder`: print the commands that add the notes to a file, and run the real program."""
    with open(os.path.join(folder, "request.json")) as file:
        editor = CommandEditor(json.load(file))
    edited = editor.edit(command, os.getcwd()) or command
    search_path = os.pathsep.join(entry for entry in os.environ["PATH"].split(os.pathsep) if entry != folder)
    script = (
        f"printf '%s\\n' {shlex.quote(json.dumps(editor.notes))} >>{shlex.quote(os.path.join(folder, 'notes'))}\n"
        f"PATH={shlex.quote(search_path)} exec {shlex.join(edited)}\n"
    )
    sys.stdout.buffer.write(os.fsencode(script))


if __name__ == "__main__":
    _print_shell_commands(sys.argv[1], sys.argv[2:])
