"""`footprint advise` without a file: building the targets in private checkouts, and advising on each binary."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from footprint.advice.advise import Advice, parse_ignore
from footprint.advice.command import AdvisedBinary, parse_need
from footprint.advice.finding import Finding
from footprint.advice.need import Choice, choose
from footprint.advice.verification import BuildFault, FixOutcome, Verification
from footprint.builder.environment import detect_environment
from footprint.builder.executors import Executor, open_executor
from footprint.builder.flags.request import FlagRequest
from footprint.builder.jobs import BuildHost, BuildJob, BuiltBinary
from footprint.builder.variants import run_variant
from footprint.config.selection import Selection
from footprint.config.target import Target
from footprint.errors import InputError
from footprint.measure.advice import advise_on_build, why_no_advice
from footprint.measure.project import Project
from footprint.progress import logger
from footprint.tuning.sources import identify_sources
from footprint.tuning.verify import verify


def advise_targets(
    project: Project,
    selection: Selection,
    *,
    need: Sequence[str] = (),
    with_verify: bool = False,
    jobs: int | None = None,
) -> list[AdvisedBinary]:
    """Build the working tree and advise on every selected binary. Nothing is logged."""
    settings = project.settings
    targets = settings.targets(selection)
    parse_ignore(settings.file.advise.ignore)  # a mistake there should not have to wait for a build
    advised = []
    with open_executor(project.repository.root, jobs) as executor:
        for target in targets:
            advised += [(target, each) for each in advise_target(project, target, executor)]
        needs = _needs([binary for _, binary in advised], need)
        results = []
        for (target, binary), needed in zip(advised, needs, strict=True):
            if with_verify and not (binary.fault or binary.obstacle):
                alone = settings.target(target.name, replace(selection, binaries=[str(binary.binary)]))
                verified = verify(
                    project, alone, binary.advice, toolchain=binary.toolchain, executor=executor
                )
                binary = replace(binary, verification=verified)
            results.append(replace(binary, choice=_choose(binary, needed)) if needed else binary)
    return results


def advise_target(project: Project, target: Target, executor: Executor) -> Iterator[AdvisedBinary]:
    """Build one target, and yield the advice on each of its binaries."""
    logger.info("building %s", target.series)
    job = BuildJob(
        target,
        detect_environment(target, project.settings.root),
        sha=identify_sources(project, committed_only=False).sha,
        explain=False,
        flags=FlagRequest(),
        keep_images=True,
    )
    ((binaries, toolchains, log),) = executor.run(_build, [job])
    for name, binary in binaries.items():
        result = AdvisedBinary(Advice((), ()), series=target.series, binary=name, toolchain=toolchains[name])
        if (failure := binary.failure) and binary.image is None:
            yield replace(result, fault=BuildFault(failure.stage, failure.message, failure.tail, str(log)))
        elif obstacle := why_no_advice(binary):
            regions = binary.image.regions if binary.image else ()
            yield replace(result, advice=Advice((), regions), obstacle=obstacle)
        else:
            if binary.failure and binary.failure.stage == "run":
                logger.warning("%s/%s: run failed: %s", target.series, name, binary.failure.message)
            yield replace(result, advice=advise_on_build(project.settings, target, binary))


def _build(job: BuildJob, host: BuildHost) -> tuple[dict[str, BuiltBinary], dict[str, str], Path]:
    with run_variant(job, host) as (build, binaries):
        toolchains = {}
        for name, binary in binaries.items():
            machine = binary.image.elf.machine if binary.image and binary.image.elf else None
            toolchains[name] = build.flag_notes.toolchain_of(build.path(job.target.binaries[name]), machine)
        return binaries, toolchains, build.log


def _needs(binaries: Sequence[AdvisedBinary], need: Sequence[str]) -> list[dict[str, int]]:
    """Return what each binary has to free. A region that only some binaries have concerns only those."""
    needs: list[dict[str, int]] = [{} for _ in binaries]
    for assignment in need:
        errors, is_used = [], False
        for binary, needed in zip(binaries, needs, strict=True):
            if not (binary.fault or binary.obstacle):
                try:
                    needed.update(parse_need([assignment], binary.advice.regions))
                    is_used = True
                except InputError as error:
                    errors.append(error)
        if errors and not is_used:
            raise errors[0]
    return needs


def _choose(binary: AdvisedBinary, needed: dict[str, int]) -> Choice:
    """Pick findings by what they were measured to save, and none that was dropped."""
    verification = binary.verification or Verification()
    candidates: list[tuple[Finding, Finding]] = []  # as it counts, and as it was found
    for index, finding in enumerate(binary.advice.findings):
        tried = verification.tried.get(index)
        if tried is None or tried.outcome is FixOutcome.NOT_APPLIED:
            candidates.append((finding, finding))
        elif tried.measured and index not in verification.clashes:
            # The estimate still says which bytes go, so that overlaps count once.
            added = Counter(finding.saving.added)
            added.update(finding.saving.by_region)
            added.subtract(tried.measured)
            candidates.append((replace(finding, saving=replace(finding.saving, added=dict(added))), finding))
    choice = choose([counted for counted, _ in candidates], needed)
    return replace(
        choice, findings=tuple(found for counted, found in candidates if counted in choice.findings)
    )
