"""The line that an error in footprint.toml names."""

import tomllib

import pytest

from footprint.config.key_lines import find_line

TEXT = '''\
# max = 1, in a comment
note = """
[[budgets]] \\
max = "in a string"
"""
[[budgets]]
max = 1

[targets.a]
vars.timeout = true
timeout = 3  # not #99
[[budgets]]
max = 1
[tune]
knobs = [
  { name = "A", values = [true, 2] },
  # a comment
  { name = "B", retune.name = "C" },
  {},
]
[targets."b.c"]
"tim\\u0065out" = 4
[targets.a.regions]
FLASH = { origin = 0 }
[[tune.more]]
[other]
[[tune.more]]
last = 1'''


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("key_path", "line"),
    [
        (("note",), 2),
        (("budgets",), 6),
        (("budgets", 0, "max"), 7),
        (("budgets", 1), 12),
        (("budgets", 1, "max"), 13),
        (("budgets", 1, "missing"), 12),
        (("targets",), 9),
        (("targets", "a", "vars"), 10),
        (("targets", "a", "vars", "timeout"), 10),
        (("targets", "a", "timeout"), 11),
        (("targets", "b.c", "timeout"), 22),
        (("targets", "a", "regions", "FLASH", "length"), 24),
        (("tune", "knobs", 0, "values", 0), 16),
        (("tune", "knobs", 1), 18),
        (("tune", "knobs", 1, "retune", "name"), 18),
        (("tune", "knobs", 2, "name"), 15),
        (("tune", "more", 1, "last"), 28),
        (("missing",), None),
        ((), None),
    ],
)
def test_the_line_of_a_key(key_path, line, newline):
    text = TEXT.replace("\n", newline)
    assert tomllib.loads(text)
    assert find_line(text, key_path) == line


def test_what_tomlkit_cannot_parse_has_no_line():
    assert find_line("a = " + "[" * 5000 + "]" * 5000, ("a",)) is None
