"""Finding where sizes change in a range of commits, without building every commit.

The search measures both ends of the range, then the middle of every interval whose ends differ in size, until
each change lies between two neighbouring commits. Unlike `git bisect` it follows both halves, so it finds several
changes, in about log2(n) builds each. Changes that cancel out between two measured commits are missed.

`bisect` and `backfill --adaptive` both use it. It gets its figures from a `Measurer`, which logs them.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import pairwise

from footprint.binary.stack_summary import is_stack_metric
from footprint.config.target import Target
from footprint.history.stack_bounds import has_new_stack_settings
from footprint.measure.measurement import Measurement
from footprint.measure.measurer import Measurer
from footprint.store import metrics
from footprint.store.records import LogEntry

# The search gives up on a target once this many commits are measured and none of its binaries built at any.
_TRIES_WITHOUT_SUCCESS = 8


class IntervalSearch:
    """The search over one target's binaries. A commit is referred to by its index in `shas`, oldest first.

    Two commits differ if a watched metric changes by more than `threshold`. `choose_metrics` is given the names
    of the metrics that two commits have, and returns the ones to watch.
    """

    def __init__(
        self,
        measurer: Measurer,
        target: Target,
        shas: Sequence[str],
        *,
        threshold: int,
        choose_metrics: Callable[[Collection[str]], Collection[str]],
    ) -> None:
        self.target = target
        self.shas = shas
        self.measured: dict[int, Measurement] = {}  # by index; `run` fills it
        self._measurer = measurer
        self._threshold = threshold
        self._choose_metrics = choose_metrics

    def run(self, on_measured: Callable[[Measurement], None]) -> None:
        """Measure commits until no interval is left to split, and call `on_measured` with each.

        Logged commits cost nothing, so all of them are taken first. After that, each round asks for the middles
        of all intervals at once, so that they can be built in parallel.
        """
        for index, sha in enumerate(self.shas):
            if logged := self._measurer.reuse.logged(self.target, sha):
                self.measured[index] = logged
                on_measured(logged)

        index_by_sha = {sha: index for index, sha in enumerate(self.shas)}
        while indices := self._next_to_measure():
            wanted = [(self.target, self.shas[index]) for index in sorted(indices)]
            for measurement in self._measurer.measure_commits(wanted):
                self.measured[index_by_sha[measurement.sha]] = measurement
                on_measured(measurement)

    def successful_builds(self, binary: str) -> list[int]:
        """Return the indices of the measured commits at which a binary builds, in ascending order."""
        return sorted(index for index in self.measured if self.entry(binary, index).succeeded)

    def entry(self, binary: str, index: int) -> LogEntry:
        """Return a binary's entry at a commit that has been measured."""
        return self.measured[index].entries[binary]

    def differences(self, binary: str, low: int, high: int) -> dict[str, int]:
        """Return the changes of watched metrics between two measured commits that exceed threshold and noise."""
        old, new = self.entry(binary, low), self.entry(binary, high)
        watched = self._choose_metrics({*old.metrics, *new.metrics})
        return {
            metric: delta
            for metric, delta in metrics.changes(old, new).items()
            if metric in watched and abs(delta) > max(self._threshold, metrics.noise(metric, old, new))
        }

    def changed_bounds(self, binary: str, low: int, high: int) -> list[str]:
        """Return the watched stack depths that have a bound at only one of two measured commits."""
        old, new = self.entry(binary, low), self.entry(binary, high)
        watched = self._choose_metrics({*metrics.names_in(old), *metrics.names_in(new)})
        return [metric for metric in metrics.changed_bounds(old, new) if metric in watched]

    def differ(self, binary: str, low: int, high: int) -> bool:
        """Return whether anything that is watched differs between two measured commits."""
        return bool(self.differences(binary, low, high) or self.changed_bounds(binary, low, high))

    def _may_hide_a_change(self, binary: str, low: int, high: int) -> bool:
        """A watched depth cannot be compared across the commit that first makes a `calls` setting fit."""
        old, new = self.entry(binary, low), self.entry(binary, high)
        return has_new_stack_settings(old, new) and any(
            map(is_stack_metric, self._choose_metrics(new.metrics))
        )

    def _next_to_measure(self) -> set[int]:
        """Return the commits of the next round: first the ends of the range, then one in each open interval."""
        unmeasured_ends = {0, len(self.shas) - 1} - self.measured.keys()
        if unmeasured_ends:
            return unmeasured_ends
        indices = set()
        for binary in self.target.binaries:
            for low, high in self._open_intervals(binary):
                middle = self._middle_of_longest_gap(low, high)
                if middle is not None:
                    indices.add(middle)
        return indices

    def _open_intervals(self, binary: str) -> Iterator[tuple[int, int]]:
        """Yield the two ends of each interval in which another commit could tell more about a binary."""
        successes = self.successful_builds(binary)
        if not successes:
            # Look anywhere for a commit that builds, unless it is only this binary that fails.
            others_build = any(self.successful_builds(other) for other in self.target.binaries)
            if not others_build and len(self.measured) < _TRIES_WITHOUT_SUCCESS:
                yield 0, len(self.shas) - 1
            return

        # Where an end of the range does not build, look for the nearest commit that does.
        first, last = successes[0], successes[-1]
        failures_before = [index for index in self.measured if index < first]
        if failures_before:
            yield max(failures_before), first
        failures_after = [index for index in self.measured if index > last]
        if failures_after:
            yield last, min(failures_after)

        for low, high in pairwise(successes):
            if high - low > 1 and (
                self.differ(binary, low, high) or self._may_hide_a_change(binary, low, high)
            ):
                yield low, high

    def _middle_of_longest_gap(self, low: int, high: int) -> int | None:
        """Return the middle of an interval's longest run of unmeasured commits, or None if all are measured.

        This is the middle of the interval itself unless commits in it have failed to build. The search steps
        around those.
        """
        tried = [index for index in range(low, high + 1) if index in self.measured]
        middle, longest = None, 1
        for start, end in pairwise(tried):
            if end - start > longest:
                middle, longest = (start + end) // 2, end - start
        return middle
