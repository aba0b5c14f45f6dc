"""The reasons why a size or its growth could not be judged, as data."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from footprint.builder.diagnosis import Failure, shows_broken_code


class Obstacle(StrEnum):
    """What stood in the way of a judgement. The values are those in JSON."""

    MACHINE = "machine"  # the network, credentials, a checkout, a missing tool or a timeout stopped a build
    BROKEN_CODE = "broken_code"  # a commit's own code or configuration does not build
    UNEXPLAINED_FAILURE = "unexplained_failure"  # a build failed, and its output blames neither of those
    NOT_MEASURED = "not_measured"  # the log has no row of a commit
    METRIC_MISSING = "metric_missing"  # a binary was measured, but not the metric that a budget limits
    NO_ROWS = "no_rows"  # a log is empty, and there is no commit to name
    UNMATCHED_BUDGET = "unmatched_budget"  # a budget's `target` and `binary`, in `detail`, match no binary
    UNUSABLE_BUDGET = "unusable_budget"  # applying a budget raised the error in `detail`
    NEW = "new"  # there is nothing earlier to compare with
    UNPAIRED = "unpaired"  # some names disappeared and others appeared, and nothing shows which became which
    UNKNOWN_ORDER = "unknown_order"  # a shallow clone cannot tell which row is the previous one
    MAP_AND_IMAGE = "map_and_image"  # one version was read from its map alone, and the other from its image
    UNBOUNDED = "unbounded"  # the stack depth in `detail` has no bound
    STACK_SETTINGS = "stack_settings"  # the earlier version's stack was not analysed under the same settings


@dataclass(frozen=True)
class NotJudged:
    """Why something was not judged. Which fields are set depends on the obstacle."""

    obstacle: Obstacle
    sha: str | None = None  # the commit that failed, is not measured, or brought the new name
    detail: str = ""  # the failure's message, the missing metric, or why there is nothing earlier
    commits: int = 1  # for NOT_MEASURED: how many commits, up to `sha`, follow the newest row
    gone: Sequence[str] = ()  # for UNPAIRED: the names that disappeared
    appeared: Sequence[str] = ()  # and those that appeared
    shrank: Sequence[str] = ()  # or, if none disappeared, the regions that lost bytes
    grew: Sequence[str] = ()  # for MAP_AND_IMAGE and STACK_SETTINGS: the metrics that look a step larger
    in_configuration: bool = False  # for BROKEN_CODE: the error is in footprint.toml

    @classmethod
    def from_failure(cls, failure: Failure, sha: str | None) -> "NotJudged":
        """Return the reason for a commit whose build or run failed. The code is blamed only on evidence."""
        if failure.retry:
            obstacle = Obstacle.MACHINE
        elif shows_broken_code(failure):
            obstacle = Obstacle.BROKEN_CODE
        else:
            obstacle = Obstacle.UNEXPLAINED_FAILURE
        return cls(obstacle, sha=sha, detail=failure.message)

    @property
    def raises_the_alarm(self) -> bool:
        """Whether this may hide growth that no later run can judge, so that `trend` and `nightly` flag it."""
        return self.obstacle is Obstacle.UNPAIRED or bool(self.grew)

    @property
    def stops_a_merge(self) -> bool:
        """Whether `check` refuses a branch for this, unless a footer lets it through.

        A branch must be able to add a binary, and to repair a base that is broken. Anything else could hide growth
        that another run, or a look by the author, would show.
        """
        return self.obstacle not in (Obstacle.NEW, Obstacle.BROKEN_CODE)
