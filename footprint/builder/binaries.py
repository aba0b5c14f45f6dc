"""Measuring what a build left behind."""

from dataclasses import replace
from pathlib import Path

from footprint.binary.figures import overflow_message
from footprint.binary.image import ReadOptions, open_images
from footprint.binary.snapshot import snapshot_of, take_snapshot
from footprint.builder.diagnosis import Failure
from footprint.builder.driver import Build, checkout_in, run_build
from footprint.builder.environment import as_built
from footprint.builder.jobs import BuildHost, BuildJob, BuildResult, BuiltBinary
from footprint.builder.run_figures import run_figures
from footprint.builder.traces import TraceFinder, Traces
from footprint.errors import InputError
from footprint.progress import logger

_OTHER_MAPS_TRIED = 20
_WORKSPACES_RECOGNISED = 64


def build_and_measure(job: BuildJob, site: BuildHost) -> BuildResult:
    with run_build(job, site) as build:
        products = measure(build)
        environment = as_built(job.environment, job.target, build.source_dir)
    if job.lean and any(each.failure and each.failure.stage == "link" for each in products.values()):
        logger.info("the lean link failed; building everything")
        return build_and_measure(replace(job, lean=()), site)
    return BuildResult(replace(job, environment=environment), products, build.log, lean=bool(job.lean))


def measure(build: Build) -> dict[str, BuiltBinary]:
    paths = {name: build.path(template) for name, template in build.job.target.binaries.items()}
    made = {name for name, path in paths.items() if path.is_file()}
    if build.failure:
        made = {name for name in made if paths[name] not in build.found_before}
        # A failure that no missing binary explains may have spoiled any of them.
        if build.cut_short or len(made) == len(paths):
            made = set()
    finder = TraceFinder(build.source_dir, build.build_dir)
    return {
        name: _measured(build, path, finder) if name in made else _failed(build, path)
        for name, path in paths.items()
    }


def _read_options(build: Build, path: Path) -> ReadOptions:
    target = build.job.target
    script = build.path(target.linker_script) if target.linker_script else None
    output = build.source_dir if target.builds_in_source_tree else build.build_dir
    beside = any(each.is_file() for each in (path.with_suffix(".map"), Path(f"{path}.map")))
    others = [] if beside else sorted(output.rglob("*.map"), key=lambda each: each.stem != path.stem)
    # ccache may hand back debug data that name the folder of an earlier build.
    workspaces = [build.site.cache.workspace_path(number) for number in range(_WORKSPACES_RECOGNISED)]
    checkouts = [checkout_in(workspace, build.site.root) for workspace in workspaces]
    roots = [
        build.site.root,
        build.source_dir,
        build.build_dir,
        *checkouts,
        *(each / "build" for each in workspaces),
    ]
    others = [each for each in others if each.is_file()][:_OTHER_MAPS_TRIED]
    return ReadOptions(None, script if script and script.is_file() else None, target.rules, roots, others)


def _measured(build: Build, path: Path, finder: TraceFinder) -> BuiltBinary:
    try:
        options = _read_options(build, path)
        images = open_images(path, options)
        if len(images) == 1 and images[0].name == str(path) and (elf := images[0].elf):
            product = BuiltBinary(snapshot_of(images[0], explain=build.job.explain), traces=finder.find(elf))
        else:
            product = BuiltBinary(take_snapshot(path, options), traces=Traces())
    except InputError as error:
        return BuiltBinary(failure=build.scrubbed(Failure("measure", str(error))))
    return _with_run(build, path, product) if build.job.target.run else product


def _with_run(build: Build, path: Path, product: BuiltBinary) -> BuiltBinary:
    target = build.job.target
    outputs = []
    for _ in range(target.trials):
        if not (finished := build.execute(target.run, path)).ok:
            return replace(product, failure=build.diagnose(finished, "run"))
        outputs.append((f"the output of {path.name}", finished.output))
    try:
        figures = run_figures(outputs)
    except InputError as error:
        return replace(product, failure=build.scrubbed(Failure("run", str(error))))
    if figures.arena is None and figures.ticks is None:
        logger.warning("%s printed neither ticks nor arena use when it ran", path.name)
    return replace(product, run=figures)


def _failed(build: Build, path: Path) -> BuiltBinary:
    if build.failure is None:
        message = f"the build succeeded but made no {path}; check `binaries`"
        return BuiltBinary(failure=build.scrubbed(Failure("measure", message)))
    if not build.cut_short and not path.exists():
        try:
            (image,) = open_images(path, _read_options(build, path))
        except InputError:
            pass  # no map that shows an overflow
        else:
            # The map has no section flags, so only the linker can say that an overflow was the cause.
            if "region" in build.failure.tail:
                return BuiltBinary(
                    snapshot_of(image),
                    replace(build.failure, stage="link", message=overflow_message(image.regions)),
                )
    return BuiltBinary(failure=build.failure)
