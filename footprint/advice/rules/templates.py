"""A template with many large instances that have nearly the same code."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from footprint.advice.evidence.cpp import is_from_standard_header
from footprint.advice.finding import Finding
from footprint.advice.subject import Subject
from footprint.binary.stack.names import short_name

NAME = "templates"

_FEWEST_INSTANCES = 4
_SMALLEST_INSTANCE = 96
_SMALLEST_SAVING = 512
_SHARE_IN_COMMON = 0.7
_CALL_BYTES = 8  # what is left of an instance: it passes its parameters on
_INNERMOST_ARGUMENTS = re.compile(r"<[^<>]*>")


def find(subject: Subject) -> Iterator[Finding]:
    """Instances for types that need other instructions, such as int8_t and float, cannot share a body."""
    instances: dict[str, list[int]] = defaultdict(list)
    for node in subject.own_functions:
        name = subject.nodes[node].owner.name
        is_candidate = (
            "<" in name and subject.size(node) >= _SMALLEST_INSTANCE and node in subject.graph.parents
        )
        if is_candidate and not is_from_standard_header(subject, node) and not subject.is_ignored(NAME, node):
            instances[_template_of(name)].append(node)
    for template, nodes in instances.items():
        if len(nodes) < _FEWEST_INSTANCES or subject.sdk == "cargo":
            continue
        largest, *others = max((_like(subject, node, nodes) for node in _samples(subject, nodes)), key=len)
        saved = {node: subject.size(node) - _CALL_BYTES for node in others}
        if len(others) + 1 >= _FEWEST_INSTANCES and sum(saved.values()) >= _SMALLEST_SAVING:
            yield Finding(
                rule=NAME,
                summary=f"{template} has {len(others) + 1} instances with nearly the same code.",
                fix="Move the body to one function that is no template, and pass what differs as arguments.",
                to_check="that it is fast enough once the compiler no longer knows those values",
                saving=subject.shrinking(saved),
                places=tuple(subject.place(node, saved.get(node)) for node in (*others, largest)),
            )


def _template_of(name: str) -> str:
    """Return a function's name without its result, its parameters and any template arguments."""
    name, count = short_name(name).replace("(anonymous namespace)::", ""), 1
    while count:
        name, count = _INNERMOST_ARGUMENTS.subn("", name)
    start = name.find("operator")
    return name[name.rfind(" ", 0, start if start >= 0 else len(name)) + 1 :]


def _samples(subject: Subject, nodes: list[int]) -> set[int]:
    by_size = sorted(nodes, key=subject.size)
    return {by_size[0], by_size[len(nodes) // 2], by_size[-1]}


def _like(subject: Subject, sample: int, nodes: list[int]) -> list[int]:
    """Return the instances that have most of their pairs of bytes in common with one, largest first."""

    def pairs(node: int) -> Counter[bytes]:
        return Counter(re.findall(b"..", subject.content(node), re.DOTALL))

    wanted = pairs(sample)
    alike = [
        node
        for node in nodes
        if 2 * (wanted & pairs(node)).total()
        >= _SHARE_IN_COMMON * max(subject.size(node), subject.size(sample))
    ]
    return sorted(alike, key=subject.size, reverse=True)
