"""MySQL and MariaDB, through PyMySQL."""

import contextlib
import tempfile
from collections.abc import Callable, Generator, Sequence
from decimal import Decimal
from typing import Any

import pymysql
from pymysql.constants import FIELD_TYPE, FLAG

from airflow_oozie.core.stop import StopSignal
from airflow_oozie.sqoop import server_text
from airflow_oozie.sqoop.columns import Kind, SqlColumn
from airflow_oozie.sqoop.databases import mysql_reading
from airflow_oozie.sqoop.databases.base import SLOT, Chunk, SqoopDatabase, Table, Values
from airflow_oozie.sqoop.databases.mysql_reading import BITS
from airflow_oozie.sqoop.errors import DatabaseError, SqoopError, Unsupported
from airflow_oozie.sqoop.java_names import java_identifier

_TYPES: dict[int, tuple[Kind, str]] = {
    FIELD_TYPE.TINY: ("integer", "tinyint"),
    **dict.fromkeys((FIELD_TYPE.SHORT, FIELD_TYPE.INT24, FIELD_TYPE.LONG), ("integer", "int")),
    FIELD_TYPE.LONGLONG: ("integer", "bigint"),
    FIELD_TYPE.YEAR: ("integer", "year"),
    FIELD_TYPE.BIT: ("integer", "bit"),
    FIELD_TYPE.NEWDECIMAL: ("decimal", "decimal"),
    FIELD_TYPE.FLOAT: ("float", "float"),
    FIELD_TYPE.DOUBLE: ("double", "double"),
    FIELD_TYPE.DATE: ("date", "date"),
    FIELD_TYPE.TIME: ("time", "time"),
    **dict.fromkeys((FIELD_TYPE.DATETIME, FIELD_TYPE.TIMESTAMP), ("timestamp", "datetime")),
    **dict.fromkeys((FIELD_TYPE.JSON, FIELD_TYPE.NULL), ("text", "json")),
}
_BINARY_CHARACTER_SET = 63
_DATE = 91
_TINY_LENGTH = 255
_SMALL_INTEGERS = {FIELD_TYPE.TINY: -6, FIELD_TYPE.SHORT: 5, FIELD_TYPE.YEAR: 5}
_ANY_SCALE = 31
_LOADING_DISABLED = (1148, 3948, 4166)
# About replication or syntax, and not about the data.
_HARMLESS_WARNINGS = (1287, 1592, 1681)


