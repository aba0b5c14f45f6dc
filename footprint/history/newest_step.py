"""What `bisect` searches when it is given no commits."""

from dataclasses import replace

from footprint.config.settings import Selection
from footprint.errors import InputError
from footprint.history.project import Project
from footprint.history.timeline import History, Timeline
from footprint.history.trend import Step, Thresholds, analyse


def newest_step(project: Project, selection: Selection, threshold: int) -> tuple[Step, Selection]:
    """The newest step up that code caused, and the selection that builds its series."""
    timeline = Timeline(project.repository)
    steps = [
        (step, chosen)
        for history in timeline.histories(project.store, selection.targets, selection.binaries)
        if (chosen := _selection_of(project, history, selection))
        for step in analyse(history, Thresholds(step=threshold)).steps
        if step.cause == "code"
        and max(step.deltas.values()) > 0
        and timeline.commits_between(step.previous.sha, step.row.sha)
    ]
    if not steps:
        raise InputError("the log has no step up between commits that can be built; give OLD and NEW")
    return max(steps, key=lambda each: (timeline.position[each[0].row.sha], max(each[0].deltas.values())))


def _selection_of(project: Project, history: History, selection: Selection) -> Selection | None:
    settings, parts = project.settings, history.parts
    candidates = [replace(selection, targets=[name]) for name in selection.targets or settings.target_names]
    if parts and not selection.vars:
        candidates.append(
            Selection([parts.target], selection.binaries, parts.vars, parts.arch, parts.build_type)
        )
    for candidate in candidates:
        target = settings.target(candidate.targets[0], candidate)
        if target.build and target.series == history.series:
            return (
                candidate
                if history.binary in target.binaries
                else replace(candidate, binaries=[history.binary])
            )
    return None
