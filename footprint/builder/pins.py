"""What can choose the version of a kept download: pin files, commands and variables.

`kept_paths` files each download under these. Any variable of the target counts, unless footprint can tell that it
does not: that is where it knows all the scripts that make the download, and none of them names the variable. Of
the variables that a build inherits from the shell, those count that the download's scripts name.
"""

import glob
import os
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from footprint.config.globs import path_matcher
from footprint.config.target import Command, Placeholders, Target, expand, expand_text
from footprint.git.repository import Repository
from footprint.ids import fingerprint

_WORD = re.compile(r"\w+")
_FILE_NAME = re.compile(r"[\w.+-]+")
_COMMENT_LINE = re.compile(r"^\s*#.*", re.MULTILINE)
# A script with one of these words hands its variables on to files that it does not name.
_OPAQUE_WORDS = frozenset(
    ("make", "gmake", "MAKE", "cmake", "ninja", "meson", "scons", "west", "configure", "printenv", "eval")
)
# Every shell has these, and they differ between runs that get the same download.
_NEVER_CHOOSING = re.compile(
    r"PATH|HOME|USER|LOGNAME|(OLD)?PWD|SHELL|SHLVL|TERM|TMPDIR|LANG|LANGUAGE|LC_\w+|_|CI|MAKE\w+|(?i:\w+_proxy)"
)
_NOT_SCRIPTS = (".c", ".cc", ".cpp", ".h", ".hpp", ".s", ".S", ".md", ".rst", ".gitignore", ".gitlab-ci.yml")
_LONGEST_SCRIPT_BYTES = 1 << 20


@dataclass(frozen=True)
class DownloadChoice:
    """The commands and variables under which a download is made."""

    id: str
    is_plain: bool  # nothing is set, so a user who builds by hand gets the same download


