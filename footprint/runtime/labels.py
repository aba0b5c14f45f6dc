"""Labels taken from file names by patterns such as `*_l{layer}_bs{batch}_{trial}.csv`."""

import re
from collections.abc import Sequence
from pathlib import Path

from footprint.errors import InputError

TRIAL = "trial"
_PLACE = re.compile(r"\{([^\W\d]\w*)\}")
_NUMBER = re.compile(r"-?\d{1,18}(?:\.\d+)?")


class LabelPatterns:
    def __init__(self, patterns: Sequence[str]) -> None:
        self.patterns = patterns
        # A value that holds no underscore is the likelier reading, so that is tried first.
        self._compiled = [_compile(pattern, value) for value in ("[^/_]+?", "[^/]+?") for pattern in patterns]

    def labels(self, source: str) -> dict[str, str]:
        """By the pattern that gives the most labels."""
        path = Path(source).absolute().as_posix()
        found = [match.groupdict() for pattern in self._compiled if (match := pattern.search(path))]
        if self.patterns and not found:
            raise InputError(
                f"{source}: its name matches no --labels pattern ({', '.join(self.patterns)}); add one for it"
            )
        return max(found, key=len, default={})


def as_number(value: str) -> float | None:
    return float(value) if _NUMBER.fullmatch(value) else None


def natural_key(text: str) -> list[tuple[float, str]]:
    """Sorts 2 before 10."""
    parts = re.split(r"(\d{1,18}(?:\.\d+)?)", text)
    return [(float(part) if index % 2 else 0, part) for index, part in enumerate(parts)]


def _compile(pattern: str, value: str) -> re.Pattern[str]:
    expression, seen = "", set()
    for index, part in enumerate(_PLACE.split(pattern.removeprefix("./"))):
        if index % 2:
            expression += f"(?P={part})" if part in seen else f"(?P<{part}>{value})"
            seen.add(part)
        elif "{" in part or "}" in part:
            raise InputError(f"--labels {pattern}: write each label as {{name}}, in letters, digits and _")
        else:
            expression += re.escape(re.sub(r"\*+", "*", part)).replace(r"\*", "[^/]*").replace(r"\?", "[^/]")
    try:
        return re.compile(f"(?:^|/){expression}$")
    except re.error as error:
        raise InputError(f"--labels {pattern}: {error.msg}") from None
