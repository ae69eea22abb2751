"""One transaction on one database, through a DB-API driver."""

import contextlib
import datetime
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, ClassVar

from airflow_oozie.core.stop import StopSignal
from airflow_oozie.sqoop.columns import NULL, SqlColumn
from airflow_oozie.sqoop.command import SqoopCommand
from airflow_oozie.sqoop.delimiters import Delimiters, Style
from airflow_oozie.sqoop.errors import DatabaseError, SqoopError, Unsupported
from airflow_oozie.sqoop.formatting import formatter
from airflow_oozie.sqoop.jdbc import JdbcUrl
from airflow_oozie.sqoop.parsing import BadValue, ColumnParser

Row = Sequence[Any]
Chunk = Sequence[Row] | bytes
"""A batch of a query's rows: the driver's values, or whole lines as `server_text` reads them."""
CHUNK_BYTES = 2 << 20
Values = Sequence[list[str]]
"""Checked text, by column, as `parsing.ColumnParser` gives it."""

SLOT = "\0"
"""Marks a parameter in a statement, whatever the driver's own mark is."""
_NAME_PART = re.compile(r'`([^`]+)`|"([^"]+)"|\[([^\]]+)\]|([^.]+)')


@dataclass(frozen=True)
class Table:
    sql: str
    """The name as it is quoted in SQL."""
    columns: Sequence[SqlColumn]


