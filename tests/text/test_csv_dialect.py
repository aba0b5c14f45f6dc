"""Headers and rows of CSV files, whichever delimiter and quoting they were saved with."""

import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from footprint.errors import InputError
from footprint.text.csv_dialect import DELIMITERS, detect_line_ending, header_candidates, read_rows

DELIMITER = st.sampled_from(DELIMITERS)
QUOTING = st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])


def tables(alphabet):
    return st.lists(st.lists(st.text(alphabet, max_size=4), min_size=1, max_size=4), max_size=5)


def saved(rows, delimiter, quoting):
    """The lines of a file that the csv module writes."""
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter, quoting=quoting, lineterminator="\n").writerows(rows)
    return file.getvalue().split("\n")[:-1]


def read(lines, delimiter=",", *, multiline):
    return list(read_rows(lines, delimiter, first_line=10, multiline_cells=multiline, source="t.csv"))


@settings(max_examples=300)
@given(tables('a1",;\t|\n'), DELIMITER, QUOTING)
def test_rows_come_back_with_the_lines_that_they_were_written_on(rows, delimiter, quoting):
    lines = saved(rows, delimiter, quoting)
    found = read(lines, delimiter, multiline=True)
    assert [row.cells for row in found] == [row for row in rows if "".join(row).strip()]
    for row in found:
        assert lines[row.line - 10 : row.last_line - 9] == saved([row.cells], delimiter, quoting)


@given(tables('a1",;\t|'), DELIMITER, QUOTING)
def test_both_ways_of_reading_agree_where_no_cell_has_a_line_break(rows, delimiter, quoting):
    lines = saved(rows, delimiter, quoting)
    assert read(lines, delimiter, multiline=False) == read(lines, delimiter, multiline=True)


@settings(max_examples=300)
@given(st.lists(st.text('a", ', max_size=6), max_size=4))
def test_a_stray_quote_cannot_swallow_a_later_line(noise):
    number = 10 + len(noise)
    assert read([*noise, "x,y"], multiline=False)[-1] == (number, number, ["x", "y"])


def test_an_open_quote_shows_in_the_last_line():
    assert read(['a,"b', "c"], multiline=False) == [(10, 11, ["a", "b"]), (11, 11, ["c"])]


@pytest.mark.parametrize("multiline", [True, False])
def test_a_line_that_cannot_be_split_is_named(multiline):
    with pytest.raises(InputError, match=r"t\.csv, line 11: cannot be read as CSV"):
        read(["a", "b" * 200_000], multiline=multiline)


@given(st.lists(st.text("ab(%", min_size=1), min_size=2, max_size=6), DELIMITER, QUOTING, st.booleans())
def test_a_header_gives_its_delimiter(titles, delimiter, quoting, try_every_delimiter):
    lines = ["A title", *saved([titles], delimiter, quoting)]
    candidates = header_candidates(enumerate(lines, 1), try_every_delimiter=try_every_delimiter)
    assert [candidate for candidate in candidates if candidate.titles == titles] == [(2, delimiter, titles)]


def test_a_delimiter_that_a_title_outnumbers_is_found_by_trying_every_one():
    candidates = header_candidates([(1, "a; b, c, d")], try_every_delimiter=True)
    assert (1, ";", ["a", "b, c, d"]) in candidates


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_line_endings(ending, encoding):
    assert detect_line_ending(f"a{ending}b{ending}".encode(encoding), encoding) == ending