class PinnedTree:
    """The kept paths of one tree, the user's or a private checkout, and what chooses them."""

    def __init__(self, root: Path, target: Target) -> None:
        self.root = root
        self._target = target
        self._working_tree = Repository(root).working_tree

    def kept_paths(self) -> list[str]:
        """Return the paths that match `keep` and exist now, relative to the root."""
        return [path for pattern in self._target.keep for path in glob.glob(pattern, root_dir=self.root)]

    def read_now(self) -> None:
        """Read all that the ids depend on, before a build can change it."""
        _ = self._pin_ids, self._pin_words, self._setup_words, self._build_words, self._setup_id

    def pin_files(self, path: str) -> list[str]:
        """Return the files that pin a kept path. In `pins`, {name} stands for the path's last part."""
        name = glob.escape(os.path.basename(path))
        matches = path_matcher(tuple(pattern.replace("{name}", name) for pattern in self._target.pins))
        return [file for file in self._pin_ids if matches(file)]

    def pins_id(self, path: str) -> str:
        """Return an id that changes whenever a file that pins this path does."""
        return fingerprint([(file, self._pin_ids[file]) for file in self.pin_files(path)])

    def choice_of_setup(self, path: str) -> DownloadChoice:
        """Return what chooses a download that `setup` makes, and that the build leaves as it is."""
        words = self._words_in_pins(path) | self._setup_words
        names = self._target.vars if self._setup_words & _OPAQUE_WORDS else words
        return self._choice(words, variables=names, build=())

    def choice_of_build(self, path: str) -> DownloadChoice:
        """Return what chooses a download that any of the target's commands may have made."""
        if self._target.pins_name_variables:
            words = self._words_in_pins(path)
            return self._choice(words, variables=words, build=())
        words = self._words_in_pins(path) | self._setup_words | self._build_words
        return self._choice(words, variables=self._target.vars, build=self._target.build)

    def is_named_in_scripts(self, path: str, variables: Iterable[str]) -> bool:
        """Whether a kept path's pin files or the scripts of `setup` name any of these variables."""
        return not (self._words_in_pins(path) | self._setup_words).isdisjoint(variables)

    def _choice(
        self, words: set[str], *, variables: Collection[str], build: tuple[Command, ...]
    ) -> DownloadChoice:
        target = self._target
        values: Placeholders = {
            "target": target.name,
            "arch": target.arch,
            "build_type": target.build_type,
            "folder": target.folder,
            "vars": [f"{name}={value}" for name, value in target.vars.items()],
        }
        own = dict(target.env) | {name: value for name, value in target.vars.items() if name in variables}
        settings = {name: os.environ[name] for name in words if _is_inherited_choice(name)}
        settings |= {name: expand_text(value, values) for name, value in own.items()}
        templates = [*target.setup, *build]
        commands = [expand(command, values) for command in templates]

        arguments = [word for command in templates for word in command]
        has_options = any(
            expand([word], values) not in ([], [word]) or (re.match(r"[-\w]+=", word) and "_dir}" not in word)
            for word in arguments
            if "{folder}" not in word
        )
        has_settings = any(name in words or name in variables or build for name in settings)
        return DownloadChoice(
            id=fingerprint(commands, sorted(settings.items()), self._setup_id),
            is_plain=not (has_options or has_settings),
        )

    def _words_in_pins(self, path: str) -> set[str]:
        return {word for file in self.pin_files(path) for word in self._pin_words[file]}

    @cached_property
    def _tracked(self) -> dict[str, str]:
        return self._working_tree.index_entries()

    @cached_property
    def _pin_ids(self) -> dict[str, str]:
        is_pin = path_matcher(tuple(pattern.replace("{name}", "*") for pattern in self._target.pins))
        return {file: self._content_id(file) for file in self._tracked if is_pin(file)}

    @cached_property
    def _pin_words(self) -> dict[str, set[str]]:
        return {file: set(_WORD.findall(self._text(file))) for file in self._pin_ids}

    @cached_property
    def _setup_id(self) -> str:
        """An id of the files that the `setup` commands name, of those that these name, and so on."""
        files = self._files_reached_from(_text_of(self._target.setup))
        return fingerprint([(file, self._content_id(file)) for file in files])

    @cached_property
    def _setup_words(self) -> set[str]:
        return self._words_reached_from(_text_of(self._target.setup))

    @cached_property
    def _build_words(self) -> set[str]:
        """The words in the build commands, in the scripts that name a kept path, and in those that these name."""
        if self._target.pins_name_variables:
            return set()
        names = [_last_plain_part(pattern) for pattern in self._target.keep]
        pathspecs = [f":(exclude)*{suffix}" for suffix in (*_NOT_SCRIPTS, ".github/*")]
        files = self._working_tree.tracked_files_mentioning(filter(None, names), pathspecs)
        return self._words_reached_from("\n".join([_text_of(self._target.build), *map(self._text, files)]))

    def _words_reached_from(self, text: str) -> set[str]:
        """Return the words of a text and of the scripts that it leads to."""
        return set(_WORD.findall("\n".join([text, *map(self._text, self._files_reached_from(text))])))

    def _files_reached_from(self, text: str) -> list[str]:
        """Return the scripts that a text names, those that they name, and so on."""
        reached: list[str] = []
        while files := [file for file in self._named_in(text) if file not in reached]:
            reached += files
            text = "\n".join(map(self._text, files))
        return reached

    def _named_in(self, text: str) -> list[str]:
        names = {*_FILE_NAME.findall(text), *(f"{word}.py" for word in _WORD.findall(text))}
        scripts = (file for file in self._tracked if not file.endswith(_NOT_SCRIPTS))
        return [file for file in scripts if os.path.basename(file) in names] if names else []

    def _content_id(self, file: str) -> str:
        if (self.root / file).is_file():
            return fingerprint((self.root / file).read_bytes())
        return self._tracked[file]  # a submodule, or a file that is not checked out

    def _text(self, file: str) -> str:
        path = self.root / file
        if not path.is_file() or path.stat().st_size > _LONGEST_SCRIPT_BYTES:
            return ""
        return _COMMENT_LINE.sub("", path.read_text("latin-1"))


def _is_inherited_choice(name: str) -> bool:
    return name in os.environ and not _NEVER_CHOOSING.fullmatch(name)


def _text_of(commands: Iterable[Command]) -> str:
    return " ".join(word for command in commands for word in command)


def _last_plain_part(pattern: str) -> str | None:
    """Return the last part of a `keep` pattern that has no wildcard, such as "downloads" for downloads/*."""
    return next((part for part in reversed(pattern.split("/")) if glob.escape(part) == part), None)
