"""May a commit take the figures of another, in place of a build?

It may if that one's build was observed, and all of this holds:

1. No input in the repository differs between the two commits (`changed_inputs`).
2. Nothing that the build read outside the repository has changed.
3. The build asked git nothing. Or it asked only which commit it is, a build under a decoy commit gave the same
   binaries, and no tag lies between the two commits.
4. The other commit's entries in the log may be reused (`reuse`).

Failing that, the user's `ignore` serves as evidence, unless a build has been seen to contradict it. That needs no
cache, and no observation. `measurer` has an `Inheritance` for each target.
"""

import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from footprint.builder.inputs.contents import Inputs
from footprint.builder.inputs.git_questions import GitUse
from footprint.builder.inputs.observer import why_unobservable
from footprint.config.globs import path_matcher
from footprint.config.target import Target
from footprint.git.tree_changes import TreeChange, commits_in_one_only, tree_changes
from footprint.ids import fingerprint
from footprint.measure.changed_inputs import InputMatcher, unread_paths
from footprint.measure.evidence import Evidence, EvidenceFolder
from footprint.measure.explanation import Basis, BuildReason
from footprint.measure.project import Project
from footprint.measure.reuse import Reuse
from footprint.progress import logger
from footprint.store.records import Record
from footprint.text.phrases import join_names

_ANCESTORS_SEARCHED = 1000
_RECENT_BUILDS_TRIED = 3  # besides the nearest ancestor: a revert or another branch may match one of these
_GIT_OBSTACLES = {
    GitUse.VERSION: Basis.GIT_UNTESTED,
    GitUse.IN_BINARY: Basis.GIT_IN_BINARY,
    GitUse.CONTENTS: Basis.GIT_CONTENTS,
}


@dataclass(frozen=True)
class Decision:
    """Whether one commit needs a build, and why."""

    explanation: BuildReason
    originals: Mapping[str, Record] | None = (
        None  # the records to inherit, by binary; None if it needs a build
    )
    sources_id: str | None = (
        None  # for the inherited records, if it is known without listing the commit's files
    )
    # For a commit that differs from a built one only in what git says: that one's inputs, which are its own too.
    known_inputs: Inputs | None = None


