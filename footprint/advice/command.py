"""`footprint advise FILE`, and the result that it shares with `advise` on a project's targets."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from footprint.advice.advise import Advice, advise_image
from footprint.advice.need import Choice, choose
from footprint.advice.verification import BuildFault, Verification
from footprint.binary.collector import collector_paused
from footprint.binary.figures import Region
from footprint.binary.read_options import FileOptions, ReadOptionsFinder
from footprint.binary.references.why import open_linked_file
from footprint.config.quantities import parse_bytes
from footprint.errors import InputError, did_you_mean


@dataclass(frozen=True)
class AdvisedBinary:
    """The advice on one binary. It has a path if the user named it, and else a series and a name."""

    advice: Advice
    path: str | None = None
    series: str | None = None
    binary: str | None = None
    choice: Choice | None = None  # for --need
    verification: Verification | None = None  # for --verify
    toolchain: str = ""  # the one that built it, such as arm-none-eabi; empty for the host's
    # Why a target's binary has no advice:
    fault: BuildFault | None = None
    obstacle: str | None = None  # the rest of a sentence about it

    @property
    def name(self) -> str:
        """What to call it."""
        return self.path or f"{self.series}/{self.binary}"


@collector_paused()
def advise_file(
    path: Path, given: FileOptions, need: Sequence[str] = (), *, logged_arena: Callable[[], int | None]
) -> AdvisedBinary:
    """Advise on a linked file. Each of `need` is REGION=BYTES."""
    finder = ReadOptionsFinder(given)
    presets = {target.preset for target in finder.targets_for_file(path)}
    image = open_linked_file(path, finder.for_file(path))
    has_arena = image.elf and any("arena" in symbol.name.lower() for symbol in image.elf.symbols)
    advice = advise_image(
        image,
        arena_used=logged_arena() if has_arena else None,
        build_system=presets.pop() if len(presets) == 1 else finder.detected_build_system(),
        ignore=finder.ignored_advice,
    )
    choice = choose(advice.findings, parse_need(need, advice.regions)) if need else None
    return AdvisedBinary(advice, path=str(path), choice=choice)


def parse_need(assignments: Sequence[str], regions: Sequence[Region]) -> Mapping[str, int]:
    """Return the bytes that are needed in each region. A region's name may be in any case."""
    names = [region.name for region in regions]
    needed = {}
    for assignment in assignments:
        name, equals, amount = assignment.rpartition("=")
        if not equals:
            raise InputError(
                f"--need {assignment}: give a region and a size, such as {names[0] if names else 'FLASH'}=3K"
            )
        matching = [name] if name in names else [known for known in names if known.lower() == name.lower()]
        if len(matching) != 1:
            raise InputError(f"--need {assignment}: there is no region {name!r}{did_you_mean(name, names)}")
        try:
            needed[matching[0]] = parse_bytes(amount)
        except ValueError as error:
            raise InputError(f"--need {assignment}: {error}") from None
    return needed
