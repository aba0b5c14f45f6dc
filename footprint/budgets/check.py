"""`footprint check`: judging the working tree, or a binary that is already built, against its base and the budgets.

The command line, the Python API and the demo all call `check`. It finds the base commit (`merge_base`), gets both
versions of each binary (`measure` and `base_builds`), has `judge` compare them, and returns a `CheckResult`.
It adds nothing to the log.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from footprint.budgets.advice import with_advice
from footprint.budgets.base_builds import BaseBuilds, BinaryVersion
from footprint.budgets.footers import read_footers
from footprint.budgets.judge import BinaryJudge
from footprint.budgets.merge_base import find_base
from footprint.budgets.results import CheckedBinary, CheckResult
from footprint.budgets.unmatched import UnmatchedBudgets
from footprint.builder.jobs import BuildResult, BuiltBinary
from footprint.builder.options import BuildOptions
from footprint.config.selection import Selection
from footprint.config.target import Target
from footprint.errors import InputError
from footprint.judgement.predecessors import TargetBinary
from footprint.measure import reuse
from footprint.measure.external import ExternalFile, external_record, measure_file
from footprint.measure.measurer import Measurer, open_measurer
from footprint.measure.placement import build_working_tree
from footprint.measure.project import Project
from footprint.measure.stack_settings import stack_budgets, stale_settings
from footprint.store.dates import now
from footprint.store.records import LogEntry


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
        return checker.check_file(selection, file, base_file)


def _find_commits(project: Project, base: str | None, must_exist: bool) -> CheckResult:
    """Return a result that says which commits are compared, and has no binaries yet.

    Two files can be compared without git. So unless the commits `must_exist`, what cannot be found stays None.
    """
    found = CheckResult(base=None, head=None, uncommitted=False, accepted=None)
    try:
        repository = project.repository
        head = repository.resolve("HEAD")
        found = replace(found, head=head, uncommitted=bool(project.uncommitted()))
        commits = find_base(repository, head, base)
        footers = read_footers(project, head=head, merge_base=commits.merge_base, base_tip=commits.tip)
        found = replace(
            found, base=commits.merge_base, accepted=footers.accepted, used_up_footers=footers.used_up
        )
    except InputError:
        if must_exist:
            raise
    return found


def _binary_of(build: Callable[[], BuildResult], name: str) -> BuiltBinary:
    return build().binaries[name]


class _Checker:
    """One run of `check`, once the commits are known."""

    def __init__(self, measurer: Measurer, commits: CheckResult) -> None:
        self._measurer = measurer
        self._project = measurer.project
        self._commits = commits

    def check_working_tree(self, selection: Selection) -> CheckResult:
        """Build and judge every selected target, and list the binaries that the branch has removed."""
        targets = self._project.settings.targets(selection)
        names = [(target.name, binary) for target in targets for binary in target.binaries]
        unmatched = UnmatchedBudgets(self._project, names)
        unmatched.require_names()

        base_builds = BaseBuilds(
            self._measurer, sha=str(self._commits.base), selection=selection, checked=targets
        )
        judge = BinaryJudge(self._project, self._commits.accepted, base_builds.budgets)
        checked = []
        for target in targets:
            built = build_working_tree(self._measurer, target)
            measurement = self._measurer.record_working_tree(built)
            linked_anyway = cache(partial(self._measurer.link_anyway, built))
            stale = self._stale_settings(target, measurement.entries)
            for name, entry in measurement.entries.items():
                binary = TargetBinary(target, name)
                result = judge.judge(
                    target,
                    base=base_builds.measure(binary),
                    head=BinaryVersion.of(binary, entry),
                    measure_stack=partial(base_builds.measure_stack, binary),
                )
                result = with_advice(
                    result,
                    built.binaries[name],
                    settings=self._project.settings,
                    target=target,
                    link_anyway=partial(_binary_of, linked_anyway, name),
                )
                checked.append(replace(result, build_log=measurement.build_log, stale_settings=stale))
        checked += map(judge.removed, base_builds.removed())
        return self._finish(checked, judge, unmatched)

    def check_file(self, selection: Selection, file: ExternalFile, base_file: Path | None) -> CheckResult:
        """Judge one binary that something else built."""
        target = self._project.settings.target_for_external_binary(selection)
        path = target.binaries.get(file.binary, file.binary)
        binary = TargetBinary(replace(target, binaries={file.binary: path}), file.binary)
        head_binary = measure_file(self._project, target, file)
        base_binary = None
        if base_file:
            external_base = ExternalFile(base_file, linker_script=file.linker_script)
            base_binary = measure_file(self._project, target, external_base)
        unmatched = UnmatchedBudgets(self._project, [(target.name, file.binary)])
        unmatched.require_names()

        head = self._hold_in_memory(binary, head_binary)
        assert head.entry
        stale = self._stale_settings(target, {file.binary: head.entry})

        base_builds = None
        if sha := self._commits.base:
            only_this = replace(selection, binaries=[file.binary] if file.binary in target.binaries else [])
            base_builds = BaseBuilds(self._measurer, sha=sha, selection=only_this, checked=[binary.target])
        if base_binary:
            base = self._hold_in_memory(binary, base_binary)
        else:
            assert base_builds
            base = base_builds.of_file(binary, head_binary)
        judge = BinaryJudge(
            self._project, self._commits.accepted, base_builds.budgets if base_builds else None
        )
        measure_stack = partial(base_builds.measure_stack, binary) if base_builds and not base_file else None
        checked = replace(
            judge.judge(target, base=base, head=head, measure_stack=measure_stack), stale_settings=stale
        )
        # Nothing can link the file again, but the base's binary has most of the same waste.
        checked = with_advice(
            checked,
            head_binary,
            settings=self._project.settings,
            target=target,
            link_anyway=lambda: base_binary,
        )
        result = replace(self._finish([checked], judge, unmatched), file=file.path, base_file=base_file)
        return replace(result, base=None) if base_file else result

    def _stale_settings(self, target: Target, entries: Mapping[str, LogEntry]) -> list[str]:
        """Return the stack settings that match nothing. That is an error if a verdict could depend on one."""
        settings, rules = self._project.settings, target.rules.stack
        problems = stale_settings(settings, target, entries)
        has_budget = any(stack_budgets(settings, target.name, binary) for binary in entries)
        sizes = [size for entry in entries.values() if entry.stack for size in entry.stack.sizes.values()]
        if problems and (has_budget or any(sizes) or rules.size or rules.tasks):
            raise InputError(f"{settings.path}: target {target.name}: {'; '.join(problems)}")
        return problems

    def _hold_in_memory(self, binary: TargetBinary, measured: BuiltBinary) -> BinaryVersion:
        """Give a measured file a log entry that is never written, so that it can be judged like a build."""
        record = external_record(binary.target, measured, sha="", date=now())
        return BinaryVersion.of(binary, self._project.store.hold_in_memory(record, measured.snapshot))

    def _finish(
        self, checked: Sequence[CheckedBinary], judge: BinaryJudge, unmatched: UnmatchedBudgets
    ) -> CheckResult:
        measured = [binary.new for binary in checked if binary.new]
        unmatched.require_metrics(judge.matched_budgets, measured)
        return replace(self._commits, binaries=checked)
