"""The words, colours and JSON for a judgement, so that `check`, `trend`, `nightly` and `report` say the same."""

from footprint.judgement.not_judged import NotJudged, Obstacle
from footprint.judgement.outcome import Judgement
from footprint.render.document import Tone, plural, short_sha
from footprint.text.phrases import join_names

ICONS = {
    Judgement.BREACHED: "❌",
    Judgement.NOT_JUDGED: "⚠️",
    Judgement.ACCEPTED: "✅",
    Judgement.PASSED: "✅",
}
TONES: dict[Judgement, Tone] = {
    Judgement.BREACHED: "bad",
    Judgement.NOT_JUDGED: "warn",
    Judgement.ACCEPTED: "warn",
    Judgement.PASSED: "good",
}


def not_judged_text(reason: NotJudged, subject: str | None = None, with_detail: bool = True) -> str:
    """Return a clause that can follow "not judged, because".

    `subject` names the commit, as in "the base" or "v2.0"; by default it is its short SHA. Without `with_detail`,
    a failure's message is left out, so that the clause fits a headline.
    """
    subject = subject or short_sha(reason.sha or "")
    detail = f" ({reason.detail})" if with_detail and reason.detail else ""
    match reason.obstacle:
        case Obstacle.MACHINE:
            return f"{subject} could not be measured on the machine that tried{detail}"
        case Obstacle.BROKEN_CODE:
            if reason.in_configuration and detail:
                return f"{subject}'s configuration is not valid{detail}"
            return f"{subject} does not build{detail}"
        case Obstacle.UNEXPLAINED_FAILURE:
            return f"{subject} failed to build, with no sign of whether its code or the machine is at fault{detail}"
        case Obstacle.NOT_MEASURED:
            if reason.commits > 1:
                return f"the last {plural(reason.commits, 'commit')}, up to {subject}, are not measured"
            return f"{subject} is not measured"
        case Obstacle.METRIC_MISSING:
            return f"{reason.detail} is not measured at {subject}"
        case Obstacle.NO_ROWS:
            return "the log has no row"
        case Obstacle.UNMATCHED_BUDGET:
            return f"the budget for {reason.detail} matches no binary"
        case Obstacle.UNUSABLE_BUDGET:
            return reason.detail
        case Obstacle.NEW:
            return reason.detail or "there is nothing earlier to compare with"
        case Obstacle.UNPAIRED if reason.shrank:
            shrank, appeared = join_names(reason.shrank), join_names(reason.appeared)
            return f"{shrank} shrank and {appeared} appeared, so bytes may have moved there"
        case Obstacle.UNPAIRED:
            gone, appeared = join_names(reason.gone), join_names(reason.appeared)
            return f"{gone} disappeared and {appeared} appeared, and no path, recipe or address pairs them"
        case Obstacle.MAP_AND_IMAGE:
            text = f"{subject} cannot be compared, as a map alone may count differently from an image"
            return f"{text}; {join_names(reason.grew)} may have grown" if reason.grew else text
        case Obstacle.UNBOUNDED:
            return f"{reason.detail} has no bound"
        case Obstacle.STACK_SETTINGS:
            earlier = f"the row before {subject}" if reason.sha else subject
            text = f"{earlier} has no stack analysis under the same settings"
            return f"{text}; {join_names(reason.grew)} may have grown" if reason.grew else text
        case Obstacle.UNKNOWN_ORDER:
            return f"this shallow clone cannot tell which row comes before {subject}"


def not_judged_json(reason: NotJudged, subject: str | None = None) -> dict[str, object]:
    """Return a reason's JSON object. `subject` is as for `not_judged_text`."""
    return {"cause": reason.obstacle.value, "sha": reason.sha, "reason": not_judged_text(reason, subject)}
