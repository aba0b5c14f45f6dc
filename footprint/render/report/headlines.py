"""The three findings at the top of a review: are the budgets met, what grew most, and what runs out first?

The page shows each as a card, and `render.views.report` as a line. The answers are properties of the `Review`.
"""

from dataclasses import dataclass

from footprint.render.document import Tone, clipped, plural, signed, split_top
from footprint.render.report import ranking, sentences, verdicts
from footprint.review.review import BinaryReview, Review
from footprint.store.metrics import unit_of
from footprint.text.phrases import join_names

_BINARIES_NAMED = 3
_REASONS_NAMED = 3
_SUBJECT_WIDTH = 90


@dataclass(frozen=True)
class Headline:
    """One finding: its topic, an answer of a few words, and a sentence of detail."""

    topic: str
    answer: str
    detail: str
    tone: Tone = "plain"

    @property
    def text(self) -> str:
        """The finding as one line."""
        return f"{self.topic}: {self.answer}. {self.detail}"


def headlines(review: Review) -> list[Headline]:
    """Return the three findings, in the order in which they are shown."""
    return [_budgets(review), _largest_growth(review), _first_to_run_out(review)]


def _budgets(review: Review) -> Headline:
    topic = "Size budgets"
    over_budget = review.binaries_in_state("breach")
    not_building = review.binaries_in_state("failed")
    if over_budget or not_building:
        counts = []
        if over_budget:
            counts.append(f"{len(over_budget)} over budget")
        if not_building:
            counts.append(f"{len(not_building)} not building")
        if not_judged := review.binaries_in_state("not_judged"):
            counts.append(f"{len(not_judged)} not judged")
        names = [_name_with_excess(binary) for binary in over_budget + not_building]
        detail = f"{join_names(names, _BINARIES_NAMED)}."
        if review.all_gaps:
            detail += f" Not judged in full, because {_gaps(review)}"
        return Headline(topic, answer=", ".join(counts), detail=detail, tone="bad")

    growth = _growth_limits(review)
    if review.all_gaps:
        return Headline(topic, answer="Not judged", detail=f"Because {_gaps(review)}{growth}", tone="warn")
    within_budget = review.binaries_in_state("ok")
    if not within_budget:
        detail = f"No budget in footprint.toml gives a max for these binaries.{growth}"
        return Headline(topic, "None set", detail)
    detail = f"Set for {len(within_budget)} of {plural(len(review.binaries), 'binary', 'binaries')}.{growth}"
    return Headline(topic, answer="All met", detail=detail, tone="good")


def _name_with_excess(binary: BinaryReview) -> str:
    """Name a binary and, if it exceeds a limit, say by how much it exceeds the first."""
    name = sentences.binary_name(binary)
    for summary in binary.summaries:
        if (limit := summary.tightest_limit) and limit.is_exceeded:
            excess = f"{-limit.headroom:,} {unit_of(summary.metric)}"
            return f"{name} is {excess} over its {sentences.limit_name(summary, limit)}"
    if binary.lost_bounds:
        return f"{name} has no bound on its {sentences.metric_label(binary.lost_bounds[0])}"
    return name


def _gaps(review: Review) -> str:
    """Give the first few reasons for not judging, and the remedy if a build is one."""
    reasons, rest = split_top(verdicts.gap_summaries(review), _REASONS_NAMED)
    text = "; ".join(reasons)
    if rest:
        text += f"; and {plural(len(rest), 'more reason')}"
    if review.end and any(gap.can_be_built for _, gap in review.all_gaps):
        return f"{text}. Run report with --measure to build what is missing."
    return f"{text}."


def _growth_limits(review: Review) -> str:
    text = ""
    if review.growth_breach_count:
        text += (
            f" {plural(review.growth_breach_count, 'commit')} went over a growth limit with no reason given."
        )
    if review.growth_range_count:
        ranges = plural(review.growth_range_count, "range")
        text += f" {ranges} of commits grew by more than one commit may; bisect finds the cause."
    return text


def _largest_growth(review: Review) -> Headline:
    topic = "Largest step up"
    largest = review.largest_growth
    if largest is None and review.may_hide_growth:
        return Headline(topic, "Unknown", "The logs do not cover both ends of the release.")
    if largest is None:
        return Headline(topic, "None", f"No row grew by more than {review.threshold:,} B.")
    binary, step = largest
    answer = f"{signed(step.largest_delta)} B of {sentences.metric_label(step.largest_metric)}"
    subject = clipped(ranking.subject(step), _SUBJECT_WIDTH)
    return Headline(
        topic, answer, f"{ranking.commit_name(step)}: {subject} ({sentences.binary_name(binary)})"
    )


def _first_to_run_out(review: Review) -> Headline:
    topic = "Next to run out"
    if not review.has_limits:
        return Headline(topic, "No limit is known", "No binary has a region's length or a budget.")
    first = review.first_to_run_out
    if first is None:
        return Headline(topic, "No trend", "Nothing that has room left grows steadily.")
    when = sentences.runs_out(first.limit)
    limit_name = sentences.limit_name(first.summary, first.limit)
    headroom = f"{first.limit.headroom:,} {unit_of(first.summary.metric)}"
    detail = f"The {limit_name} of {sentences.binary_name(first.binary)}, with {headroom} left."
    return Headline(topic, when[0].upper() + when[1:], detail)
