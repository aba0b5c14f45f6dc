"""Advice on a binary that footprint has built, for `advise`, `tune --suggest`, `check` and the log."""

from typing import TYPE_CHECKING

from footprint.advice.outline import AdviceSettings
from footprint.builder.jobs import BuiltBinary
from footprint.config import presets
from footprint.config.settings import Settings
from footprint.config.target import Target

if TYPE_CHECKING:
    from footprint.advice.advise import Advice


def why_no_advice(binary: BuiltBinary) -> str | None:
    """Return the rest of a sentence about a binary that the rules cannot read, or None if they can."""
    from footprint.advice.advise import find_obstacle  # every command that measures imports this module

    return find_obstacle(binary.image) if binary.image else "is not a linked ELF file"


def build_system_of(settings: Settings, target: Target) -> str | None:
    """Return the name of the preset that builds a target, or that would."""
    return target.preset or presets.detect(settings.root / target.folder)


def advise_on_build(settings: Settings, target: Target, binary: BuiltBinary) -> "Advice":
    """Run the rules on a binary that has its `image`."""
    from footprint.advice.advise import advise_image

    assert binary.image
    return advise_image(
        binary.image,
        build_system=build_system_of(settings, target),
        ignore=settings.file.advise.ignore,
        arena_used=binary.run.arena,
    )


def advice_settings(settings: Settings, target: Target) -> AdviceSettings:
    """Return what a measurement needs to give advice."""
    return AdviceSettings(build_system_of(settings, target), settings.file.advise.ignore)
