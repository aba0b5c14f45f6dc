"""The trials of a search on disk, so that another run can go on from them."""

import contextlib
import hashlib
import os
import uuid
from pathlib import Path

from pydantic import TypeAdapter

from footprint.files import OwnFolder
from footprint.ids import fingerprint
from footprint.tuning.space import Config
from footprint.tuning.trial import Trial

_TRIAL = TypeAdapter(Trial)


class SavedTrials:
    """A file for each trial, under a checksum. One that is cut short or damaged only costs its build."""

    def __init__(self, ledgers: OwnFolder, name: str) -> None:
        self._ledgers, self._folder = ledgers, ledgers.root / name

    def read(self) -> dict[Config, Trial]:
        trials = {}
        for path in self._folder.glob("*.trial"):
            with contextlib.suppress(OSError, ValueError):
                checksum, _, content = path.read_bytes().partition(b"\n")
                trial = _TRIAL.validate_json(content)
                if checksum == _checksum(content) and (trial.log is None or os.path.isfile(trial.log)):
                    trials[trial.config] = trial
        return trials

    def add(self, trial: Trial) -> None:
        """A failure that may pass, such as a timeout or a board that was unplugged, is tried again next time."""
        if trial.fault is None or trial.fault.lasting:
            with contextlib.suppress(ValueError):  # text that is not Unicode cannot be stored
                content = _TRIAL.dump_json(trial)
                self._write(f"{fingerprint(trial.config)}.trial", _checksum(content) + b"\n" + content)

    def keep_log(self, config: Config, text: str) -> str:
        return str(self._write(f"{fingerprint(config)}.log", text.encode("utf-8", "replace")))

    def clear(self) -> None:
        self._ledgers.remove(self._folder)

    def _write(self, name: str, content: bytes) -> Path:
        if self._folder.is_symlink() or not self._folder.is_dir():
            self.clear()
        path, draft = self._folder / name, self._folder / f"{uuid.uuid4().hex}.draft"
        if path.is_dir():
            self._ledgers.remove(path)
        self._ledgers.write_atomically(path, content, draft)
        return path


def _checksum(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()
