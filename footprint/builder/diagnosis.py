"""Working out why a command failed, from what it printed.

`builder.driver` passes in a finished command and gets a `Failure`: one line that names the cause, an excerpt of
the output, and whether another try might succeed. Failures are stored in the log, and views show their text as it is.
"""

import os
import re
from dataclasses import dataclass
from typing import Literal

from footprint.builder.debian_packages import packages_providing
from footprint.builder.process import CommandResult

Stage = Literal["checkout", "setup", "build", "link", "measure", "run"]

_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_COMPILE_ERROR = re.compile(r":\d+(?::\d+)?: (?:fatal )?[Ee]rror\b")
_LINK_ERROR = re.compile(
    r"overflowed by|will not fit in region|undefined (?:reference|symbol)|multiple definition|duplicate symbol"
    r"|\bl?ld(?:\.\w+)?(?:-\d+)?:(?: error| cannot|\S+:\d+: (?!warning))|ld returned \d+|linker command failed"
)
_QUOTED_SOURCE = re.compile(r" *\d* \| ")
_ANY_ERROR = re.compile(r"\b[Ee]rror\b|\bERROR:|\*\*\*|not found|\w+Error:")
# Each alternative has one group, for the program's name.
_MISSING_PROGRAM = re.compile(
    r"make(?:\[\d+\])?: ([^\s:]+): (?:No such file or directory|[Cc]ommand not found)"
    r"|(?:^|: )([^\s:]+): (?:command )?not found$"
    r"|env: ['‘]?([^\s:'’]+)['’]?: No such file"
    r'|Could not find compiler "([^"]+)"'
    r"|The CMAKE_\w+_COMPILER:\s+(\S+)\s+is not a full path"
    r"|No CMAKE_(C|CXX)_COMPILER could be found"
    r"|Unknown compiler\(s\): \[\['([^']+)'"
    r"|linker `([^`]+)` not found",
    re.MULTILINE,
)
_MISSING_MODULE = re.compile(r"No module named ['\"]?(\w+)")
_MISSING_RUST_TARGET = re.compile(r"the `(\S+)` target may not be installed")
_MISSING_RUST_TOOLCHAIN = re.compile(r"toolchain '([^']+)' is not installed")
_PRESETS_REFUSAL = re.compile(r"^cannot build here: (.*)", re.MULTILINE)  # from a script in targets/
_MISSING_NEWLIB = re.compile(r"cannot read spec file '(?:nano|nosys)\.specs'")
_MACHINE_PROBLEM = re.compile(
    r"No space left on device|Disk quota exceeded|Read-only file system|Input/output error|Too many open files"
    r"|Killed signal|Cannot allocate memory|virtual memory exhausted|out of memory allocating|ccache: error"
    # The network
    r"|Could not resolve (?:host|proxy)|unable to (?:access|resolve)|failure in name resolution"
    r"|Name or service not known|Connection (?:refused|reset|timed out)|Network is unreachable|No route to host"
    r"|Failed to connect to|\bcurl: \(\d+\)|urlopen error|HTTP [Ee]rror \d{3}|certificate verif(?:y|ication) failed"
    r"|HTTPClientError|InternetConnectionError|Cannot establish a connection to the component registry"
    r"|wrong with the .* download|Error \d+ downloading|[Ff]ailed to (?:clone|download|fetch)"
    # Credentials, and a compiler's licence
    r"|Authentication [Ff]ailed|Permission denied \(publickey|Host key verification failed"
    r"|could not read (?:Username|Password|from remote)|\b401:? Unauthorized|\b403:? Forbidden"
    r"|(?i:licen[cs]e (?:check(?:out)? (?:has )?failed|server|has expired)|check out a licen[cs]e)"
)
# Errors that a compiler, an assembler or a build tool finds in the files that it is given.
_ERROR_IN_SOURCES = re.compile(
    r"\*\*\* No (?:rule to make target|targets)|:\d+: \*\*\* |CMake Error at|ninja: error|[Ss]yntax ?[Ee]rror"
    r"|meson\.build:\d+:\d+: ERROR"
    r"|^error(?:\[E\d+\]|: could not compile)|\bError\[\w+\]|\", line \d+: (?:fatal )?[Ee]rror"
    r"|\b(?:cc1|cc1plus|gcc|g\+\+|cc|clang|clang\+\+)(?:-\d+)?: (?:fatal )?error|static assertion failed",
    re.MULTILINE,
)
_PIP_PACKAGES = {"PIL": "pillow", "yaml": "pyyaml", "sklearn": "scikit-learn", "elftools": "pyelftools"}
_OTHER_INSTALLERS = {"cargo": "install Rust with rustup", "pio": "run `python3 -m pip install platformio`"}
_CMAKE_COMPILERS = {"C": "a C compiler", "CXX": "a C++ compiler"}

# The size of the excerpt in `Failure.tail`.
_ERROR_LINES = 8
_TAIL_LINES = 20
_LINE_WIDTH = 400


