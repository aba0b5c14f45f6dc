"""The findings that a `check` ends with when a binary is over a budget or does not fit.

They come after the verdict and have no part in it: whatever goes wrong here is only a warning.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from footprint.advice.finding import Finding
from footprint.binary.figures import Region
from footprint.budgets.results import CheckedBinary
from footprint.builder.jobs import BuiltBinary
from footprint.config.settings import Settings
from footprint.config.target import Target
from footprint.measure.advice import advise_on_build, why_no_advice
from footprint.progress import logger
from footprint.store.metrics import MEMORY_PREFIX, region_of

_FINDINGS_SHOWN = 3
_KINDS_OF_REGION = {"text": ("flash",), "data": ("ram",), "bss": ("ram",), "total": ("flash", "ram", "other")}


def with_advice(
    checked: CheckedBinary,
    built: BuiltBinary,
    *,
    settings: Settings,
    target: Target,
    link_anyway: Callable[[], BuiltBinary | None],
) -> CheckedBinary:
    """Add the findings that free most in the regions which are too full.

    `link_anyway` is called for a binary that overflowed and so has no ELF file. It returns one that has, if it can.
    """
    regions = built.snapshot.regions if built.snapshot else ()
    breached = [result.metric for result in checked.budget_results if result.verdict == "breach"]
    too_full = {region.name for region in regions if region.overflow}
    too_full.update(name for metric in breached if metric for name in _regions_of(metric, regions))
    if not too_full:
        return checked
    try:
        binary = link_anyway() if built.snapshot and built.snapshot.has_overflowed else built
        if binary is None or why_no_advice(binary):
            return checked
        findings = advise_on_build(settings, target, binary).findings
    except Exception as error:
        logger.warning(
            "%s/%s: no advice (%s: %s)", checked.series, checked.binary, type(error).__name__, error
        )
        return checked

    def help_from(finding: Finding) -> int:
        return sum(finding.saving.by_region.get(name, 0) for name in too_full)

    helpful = sorted((finding for finding in findings if help_from(finding) > 0), key=help_from, reverse=True)
    return replace(checked, advice=helpful[:_FINDINGS_SHOWN])


def _regions_of(metric: str, regions: Sequence[Region]) -> list[str]:
    """Return the regions in which a saving lowers a metric. None lowers ticks, arena use or a stack's depth."""
    if region := region_of(metric):
        return [region]
    kinds = _KINDS_OF_REGION.get("total" if metric.startswith(MEMORY_PREFIX) else metric, ())
    return [region.name for region in regions if region.kind in kinds]
