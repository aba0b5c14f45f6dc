"""The two displays for `footprint.progress`: bars on a terminal, and an occasional line in a log file."""

import threading
import time
from datetime import timedelta

from footprint import progress
from footprint.render.terminal import printable

_SECONDS_BETWEEN_LINES = 10
_BAR_WIDTH = 20


class ProgressLines(progress.Display):
    """For output that is not a terminal: a line with the count and the time left, every few seconds."""

    def start(self, description: str, total: int | None) -> progress.Task:
        return _CountedTask(description, total)


class ProgressBars(progress.Display):
    """For a terminal: a bar for each running task, which disappears when the task ends."""

    def __init__(self) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
        from rich.table import Column

        detail = Column(no_wrap=True, overflow="ellipsis", ratio=1)
        self.bars = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(_BAR_WIDTH),
            TimeElapsedColumn(),
            TextColumn("{task.fields[detail]}", style="dim", markup=False, table_column=detail),
            console=Console(stderr=True),
            transient=True,
            expand=True,
            redirect_stdout=False,
        )
        self.lock = threading.Lock()  # parallel builds start and end their bars from several threads

    def start(self, description: str, total: int | None) -> progress.Task:
        return _BarTask(self, description, total)


class _CountedTask(progress.Task):
    def __init__(self, description: str, total: int | None) -> None:
        self._description = description
        self._total = total
        self._done = 0
        self._started = self._last_printed = time.monotonic()

    def advance(self, amount: int = 1) -> None:
        self._done += amount
        if self._total and time.monotonic() - self._last_printed >= _SECONDS_BETWEEN_LINES:
            self._last_printed = time.monotonic()
            progress.logger.info("%s: %s", self._description, self._summary())

    def _summary(self) -> str:
        if self._total is None:
            return ""
        count = f"{self._done}/{self._total}"
        if not 0 < self._done < self._total:
            return count
        seconds_left = (time.monotonic() - self._started) / self._done * (self._total - self._done)
        return f"{count}, about {timedelta(seconds=round(seconds_left))} left"


class _BarTask(_CountedTask):
    def __init__(self, display: ProgressBars, description: str, total: int | None) -> None:
        super().__init__(description, total)
        self._bars, self._lock = display.bars, display.lock
        with self._lock:
            self._bars.start()
            self._id = self._bars.add_task(printable(description), total=total, detail=self._summary())

    def advance(self, amount: int = 1) -> None:
        self._done += amount
        self._bars.update(self._id, completed=self._done, detail=self._summary())

    def detail(self, text: str) -> None:
        self._bars.update(self._id, detail=f"{self._summary()} {printable(text)}".strip())

    def close(self) -> None:
        with self._lock:
            self._bars.remove_task(self._id)
            if not self._bars.tasks:
                self._bars.stop()
