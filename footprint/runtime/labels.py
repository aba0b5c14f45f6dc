"""Labels taken from file names by `--labels` patterns such as `*_l{layer}_bs{batch}_{trial}.csv`.

A label is a name and a value, such as batch=10. `grouping` puts files whose labels differ only in `trial` into one
group, and the group's other labels name it in tables, charts and comparisons.
"""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from footprint.errors import InputError

TRIAL_LABEL = "trial"
FILE_LABEL = "file"  # tells files apart when there are no patterns

Labels = Mapping[str, str]

_PLACEHOLDER = re.compile(r"\{([^\W\d]\w*)\}")
_VALUE_WITHOUT_UNDERSCORE = "[^/_]+?"
_ANY_VALUE = "[^/]+?"
_NUMBER = re.compile(r"-?\d{1,18}(?:\.\d+)?")
_NUMBER_IN_TEXT = re.compile(r"(\d{1,18}(?:\.\d+)?)")


class LabelPatterns:
    """The `--labels` patterns, compiled. `{name}` is a label, `*` is any text and `?` is one character."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self.patterns = patterns
        # Underscores usually separate the values, so a match with none inside a value is preferred.
        self._compiled = [_compile(pattern, _VALUE_WITHOUT_UNDERSCORE) for pattern in patterns]
        self._compiled += [_compile(pattern, _ANY_VALUE) for pattern in patterns]

    def labels(self, source: str) -> dict[str, str]:
        """Return a file's labels, by the matching pattern that gives the most.

        Raises `InputError` if there are patterns and none of them matches.
        """
        path = Path(source).absolute().as_posix()
        matches = [pattern.search(path) for pattern in self._compiled]
        candidates = [match.groupdict() for match in matches if match]
        if self.patterns and not candidates:
            raise InputError(
                f"{source}: its name matches no --labels pattern ({', '.join(self.patterns)}); add one for it"
            )
        return max(candidates, key=len, default={})


def format_labels(labels: Labels) -> str:
    """Return a group's name, such as "layer=2 batch=10". The `file` label appears as its value alone."""
    return " ".join(value if name == FILE_LABEL else f"{name}={value}" for name, value in labels.items())


def as_number(value: str) -> float | None:
    """Return a label's value as a number, or None if it is not a plain decimal number."""
    return float(value) if _NUMBER.fullmatch(value) else None


def natural_key(text: str) -> list[tuple[float, str]]:
    """Return a sort key that orders the numbers in a text by value, so that run2 comes before run10."""
    parts = _NUMBER_IN_TEXT.split(text)  # the numbers are at the odd positions
    return [(float(part) if index % 2 else 0, part) for index, part in enumerate(parts)]


def _compile(pattern: str, value_regex: str) -> re.Pattern[str]:
    """Translate a pattern into a regular expression for the end of a path, with a named group for each label."""
    expression = ""
    seen = set()
    for index, part in enumerate(_PLACEHOLDER.split(pattern.removeprefix("./"))):
        is_label = index % 2 == 1
        if is_label and part in seen:
            expression += f"(?P={part})"  # a label that is used twice has the same value both times
        elif is_label:
            expression += f"(?P<{part}>{value_regex})"
            seen.add(part)
        elif "{" in part or "}" in part:
            raise InputError(f"--labels {pattern}: write each label as {{name}}, in letters, digits and _")
        else:
            expression += _translate_wildcards(part)
    try:
        return re.compile(f"(?:^|/){expression}$")
    except re.error as error:
        raise InputError(f"--labels {pattern}: {error.msg}") from None


def _translate_wildcards(glob: str) -> str:
    escaped = re.escape(re.sub(r"\*+", "*", glob))
    return escaped.replace(r"\*", "[^/]*").replace(r"\?", "[^/]")
