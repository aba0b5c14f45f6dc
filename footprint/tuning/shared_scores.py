"""Running `evaluate` only once for identical binaries, however many workers build them at the same time.

`trial_builder` picks the class that suits its executor, and `worker` asks it for each trial's score. The keys come
from `inputs.score_key`.
"""

import threading
import uuid
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Protocol

from footprint.tuning.trial import Score, TrialFailure


class SharedScores(Protocol):
    """The scores that all workers of one search share."""

    def get_or_evaluate(self, key: str, evaluate: Callable[[], Score]) -> Score:
        """Return the key's score, and call `evaluate` only if it has none yet.

        While one worker evaluates, the others that want the same key wait for it.
        """


class ThreadScores:
    """Scores that are shared between the threads of this process."""

    def __init__(self, known: Mapping[str, Score]) -> None:
        self._scores = dict(known)
        self._locks: dict[str, threading.Lock] = {}

    def get_or_evaluate(self, key: str, evaluate: Callable[[], Score]) -> Score:
        """Return the key's score, evaluating it under a lock for that key if it has none yet."""
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._scores:
                self._scores[key] = evaluate()
            return self._scores[key]


@dataclass(frozen=True)
class ClusterScores:
    """Scores that are shared between a cluster's workers. These share no disk, so the scheduler holds the scores."""

    known: Mapping[str, Score]  # from earlier runs
    run_id: str = field(default_factory=lambda: f"footprint-tune-{uuid.uuid4().hex}")

    def get_or_evaluate(self, key: str, evaluate: Callable[[], Score]) -> Score:
        """Return the key's score, evaluating it under a cluster-wide lock for that key if it has none yet."""
        if key in self.known:
            return self.known[key]
        import distributed

        client = distributed.get_client()
        with distributed.Lock(f"{self.run_id}-{key}"):  # type: ignore[no-untyped-call]
            if stored := client.get_metadata([self.run_id, key], None):  # type: ignore[no-untyped-call]
                if stored["failure"]:
                    return Score(stored["numbers"], TrialFailure(**stored["failure"]))
                return Score(stored["numbers"])
            score = evaluate()
            client.set_metadata([self.run_id, key], asdict(score))  # type: ignore[no-untyped-call]
            return score
