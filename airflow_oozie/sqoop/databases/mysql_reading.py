"""Reads many rows from MySQL quickly, by having the server join each one into a line of text."""

import contextlib
import re
import ssl
from collections.abc import Callable, Iterator, Sequence
from operator import itemgetter
from typing import Any

import pymysql

from airflow_oozie.sqoop import server_text
from airflow_oozie.sqoop.columns import SqlColumn
from airflow_oozie.sqoop.databases.base import CHUNK_BYTES
from airflow_oozie.sqoop.databases.paused_loop import Wait, paused_loop
from airflow_oozie.sqoop.errors import SqoopError

BITS = ("bit", "bits")
"""How a BIT column is declared here, with one bit and with several."""
_ALL_ROWS = 2**64 - 1
_ENDS_IN_LIMIT = re.compile(r"(?i)\blimit\s+\d+\s*(,\s*\d+|offset\s+\d+)?\s*\Z")
_USABLE_NAME = re.compile(r".{0,63}\S")
_FIRST_ROWS = 64
Fetch = Callable[[int], Sequence[Sequence[bytes | None]]]


def as_lines(query: str, columns: Sequence[SqlColumn], quote: Callable[[str], str]) -> str:
    """A query whose one column is each row of `query`, as `server_text` reads it."""
    if re.search(r"(?i)\border\s+by\b", query) and not _ENDS_IN_LIMIT.search(query):
        # The server ignores the order of a derived table that has no limit.
        query += f"\nLIMIT {_ALL_ROWS}"
    names = [quote(column.name) for column in columns]
    if len({n.lower() for n in names}) < len(names) or not all(
        _USABLE_NAME.fullmatch(column.name) for column in columns
    ):
        names = [f"c{number}" for number in range(len(columns))]
        heading = ", ".join(f"NULL AS {name}" for name in names)
        query = f"SELECT {heading} FROM DUAL WHERE 1 = 0 UNION ALL ({query}\n)"
    fields = f", {_bytes(chr(9))}, ".join(map(_field, columns, names))
    return (
        f"SELECT CAST(CONCAT({fields}, {_bytes(chr(10))}) AS BINARY) FROM ({query}\n) AS sqoop_rows"
    )


def _field(column: SqlColumn, name: str) -> str:
    text = f"{name} + 0" if column.declared in BITS else name
    if column.kind == "bytes":
        text = f"HEX({name})"
    elif column.kind == "text":
        text = f"CAST(CONVERT({name} USING utf8mb4) AS BINARY)"
        for escape in (r"\\", r"\t", r"\n", r"\r"):
            text = f"REPLACE({text}, {_bytes(server_text.ESCAPES[escape])}, {_bytes(escape)})"
    # A function gives NULL for a result that is too long, which must not pass for the column's.
    return f"IF({name} IS NULL, {_bytes(server_text.NULL_MARK)}, CONCAT({text}))"


def _bytes(text: str) -> str:
    """A literal that means the same in every SQL mode."""
    return f"_binary X'{text.encode().hex()}'"


def chunks(fetch: Fetch) -> Iterator[bytes]:
    """Joins the lines into chunks of about the same size, however long each is."""
    count = _FIRST_ROWS
    while rows := fetch(count):
        try:
            chunk = b"".join(map(itemgetter(0), rows))
        except TypeError:
            raise SqoopError("A row is longer than the server's max_allowed_packet.") from None
        count = max(1, min(count * 16, len(rows) * CHUNK_BYTES // len(chunk)))
        yield chunk


@contextlib.contextmanager
def fetching(
    connection: Any, set_up: Sequence[str], query: str, timeout: float | None
) -> Iterator[tuple[int, Callable[[], Fetch]]]:
    """Gives the id of a session, and a function that starts `query` there.

    The session is asyncmy's, which reads rows several times as fast as PyMySQL. If that is not
    installed or cannot log in, `connection`, which is PyMySQL's, is used itself.
    """
    with paused_loop(timeout) as wait:
        native = _native_twin(connection, wait)

        async def close() -> None:
            native.close()

        def start() -> Fetch:
            if native is None:
                plain = connection.cursor(pymysql.cursors.SSCursor)
                for statement in (*set_up, query):
                    plain.execute(statement)
                stack.callback(setattr, plain._result, "unbuffered_active", False)
                return lambda count: plain.fetchmany(count)
            from asyncmy.cursors import SSCursor

            cursor = native.cursor(SSCursor)
            for statement in (*set_up, query):
                wait(cursor.execute(statement))
            return lambda count: wait(cursor.fetchmany(count))

        # Closing a cursor would first read every remaining row, so only connections are closed.
        with contextlib.ExitStack() as stack:
            if native is not None:
                stack.callback(lambda: wait(close()))
            yield (native or connection).thread_id(), start


def _native_twin(connection: Any, wait: Wait) -> Any:
    """An asyncmy connection with the same login and the same TLS as PyMySQL's, or None."""
    try:
        import asyncmy
    except ImportError:
        return None
    socket = connection._sock
    opening = asyncmy.connect(
        host=connection.host,
        port=connection.port,
        unix_socket=connection.unix_socket,
        user=connection.user,
        password=connection.password,
        database=connection.db,
        charset="utf8mb4",
        ssl=socket.context if isinstance(socket, ssl.SSLSocket) else None,
        connect_timeout=connection.connect_timeout,
    )
    try:
        return wait(opening)
    except (asyncmy.errors.Error, OSError, RuntimeError):
        # It knows fewer ways of logging in.
        return None
