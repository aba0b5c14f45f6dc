"""Running many builds: here, on a share of the processors each, or on a cluster."""

import os
import queue
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Protocol, TypeVar

from footprint.builder import process
from footprint.builder.cache import Cache
from footprint.builder.jobs import BuildHost, BuildJob

Result = TypeVar("Result")
Work = Callable[[BuildJob, BuildHost], Result]
# Each further workspace starts colder in ccache, so it has to have several builds to pay for itself.
_BUILDS_PER_WORKER = 4


class Executor(Protocol):
    @property
    def width(self) -> int:
        """How many builds it is worth handing over at once."""

    def run(self, work: Work[Result], jobs: Sequence[BuildJob]) -> Iterator[Result]:
        """Results as they finish. Neighbours in `jobs` share most of their sources."""


def runs_of(jobs: Sequence[BuildJob], count: int) -> list[Sequence[BuildJob]]:
    """Neighbouring jobs stay together, so that each worker's cache hits."""
    return [jobs[len(jobs) * index // count : len(jobs) * (index + 1) // count] for index in range(count)]


class LocalExecutor:
    def __init__(self, site: BuildHost) -> None:
        self.site = site
        self._warm: set[str] = set()

    @property
    def width(self) -> int:
        return self.site.processors

    def run(self, work: Work[Result], jobs: Sequence[BuildJob]) -> Iterator[Result]:
        # A target's first build runs alone: beside it, a second would compile the same sources again.
        rest = []
        for job in jobs:
            if job.target.name in self._warm:
                rest.append(job)
            else:
                self._warm.add(job.target.name)
                yield work(job, self.site)
        workers = min(self.site.processors, len(rest) // _BUILDS_PER_WORKER)
        if workers > 1:
            yield from self._in_parallel(work, rest, workers)
        else:
            yield from (work(job, self.site) for job in rest)

    def _in_parallel(self, work: Work[Result], jobs: Sequence[BuildJob], workers: int) -> Iterator[Result]:
        results: queue.SimpleQueue[Result | BaseException] = queue.SimpleQueue()
        runs = [deque(run) for run in runs_of(jobs, workers)]
        lock = threading.Lock()

        def serve(own: deque[BuildJob]) -> None:
            while not process.stopping.is_set():
                with lock:
                    if not (left := sum(map(len, runs))):
                        return
                    job = own.popleft() if own else max(runs, key=len).pop()
                share = -(-self.site.processors // min(workers, left))
                try:
                    results.put(work(job, replace(self.site, processors=share)))
                except BaseException as error:
                    results.put(error)
                    return

        threads = [threading.Thread(target=serve, args=(run,)) for run in runs]
        try:
            for thread in threads:
                thread.start()
            for _ in jobs:
                if isinstance(result := results.get(), BaseException):
                    raise result
                yield result
        finally:
            process.stopping.set()
            for thread in filter(threading.Thread.is_alive, threads):
                thread.join()
            process.stopping.clear()


def processors() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def open_executor(root: Path, jobs: int | None = None, scheduler: str | None = None) -> Iterator[Executor]:
    cache = Cache.default()
    cache.sweep()
    cache.trim()
    if scheduler is None:
        yield LocalExecutor(BuildHost(root, cache, jobs or processors()))
    else:
        from footprint.builder.cluster import connect

        with connect(scheduler, root, jobs) as executor:
            yield executor
