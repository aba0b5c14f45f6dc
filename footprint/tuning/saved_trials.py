"""The trials of a search in the cache folder, so that a later run can resume from them.

`trial_builder` is the only user. It names the folder after everything that trials depend on besides their
variables. Each trial is one file: a line with a SHA-256 checksum, then the trial as JSON. A file that is cut
short or damaged is ignored, which only costs its build.
"""

import contextlib
import hashlib
import os
import uuid
from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel

from footprint.builder.inputs.outside import Outside
from footprint.config.target import Target
from footprint.files import OwnFolder
from footprint.ids import Labelled, fingerprint
from footprint.store.ids import labelled_rules
from footprint.tuning.inputs import EvaluationInputs
from footprint.tuning.space import Variables
from footprint.tuning.trial import Trial, TrialFailure


class SavedTrials:
    """One folder of saved trials, with the logs of those that failed."""

    def __init__(self, parent: OwnFolder, name: str) -> None:
        self._parent = parent
        self._folder = parent.root / name

    def read(self) -> dict[Variables, Trial]:
        """Return the trials that are intact, by their variables. A failure whose log is gone is left out."""
        trials = {}
        for path in self._folder.glob("*.trial"):
            with contextlib.suppress(OSError, ValueError):
                checksum, _, content = path.read_bytes().partition(b"\n")
                if checksum != _checksum(content):
                    continue
                trial = _decode(content)
                if trial.log is None or os.path.isfile(trial.log):
                    trials[trial.variables] = trial
        return trials

    def add(self, trial: Trial) -> None:
        """Save a trial, unless its failure may not happen again, such as a timeout or an unplugged board."""
        if trial.failure and not trial.failure.is_repeatable:
            return
        with contextlib.suppress(ValueError):  # text that is not Unicode cannot be stored
            content = _encode(trial)
            self._write(f"{fingerprint(trial.variables)}.trial", _checksum(content) + b"\n" + content)

    def save_log(self, variables: Variables, text: str) -> str:
        """Save the log of a configuration that failed, and return its path."""
        return str(self._write(f"{fingerprint(variables)}.log", text.encode("utf-8", "replace")))

    def clear(self) -> None:
        """Remove all trials and logs."""
        self._parent.remove(self._folder)

    def _write(self, name: str, content: bytes) -> Path:
        """Write a file atomically, after removing anything of the wrong kind that is in its way."""
        if self._folder.is_symlink() or not self._folder.is_dir():
            self.clear()
        path = self._folder / name
        if path.is_dir():
            self._parent.remove(path)
        self._parent.write_atomically(path, content, self._folder / f"{uuid.uuid4().hex}.draft")
        return path


def labelled_target(target: Target) -> Labelled:
    """Return everything about a target, as a part of the folder's name. Changing a label discards saved trials.

    So a field that the first release lacked counts only where it is set. `pins_name_variables` never does:
    it only says when a download may be kept.
    """
    submodules = {} if target.submodules is None else {"submodules": target.submodules}
    newer = {
        "options": target.options,
        "runs_in_folder": target.runs_in_folder,
        "writes_in_sources": target.writes_in_sources,
        "tool_variables": target.tool_variables,
    }
    return Labelled(
        "Target",
        name=target.name,
        preset=target.preset,
        arch=target.arch,
        build_type=target.build_type,
        folder=target.folder,
        build=target.build,
        binaries=dict(target.binaries),
        vars=dict(target.vars),
        series_vars=dict(target.series_vars),
        env=dict(target.env),
        toolchain=target.toolchain,
        downloaded_compilers=target.downloaded_compilers,
        setup=target.setup,
        keep=target.keep,
        pins=target.pins,
        ignore=target.ignore,
        run=target.run,
        trials=target.trials,
        timeout=target.timeout,
        ccache=target.ccache,
        can_lean=target.can_lean,
        linker_script=target.linker_script,
        rules=labelled_rules(target.rules),
        **submodules,
        **{label: value for label, value in newer.items() if value},
    )


def _checksum(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()


# The fields of these two classes are the keys of the files. They stay as they are when a `Trial` field is renamed.
class _SavedFailure(BaseModel):
    stage: str
    message: str
    tail: str
    lasting: bool


class _SavedTrial(BaseModel):
    config: Variables
    sizes: Mapping[str, int]
    numbers: Mapping[str, float]
    fault: _SavedFailure | None
    overflow: int
    digest: str | None
    score_key: str | None
    objects: tuple[str, ...]
    log: str | None
    outside: Outside | None = None
    evaluation_inputs: EvaluationInputs | None = None
    essentials: Mapping[str, int] | None = None


def _encode(trial: Trial) -> bytes:
    saved_failure = None
    if failure := trial.failure:
        saved_failure = _SavedFailure(
            stage=failure.stage, message=failure.message, tail=failure.tail, lasting=failure.is_repeatable
        )
    saved = _SavedTrial(
        config=trial.variables,
        sizes=trial.sizes,
        numbers=trial.numbers,
        fault=saved_failure,
        overflow=trial.overflow,
        digest=trial.digest,
        score_key=trial.score_key,
        objects=trial.objects,
        log=trial.log,
        outside=trial.outside,
        evaluation_inputs=trial.evaluation_inputs,
        essentials=trial.essentials,
    )
    return saved.model_dump_json().encode()


def _decode(content: bytes) -> Trial:
    saved = _SavedTrial.model_validate_json(content)
    failure = None
    if saved.fault:
        failure = TrialFailure(
            stage=saved.fault.stage,
            message=saved.fault.message,
            tail=saved.fault.tail,
            is_repeatable=saved.fault.lasting,
        )
    return Trial(
        variables=saved.config,
        sizes=saved.sizes,
        numbers=saved.numbers,
        failure=failure,
        overflow=saved.overflow,
        digest=saved.digest,
        score_key=saved.score_key,
        objects=saved.objects,
        log=saved.log,
        outside=saved.outside,
        evaluation_inputs=saved.evaluation_inputs,
        essentials=saved.essentials,
    )
