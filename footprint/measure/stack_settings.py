"""What a project's configuration asks of the stack analysis, and which of its settings no longer fit."""

from collections.abc import Mapping
from fnmatch import fnmatchcase

from footprint.binary.stack_summary import is_stack_metric
from footprint.config.schema import Budget
from footprint.config.selection import Selection
from footprint.config.settings import Settings
from footprint.config.target import Target
from footprint.progress import logger
from footprint.store.records import LogEntry


def stack_budgets(settings: Settings, target: str, binary: str) -> list[Budget]:
    """Return the budgets on a binary's stack."""
    return [
        budget
        for budget in settings.file.budgets
        if is_stack_metric(budget.metric)
        and fnmatchcase(target, budget.target)
        and fnmatchcase(binary, budget.binary)
    ]


def asks_about_the_stack(settings: Settings, target: Target) -> bool:
    """Return whether the project has written a `[stack]` table or a stack budget for a target."""
    section = settings.file.targets.get(target.name)
    if section and section.stack:
        return True
    return any(stack_budgets(settings, target.name, binary) for binary in target.binaries)


def stale_settings(settings: Settings, target: Target, entries: Mapping[str, LogEntry]) -> list[str]:
    """Return what is wrong with each setting that fits none of a target's binaries. `entries` is by binary.

    They share one table, so nothing can be said unless all of them were measured.
    """
    stale = [entry.stack.stale for entry in entries.values() if entry.stack and entry.stack.sizes]
    if not any(stale):
        return []
    configured = settings.target(target.name, Selection(vars=target.series_vars)).binaries
    if len(configured) > 1 and not all(name in entries and entries[name].succeeded for name in configured):
        return []
    return [problem for name, problem in stale[0].items() if all(name in others for others in stale)]


def warn_of_stale_settings(settings: Settings, target: Target, entries: Mapping[str, LogEntry]) -> None:
    """Warn of each of the `stale_settings`."""
    for problem in stale_settings(settings, target, entries):
        logger.warning("%s: %s. The stack was analysed without it; mend or remove it", target.name, problem)
