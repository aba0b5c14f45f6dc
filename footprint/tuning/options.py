"""The command-line options of `tune` that say how much to build, and where."""

from dataclasses import dataclass
from typing import Literal

# The option that ended a search early, as the JSON output spells it.
StopReason = Literal["max-builds", "max-time"]


@dataclass(frozen=True)
class TuneOptions:
    """The budget of a search and the way its trials are built. What to try comes from the [tune] section."""

    max_builds: int | None = None  # including the builds that confirm and validate the answer
    max_seconds: float | None = None
    lean: bool = False  # compile only the objects that a full link used
    fresh: bool = False  # discard the trials of earlier runs
    jobs: int | None = None
    scheduler: str | None = None  # the address of a Dask cluster; None builds on this machine
