"""Painting sketches on every core.

matplotlib holds Python's lock while it draws, so that takes processes. `multiprocessing` will not do: it either
forks, which Windows cannot and a program with threads must not, or runs the caller's main script again. A worker is
therefore a new Python that runs this module. It reads jobs from its standard input, and ends when that closes.

This process paints too, and takes over whatever a worker fails at. Workers can thus change only the time.
"""

import contextlib
import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from threading import Thread
from typing import NamedTuple

from footprint.render.charts.sketch import Sketch

_JOBS_PER_PROCESS = 3  # starting a worker takes about as long as painting two charts
_MOST_PROCESSES = 8
_READY = b"ready\n"


class PaintJob(NamedTuple):
    """The arguments of `painter.paint`."""

    sketch: Sketch
    image_format: str


def paint_all(jobs: Sequence[PaintJob]) -> list[bytes]:
    """Return the image of each job."""
    if not jobs:
        return []
    waiting = deque(enumerate(jobs))
    images: dict[int, bytes] = {}
    with contextlib.ExitStack() as started:
        workers = []
        for _ in range(_worker_count(len(jobs))):
            with contextlib.suppress(OSError):
                workers.append(_PaintWorker(waiting, images))
                started.callback(workers[-1].stop)

        from footprint.render.charts.painter import paint  # slow to import, so the workers start first

        for number, job in _take_each(waiting):
            images[number] = paint(*job)
        for worker in workers:
            worker.finish_job()
    return [images.get(number) or paint(*job) for number, job in enumerate(jobs)]


def _worker_count(job_count: int) -> int:
    """Return how many to start. Where Python is built into another program, there may be no interpreter to run."""
    if getattr(sys, "frozen", False) or not Path(sys.executable or "").name.lower().startswith("python"):
        return 0
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _MOST_PROCESSES, job_count // _JOBS_PER_PROCESS) - 1


def _take_each(waiting: deque[tuple[int, PaintJob]]) -> Iterator[tuple[int, PaintJob]]:
    """Yield jobs until none is left. Several threads may take from one queue."""
    with contextlib.suppress(IndexError):
        while True:
            yield waiting.popleft()


class _PaintWorker:
    """A process, and the thread that passes it one job after another and collects the images."""

    def __init__(self, waiting: deque[tuple[int, PaintJob]], images: dict[int, bytes]) -> None:
        self._is_ready = False
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            # It must import the same footprint and matplotlib as this process did.
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        )
        self._thread = Thread(target=self._feed, args=(waiting, images), daemon=True)
        self._thread.start()

    def _feed(self, waiting: deque[tuple[int, PaintJob]], images: dict[int, bytes]) -> None:
        requests, answers = self._process.stdin, self._process.stdout
        assert requests and answers
        with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError), requests, answers:
            self._is_ready = answers.readline() == _READY
            for number, job in _take_each(waiting) if self._is_ready else ():
                pickle.dump(tuple(job), requests)
                requests.flush()
                images[number] = pickle.load(answers)

    def finish_job(self) -> None:
        """Wait for the image that it is painting. One that is still starting has no job."""
        if self._is_ready:
            self._thread.join()

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()


def _serve() -> None:
    requests, answers = sys.stdin.buffer, sys.stdout.buffer
    sys.stdout = sys.stderr  # so that nothing that a library prints gets among the images

    from footprint.render.charts.painter import paint

    answers.write(_READY)
    answers.flush()
    with contextlib.suppress(EOFError):
        while True:
            pickle.dump(paint(*pickle.load(requests)), answers)
            answers.flush()


if __name__ == "__main__":
    _serve()