class SqoopDatabase(ABC):
    quotes: ClassVar[tuple[str, str]] = ('"', '"')
    direct_style: ClassVar[Style] = "sqoop"
    """How the loader behind `--direct` read text."""
    has_loader: ClassVar[bool] = False
    has_schemas: ClassVar[bool] = True
    reads_in_parallel: ClassVar[bool] = False
    """Whether `read` opens a connection of its own, so that several threads may call it."""
    savepoint_sql: ClassVar[tuple[str, str, str]] = (
        "SAVEPOINT batch",
        "ROLLBACK TO SAVEPOINT batch",
        "RELEASE SAVEPOINT batch",
    )
    now_sql: ClassVar[str] = "SELECT CURRENT_TIMESTAMP"
    slot = "%s"

    def __init__(self, url: JdbcUrl, connect: Callable[[], Any]) -> None:
        self.url = url
        self._connect = connect
        self.connection: Any = None

    @contextlib.contextmanager
    def session(self, command: SqoopCommand) -> Iterator[None]:
        """Connects for the length of a block, and undoes whatever is not committed at its end."""
        self.command = command
        with self.translating():
            self.connection = self._connect()
        try:
            self.begin()
            yield
        finally:
            with contextlib.suppress(DatabaseError), self.translating():
                self.connection.close()

    @contextlib.contextmanager
    def translating(self) -> Iterator[None]:
        try:
            yield
        except (SqoopError, Unsupported):
            raise
        except Exception as error:
            # Drivers share no base class, but each names its own `Error`, as DB-API asks.
            names = {kind.__name__ for kind in type(error).__mro__}
            if "Error" in names or isinstance(error, OSError | ValueError | ArithmeticError):
                raise DatabaseError(" ".join(str(error).split()) or repr(error)) from error
            raise

    def begin(self) -> None:
        return

    def cancel(self) -> None:
        """Breaks off a running statement. It is called from another thread."""
        with contextlib.suppress(DatabaseError, AttributeError), self.translating():
            self.connection.cancel()

    def commit(self) -> None:
        with self.translating():
            self.connection.commit()

    # Names and literals

    def quote(self, name: str) -> str:
        opening, closing = self.quotes
        return f"{opening}{name.replace(closing, closing * 2)}{closing}"

    def fold(self, name: str) -> str:
        """The name that the database looks up where Sqoop did not quote it."""
        return name

    def table_name(self, name: str) -> str:
        if self.has_schemas and (schema := self.command.get("schema")):
            name = f"{schema}.{name}"
        parts = [a or b or c or self.fold(bare) for a, b, c, bare in _NAME_PART.findall(name)]
        return ".".join(map(self.quote, parts))

    def hinted(self, table: str) -> str:
        """A table as it stands after FROM or INTO."""
        return table

    def literal(self, column: SqlColumn, text: str) -> str:
        """Gives the SQL literal for a number or a time that has been checked."""
        return f"'{text}'" if column.kind in ("date", "time", "timestamp") else text

    def time_literal(self, column: SqlColumn, text: str) -> str:
        """Gives the SQL literal for a time as the user wrote it.

        Sqoop only quoted the time, and left it to the database.
        """
        moment = SqlColumn(column.name, "timestamp")
        try:
            (plain,) = ColumnParser(moment, Delimiters()).parse([text])
        except BadValue:
            return quoted(text)
        whole, _, fraction = plain.partition(".")
        plain = f"{whole}.{fraction.rstrip('0')}".rstrip(".")
        return quoted(text) if plain == NULL else self.literal(moment, plain)

    # Reading

    @abstractmethod
    def describe(self, query: str) -> list[SqlColumn]:
        """The columns of a query that returns no rows."""

    @abstractmethod
    def primary_key(self, table: str) -> list[str]: ...

    def columns(self, table: str) -> list[SqlColumn]:
        return self.describe(f"SELECT * FROM {table} WHERE 1 = 0")

    def exact(self, query: str, columns: Sequence[SqlColumn]) -> str:
        """A query for the same rows, whose values pass through the driver whole."""
        is_lossy = any(column.is_spelt_out for column in columns)
        return self.spelling_out(query, columns) if is_lossy else query

    def spelling_out(self, query: str, columns: Sequence[SqlColumn]) -> str:
        """Gives a query that selects the `is_spelt_out` columns as text.

        Only a database that describes a column so needs to change the query.
        """
        return query

    def fetch(self, query: str, *values: object) -> list[Row]:
        with self.cursor() as cursor:
            cursor.execute(*((self.bind(query), values) if values else (query,)))
            return list(cursor.fetchall())

    def read(
        self, query: str, columns: Sequence[SqlColumn], stop: StopSignal
    ) -> Generator[Chunk, None, None]:
        """Yields all of a query's rows, in chunks. `stop` breaks the reading off."""
        # To MySQL's driver a negative size meant "stream", which we always do.
        size = self.command.number("fetch-size", 0)
        with self.cursor() as cursor:
            cursor.arraysize = size = min(size, 100_000) if size > 0 else 1000
            cursor.execute(self.exact(query, columns))
            while rows := cursor.fetchmany(size):
                yield rows

    def speller(self, column: SqlColumn) -> Callable[[Any], str | None]:
        """Gives the function that turns a non-NULL value from `read` into Java's text for it."""
        if column.as_string and column.kind != "text":
            raise Unsupported(f"--map-column-java for the {column.kind} column {column.name}")
        return formatter(column)

    @contextlib.contextmanager
    def cursor(self) -> Iterator[Any]:
        with self.translating(), contextlib.closing(self.connection.cursor()) as cursor:
            yield cursor

    # Writing

    def execute(self, statement: str) -> None:
        with self.cursor() as cursor:
            cursor.execute(statement)

    def prepare_export(self, table: str) -> None:
        """Raises if an export to this table could not be undone."""
        return

    @contextlib.contextmanager
    def savepoint(self) -> Iterator[None]:
        """If the block's statements are refused, it is as if they had not been tried."""
        mark, undo, release = self.savepoint_sql
        self.execute(mark)
        try:
            yield
        except DatabaseError as error:
            try:
                self.execute(undo)
            except DatabaseError:
                raise SqoopError(f"The database ended the transaction: {error}") from error
            raise
        if release:
            self.execute(release)

    def load(self, table: Table, text: bytes, count: int) -> bool:
        """Sends `bulk_text` to the bulk loader, or says that this table cannot be loaded so."""
        return False

    def insert(self, table: Table, values: Values) -> None:
        if self.has_loader and self.load(table, bulk_text(table, values), len(values[0])):
            return
        with self.cursor() as cursor:
            cursor.executemany(self.bind(self.insert_sql(table)), self.rows(table, values))

    def update(
        self, table: Table, keys: Sequence[SqlColumn], values: Values, *, upsert: bool
    ) -> int:
        """Gives the number of records that matched no row, and were not inserted either."""
        order = sorted(range(len(table.columns)), key=lambda i: table.columns[i] in keys)
        terms = [f"{self.quote(table.columns[i].name)} = {SLOT}" for i in order]
        changes, conditions = terms[: -len(keys)], terms[-len(keys) :]
        if not changes:
            # With keys alone, an upsert still has to learn whether the row is there.
            changes = ["{0} = {0}".format(self.quote(keys[0].name))]
        update = self.bind(
            f"UPDATE {self.hinted(table.sql)} SET {', '.join(changes)} "
            f"WHERE {' AND '.join(conditions)}"
        )
        insert = self.bind(self.insert_sql(table))
        unmatched = 0
        with self.cursor() as cursor:
            for row in self.rows(table, values):
                cursor.execute(update, tuple(row[i] for i in order))
                if cursor.rowcount == 0 and upsert:
                    cursor.execute(insert, row)
                elif cursor.rowcount == 0:
                    unmatched += 1
        return unmatched

    def names(self, table: Table) -> str:
        return ", ".join(self.quote(column.name) for column in table.columns)

    def insert_sql(self, table: Table, rows: int = 1) -> str:
        slots = ", ".join([f"({', '.join([SLOT] * len(table.columns))})"] * rows)
        return f"INSERT INTO {self.hinted(table.sql)} ({self.names(table)}) VALUES {slots}"

    def bind(self, statement: str) -> str:
        if self.slot == "%s":
            statement = statement.replace("%", "%%")
        return statement.replace(SLOT, self.slot)

    def rows(self, table: Table, values: Values) -> list[Row]:
        converted = [
            [None if text == NULL else convert(text) for text in column]
            for convert, column in zip(map(self.converter, table.columns), values, strict=True)
        ]
        return list(zip(*converted, strict=True))

    def converter(self, column: SqlColumn) -> Callable[[str], object]:
        """Gives the function that turns checked text into the value that the driver takes."""
        return _CONVERTERS.get(column.kind, str)


