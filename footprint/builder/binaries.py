"""Building a target and measuring the binaries that the build left behind.

`measure.measurer` hands each `BuildJob` to `build_and_measure`, and `tune` calls `measure` on builds of its own.
driver.py runs the build. While its folders still exist, each binary is read into a `Snapshot`, and is run if the
target has a `run` command. Every binary gets a `BuiltBinary`, which says whether it succeeded, overflowed or failed.
"""

from dataclasses import replace
from pathlib import Path

from footprint.advice.essentials import find_loss
from footprint.binary.figures import overflow_message
from footprint.binary.image import Image, ReadOptions, is_archive, open_images
from footprint.binary.linkmap.locate import maps_in_build_folder
from footprint.binary.snapshot import snapshot_image, take_snapshot
from footprint.builder.advice import with_outlined_advice
from footprint.builder.checkout import build_dir_in, checkout_in
from footprint.builder.diagnosis import Failure
from footprint.builder.digest import program_digest
from footprint.builder.driver import Build, run_build
from footprint.builder.embedded_paths import TraceFinder
from footprint.builder.environment import with_downloaded_versions, with_tools_of_build
from footprint.builder.inputs.git_questions import GitUse
from footprint.builder.jobs import BuildHost, BuildJob, BuildResult, BuiltBinary
from footprint.builder.run_figures import run_figures
from footprint.errors import InputError
from footprint.progress import logger

_WORKSPACES_RECOGNISED = 64


def build_and_measure(job: BuildJob, host: BuildHost) -> BuildResult:
    """Run a job on this machine and measure its binaries.

    A lean build may lack an object that the link now needs, so one whose link fails is repeated in full.
    """
    with run_build(job, host) as build:
        binaries = measure_binaries(build)
        if job.advice:
            binaries = {name: with_outlined_advice(binary, job.advice) for name, binary in binaries.items()}
        environment = with_downloaded_versions(job.environment, job.target, build.source_dir)
        environment = with_tools_of_build(
            environment, job.target, source_dir=build.source_dir, build_dir=build.build_dir
        )
        inputs, was_disturbed = build.inputs(), build.was_disturbed
        asks_for_version = inputs is not None and inputs.git is GitUse.VERSION
        digests = _digests(build) if asks_for_version and job.test_git else None
    if was_disturbed:
        return build_and_measure(replace(job, observe=False), host)
    link_failed = any(binary.failure and binary.failure.stage == "link" for binary in binaries.values())
    if job.lean and link_failed:
        logger.info("the lean link failed; building everything")
        return build_and_measure(replace(job, lean=()), host)

    if inputs and asks_for_version:
        if any(binary.traces.version for binary in binaries.values()):
            inputs = replace(inputs, git=GitUse.IN_BINARY)
        elif digests:
            is_harmless = _decoy_digests(replace(job, known_inputs=inputs), host) == digests
            inputs = replace(inputs, git=GitUse.HARMLESS if is_harmless else GitUse.IN_BINARY)
    return BuildResult(
        job=replace(job, environment=environment, known_inputs=None),
        binaries=binaries,
        log=build.log,
        lean=bool(job.lean),
        inputs=inputs,
    )


def _decoy_digests(job: BuildJob, host: BuildHost) -> list[str] | None:
    """Build the job's files as another commit. If the binaries are the same, git's answers do not reach them."""
    with run_build(replace(job, as_decoy=True, in_place=False), host) as build:
        return _digests(build)


def _digests(build: Build) -> list[str] | None:
    """Return a hash of each binary, or None unless the build made them all."""
    paths = [build.path(template) for template in build.job.target.binaries.values()]
    if build.failure or not all(path.is_file() for path in paths):
        return None
    return [program_digest(path) for path in paths]


def measure_binaries(build: Build) -> dict[str, BuiltBinary]:
    """Return what became of each of the target's binaries, by name. The build's folders must still exist."""
    paths = {name: build.path(template) for name, template in build.job.target.binaries.items()}
    trusted = _find_trusted_binaries(build, paths)
    finder = TraceFinder(build.source_dir, build.build_dir)
    binaries = {}
    for name, path in paths.items():
        if name in trusted:
            binaries[name] = _measure_binary(build, path, finder)
        else:
            binaries[name] = _explain_missing_binary(build, path)
    return binaries


