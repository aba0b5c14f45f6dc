"""Path patterns, which follow the rules of .gitignore."""

from collections.abc import Callable
from functools import cache


@cache
def path_matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    from pathspec import GitIgnoreSpec

    return cache(GitIgnoreSpec.from_lines(patterns).match_file)
