"""Why a command failed, from what it printed."""

import os
import re
from dataclasses import dataclass
from typing import Literal

from footprint.builder.debian_packages import packages_of
from footprint.builder.process import CommandResult

Stage = Literal["checkout", "setup", "build", "link", "measure", "run"]

_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_COMPILE_ERROR = re.compile(r":\d+(?::\d+)?: (?:fatal )?[Ee]rror\b")
_LINK_ERROR = re.compile(
    r"overflowed by|will not fit in region|undefined (?:reference|symbol)|multiple definition|duplicate symbol"
    r"|\bld(?:\.\w+)?(?:-\d+)?: (?:error|cannot)|ld returned \d+|linker command failed"
)
_ANY_ERROR = re.compile(r"\b[Ee]rror\b|\*\*\*|not found|\w+Error:")
_MISSING_PROGRAM = re.compile(
    r"make(?:\[\d+\])?: ([^\s:]+): (?:No such file or directory|[Cc]ommand not found)"
    r"|(?:^|: )([^\s:]+): (?:command )?not found$"
    r"|env: ['‘]?([^\s:'’]+)['’]?: No such file"
    r'|Could not find compiler "([^"]+)"'
    r"|The CMAKE_\w+_COMPILER:\s+(\S+)\s+is not a full path"
    r"|No CMAKE_(C|CXX)_COMPILER could be found",
    re.MULTILINE,
)
_MISSING_MODULE = re.compile(r"No module named ['\"]?(\w+)")
_MISSING_NEWLIB = re.compile(r"cannot read spec file '(?:nano|nosys)\.specs'")
_OUTSIDE_CAUSE = re.compile(
    r"No space left on device|Could not resolve host|unable to (?:access|resolve)|Connection (?:refused|timed out)"
    r"|wrong with the .* download|Error \d+ downloading|Killed signal|ccache: error"
)
_PIP_PACKAGES = {"PIL": "pillow", "yaml": "pyyaml", "sklearn": "scikit-learn", "elftools": "pyelftools"}
_ERROR_LINES, _TAIL_LINES, _LINE_WIDTH = 8, 20, 400


@dataclass(frozen=True)
class Failure:
    stage: Stage
    message: str
    tail: str = ""  # the first errors and the last lines of the log
    retry: bool = False  # the machine, not the commit, is likely at fault


def diagnose(finished: CommandResult, stage: Stage, timeout: float) -> Failure:
    text = _COLOUR.sub("", finished.output).replace("\r", "\n")
    lines = [line[:_LINE_WIDTH].rstrip() for line in text.splitlines() if line.strip()]
    text = "\n".join(lines)
    compile_errors = [line for line in lines if _COMPILE_ERROR.search(line)]
    link_errors = [line for line in lines if _LINK_ERROR.search(line)]
    errors = compile_errors or link_errors or [line for line in lines if _ANY_ERROR.search(line)]
    last = lines[-_TAIL_LINES:]
    earlier = [line for line in errors[:_ERROR_LINES] if line not in last]
    tail = "\n".join([*earlier, *(["..."] if earlier else []), *last])
    program = os.path.basename(finished.program)
    if finished.status is None:
        return Failure(
            stage, f"{program} timed out after {timeout:g} s; `timeout` sets the limit", tail, retry=True
        )
    if missing := _missing(text):
        # A missing header is the effect of a missing generator; another compile error is a cause of its own.
        own = [line for line in compile_errors if "No such file" not in line] or link_errors
        return Failure(stage, f"{own[0]}; also, {missing}" if own else missing, tail, retry=not own)
    if stage == "build" and link_errors and not compile_errors:
        stage = "link"
        errors = [line for line in errors if "overflowed by" in line] or errors
    ending = f"signal {-finished.status}" if finished.status < 0 else f"status {finished.status}"
    message = errors[0].strip() if errors else f"{program} ended with {ending}"
    outside = stage == "setup" or finished.status < 0 or bool(_OUTSIDE_CAUSE.search(text))
    return Failure(stage, message, tail, retry=outside)


def _missing(text: str) -> str | None:
    if modules := list(dict.fromkeys(_MISSING_MODULE.findall(text))):
        packages = " ".join(_PIP_PACKAGES.get(module, module) for module in modules)
        return f"the Python module {', '.join(modules)} is missing: run `python3 -m pip install {packages}`"
    if found := _MISSING_PROGRAM.search(text):
        name = os.path.basename(found[found.lastindex or 0])
        package = " ".join(packages_of(name))
        shown = {"C": "a C compiler", "CXX": "a C++ compiler"}.get(name, name)
        return f"{shown} is missing: install it" + (
            f" (Debian: apt install {package})" if package else " or mend PATH"
        )
    if _MISSING_NEWLIB.search(text):
        return "newlib is missing: install it (Debian: apt install libnewlib-arm-none-eabi)"
    return None
