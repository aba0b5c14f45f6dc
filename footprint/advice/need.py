"""`advise --need`: the least risky findings that together free a given number of bytes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

from footprint.advice.finding import Finding, Risk
from footprint.advice.savings import together

# Of the findings with a risk, every set of up to this many is tried. A larger set is built from the largest down.
_LARGEST_SET_TRIED = 3
_MOST_CANDIDATES = 16


@dataclass(frozen=True)
class Choice:
    """The findings that were picked. If they are not enough, they are all that help."""

    needed: Mapping[str, int]  # by region
    findings: tuple[Finding, ...]
    freed: Mapping[str, int]

    @property
    def is_enough(self) -> bool:
        """Whether the estimates reach what is needed in every region."""
        return all(self.freed.get(region, 0) >= size for region, size in self.needed.items())


def choose(findings: Sequence[Finding], needed: Mapping[str, int]) -> Choice:
    """Pick as few findings with something to check as will do, and then as few of the others."""

    def choice(picked: Sequence[Finding]) -> Choice:
        return Choice(needed, tuple(picked), together(finding.saving for finding in picked).by_region)

    def help_from(finding: Finding) -> int:
        saved = finding.saving.by_region
        return sum(min(saved.get(region, 0), size) for region, size in needed.items())

    helpful = sorted((finding for finding in findings if help_from(finding) > 0), key=help_from, reverse=True)
    safe = [finding for finding in helpful if finding.risk is Risk.NONE]
    risky = [finding for finding in helpful if finding.risk is not Risk.NONE]
    sets = [
        picked
        for count in range(_LARGEST_SET_TRIED + 1)
        for picked in combinations(risky[:_MOST_CANDIDATES], count)
    ]
    sets += [tuple(risky[:count]) for count in range(_LARGEST_SET_TRIED + 1, len(risky) + 1)]
    if not choice(helpful).is_enough:
        return choice(helpful)
    picked = next([*safe, *each] for each in [*sets, tuple(risky)] if choice([*safe, *each]).is_enough)
    for finding in reversed(safe):
        without = [other for other in picked if other is not finding]
        if choice(without).is_enough:
            picked = without
    return choice(picked)
