"""The `sources_id` and `components_id` of a record.

Every label and field name below is part of format version 1, not a reference to a class. Changing one would make
footprint rebuild commits that users have already logged. The environment's id is made in `builder.environment`.
"""

from collections.abc import Mapping, Sequence

from footprint.config.rules import BinaryRules, Component
from footprint.config.target import Target
from footprint.ids import Labelled, fingerprint


def components_id(components: Sequence[Component]) -> str | None:
    """Identify the `[components]` patterns, or return None where there are none."""
    return fingerprint(_components(components)) if components else None


def sources_id(
    files: Sequence[tuple[str, str]], target: Target, binary_paths: Mapping[str, str | None]
) -> str:
    """Identify all that decides a record's figures, apart from the environment.

    `files` has the path and the git tree entry (mode, type and hash) of each file that the build may read.
    `binary_paths` is the target's own `binaries` table: a name that points at another file is another binary.
    """
    named_files = sorted((name, path) for name, path in binary_paths.items() if name and path)
    return fingerprint(
        list(files),
        target.ignore,
        labelled_rules(target.rules),
        target.linker_script,
        target.run,
        target.trials,
        *named_files,
    )


def labelled_rules(rules: BinaryRules) -> Labelled:
    """Return a target's regions, reserved sections and components as a part of an id."""
    memories = tuple(
        Labelled("Memory", name=memory.name, origin=memory.origin, length=memory.length)
        for memory in rules.memories
    )
    return Labelled(
        "Rules", reserved=rules.reserved, memories=memories, components=_components(rules.components)
    )


def _components(components: Sequence[Component]) -> tuple[Labelled, ...]:
    return tuple(
        Labelled("Component", name=component.name, patterns=component.patterns) for component in components
    )
