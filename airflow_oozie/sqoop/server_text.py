"""Rows as a server's bulk path sends them: tab-separated text, in the server's own spelling.

`formatting` says how Java spelt a value. This module only reads the server's text back into
values, and tells which text is already so close to Java's that it need not be read at all.
"""

import datetime
import re
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal

from airflow_oozie.sqoop.columns import Kind, SqlColumn
from airflow_oozie.sqoop.errors import SqoopError
from airflow_oozie.sqoop.formatting import formatter

NULL_MARK = r"\N"
ESCAPES = {
    **{r"\\": "\\", r"\t": "\t", r"\n": "\n", r"\r": "\r"},
    **{r"\b": "\b", r"\f": "\f", r"\v": "\v"},
}
_ESCAPE = re.compile(r"\\.")
_DAY = "[1-9][0-9]{3}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12][0-9]|3[01])"
_CLOCK = "(?:[01][0-9]|2[0-3]):[0-9]{2}:[0-9]{2}"


@dataclass(frozen=True)
class Shortcut:
    """Text that matches is Java's once `drop` is taken off its end and `add` is put there."""

    pattern: str
    drop: str = ""
    add: str = ""


def split(bulk: bytes) -> list[list[str | None]]:
    """The fields of whole lines, by column."""
    records = (line.split("\t") for line in bulk.decode().split("\n")[:-1])
    return [[_unescaped(field) for field in column] for column in zip(*records, strict=True)]


def _unescaped(field: str) -> str | None:
    if field == NULL_MARK:
        return None
    return _ESCAPE.sub(lambda found: ESCAPES[found[0]], field) if "\\" in field else field


def speller(column: SqlColumn) -> Callable[[str], str]:
    """Gives the function that turns the server's text for a value into Java's."""
    read, spell = _READERS[column.kind], formatter(column)

    def respell(text: str) -> str:
        try:
            return spell(read(text))
        except (ValueError, ArithmeticError):
            raise SqoopError(
                f"The value '{text}' of {column.name} is not a {column.kind}."
            ) from None

    return respell


def shortcuts(column: SqlColumn) -> list[Shortcut]:
    """The usual spellings of the column's values, the commonest first."""
    zone = "+00" if column.declared.endswith("with time zone") else ""
    zeros = f".{'0' * column.scale}" if column.scale else ""
    moment, end = f"{_DAY} {_CLOCK}", re.escape(zone)
    real = [
        Shortcut(r"-?(?:[1-9][0-9]{0,6}\.[0-9]*[1-9]|0\.0{0,2}[1-9](?:[0-9]*[1-9])?)"),
        Shortcut("-?(?:0|[1-9][0-9]{0,6})", add=".0"),
    ]
    by_kind: dict[Kind, list[Shortcut]] = {
        "integer": [Shortcut("0|-?[1-9][0-9]*")],
        "decimal": [Shortcut(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?")],
        "double": real,
        # A column that is declared with decimal places has more digits than a float holds.
        "float": real if column.scale is None else [],
        "date": [Shortcut(_DAY)],
        "time": [Shortcut(_CLOCK)],
        "timestamp": [
            Shortcut(moment + end, zone, ".0"),
            Shortcut(rf"{moment}\.[0-9]*[1-9]{end}", zone),
            Shortcut(moment + re.escape(zeros) + end, zeros + zone, ".0"),
        ],
    }
    return by_kind.get(column.kind, [])


def _finite_decimal(text: str) -> Decimal:
    if not (number := Decimal(text)).is_finite():
        raise ValueError(text)
    return number


def _duration(text: str) -> datetime.timedelta:
    hours, minutes, seconds = text.lstrip("-").split(":")
    length = datetime.timedelta(hours=int(hours), minutes=int(minutes), seconds=float(seconds))
    return -length if text.startswith("-") else length


_READERS: dict[Kind, Callable[[str], object]] = {
    "text": str,
    "integer": int,
    "decimal": _finite_decimal,
    "float": float,
    "double": float,
    "boolean": lambda text: text not in ("0", "f"),
    "date": datetime.date.fromisoformat,
    "time": _duration,
    "timestamp": datetime.datetime.fromisoformat,
    "bytes": lambda text: bytes.fromhex(text.removeprefix(r"\x")),
}