_CONVERTERS: dict[str, Callable[[str], object]] = {
    "integer": int,
    "boolean": int,
    "decimal": Decimal,
    "float": float,
    "double": float,
    "date": datetime.date.fromisoformat,
    "bytes": bytes.fromhex,
}


def quoted(text: str) -> str:
    if "\\" in text:
        raise SqoopError(
            f"{text!r} cannot be a bound, since databases read a backslash differently."
        )
    return "'" + text.replace("'", "''") + "'"


def bulk_text(table: Table, values: Values) -> bytes:
    """The tab-separated format that both `LOAD DATA` and `COPY` read."""
    columns = []
    for column, texts in zip(table.columns, values, strict=True):
        if column.kind == "bytes":
            texts = [text if text == NULL else rf"\\x{text}" for text in texts]
        elif column.kind == "text" and _needs_escaping("".join(texts)):
            texts = [_escaped(text) for text in texts]
        columns.append(texts)
    lines = "\n".join(map("\t".join, zip(*columns, strict=True)))
    return f"{lines}\n".replace(NULL, r"\N").encode()


def _needs_escaping(text: str) -> bool:
    return any(special in text for special in "\\\t\n\r")


def _escaped(text: str) -> str:
    return text.replace("\\", r"\\").replace("\t", r"\t").replace("\n", r"\n").replace("\r", r"\r")
