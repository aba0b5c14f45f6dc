"""Numbers as spreadsheets write them, and as the size log's and the profilers' readers take them."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from footprint.store.spreadsheet import parse_size
from footprint.text.numbers import WrittenNumber, decimal_marks_in, parse_decimal, split_number

SPACING = ["", " ", "'", "’", "\u00a0", "\u202f"]
# Each is a thousands separator and a decimal mark.
LOCALES = st.sampled_from([(",", "."), (".", ","), *((space, mark) for space in SPACING for mark in ".,")])
WHOLES = st.integers(0, 10**4) | st.integers(0, 10**14)
FRACTIONS = st.text("0123456789", max_size=4)
NOISE = st.text("0123456789.,' eE+-%", max_size=12)


class Ambiguous(Exception):
    pass


def refuse(text):
    raise Ambiguous(text)


def spell(whole, fraction, locale):
    separator, mark = locale
    text = f"{whole:,}".replace(",", separator)
    return text + mark + fraction if fraction else text


@settings(max_examples=300)
@given(WHOLES, FRACTIONS, LOCALES)
def test_a_number_splits_into_what_it_was_written_from(whole, fraction, locale):
    separator, mark = locale
    assert split_number(spell(whole, fraction, locale), mark) == WrittenNumber(
        sign="",
        whole=str(whole),
        separator=separator if whole >= 1000 else "",
        fraction=fraction,
        exponent="",
    )


@settings(max_examples=300)
@given(st.sampled_from(["", "+", "-"]), WHOLES, FRACTIONS, LOCALES)
def test_a_decimal_keeps_its_value_in_every_locale(sign, whole, fraction, locale):
    _, mark = locale
    text = sign + spell(whole, fraction, locale)
    assert parse_decimal(text, lambda _: mark) == float(f"{sign}{whole}.{fraction}")


@settings(max_examples=300)
@given(st.lists(st.tuples(WHOLES, FRACTIONS), max_size=5), LOCALES)
def test_a_table_never_shows_the_wrong_decimal_mark(numbers, locale):
    _, mark = locale
    assert decimal_marks_in(spell(whole, fraction, locale) for whole, fraction in numbers) <= {mark}


@given(st.integers(1, 999), st.sampled_from(".,"), st.integers(0, 999))
def test_one_mark_before_three_digits_is_never_guessed(before, mark, after):
    text = f"{before}{mark}{after:03}"
    with pytest.raises(Ambiguous):
        parse_decimal(text, refuse)
    assert decimal_marks_in([text]) == set()
    assert parse_size(text) == before * 1000 + after


@settings(max_examples=300)
@given(WHOLES, st.sampled_from(["", "0", "00"]), LOCALES)
def test_a_size_keeps_its_value_in_every_locale(size, zeros, locale):
    assert parse_size(spell(size, zeros, locale)) == size


@settings(max_examples=1000)
@given(NOISE)
def test_any_text_is_a_number_or_is_not_one(text):
    assert isinstance(parse_decimal(text, lambda _: "."), float | None)
    try:
        assert parse_size(text) >= 0
    except ValueError as error:
        assert "whole number" in str(error)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("0,125", 0.125),
        ("12,34,567.5", 1234567.5),
        ("1,5E+03", 1500),
        ("1.", 1),
        ("1.234.567", 1234567),
        *((text, None) for text in ["", "e5", "1,2,3", "12.34.567", "1 23", "nan", "inf", "1_000"]),
    ],
)
def test_decimals(text, value):
    assert parse_decimal(text, refuse) == value


@pytest.mark.parametrize(("text", "size"), [("000,512", 512), ("1,05,625", 105625), ("+512.000", 512)])
def test_sizes(text, size):
    assert parse_size(text) == size


@pytest.mark.parametrize("text", ["1.5", "-1", "1.000 000", "1 234,567", "1,234.567", "1e3", "1" * 21, ""])
def test_what_is_not_exactly_a_size_is_refused(text):
    with pytest.raises(ValueError, match="whole number"):
        parse_size(text)
