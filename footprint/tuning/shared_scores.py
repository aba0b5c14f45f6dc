"""One evaluation for each distinct binary, however many workers meet it at once."""

import threading
import uuid
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Protocol

from footprint.tuning.trial import Fault, Score


class SharedScores(Protocol):
    def once(self, key: str, evaluate: Callable[[], Score]) -> Score:
        """The key's score. While one worker evaluates, the others that want it wait."""


class ThreadScores:
    def __init__(self, known: Mapping[str, Score]) -> None:
        self._scores = dict(known)
        self._locks: dict[str, threading.Lock] = {}

    def once(self, key: str, evaluate: Callable[[], Score]) -> Score:
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._scores:
                self._scores[key] = evaluate()
            return self._scores[key]


@dataclass(frozen=True)
class ClusterScores:
    """Workers share no disk, so they meet at the scheduler."""

    known: Mapping[str, Score]
    run: str = field(default_factory=lambda: f"footprint-tune-{uuid.uuid4().hex}")

    def once(self, key: str, evaluate: Callable[[], Score]) -> Score:
        if key in self.known:
            return self.known[key]
        import distributed

        client = distributed.get_client()
        with distributed.Lock(f"{self.run}-{key}"):  # type: ignore[no-untyped-call]
            if found := client.get_metadata([self.run, key], None):  # type: ignore[no-untyped-call]
                return Score(found["numbers"], found["fault"] and Fault(**found["fault"]))
            score = evaluate()
            client.set_metadata([self.run, key], asdict(score))  # type: ignore[no-untyped-call]
            return score
