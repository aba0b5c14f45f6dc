"""Builds on an existing Dask cluster. Workers return figures; only the client writes the store."""

import logging
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from footprint.builder.cache import Cache
from footprint.builder.environment import detect_environment
from footprint.builder.executors import Result, Work, processors, runs_of
from footprint.builder.jobs import BuildHost, BuildJob
from footprint.errors import FootprintError, InputError
from footprint.git.repository import Repository
from footprint.git.transfer import CommitPack, pack, unpack
from footprint.ids import fingerprint
from footprint.progress import logger

_CONNECT_SECONDS = 10
_POLL_SECONDS = 0.1
_ROLL_CALL_SECONDS = 1


@contextmanager
def connect(address: str, root: Path, jobs: int | None) -> Iterator["ClusterExecutor"]:
    try:
        import distributed
    except ImportError:
        raise InputError("--scheduler needs Dask: install footprint with its `cluster` extra") from None
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(f"--scheduler {address}: no Dask scheduler answers there ({error})") from None
    with client:
        yield ClusterExecutor(client, Repository(root), jobs)


class ClusterExecutor:
    def __init__(self, client: Any, repository: Repository, jobs: int | None) -> None:
        self._client, self._repository, self._jobs = client, repository, jobs
        # The mirror has the repository's own name, because a private checkout takes its name from it.
        self._mirror = f"{fingerprint(str(repository.root))}/{repository.root.name}"
        self._sent: dict[str, set[str]] = {}
        self._refused: dict[str, str] = {}

    @property
    def width(self) -> int:
        return max(len(self._client.nthreads()), 1)

    def run(self, work: Work[Result], jobs: Sequence[BuildJob]) -> Iterator[Result]:
        waiting = list(jobs)
        if any(job.sha is None for job in jobs):
            raise InputError(
                "a cluster gets its sources through git, so commit the working tree's changes first"
            )
        while waiting:
            workers = self._enlist(waiting)
            runs = dict(zip(workers, map(deque, runs_of(waiting, len(workers))), strict=True))
            waiting = yield from self._drive(work, runs)

    def _drive(self, work: Work[Result], runs: dict[str, deque[BuildJob]]) -> Any:
        """Keep every worker busy. Returns the jobs that are left when the last worker is lost."""
        busy: dict[str, tuple[Any, BuildJob]] = {}
        alive = set(runs)
        called = time.monotonic()
        try:
            while alive and (busy or any(runs.values())):
                for worker in sorted(alive - set(busy)):
                    if longest := max(runs.values(), key=len):
                        job = runs[worker].popleft() if runs[worker] else longest.pop()
                        busy[worker] = (
                            self._submit(worker, _work_there, work, job, self._mirror, self._jobs),
                            job,
                        )
                time.sleep(_POLL_SECONDS)
                if time.monotonic() - called > _ROLL_CALL_SECONDS:
                    alive, called = alive & set(self._client.nthreads()), time.monotonic()
                for worker, (future, job) in list(busy.items()):
                    finished, result = _collect(future)
                    if finished:
                        del busy[worker]
                        yield result
                    elif worker not in alive or finished is False:
                        logger.warning("lost the worker %s; its commits are built again", worker)
                        future.cancel()
                        del busy[worker]
                        alive.discard(worker)
                        runs[worker].appendleft(job)
        finally:
            for future, _ in busy.values():
                future.cancel()
        return [job for run in runs.values() for job in run]

    def _enlist(self, jobs: Sequence[BuildJob]) -> list[str]:
        """The workers that have the client's toolchain, each with the commits that these jobs need."""
        shas = {job.sha for job in jobs if job.sha}
        samples = list({job.environment.toolchain_id: job for job in jobs}.values())
        parcels: dict[frozenset[str], Any] = {}
        workers = []
        for worker in sorted(set(self._client.nthreads()) - set(self._refused)):
            sent = self._sent.setdefault(worker, set())
            try:
                if missing := shas - sent:
                    if frozenset(sent) not in parcels:
                        parcels[frozenset(sent)] = pack(self._repository, missing, sent)
                    self._call(worker, _receive, parcels[frozenset(sent)], self._mirror)
                    sent |= missing
                complaint = self._call(worker, _other_toolchain, samples, self._mirror)
            except (OSError, ImportError) as error:
                complaint = f"it cannot take the commits ({error})"
            if complaint:
                logger.warning("refused the worker %s: %s", worker, complaint)
                self._refused[worker] = complaint
            else:
                workers.append(worker)
        if workers:
            return workers
        if self._refused:
            raise InputError(f"no worker of the cluster can be used: {next(iter(self._refused.values()))}")
        raise FootprintError("the cluster has no worker left; start one and run the command again to resume")

    def _submit(self, worker: str, function: Any, *arguments: object) -> Any:
        return self._client.submit(function, _Sealed(arguments), workers=[worker], pure=False)

    def _call(self, worker: str, function: Any, *arguments: object) -> Any:
        return self._client.run(function, *arguments, workers=[worker])[worker]


class _Sealed:
    """Keeps Dask from searching the arguments for tasks and rebuilding their containers."""

    def __init__(self, contents: tuple[Any, ...]) -> None:
        self.contents = contents


def _collect(future: Any) -> tuple[bool | None, Any]:
    """True and the result; None while it runs; False when its worker took it along."""
    from distributed import KilledWorker

    if not future.done():
        return None, None
    try:
        return True, future.result(timeout=_CONNECT_SECONDS).contents[0]
    except (KilledWorker, TimeoutError):
        return False, None


def _mirror_path(mirror: str) -> Path:
    return Cache.default().folder("mirrors").root / mirror


def _receive(parcel: CommitPack, mirror: str) -> None:
    Cache.default().trim()
    mirrors = Cache.default().folder("mirrors")
    path = mirrors.root / mirror
    with mirrors.lock(path.parent / ".lock", wait=True):  # workers on one machine share its cache
        unpack(parcel, mirrors.subfolder(path))


def _other_toolchain(samples: Sequence[BuildJob], mirror: str) -> str | None:
    for job in samples:
        here, wanted = detect_environment(job.target, _mirror_path(mirror)), job.environment
        if here.toolchain_id != wanted.toolchain_id:
            return (
                f"its toolchain is {here.toolchain} ({here.linker}), not {wanted.toolchain} ({wanted.linker})"
            )
    return None


def _work_there(sealed: _Sealed) -> _Sealed:
    work, job, mirror, jobs = sealed.contents
    return _Sealed((work(job, BuildHost(_mirror_path(mirror), Cache.default(), jobs or processors())),))
