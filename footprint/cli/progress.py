"""Progress as bars on a terminal, and as an occasional line in a log."""

import threading
import time
from datetime import timedelta

from footprint import progress
from footprint.render.terminal import printable

_SECONDS_BETWEEN_LINES = 10


class _Count(progress.Task):
    def __init__(self, description: str, total: int | None) -> None:
        self.description, self.total, self.done = description, total, 0
        self.started = self.said = time.monotonic()

    def summary(self) -> str:
        if self.total is None:
            return ""
        if not 0 < self.done < self.total:
            return f"{self.done}/{self.total}"
        left = (time.monotonic() - self.started) / self.done * (self.total - self.done)
        return f"{self.done}/{self.total}, about {timedelta(seconds=round(left))} left"

    def advance(self, amount: int = 1) -> None:
        self.done += amount
        if self.total and time.monotonic() - self.said >= _SECONDS_BETWEEN_LINES:
            self.said = time.monotonic()
            progress.logger.info("%s: %s", self.description, self.summary())


class ProgressLines(progress.Display):
    def start(self, description: str, total: int | None) -> progress.Task:
        return _Count(description, total)


class ProgressBars(progress.Display):
    def __init__(self) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
        from rich.table import Column

        detail = Column(no_wrap=True, overflow="ellipsis", ratio=1)
        self.bars = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(20),
            TimeElapsedColumn(),
            TextColumn("{task.fields[detail]}", style="dim", markup=False, table_column=detail),
            console=Console(stderr=True),
            transient=True,
            expand=True,
            redirect_stdout=False,
        )
        self.lock = threading.Lock()

    def start(self, description: str, total: int | None) -> progress.Task:
        return _Bar(self, description, total)


class _Bar(_Count):
    def __init__(self, display: ProgressBars, description: str, total: int | None) -> None:
        super().__init__(description, total)
        self._bars, self._lock = display.bars, display.lock
        with self._lock:
            self._bars.start()
            self._id = self._bars.add_task(printable(description), total=total, detail=self.summary())

    def advance(self, amount: int = 1) -> None:
        self.done += amount
        self._bars.update(self._id, completed=self.done, detail=self.summary())

    def detail(self, text: str) -> None:
        self._bars.update(self._id, detail=f"{self.summary()} {printable(text)}".strip())

    def close(self) -> None:
        with self._lock:
            self._bars.remove_task(self._id)
            if not self._bars.tasks:
                self._bars.stop()
