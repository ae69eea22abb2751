"""Writes imported values as Java printed them."""

import datetime
import math
import struct
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from airflow_oozie.el.java_numbers import format_double
from airflow_oozie.sqoop.columns import Kind, SqlColumn

_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
_FIRST_GREGORIAN_DAY = datetime.date(1582, 10, 15)


def formatter(column: SqlColumn) -> Callable[[Any], str]:
    """Gives the function that writes a column's values, other than NULL, as text."""
    convert = _FORMATTERS[column.kind]
    if column.declared == "uniqueidentifier":
        return lambda value: str(value).upper()
    if column.declared == "datetimeoffset":
        return lambda value: value if isinstance(value, str) else _with_offset(value, column)
    if column.is_spelt_out:
        return lambda value: _trimmed(value, column) if isinstance(value, str) else convert(value)
    if column.kind == "text":
        return convert
    # SQLite keeps whatever it was given, whatever the column's type.
    return lambda value: value if isinstance(value, str) else convert(value)


def milliseconds(text: str, column: SqlColumn) -> int:
    """Java's `getTime` for a date or time in UTC. Raises `ValueError`."""
    moment = datetime.datetime.fromisoformat(
        f"1970-01-01 {text}" if column.kind == "time" else text
    )
    since = moment.replace(tzinfo=moment.tzinfo or datetime.UTC) - _EPOCH
    if moment.date() < _FIRST_GREGORIAN_DAY:
        # Java reads earlier days in the Julian calendar, which has a leap year every century.
        century = (moment.year - (moment.month < 3)) // 100
        since += datetime.timedelta(days=century - century // 4 - 2)
    return since // datetime.timedelta(milliseconds=1)


def _text(value: Any) -> str:
    if isinstance(value, bytes):
        return value.hex(" ")
    return format_double(value) if isinstance(value, float) else str(value)


def _float(value: float) -> str:
    """The shortest digits that give the same 32-bit number."""
    if math.isfinite(value):
        exact = struct.pack("f", value)
        for digits in range(9):
            shorter = float(f"{value:.{digits}e}")
            if abs(shorter) < 3.4028236e38 and struct.pack("f", shorter) == exact:
                return format_double(shorter)
    return format_double(value)


def _time(value: datetime.time | datetime.timedelta) -> str:
    if isinstance(value, datetime.time):
        clock, fraction = f"{value:%H:%M:%S}", value.microsecond
    else:
        minutes, seconds = divmod(int(abs(value).total_seconds()), 60)
        sign = "-" * (value < datetime.timedelta())
        clock = f"{sign}{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
        fraction = abs(value).microseconds
    return f"{clock}.{fraction:06}".rstrip("0") if fraction else clock


def _timestamp(value: datetime.datetime) -> str:
    if value.tzinfo:
        value = value.astimezone(datetime.UTC).replace(tzinfo=None)
    return f"{value.isoformat(' ', 'seconds')}.{f'{value.microsecond:06}'.rstrip('0') or 0}"


def _with_offset(value: datetime.datetime, column: SqlColumn) -> str:
    """As Microsoft's JDBC driver spells it, with as many digits as the column keeps."""
    text = value.isoformat(" ", "microseconds")
    fraction = f"{text[19:26]}0"[: column.scale + 1] if column.scale else ""
    return f"{text[:19]}{fraction} {text[26:]}"


def _trimmed(text: str, column: SqlColumn) -> str:
    """A time that the server spelt, without the zeros that Java left out."""
    whole, _, fraction = text.partition(".")
    digits = fraction.rstrip("0") or ("0" if column.kind == "timestamp" else "")
    return f"{whole}.{digits}" if digits else whole


def _temporal(convert: Callable[[Any], str]) -> Callable[[Any], str]:
    return lambda value: _text(value) if isinstance(value, int | float) else convert(value)


_FORMATTERS: dict[Kind, Callable[[Any], str]] = {
    "text": _text,
    "integer": str,
    "decimal": lambda value: format(Decimal(str(value)), "f"),
    "float": _float,
    "double": lambda value: format_double(float(value)),
    "boolean": lambda value: "true" if value else "false",
    "date": str,
    "time": _temporal(_time),
    "timestamp": _temporal(_timestamp),
    "bytes": _text,
}
