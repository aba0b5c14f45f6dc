"""Builds that are only looked at and never logged: those of `advise`, and the trials of `tune`."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from footprint.builder.binaries import measure_binaries
from footprint.builder.driver import Build, run_build
from footprint.builder.flags.request import FlagRequest
from footprint.builder.jobs import BuildHost, BuildJob, BuiltBinary
from footprint.builder.outcome import BuildOutcome
from footprint.progress import logger

_FROM_THE_LINKER = re.compile(
    r"\bl?ld(?:\.\w+)?(?:-\d+)?: |undefined (?:reference|symbol)|multiple definition"
)
_NO_OTHER_ERROR = re.compile(
    r"(?i)overflow|will not fit|not within region|overlaps|warning|note:|in function"
)


@contextmanager
def run_variant(job: BuildJob, host: BuildHost) -> Iterator[tuple[Build, dict[str, BuiltBinary]]]:
    """Run a job, and yield the build and its measured binaries while its folders exist.

    A link that overflows leaves no ELF file. If the job has `flags`, it is then repeated so that there is one,
    unless it had another error too: --noinhibit-exec would pass over that as well.
    """
    with run_build(job, host) as build:
        binaries = measure_binaries(build)
        if job.flags:
            binaries = {name: _with_other_link_error(binary) for name, binary in binaries.items()}
        has_overflowed = any(binary.outcome is BuildOutcome.OVERFLOWED for binary in binaries.values())
        if job.flags is None or job.flags.keep_overflowed or not has_overflowed:
            yield build, binaries
            return
    with run_variant(keeping_overflowed(job), host) as repeated:
        yield repeated


def _with_other_link_error(binary: BuiltBinary) -> BuiltBinary:
    if binary.outcome is BuildOutcome.OVERFLOWED and binary.failure:
        for line in binary.failure.tail.splitlines():
            if _FROM_THE_LINKER.search(line) and not _NO_OTHER_ERROR.search(line):
                return BuiltBinary(failure=replace(binary.failure, message=line.strip()))
    return binary


def keeping_overflowed(job: BuildJob) -> BuildJob:
    """Return the job that makes the linker write a binary which does not fit."""
    logger.info("%s does not fit; building again with --noinhibit-exec, to look into it", job.target.series)
    flags = replace(job.flags or FlagRequest(), keep_overflowed=True)
    return replace(job, flags=flags, in_place=False, keep_images=True)
