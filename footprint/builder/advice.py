"""Advice as a by-product of measuring, for a log's newest row. It never makes a measurement fail."""

from dataclasses import replace

from footprint.advice.outline import AdviceSettings, FindingOutline
from footprint.binary.snapshot import is_small_enough_to_explain
from footprint.builder.jobs import BuiltBinary
from footprint.builder.redact_paths import remove_private_paths
from footprint.progress import logger

_MOST_FINDINGS = 5
_LONGEST_TEXT = 240


def with_outlined_advice(binary: BuiltBinary, settings: AdviceSettings) -> BuiltBinary:
    """Return a binary with its largest findings in place of its image.

    One that is too large to follow its references, or that the rules cannot read, gets none.
    """
    from footprint.advice.advise import advise_image, find_obstacle

    image, binary = binary.image, replace(binary, image=None)
    if image is None or image.elf is None or not is_small_enough_to_explain(image.elf):
        return binary
    try:
        if find_obstacle(image):
            return binary
        advice = advise_image(
            image, build_system=settings.build_system, ignore=settings.ignore, arena_used=binary.run.arena
        )
    except Exception as error:  # the sizes are right without it, and they are what was asked for
        logger.warning("measured, but without advice (%s: %s)", type(error).__name__, error)
        return binary
    outlines = [
        FindingOutline(
            finding.rule,
            summary=_to_store(finding.summary),
            fix=_to_store(finding.fix),
            risk=finding.risk,
            estimate=finding.saving.by_region,
        )
        for finding in advice.findings[:_MOST_FINDINGS]
    ]
    return replace(binary, advice=tuple(outlines))


def _to_store(text: str) -> str:
    text = remove_private_paths(text, {})
    return text if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 1] + "…"
