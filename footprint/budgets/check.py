"""`footprint check`: judging the working tree, or a binary that is already built, against its base and the budgets.

The command line, the Python API and the demo all call `check`. It finds the base commit (`merge_base`), gets both
versions of each binary (`measure` and `base_builds`), has `judge` compare them, and returns a `CheckResult`.
It adds nothing to the log.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from footprint.budgets.base_builds import BaseBuilds, BinaryVersion, base_of_file
from footprint.budgets.judge import BinaryJudge
from footprint.budgets.merge_base import accepted_reason, merge_base
from footprint.budgets.results import CheckedBinary, CheckResult
from footprint.budgets.unmatched import UnmatchedBudgets
from footprint.builder.jobs import BuiltBinary
from footprint.builder.options import BuildOptions
from footprint.config.selection import Selection
from footprint.config.target import Target
from footprint.errors import InputError
from footprint.measure import reuse
from footprint.measure.external import ExternalFile, external_record, measure_file
from footprint.measure.measurer import Measurer, open_measurer
from footprint.measure.placement import build_working_tree
from footprint.measure.project import Project
from footprint.store.dates import now


def check(
    project: Project,
    selection: Selection,
    *,
    base: str | None = None,
    file: ExternalFile | None = None,
    base_file: Path | None = None,
    jobs: int | None = None,
) -> CheckResult:
    """Build the selected targets from the working tree, and judge them against the merge base and the budgets.

    `base` is the revision that the branch will be merged into; by default, the branch that CI names or the
    default branch. With `file`, that binary is judged and the working tree is not built. Its base is `base_file`
    if there is one, and otherwise comes from the log or from a build of the base commit.
    """
    with open_measurer(project, reuse.FOR_CHECK, BuildOptions(jobs), write_log=False) as measurer:
        commits = _find_commits(project, base, must_exist=base_file is None or bool(base))
        checker = _Checker(measurer, commits)
        if file is None:
            return checker.check_working_tree(selection)
        return checker.check_file(project.settings.target_for_external_binary(selection), file, base_file)


def _find_commits(project: Project, base: str | None, must_exist: bool) -> CheckResult:
    """Return a result that says which commits are compared, and has no binaries yet.

    Two files can be compared without git. So unless the commits `must_exist`, what cannot be found stays None.
    """
    found = CheckResult(base=None, head=None, uncommitted=False, accepted=None)
    try:
        repository = project.repository
        head = repository.resolve("HEAD")
        found = replace(found, head=head, uncommitted=bool(project.uncommitted()))
        base_sha = merge_base(repository, head, base)
        accepted = accepted_reason(repository.commits_between(base_sha, head))
        found = replace(found, base=base_sha, accepted=accepted)
    except InputError:
        if must_exist:
            raise
    return found


class _Checker:
    """One run of `check`, once the commits are known."""

    def __init__(self, measurer: Measurer, commits: CheckResult) -> None:
        self._measurer = measurer
        self._project = measurer.project
        self._commits = commits
        self._judge = BinaryJudge(self._project, commits.accepted)

    def check_working_tree(self, selection: Selection) -> CheckResult:
        """Build and judge every selected target, and list the targets that the branch has removed."""
        targets = self._project.settings.targets(selection)
        names = [(target.name, binary) for target in targets for binary in target.binaries]
        unmatched = UnmatchedBudgets(self._project, names)
        unmatched.require_names()

        base_builds = BaseBuilds(
            self._measurer,
            sha=str(self._commits.base),
            selection=selection,
            head_targets=[target.name for target in targets],
        )
        checked = []
        for target in targets:
            checked += self._check_target(target, base_builds)
        for target in base_builds.removed_targets:
            not_built = BinaryVersion(target.series)
            checked += [self._judge.removed(target, binary, not_built) for binary in target.binaries]
        return self._finish(checked, unmatched)

    def check_file(self, target: Target, file: ExternalFile, base_file: Path | None) -> CheckResult:
        """Judge one binary that something else built."""
        head_binary = measure_file(self._project, target, file)
        base_binary = None
        if base_file:
            external_base = ExternalFile(base_file, linker_script=file.linker_script)
            base_binary = measure_file(self._project, target, external_base)
        unmatched = UnmatchedBudgets(self._project, [(target.name, file.binary)])
        unmatched.require_names()

        if base_binary:
            base = self._hold_in_memory(target, base_binary)
        else:
            base = base_of_file(
                self._measurer,
                sha=str(self._commits.base),
                target=target,
                binary=file.binary,
                head=head_binary,
            )
        head = self._hold_in_memory(target, head_binary)
        return self._finish([self._judge.judge(target, file.binary, base=base, head=head)], unmatched)

    def _check_target(self, target: Target, base_builds: BaseBuilds) -> list[CheckedBinary]:
        measurement = self._measurer.record_working_tree(build_working_tree(self._measurer, target))
        bases = base_builds.measure(target)
        checked = []
        for binary, entry in measurement.entries.items():
            head = BinaryVersion(target.series, entry)
            result = self._judge.judge(target, binary, base=bases[binary], head=head)
            checked.append(replace(result, build_log=measurement.build_log))
        for binary, base in bases.items():
            if binary not in target.binaries:
                checked.append(self._judge.removed(target, binary, base))
        return checked

    def _hold_in_memory(self, target: Target, measured: BuiltBinary) -> BinaryVersion:
        """Give a measured file a log entry that is never written, so that it can be judged like a build."""
        record = external_record(target, measured, sha="", date=now())
        return BinaryVersion(target.series, self._project.store.hold_in_memory(record, measured.snapshot))

    def _finish(self, checked: Sequence[CheckedBinary], unmatched: UnmatchedBudgets) -> CheckResult:
        measured = [binary.new for binary in checked if binary.new]
        unmatched.require_metrics(self._judge.matched_budgets, measured)
        return replace(self._commits, binaries=checked)
