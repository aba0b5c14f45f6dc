"""What `evaluate` is seen to read, which tells when two builds would get the same score."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from footprint import limits
from footprint.binary.elf import MAGIC, Elf
from footprint.builder.driver import Build
from footprint.config.target import Command, Placeholders, expand
from footprint.errors import InputError
from footprint.ids import fingerprint

_LARGEST_SCRIPT = limits.MIB
_SCRIPTS = (".py", ".sh")
_WORD = re.compile(r"\w[\w.+/-]*")
# The environment as a whole, or a variable whose name is computed, in Python and in a shell.
_ANY_VARIABLE = re.compile(
    r"""\b(?:environ|getenv)\b(?!\s*(?:\[|\(|\.get\()\s*["']\w+["']\s*[\]),])
      | \bprintenv\b | \benv\s*[|)>] | \$\{! | \beval\s""",
    re.VERBOSE,
)


def named_files(command: Command, places: Placeholders, folder: Path) -> list[Path]:
    """What exists of the paths that a command's words name, whole or after an equals sign."""
    texts = (text for word in expand(command, places) for text in (word, word.partition("=")[2]) if text)
    return list(dict.fromkeys(folder / text for text in texts if os.path.exists(folder / text)))


def score_key(build: Build, command: Command, binary: Path, variables: Mapping[str, str]) -> str:
    """The binary, the files that the command leads to, and the variables that it may read.

    It has every variable in its environment, so in doubt one counts as read: that only costs an evaluation.
    """
    named = named_files(command, {**build.places, "binary": str(binary)}, build.source_dir)
    built = [path for path in named if path == binary or path.is_relative_to(build.build_dir)]
    line = " ".join(command)
    files = _with_helpers([*named, *_mentioned(line, [build.source_dir])], build.source_dir)
    private = [path for path in files if path in built or path.is_relative_to(build.source_dir)]
    if any(map(_is_script, files)):
        # A program from elsewhere is then its interpreter, which holds every short name.
        files = [path for path in files if path in private or not _starts_with(path, MAGIC)]
    if built and all(path.is_file() for path in built) and "{vars}" not in line and command[0] != "make":
        read = _named_in(line, variables).union(*(_read_by(path, variables) for path in files))
        variables = {name: variables[name] for name in read}
    return fingerprint([program_digest(path) for path in (binary, *private)], sorted(variables.items()))


def program_digest(path: Path) -> str:
    """Of an ELF program, only what is loaded: debug data and the build id differ with the folder and flags."""
    try:
        elf = Elf(path.read_bytes(), str(path)) if _starts_with(path, MAGIC) else None
        sections = [each for each in elf.sections if each.takes_memory] if elf else []
    except InputError:
        elf = None
    if elf is None or not sections:
        return file_digest(path)
    digest = hashlib.sha256(str(elf.entry).encode())
    for each in sections:
        digest.update(fingerprint(each.name, each.address, each.load_address, each.size).encode())
        if each.has_contents and each.name != ".note.gnu.build-id":
            digest.update(elf.data[each.offset : each.offset + each.size])
    return digest.hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _with_helpers(paths: Iterable[Path], source_dir: Path) -> list[Path]:
    """These files, and those that the scripts among them import, run or open."""
    files = list(dict.fromkeys(filter(os.path.isfile, paths)))
    for script in filter(_is_script, files):  # which grows
        for path in _mentioned(_text(script), [script.parent, source_dir]):
            if path not in files and (path.is_relative_to(source_dir) or _is_script(path)):
                files.append(path)
    return files


def _mentioned(text: str, folders: Sequence[Path]) -> Iterator[Path]:
    for word in dict.fromkeys(_WORD.findall(text)):
        if ".." in word:
            continue
        module = word.strip("./").replace(".", "/")
        for folder in folders:
            # What stands before the first slash may be a shell variable that holds the folder.
            paths = [folder / name for name in (word, word.partition("/")[2].lstrip("/"), f"{module}.py")]
            if os.path.isdir(folder / module):
                paths += sorted(each for each in (folder / module).iterdir() if each.suffix in _SCRIPTS)
            yield from (path for path in paths if os.path.isfile(path) and os.access(path, os.R_OK))


def _read_by(path: Path, names: Iterable[str]) -> set[str]:
    if not _starts_with(path, MAGIC):
        return _named_in(_text(path), names)
    program = path.read_bytes()
    return {name for name in names if os.fsencode(name) + b"\0" in program} if b"getenv" in program else set()


def _named_in(text: str, names: Iterable[str]) -> set[str]:
    if _ANY_VARIABLE.search(text):
        return set(names)
    return {name for name in names if re.search(rf"\b{re.escape(name)}\b", text)}


def _is_script(path: Path) -> bool:
    return path.suffix in _SCRIPTS or _starts_with(path, b"#!")


def _starts_with(path: Path, magic: bytes) -> bool:
    with path.open("rb") as file:
        return file.read(len(magic)) == magic


def _text(path: Path) -> str:
    is_small = path.stat().st_size <= _LARGEST_SCRIPT
    return path.read_text(encoding="utf-8", errors="replace") if is_small else ""
