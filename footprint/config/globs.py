"""Path patterns, which follow the rules of .gitignore."""

import re
import warnings
from collections.abc import Callable
from functools import cache


@cache
def path_matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    from pathspec import GitIgnoreSpec

    try:
        with warnings.catch_warnings(action="ignore"):  # re warns of some brackets that are fine in a glob
            return cache(GitIgnoreSpec.from_lines(patterns).match_file)
    except re.error as error:
        raise ValueError(f"a pattern is not valid: {error.msg}") from None