class Inheritance:
    """Decides for the commits of one target."""

    def __init__(self, project: Project, target: Target, reuse: Reuse, lean: bool) -> None:
        self._project = project
        self._target = target
        self._reuse = reuse
        self._lean = lean
        self._is_ignored = unread_paths(project, target)
        self._changes: dict[tuple[str, str], Sequence[TreeChange]] = {}
        self._matchers: dict[str, InputMatcher] = {}  # by the built commit
        self._last_source: Evidence | None = None  # the next commit probably inherits from it too
        self._has_built = False

    def decide(self, sha: str) -> Decision:
        """Return whether a commit that is not in the log needs a build."""
        if self._last_source and (decision := self._compare(self._last_source, sha)).originals:
            return decision
        refusals = []
        for evidence in self._nearby_evidence(sha):
            decision = self._compare(evidence, sha)
            if decision.originals:
                self._last_source = evidence
                return decision
            refusals.append(decision)

        sources_id = self._reuse.sources_id(self._target, sha)
        if originals := self._reuse.inheritable(self._target, sha, sources_id):
            since = next(record.inherited_from or record.sha for record in originals.values())
            seen = next(iter(self._evidence_of([since])), None)
            if seen and (path := self._matcher(seen).first_changed(self._changes_between(since, sha))):
                return Decision(BuildReason(Basis.INPUT_CHANGED, since, path))
            is_observed = all(record.outside for record in originals.values())
            if not is_observed and (path := self._changed_file_that_sources_name(since, sha)):
                return Decision(BuildReason(Basis.INPUT_CHANGED, since, path))
            return Decision(BuildReason(Basis.ONLY_IGNORED_CHANGED, since), originals, sources_id)
        if refusals:
            return refusals[0]
        if reason := why_unobservable():
            return Decision(BuildReason(Basis.NOT_OBSERVED, detail=reason))
        return Decision(BuildReason(Basis.NO_EVIDENCE))

    def may_follow(self, previous: str, sha: str) -> bool:
        """Guess whether a commit has the inputs of `previous`, so that it had better wait for that one's build.

        It can then inherit, or if the binary holds its git version, be built without the cost of observation.
        The guess goes by the newest build's inputs. A wrong one costs only time, since `decide` has the last word.
        """
        newest = self._newest_evidence()
        if newest is None and not self._has_built and not why_unobservable():
            return True  # the first build will tell
        changes = self._changes_between(previous, sha)
        if newest and newest.inputs.git is GitUse.CONTENTS:
            return False
        if newest is None or newest.inputs.blind_spot:
            return self._are_all_ignored(changes)
        return self._matcher(newest).first_changed(changes) is None

    def changes_an_input(self, inputs: Inputs | None, *, built: str, later: str) -> bool:
        """Return whether a later commit is known to change something that a build has just read."""
        if inputs is None or built == later:
            return False
        matcher = InputMatcher(self._project, self._target, inputs)
        return matcher.first_changed(self._changes_between(built, later)) is not None

    def explain_from(self, previous: str, sha: str, decision: Decision) -> Decision:
        """Name an input that changed since the previous commit, where the decision names one since an older build.

        Builds are planned before their neighbours have been built, so that build may lie far back.
        """
        newest = self._newest_evidence()
        if not (previous and newest and decision.explanation.basis is Basis.INPUT_CHANGED):
            return decision
        if path := self._matcher(newest).first_changed(self._changes_between(previous, sha)):
            return replace(decision, explanation=BuildReason(Basis.INPUT_CHANGED, previous, path))
        return decision

    def read_changes_along(self, shas: Sequence[str]) -> None:
        """Ask git at once for what `may_follow` will need about these commits."""
        pairs = [pair for pair in pairwise(shas) if pair not in self._changes]
        self._changes.update(zip(pairs, tree_changes(self._project.repository, pairs), strict=True))

    def note_build(self, sha: str, inputs: Inputs | None, is_lean: bool) -> bool:
        """Keep what a build of a commit read. Returns whether `ignore` may still be relied on after that."""
        self._has_built = True
        if inputs is None:
            return True
        evidence = Evidence(sha, inputs, is_lean)
        self._matchers.pop(sha, None)
        self._evidence.add(evidence)
        matcher = self._matcher(evidence)
        ignored = [path for path in matcher.ignored_but_opened if self._is_ignored_file(sha, path)]
        if ignored:
            logger.warning(
                "%s reads %s although `ignore` covers it, so it counts as an input",
                self._target.series,
                join_names(ignored),
            )
        return matcher.agrees_with_ignore and inputs.git is GitUse.NONE

    def _compare(self, evidence: Evidence, sha: str) -> Decision:
        """Apply the four conditions to one built commit."""
        inputs, since = evidence.inputs, evidence.sha
        if inputs.blind_spot:
            return Decision(BuildReason(Basis.NOT_OBSERVED, since, inputs.blind_spot))
        changes = self._changes_between(since, sha)
        if path := self._matcher(evidence).first_changed(changes):
            return Decision(BuildReason(Basis.INPUT_CHANGED, since, path))
        if not (
            self._evidence.system_is_unchanged(evidence) and self._reuse.holds(self._target, inputs.outside)
        ):
            return Decision(BuildReason(Basis.ENVIRONMENT_CHANGED, since))
        if inputs.git is not GitUse.NONE and self._has_tag_between(since, sha):
            return Decision(BuildReason(Basis.GIT_TAG, since))
        if basis := _GIT_OBSTACLES.get(inputs.git):
            known = inputs if inputs.git is GitUse.IN_BINARY and not evidence.is_lean else None
            return Decision(BuildReason(basis, since), known_inputs=known)

        originals = self._reuse.to_inherit_from(self._target, since)
        if originals is None or (evidence.is_lean and not self._lean):
            return Decision(BuildReason(Basis.NOT_REUSABLE, since))
        sources_id = None
        if self._are_all_ignored(changes):
            sources_id = next(record.sources_id for record in originals.values())
        return Decision(BuildReason(Basis.NO_INPUT_CHANGED, since), originals, sources_id)

    def _newest_evidence(self) -> Evidence | None:
        return self._evidence.get(self._evidence.shas[-1]) if self._evidence.shas else None

    def _nearby_evidence(self, sha: str) -> list[Evidence]:
        """Return the evidence of the nearest ancestor that has any, and then that of the newest builds."""
        repository, built = self._project.repository, self._evidence.shas
        if not built:
            return []
        ancestors = repository.first_parents(sha, limit=_ANCESTORS_SEARCHED)[:-1]
        nearest = [ancestor for ancestor in ancestors if ancestor in set(built)][-1:]
        recent = [other for other in reversed(built[-_RECENT_BUILDS_TRIED:]) if other != sha]
        return self._evidence_of([*nearest, *recent])

    def _evidence_of(self, shas: Sequence[str]) -> list[Evidence]:
        """Return the evidence of those commits that this clone has. The cache outlives rebased and squashed ones."""
        built = [sha for sha in dict.fromkeys(shas) if sha in self._evidence.shas]
        known = self._project.repository.known(built) if built else set()
        return [evidence for sha in built if sha in known and (evidence := self._evidence.get(sha))]

    def _changed_file_that_sources_name(self, since: str, sha: str) -> str | None:
        """Return a changed file under `ignore` that a build may read all the same, since a source has its name.

        This is for rows whose build was not observed, such as those of format version 1.
        """
        repository, is_under_ignore = self._project.repository, path_matcher(self._target.ignore)
        if not repository.known([since]):
            return None
        for change in self._changes_between(since, sha):
            if is_under_ignore(change.path) and not self._project.is_data(change.path):
                name = posixpath.basename(change.path)
                if not all(
                    map(self._is_ignored, repository.working_tree.tracked_files_mentioning([name], ()))
                ):
                    return change.path
        return None

    def _has_tag_between(self, one: str, other: str) -> bool:
        if not self._tagged:
            return False
        return not self._tagged.isdisjoint(
            [one, other, *commits_in_one_only(self._project.repository, one, other)]
        )

    def _changes_between(self, old: str, new: str) -> Sequence[TreeChange]:
        self.read_changes_along([old, new])
        return self._changes[old, new]

    def _are_all_ignored(self, changes: Sequence[TreeChange]) -> bool:
        return all(change.is_folder or self._is_ignored(change.path) for change in changes)

    def _is_ignored_file(self, sha: str, path: str) -> bool:
        """A build also tries to open files that do not exist, and footprint's own are not the user's mistake."""
        return path_matcher(self._target.ignore)(path) and bool(self._project.repository.object_at(sha, path))

    def _matcher(self, evidence: Evidence) -> InputMatcher:
        if evidence.sha not in self._matchers:
            self._matchers[evidence.sha] = InputMatcher(self._project, self._target, evidence.inputs)
        return self._matchers[evidence.sha]

    @cached_property
    def _tagged(self) -> set[str]:
        return set(self._project.repository.tags())

    @cached_property
    def _evidence(self) -> EvidenceFolder:
        target = self._target
        environment, configuration = self._reuse.environment(target), self._reuse.configuration_id(target)
        submodules = target.submodules, sorted(self._project.repository.working_tree.checked_out_submodules())
        binaries = sorted(target.binaries.items())
        return EvidenceFolder(fingerprint(target.series, environment.id, configuration, binaries, submodules))
