"""Dates as the log holds them: in UTC, with no time zone attached. `spreadsheet` reads other spellings."""

from datetime import UTC, datetime

from footprint.errors import InputError
from footprint.store.spreadsheet import parse_date


def format_date(date: datetime) -> str:
    """Spell a date as TFLM's logs do: 2022-01-10 23:04:44.309131."""
    return date.isoformat(" ", "microseconds")


def now() -> datetime:
    """Return the current time in the log's form."""
    return datetime.now(UTC).replace(tzinfo=None)


def parse_option_date(text: str, option: str) -> datetime:
    """Read a date that the user gave for an option, or raise an error that names the option."""
    try:
        return parse_date(text)
    except ValueError as error:
        raise InputError(f"{option}: {error}") from None
