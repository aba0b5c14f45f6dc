"""Path patterns, which follow the rules of .gitignore.

The keys `ignore`, `pins` and `components` hold such patterns. `schema` checks them when the file is read.
"""

import re
import warnings
from collections.abc import Callable
from functools import cache


@cache
def path_matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    """Return a function that says whether a path matches the patterns. Raises ValueError if one is not valid."""
    from pathspec import GitIgnoreSpec

    try:
        with warnings.catch_warnings(
            action="ignore"
        ):  # `re` warns about some brackets that are fine in a glob
            spec = GitIgnoreSpec.from_lines(patterns)
    except re.error as error:
        raise ValueError(f"a pattern is not valid: {error.msg}") from None
    return cache(spec.match_file)
