"""Oracle, through python-oracledb."""

import datetime
import itertools
import re
from collections.abc import Callable, Sequence
from typing import Any

import oracledb

from airflow_oozie.sqoop.columns import Kind, SqlColumn
from airflow_oozie.sqoop.databases.base import SLOT, SqoopDatabase

_KINDS: dict[Kind, str] = {
    "decimal": "NUMBER",
    "float": "BINARY_FLOAT",
    "double": "BINARY_DOUBLE",
    "boolean": "BOOLEAN",
    "timestamp": "DATE|TIMESTAMP.*",
    "bytes": "BLOB|(LONG_)?RAW",
}
_ANY_SCALE = -127
_TIME_FORMAT = "YYYY-MM-DD HH24:MI:SS.FF9"


class Oracle(SqoopDatabase):
    has_schemas = False
    savepoint_sql = ("SAVEPOINT batch", "ROLLBACK TO SAVEPOINT batch", "")
    now_sql = "SELECT SYSDATE FROM dual"

    def begin(self) -> None:
        self.connection.inputtypehandler = _keep_fractions
        # Sqoop's default for oracle.sessionTimeZone.
        self.execute("ALTER SESSION SET TIME_ZONE = 'GMT'")

    def fold(self, name: str) -> str:
        return name.upper()

    def literal(self, column: SqlColumn, text: str) -> str:
        return f"TIMESTAMP '{text}'" if column.kind == "timestamp" else text

    def bind(self, statement: str) -> str:
        numbers = itertools.count(1)
        return re.sub(SLOT, lambda _: f":{next(numbers)}", statement)

    def describe(self, query: str) -> list[SqlColumn]:
        with self.cursor() as cursor:
            cursor.execute(query)
            return [column_for(field) for field in cursor.description]

    def spelling_out(self, query: str, columns: Sequence[SqlColumn]) -> str:
        def term(column: SqlColumn) -> str:
            name = self.quote(column.name)
            moment = f"SYS_EXTRACT_UTC({name})" if column.declared.endswith("tz") else name
            return f"TO_CHAR({moment}, '{_TIME_FORMAT}')" if column.is_spelt_out else name

        return f"SELECT {', '.join(map(term, columns))} FROM ({query}\n)"

    def primary_key(self, table: str) -> list[str]:
        *owner, name = table[1:-1].split('"."')
        rows = self.fetch(
            "SELECT column_name FROM all_constraints JOIN all_cons_columns "
            "USING (owner, constraint_name, table_name) WHERE constraint_type = 'P' "
            f"AND owner = NVL({SLOT}, SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA')) "
            f"AND table_name = {SLOT} ORDER BY position",
            owner[0] if owner else None,
            name,
        )
        return [row[0] for row in rows]

    def converter(self, column: SqlColumn) -> Callable[[str], object]:
        if column.kind == "timestamp":
            return datetime.datetime.fromisoformat
        return super().converter(column)


def column_for(field: Any) -> SqlColumn:
    """Makes a column from an entry of `cursor.description`."""
    name, db_type, display_size, _, _, scale, _ = field
    declared = db_type.name.removeprefix("DB_TYPE_")
    kind: Kind = next((k for k, names in _KINDS.items() if re.fullmatch(names, declared)), "text")
    if kind == "decimal":
        return SqlColumn(name, kind, scale=None if scale == _ANY_SCALE else scale)
    if kind == "timestamp":
        # The driver gives no scale for 0, drops a zone's offset, and stops at microseconds.
        digits = 0 if declared == "DATE" else scale or 0
        is_lossy = digits > 6 or declared.endswith("TZ")
        return SqlColumn(name, kind, declared.lower(), scale=min(digits, 6), is_spelt_out=is_lossy)
    return SqlColumn(name, kind, declared.lower(), display_size if "CHAR" in declared else None)


def _keep_fractions(cursor: Any, value: object, size: int) -> Any:
    """An input type handler. A datetime is otherwise bound as DATE, which has whole seconds."""
    is_time = isinstance(value, datetime.datetime)
    return cursor.var(oracledb.DB_TYPE_TIMESTAMP, arraysize=size) if is_time else None