class MySql(SqoopDatabase):
    quotes = ("`", "`")
    direct_style = "mysql"
    has_loader = True
    has_schemas = False
    _can_load = True

    reads_in_parallel = True

    def begin(self) -> None:
        for statement in self._set_up():
            self.execute(statement)

    def _set_up(self) -> list[str]:
        variables = self.url.parameters.get("sessionvariables")
        return [
            *([f"SET SESSION {variables}"] if variables else []),
            "SET SESSION sql_mode = CONCAT(@@sql_mode, ',STRICT_ALL_TABLES')",
            # A slow write to storage must not make the server give up on a streamed result.
            "SET SESSION net_write_timeout = 3600",
        ]

    def cancel(self) -> None:
        self._kill(self.connection.thread_id())

    def _kill(self, session: int) -> None:
        with contextlib.suppress(pymysql.Error, OSError), self._connect() as other:
            other.cursor().execute(f"KILL {int(session)}")

    def describe(self, query: str) -> list[SqlColumn]:
        with self.cursor() as cursor:
            cursor.execute(query)
            # Only the raw fields tell text from bytes.
            return [self._column(field) for field in cursor._result.fields]

    def _column(self, field: Any) -> SqlColumn:
        if field.type_code not in _TYPES:
            is_long = field.type_code not in (FIELD_TYPE.STRING, FIELD_TYPE.VAR_STRING)
            is_fixed = field.type_code == FIELD_TYPE.STRING
            if field.charsetnr == _BINARY_CHARACTER_SET:
                is_long = is_long and field.length > _TINY_LENGTH
                return SqlColumn(
                    field.name, "bytes", sql_type=-4 if is_long else -2 if is_fixed else -3
                )
            is_char = is_fixed and not field.flags & FLAG.ENUM
            is_sized = is_char or field.type_code == FIELD_TYPE.VAR_STRING
            length = field.length // 4 if is_sized else None
            is_long = is_long and field.length // 4 > _TINY_LENGTH
            sql_type = -1 if is_long else 1 if is_fixed else 12
            return SqlColumn(
                field.name, "text", "char" if is_char else "varchar", length, sql_type=sql_type
            )
        kind, declared = _TYPES[field.type_code]
        is_flag = declared == "tinyint" and self.url.flag("tinyint1isbit", default=True)
        if declared == "bit" or (is_flag and field.length == 1 and not field.flags & FLAG.UNSIGNED):
            # Sqoop took any BIT for a boolean. A wider one can also be given a number.
            kind, declared = (
                "boolean",
                "bits" if declared == "bit" and field.length > 1 else declared,
            )
        elif declared == "year" and self.url.flag("yearisdatetype", default=True):
            kind = "date" if self._reads_year_as_date(field.name) else "integer"
            return SqlColumn(field.name, kind, declared, scale=0, sql_type=_DATE)
        elif field.type_code == FIELD_TYPE.LONG and field.flags & FLAG.UNSIGNED:
            declared = "bigint"
        scale = field.scale if field.scale < _ANY_SCALE or kind == "decimal" else None
        small = _SMALL_INTEGERS.get(field.type_code) if kind == "integer" else None
        return SqlColumn(field.name, kind, declared, scale=scale, sql_type=small)

    @property
    def _is_generic(self) -> bool:
        """Whether Sqoop would have used its generic connector, and not the one for MySQL."""
        return "driver" in self.command and "connection-manager" not in self.command

    def _reads_year_as_date(self, name: str) -> bool:
        """Sqoop's MySQL connector made a number of it, but looked it up by its name in Java."""
        command = self.command
        is_text = not any(kind in command for kind in ("as-avrodatafile", "as-parquetfile"))
        is_missed = is_text and java_identifier(name) != name
        return command.tool == "import" and (self._is_generic or is_missed)

    def primary_key(self, table: str) -> list[str]:
        return [row[4] for row in self.fetch(f"SHOW KEYS FROM {table}") if row[2] == "PRIMARY"]

    def read(
        self, query: str, columns: Sequence[SqlColumn], stop: StopSignal
    ) -> Generator[Chunk, None, None]:
        lines = mysql_reading.as_lines(query, columns, self.quote)
        timeout = int(self.url.parameters.get("sockettimeout", 0)) / 1000 or None
        with (
            self.translating(),
            contextlib.closing(self._connect()) as connection,
            mysql_reading.fetching(connection, self._set_up(), lines, timeout) as (session, start),
            stop.interrupting(lambda: self._kill(session)),
        ):
            yield from mysql_reading.chunks(start())

    def speller(self, column: SqlColumn) -> Callable[[Any], str | None]:
        """Gives the text that Connector/J gave."""
        spell = server_text.speller(column)
        if column.as_string:
            return _as_string(column, spell)
        if column.kind not in ("date", "timestamp"):
            return spell

        def spell_day(text: str) -> str | None:
            if not text.strip("0-:. "):
                return self._zero_date(text, spell)
            return spell(f"{text}-01-01" if column.declared == "year" else text)

        return spell_day

    def _zero_date(self, text: str, spell: Callable[[str], str]) -> str | None:
        # Sqoop's MySQL connector added convertToNull to the URL, but only to import a table.
        converts = "table" in self.command and not self._is_generic
        usual = "converttonull" if converts else "exception"
        behaviour = self.url.parameters.get("zerodatetimebehavior", usual).lower()
        if behaviour == "exception":
            advice = "To import it as NULL, add `zeroDateTimeBehavior=convertToNull` to the URL."
            raise SqoopError(f"The value '{text}' is not a date. {advice}")
        return spell("0001-01-01") if behaviour == "round" else None

    def prepare_export(self, table: str) -> None:
        *database, name = (part.replace("``", "`") for part in table[1:-1].split("`.`"))
        engines = self.fetch(
            "SELECT t.engine FROM information_schema.tables t JOIN information_schema.engines e "
            "ON e.engine = t.engine WHERE e.transactions <> 'YES' "
            f"AND t.table_schema = COALESCE({SLOT}, DATABASE()) AND t.table_name = {SLOT}",
            database[0] if database else None,
            name,
        )
        if engines:
            raise Unsupported(
                f"an export to {table}, whose engine {engines[0][0]} cannot undo a failed one "
                f"(`ALTER TABLE {table} ENGINE=InnoDB` fixes that)"
            )

    def load(self, table: Table, text: bytes, count: int) -> bool:
        if not self._can_load or any(
            c.kind == "bytes" or c.declared in BITS for c in table.columns
        ):
            return False
        with tempfile.NamedTemporaryFile(prefix="oozie-export-") as file, self.cursor() as cursor:
            file.write(text)
            file.flush()
            statement = (
                f"LOAD DATA LOCAL INFILE {SLOT} INTO TABLE {table.sql} CHARACTER SET utf8mb4 "
                "FIELDS TERMINATED BY X'09' ESCAPED BY X'5C' LINES TERMINATED BY X'0A' "
                f"({self.names(table)})"
            )
            try:
                loaded = cursor.execute(self.bind(statement), (file.name,))
            except pymysql.Error as error:
                if error.args[0] not in _LOADING_DISABLED:
                    raise
                self._can_load = False
                return False
            # LOCAL turns every refusal into a warning, whatever the SQL mode.
            warnings = self.connection.show_warnings() if cursor.warning_count else ()
        for _, code, message in warnings:
            if code not in _HARMLESS_WARNINGS:
                raise DatabaseError(message)
        if loaded != count:
            raise DatabaseError("the server skipped it")
        return True

    def update(
        self, table: Table, keys: Sequence[SqlColumn], values: Values, *, upsert: bool
    ) -> int:
        if not upsert:
            return super().update(table, keys, values, upsert=False)
        # As in Sqoop, the table's own unique keys decide, whatever --update-key names.
        names = [self.quote(column.name) for column in table.columns]
        changes = ", ".join(f"{name} = VALUES({name})" for name in names)
        statement = f"{self.insert_sql(table)} ON DUPLICATE KEY UPDATE {changes}"
        rows = self.rows(table, values)
        with self.cursor() as cursor:
            # PyMySQL's batching would leave `%%` as it is in the last clause.
            if "%" in changes:
                for row in rows:
                    cursor.execute(self.bind(statement), row)
            else:
                cursor.executemany(self.bind(statement), rows)
        return 0


def _as_string(column: SqlColumn, spell: Callable[[str], str]) -> Callable[[str], str]:
    """Connector/J's `getString`, which mostly gives the server's own text."""
    if column.kind == "bytes" or column.declared in BITS:
        raise Unsupported(f"--map-column-java for the binary column {column.name}")
    if column.declared == "year" and column.sql_type == _DATE:
        return lambda year: f"{year}-01-01"
    if column.kind == "decimal":
        return lambda text: str(Decimal(text))
    return spell if column.kind in ("integer", "float", "double") else str
