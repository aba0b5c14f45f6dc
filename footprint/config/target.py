"""A target: one way to build the project, with its preset and the command line's choices applied.

`Settings.target` makes a `Target`, and `builder` runs its commands after filling in their placeholders with
`expand`. The checks on names are here too, because a target's and a binary's name become file names in the store.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from footprint.config.rules import BinaryRules
from footprint.errors import InputError

Command = tuple[str, ...]
Placeholders = Mapping[str, str | Sequence[str] | None]

_LONGEST_FILE_NAME = 200
_DEFAULT_TIMEOUT_SECONDS = 2 * 3600
_VARIABLE_NAME = re.compile(r"[A-Za-z_][\w.:-]*", re.ASCII)
_PLACEHOLDER = re.compile(r"(?<!\$)\{(\w+)\}")  # ${NAME} belongs to the user's own shell


def validate_name(name: str, kind: str) -> str:
    """Return the name if it is safe as a file name in the data folder. `kind` says in an error what it names."""
    has_slash = "/" in name or "\\" in name
    if not name or has_slash or name.startswith((".", "-")) or not name.isprintable():
        raise InputError(f"{name!r} cannot be a {kind} name: use no slash, and no dot or dash at the start")
    if len(name.encode()) > _LONGEST_FILE_NAME:
        raise InputError(f"the {kind} name {name[:40]}… is longer than {_LONGEST_FILE_NAME} bytes")
    return name


def validate_variables(variables: Mapping[str, str]) -> dict[str, str]:
    """Return a copy of the variables, if each can be passed to a command and put in its environment."""
    for name, value in variables.items():
        if not _VARIABLE_NAME.fullmatch(name):
            raise InputError(f"{name!r} cannot be a variable's name: use letters, digits and underscores")
        if "\0" in value:
            raise InputError(f"the value of {name} holds a NUL character")
    return dict(variables)


@dataclass(frozen=True)
class Target:
    """All that is needed to build and measure one configuration. Most fields are keys of `[targets.NAME]`."""

    name: str
    preset: str | None = None
    arch: str | None = None
    build_type: str | None = None
    folder: str = "."  # where the build system's main file is
    build: tuple[Command, ...] = ()  # empty if something else builds it, and `log` records it
    options: tuple[str, ...] = ()  # further arguments, for {options}
    runs_in_folder: bool = False  # the build commands run in `folder`, not at the root
    writes_in_sources: bool = False  # the preset's tool is known to
    tool_variables: tuple[
        str, ...
    ] = ()  # those of the shell that the preset's tools read; a name may end in *
    binaries: Mapping[str, str] = field(default_factory=dict)  # each one's path, by its name
    vars: Mapping[str, str] = field(default_factory=dict)  # build variables
    series_vars: Mapping[str, str] = field(default_factory=dict)  # those of `vars` that came from --var
    env: Mapping[str, str] = field(default_factory=dict)  # environment variables
    toolchain: tuple[str, ...] = ("cc",)  # the compilers to ask for their versions
    downloaded_compilers: tuple[str, ...] = ()  # the paths of compilers that the build itself downloads
    setup: tuple[Command, ...] = ()  # run in a private checkout before its build
    submodules: tuple[str, ...] | None = None  # those that builds get; None for the initialised ones
    keep: tuple[str, ...] = ()  # paths, such as downloads, that private checkouts reuse
    pins: tuple[str, ...] = ()  # patterns for the files that must be unchanged for `keep` to be reused
    pins_name_variables: bool = False  # only a variable that its pin files name can choose a download
    ignore: tuple[str, ...] = ()  # patterns for the files that no build reads
    run: Command = ()  # its output gives the arena and the ticks
    trials: int = 1  # how often to run it
    timeout: float = _DEFAULT_TIMEOUT_SECONDS  # for the setup, for the build and for each run
    ccache: str = "path"  # how the build reaches ccache: "path", "launcher" or "off"
    can_lean: bool = False  # the build honours FOOTPRINT_LEAN
    linker_script: str | None = None
    rules: BinaryRules = field(default_factory=BinaryRules)

    @property
    def series(self) -> str:
        """Return the name of this target's folder in the store, such as board_cortex-m4_release+OPT=-Os.

        Each --var is part of the name, so that an experiment's sizes never mix with those of the usual build.
        """
        series = "_".join(part for part in (self.name, self.arch, self.build_type) if part)
        for name, value in sorted(self.series_vars.items()):
            series += f"+{quote(name, safe='')}={quote(value, safe='', errors='surrogateescape')}"
        return validate_name(series, "series")

    def linker_script_path(self, root: Path) -> Path | None:
        """Return the linker script's path in a checkout, unless it has a placeholder that only a build fills."""
        if self.linker_script and "{" not in self.linker_script:
            return root / self.linker_script
        return None

    @property
    def builds_in_source_tree(self) -> bool:
        """Return whether the build must be assumed to write among its sources.

        It must, unless it is passed {build_dir} in a command or a variable, and every binary comes from there.
        """
        passed = [*self.env.values(), *self.vars.values()]
        for command in self.build:
            passed += command
        knows_build_dir = any("{build_dir}" in text for text in passed)
        binaries_in_build_dir = all("{build_dir}" in path for path in self.binaries.values())
        return self.writes_in_sources or not (knows_build_dir and binaries_in_build_dir)

    def working_folder(self, root: Path) -> Path:
        """Return where the build commands run in a checkout."""
        return root / self.folder if self.runs_in_folder else root


def expand(command: Sequence[str], values: Placeholders) -> list[str]:
    """Return a command with its placeholders filled in.

    A list repeats the argument for each item, so -D{vars} becomes -DA=1 -DB=2. A value of None drops the whole
    argument. A name that is not in `values` is left as it is.
    """
    return [argument for template in command for argument in _expand_argument(template, values)]


def expand_text(template: str, values: Placeholders) -> str:
    """Return one text with its placeholders filled in as by `expand`. Repetitions are joined with spaces."""
    return " ".join(_expand_argument(template, values))


def _expand_argument(template: str, values: Placeholders) -> list[str]:
    """Fill in the placeholders in one pass from left to right, so that braces inside a value stay as they are."""
    arguments = [""]
    position = 0
    for placeholder in _PLACEHOLDER.finditer(template):
        text_before = template[position : placeholder.start()]
        value = values.get(placeholder[1], placeholder.group())
        if value is None:
            return []
        items = [value] if isinstance(value, str) else value
        arguments = [start + text_before + item for start in arguments for item in items]
        position = placeholder.end()
    return [start + template[position:] for start in arguments]