def _find_trusted_binaries(build: Build, paths: dict[str, Path]) -> set[str]:
    """Return the names of the binaries that can be measured. A build that failed may still have made some."""
    existing = {name for name, path in paths.items() if path.is_file()}
    if not build.failure:
        return existing
    made = {name for name in existing if paths[name] not in build.preexisting_binaries}
    if build.job.flags and build.job.flags.keep_overflowed and not build.cut_short:
        return made  # a step after the link may well refuse a binary that does not fit
    # A failure that no missing binary explains may have spoiled any of them.
    if build.cut_short or len(made) == len(paths):
        return set()
    return made


def _measure_binary(build: Build, path: Path, finder: TraceFinder) -> BuiltBinary:
    try:
        options = _read_options(build, path)
        images = open_images(path, options)
        if not is_archive(images) and (elf := images[0].elf):
            snapshot = snapshot_image(images[0], explain=build.job.explain)
            image = images[0] if build.job.keep_images or build.job.advice else None
            binary = BuiltBinary(snapshot, traces=finder.find(elf), image=image)
            if failure := _fault_of_variant(build, images[0]):
                return replace(binary, failure=failure)
        else:
            binary = BuiltBinary(take_snapshot(path, options))
    except InputError as error:
        return BuiltBinary(failure=build.without_private_paths(Failure("measure", str(error))))
    if build.job.target.run:
        return _run_binary(build, path, binary)
    return binary


def _fault_of_variant(build: Build, image: Image) -> Failure | None:
    """Return why a binary with changed flags must not be run: it may be flashed to a board."""
    request = build.job.flags
    if request is None or image.elf is None:
        return None
    if loss := find_loss(request.essentials, image.elf):
        return Failure("measure", loss)
    if request.keep_overflowed and image.overflowed:
        return Failure("link", overflow_message(image.regions))
    return build.failure if request.keep_overflowed else None


def _run_binary(build: Build, path: Path, binary: BuiltBinary) -> BuiltBinary:
    """Run the binary once for each trial, and add the figures that it printed, or else the run's failure."""
    target = build.job.target
    outputs = []
    for _ in range(target.trials):
        finished = build.execute(target.run, path, trace=build.observation.trace)
        if not finished.ok:
            return replace(binary, failure=build.diagnose(finished, "run"))
        outputs.append((f"the output of {path.name}", finished.output))
    try:
        figures = run_figures(outputs)
    except InputError as error:
        return replace(binary, failure=build.without_private_paths(Failure("run", str(error))))
    if figures.arena is None and figures.ticks is None:
        logger.warning("%s printed neither ticks nor arena use when it ran", path.name)
    return replace(binary, run=figures)


def _explain_missing_binary(build: Build, path: Path) -> BuiltBinary:
    """Return the failure of a binary that was not made. If its link overflowed, add the snapshot of its map."""
    if build.failure is None:
        message = f"the build succeeded but made no {path}; check `binaries`"
        return BuiltBinary(failure=build.without_private_paths(Failure("measure", message)))
    image = _open_overflowed_link(build, path)
    # The map has no section flags, so only the linker can say that an overflow was the cause.
    if image and "region" in build.failure.tail:
        failure = replace(build.failure, stage="link", message=overflow_message(image.regions))
        return BuiltBinary(snapshot_image(image), failure)
    return BuiltBinary(failure=build.failure)


def _open_overflowed_link(build: Build, path: Path) -> Image | None:
    """Return the image of the map that a missing binary's link left, if that map shows an overflow."""
    if build.cut_short or path.exists():
        return None
    try:
        (image,) = open_images(path, _read_options(build, path))
    except InputError:
        return None
    return image


def _read_options(build: Build, path: Path) -> ReadOptions:
    target = build.job.target
    script = None
    if target.linker_script and build.path(target.linker_script).is_file():
        script = build.path(target.linker_script)
    return ReadOptions(
        linker_script=script,
        rules=target.rules,
        roots=_source_roots(build),
        other_maps=maps_of_build(build, path),
    )


def maps_of_build(build: Build, path: Path) -> list[Path]:
    """Return the maps in a build's folders that may be this binary's, although they do not lie beside it."""
    maps = maps_in_build_folder(path, build.build_dir) if path.is_relative_to(build.build_dir) else []
    if build.job.target.builds_in_source_tree:
        maps += maps_in_build_folder(path, build.source_dir)
    return maps


def _source_roots(build: Build) -> list[Path]:
    """Return the folders that paths in the binary are shown relative to.

    They include those of other workspaces, because ccache may return debug data that an earlier build wrote there.
    """
    roots = [build.host.root, build.source_dir, build.build_dir]
    for workspace in build.host.cache.workspace_paths(_WORKSPACES_RECOGNISED):
        roots += [checkout_in(workspace, build.host.root), build_dir_in(workspace)]
    return roots
