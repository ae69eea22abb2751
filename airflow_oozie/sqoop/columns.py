"""A column's type, reduced to what decides how its values are read and written."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from airflow_oozie.sqoop.errors import SqoopError

Kind = Literal[
    "text", "integer", "decimal", "float", "double", "boolean", "date", "time", "timestamp", "bytes"
]
NULL = "\ud800"
"""Stands for NULL among text values. No decoded file can hold half of a surrogate pair."""

_KINDS: dict[Kind, str] = {
    "integer": r"(tiny|small|medium|big)?int(eger|[248])?( unsigned)?",
    "decimal": r"decimal|numeric|number",
    "float": r"real",
    "double": r"float|double( precision)?",
    "boolean": r"bool(ean)?",
    "date": r"date",
    "time": r"time( without time zone)?",
    "timestamp": r"timestamp.*|(small)?datetime2?",
    "bytes": r"bytea|blob|(var)?binary|image",
}
_BIGINT = -5
_JDBC_TYPES: dict[Kind, int] = {
    **{"text": 12, "integer": 4, "decimal": 3, "float": 7, "double": 8, "boolean": -7},
    **{"date": 91, "time": 92, "timestamp": 93, "bytes": -3},
}


@dataclass(frozen=True)
class SqlColumn:
    name: str
    kind: Kind = "text"
    declared: str = ""
    """The database's name for the type, without its sizes."""
    length: int | None = None
    """The most characters or bytes that it holds."""
    scale: int | None = None
    """The digits that it keeps after the point, of a number or of a second."""
    is_spelt_out: bool = False
    """Whether an import has the server turn it into text, since the driver would lose a part."""

    as_string: bool = False
    """Whether `--map-column-java` has the driver give its values as strings."""
    sql_type: int | None = None
    """The column's code in `java.sql.Types`, if that is not the usual one for its kind."""

    @property
    def is_string(self) -> bool:
        return self.as_string or self.kind == "text"

    @property
    def jdbc_type(self) -> int:
        if self.sql_type is not None:
            return self.sql_type
        is_long = self.kind == "integer" and re.match("bigint|int8", self.declared)
        return _BIGINT if is_long else _JDBC_TYPES[self.kind]

    @property
    def avro_type(self) -> str:
        """Sqoop wrote decimals as text, and times as milliseconds since 1970."""
        if self.is_string or self.kind == "decimal":
            return "string"
        if self.kind == "integer":
            return "long" if self.jdbc_type == _BIGINT else "int"
        return "long" if self.kind in ("date", "time", "timestamp") else self.kind

    @classmethod
    def from_declaration(cls, name: str, declaration: str) -> "SqlColumn":
        """Makes a column from a type as SQL writes it, such as `numeric(10,2)`.

        An unknown type is text.
        """
        declared = " ".join(re.sub(r"\(.*\)", " ", declaration.lower()).split())
        kind: Kind = next(
            (k for k, names in _KINDS.items() if re.fullmatch(names, declared)), "text"
        )
        found = re.search(r"\(\s*([0-9]+)\s*(?:,\s*(-?[0-9]+)\s*)?\)", declaration)
        size = int(found[1]) if found else None
        if kind == "decimal":
            return cls(name, kind, declared, scale=int(found[2] or 0) if found else None)
        if kind in ("time", "timestamp"):
            return cls(name, kind, declared, scale=6 if size is None else size)
        is_sized = kind == "bytes" or ("char" in declared and "[" not in declared)
        return cls(name, kind, declared, length=size if is_sized else None)


def pick(columns: Sequence[SqlColumn], names: Sequence[str]) -> list[SqlColumn]:
    """The named columns, in the order named. Case counts only where it tells two apart."""
    known = {column.name.lower(): column for column in columns}
    known |= {column.name: column for column in columns}
    picked = []
    for name in names:
        bare = name.strip('`"[]')
        if (column := known.get(bare) or known.get(bare.lower())) is None:
            choices = ", ".join(column.name for column in columns)
            raise SqoopError(f"There is no column `{name}`. The columns are: {choices}.")
        picked.append(column)
    return picked


def mapped_to_strings(columns: Sequence[SqlColumn], mappings: Sequence[str]) -> list[SqlColumn]:
    """Applies `--map-column-java`, whose mappings are all of the form `NAME=String`."""
    mapped = pick(columns, [mapping.partition("=")[0] for mapping in mappings])
    return [replace(column, as_string=column in mapped) for column in columns]
