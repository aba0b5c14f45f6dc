"""The command-line options that say how builds are run. `measure.measurer.open_measurer` applies them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class BuildOptions:
    """The options --jobs, --scheduler and --lean."""

    jobs: int | None = None  # processors to use; None for all
    scheduler: str | None = None  # the address of a Dask cluster; None to build on this machine
    lean: bool = False  # compile only what the last full link used, and what changed since
