"""What `check` does about the stack, besides applying budgets: the overflow rule, and a fair base to compare with.

A `[stack]` table changes a depth without changing the code. So where the base's differs from the branch's, or its
row is from before the stack was analysed, the base's depth is not used for growth. If a verdict needs it, the base
is measured again under `settings_for_base`. `budgets.judge` is the caller.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from footprint.budgets.rules import BinaryFigures, BudgetResult
from footprint.config.rules import StackRules
from footprint.config.schema import Budget
from footprint.judgement.not_judged import NotJudged, Obstacle

NO_COMPARABLE_BASE = NotJudged(Obstacle.STACK_SETTINGS)


def settings_for_base(base: StackRules, head: StackRules) -> StackRules:
    """Return the branch's settings, with the base's own for what only fits the base.

    That is the sizes of its stacks, the functions that the branch no longer names, and the targets of a call to
    which the branch adds one. Settings that match nothing in the base are left out when it is analysed.
    """
    calls = dict(base.calls)
    for name, callees in head.calls:
        if name not in calls or set(callees) <= set(calls[name]):
            calls[name] = callees
    return replace(
        head,
        size=head.size if base.size is None else base.size,
        tasks=tuple((dict(head.tasks) | dict(base.tasks)).items()),
        calls=tuple(calls.items()),
        recursion=tuple((dict(base.recursion) | dict(head.recursion)).items()),
        frames=tuple((dict(base.frames) | dict(head.frames)).items()),
        interrupts=tuple(dict.fromkeys([*base.interrupts, *head.interrupts])),
    )


def needs_comparable_base(budgets: Sequence[Budget], *, old: BinaryFigures, new: BinaryFigures) -> bool:
    """Return whether any verdict depends on the base's depth. `budgets` are those on the binary's stack."""
    for budget in budgets:
        if budget.max_growth or new.lower_bound(budget.metric) is not None:
            return True
    return any(_was_over(metric, old) is None for metric in new.overflowing_stacks)


def judge_overflows(
    new: BinaryFigures, *, as_configured: BinaryFigures | None, comparable: BinaryFigures | None
) -> Iterator[BudgetResult]:
    """Yield a result for each stack whose bound exceeds its size, unless the base's did too.

    The base counts `as_configured` by its own footprint.toml, so that a branch cannot excuse an overflow by
    raising a setting. Only where that gives no answer does the `comparable` base count. Both are None for a new
    binary.
    """
    for metric in new.overflowing_stacks:
        was_over = _was_over(metric, as_configured)
        if was_over is None:
            was_over = _was_over(metric, comparable)
        if was_over:
            continue
        result = BudgetResult(
            metric,
            old=as_configured.metrics.get(metric) if as_configured else None,
            new=new.metrics[metric],
            verdict="breach",
            rule="stack_size",
            limit=new.length(metric),
        )
        if was_over is None and comparable and not comparable.has_stack:
            result = replace(result, verdict="new", not_judged=NO_COMPARABLE_BASE)
        yield result


def _was_over(metric: str, old: BinaryFigures | None) -> bool | None:
    """Return whether a stack was too small, or None if that is not known."""
    if old is None or (size := old.length(metric)) is None:
        return None
    if metric in old.metrics:
        return old.metrics[metric] > size
    return True if (old.lower_bound(metric) or 0) > size else None