@dataclass(frozen=True)
class Failure:
    """Why a binary could not be built, measured or run."""

    stage: Stage
    message: str
    tail: str = ""  # the first errors and the last lines of the log
    retry: bool = False  # the machine, not the commit, is likely at fault


def diagnose(finished: CommandResult, stage: Stage, timeout: float) -> Failure:
    """Return the most likely cause of a command's failure.

    A timeout comes first, then a missing tool, then the first compile error, link error or other error line,
    and last the exit status. A "build" stage with link errors and no compile errors becomes "link".
    `timeout` is the configured limit in seconds, for the message.
    """
    lines = _plain_lines(finished.output)
    text = "\n".join(lines)
    compile_errors = [line for line in lines if _COMPILE_ERROR.search(line)]
    link_errors = [line for line in lines if _LINK_ERROR.search(line)]
    errors = compile_errors or link_errors or [line for line in lines if _ANY_ERROR.search(line)]
    tail = _excerpt(lines, errors)
    program = os.path.basename(finished.program)

    if finished.status is None:
        message = f"{program} timed out after {timeout:g} s; `timeout` sets the limit"
        return Failure(stage, message, tail=tail, retry=True)

    if missing := _describe_missing_tool(text):
        # A missing header is the effect of a missing generator; any other error is a cause of its own.
        unrelated_errors = [line for line in compile_errors if "No such file" not in line] or link_errors
        if unrelated_errors:
            return Failure(stage, f"{unrelated_errors[0]}; also, {missing}", tail=tail, retry=False)
        return Failure(stage, missing, tail=tail, retry=True)

    if stage == "build" and link_errors and not compile_errors:
        stage = "link"
        errors = [line for line in errors if "overflowed by" in line] or errors

    if errors:
        message = errors[0].strip()
    elif finished.status < 0:
        message = f"{program} ended with signal {-finished.status}"
    else:
        message = f"{program} ended with status {finished.status}"
    # A compiler quotes the source line of an error, and that line may hold any words.
    messages = "\n".join(line for line in lines if not _QUOTED_SOURCE.match(line))
    is_machines_fault = stage == "setup" or finished.was_killed or bool(_MACHINE_PROBLEM.search(messages))
    return Failure(stage, message, tail=tail, retry=is_machines_fault)


def shows_broken_code(failure: Failure) -> bool:
    """Return whether a failure is shown to be the commit's own, so that no other machine would do better.

    That takes an error in the sources or the link, or a binary that is missing or fails although its build
    succeeded. A command that only exits with an error shows nothing: it may be a download that gave no message.
    """
    if failure.retry:
        return False
    if failure.stage in ("link", "measure", "run"):
        return True
    output = f"{failure.message}\n{failure.tail}"
    return bool(_COMPILE_ERROR.search(output) or _ERROR_IN_SOURCES.search(output))


def _plain_lines(output: str) -> list[str]:
    """Return the lines that are not blank, without colour codes and cut to a readable width."""
    text = _COLOUR.sub("", output).replace("\r", "\n")
    return [line[:_LINE_WIDTH].rstrip() for line in text.splitlines() if line.strip()]


def _excerpt(lines: list[str], errors: list[str]) -> str:
    """Return the last lines, preceded by the first errors if those are further up."""
    last_lines = lines[-_TAIL_LINES:]
    earlier_errors = [line for line in errors[:_ERROR_LINES] if line not in last_lines]
    if earlier_errors:
        return "\n".join([*earlier_errors, "...", *last_lines])
    return "\n".join(last_lines)


def _describe_missing_tool(text: str) -> str | None:
    """Return which Python module, program or library the output says is missing, and how to install it."""
    if match := _PRESETS_REFUSAL.search(text):
        return match[1]
    if match := _MISSING_RUST_TARGET.search(text):
        return f"Rust's library for {match[1]} is missing: run `rustup target add {match[1]}`"
    if match := _MISSING_RUST_TOOLCHAIN.search(text):
        return f"Rust {match[1]} is missing: run `rustup toolchain install {match[1]}`"
    if modules := list(dict.fromkeys(_MISSING_MODULE.findall(text))):
        packages = " ".join(_PIP_PACKAGES.get(module, module) for module in modules)
        return f"the Python module {', '.join(modules)} is missing: run `python3 -m pip install {packages}`"
    if match := _MISSING_PROGRAM.search(text):
        program = os.path.basename(match[match.lastindex or 0])
        name = _CMAKE_COMPILERS.get(program, program)
        if packages := " ".join(packages_providing(program)):
            return f"{name} is missing: install it (Debian: apt install {packages})"
        return f"{name} is missing: {_OTHER_INSTALLERS.get(program, 'install it')} or fix PATH"
    if _MISSING_NEWLIB.search(text):
        return "newlib is missing: install it (Debian: apt install libnewlib-arm-none-eabi)"
    return None
