"""One session of an SQL connection, whose statements can be stopped."""

import logging
from contextlib import suppress
from typing import Any

from airflow.providers.common.sql.hooks.sql import DbApiHook

from airflow_oozie.core.backend import Log
from airflow_oozie.core.stop import StopSignal
from airflow_oozie.errors import SetupError, Stopped
from airflow_oozie.services.connections import Connection

_ROWS_SHOWN = 100
_LONGEST_PAUSE_SECONDS = 1.0


class StatementFailed(Exception):
    """The server refused a statement, or ran it and reported a failure."""


class SqlSession:
    """Raises `SetupError` if the connection cannot be opened."""

    def __init__(self, connection: Connection, log: Log, stop: StopSignal) -> None:
        self._log = log
        self._stop = stop
        # It logs each statement, with whatever secret that holds.
        logging.getLogger("pyhive").setLevel(logging.WARNING)
        try:
            hook = connection.get_hook()
            if not isinstance(hook, DbApiHook):
                raise TypeError(f"its type, `{connection.conn_type}`, is not one for SQL")
            self._hook = hook
            self._session = hook.get_conn()
            if hook.supports_autocommit:
                hook.set_autocommit(self._session, True)
        except Exception as error:
            name = connection.conn_id
            raise SetupError(f"The connection `{name}` could not be opened: {error}") from error

    def close(self) -> None:
        with suppress(Exception):
            self._session.close()

    def run(self, text: str) -> None:
        """Raises `StatementFailed`, `Stopped`, or `SetupError` if its end is unknown."""
        self._stop.check()
        try:
            self._run(text)
        except (StatementFailed, Stopped):
            raise
        except Exception as error:  # noqa: BLE001
            self._stop.check()
            # Drivers share no class of error that tells a failed statement from a lost session.
            is_db_api = any(kind.__name__ == "Error" for kind in type(error).__mro__)
            if is_db_api and self._is_alive():
                raise StatementFailed(_reason(error)) from None
            raise SetupError(
                f"The session broke, so the statement may or may not have finished: {error}"
            ) from None

    def _run(self, text: str) -> None:
        cursor = self._session.cursor()
        try:
            if type(cursor).__module__ == "pyhive.hive":
                self._execute_in_hive(cursor, text)
                # Spark describes a result for DDL too, and then sends none, at which PyHive fails.
                with suppress(TypeError):
                    self._show_rows(cursor)
            else:
                with self._stop.interrupting(lambda: self._interrupt(cursor)):
                    cursor.execute(text)
                self._show_rows(cursor)
            if not self._hook.get_autocommit(self._session):
                self._session.commit()
        finally:
            with suppress(Exception):
                cursor.close()

    def _execute_in_hive(self, cursor: Any, text: str) -> None:
        """Only a statement in the background can be cancelled, or ends with its client."""
        from TCLIService.ttypes import TOperationState as State

        cursor.execute(text, async_=True)
        pause = 0.01
        going = (State.INITIALIZED_STATE, State.PENDING_STATE, State.RUNNING_STATE)
        try:
            while (status := cursor.poll(get_progress_update=False)).operationState in going:
                self._stop.sleep(pause := min(pause * 2, _LONGEST_PAUSE_SECONDS))
        except Stopped:
            cursor.cancel()
            raise
        if status.operationState != State.FINISHED_STATE:
            state = State._VALUES_TO_NAMES[status.operationState]
            raise StatementFailed(status.errorMessage or f"The statement ended in {state}.")

    def _interrupt(self, cursor: Any) -> None:
        """DB-API has no call for this, and these are the names that drivers chose."""
        for owner, name in (
            (cursor, "cancel"),
            (self._session, "cancel"),
            (self._session, "interrupt"),
        ):
            if hasattr(owner, name):
                with suppress(Exception):
                    getattr(owner, name)()
                return

    def _show_rows(self, cursor: Any) -> None:
        """Every row is fetched, since a server may compute a row, and fail, only when asked."""
        count = 0
        while cursor.description and (rows := cursor.fetchmany(1000)):
            self._stop.check()
            for row in rows[: max(_ROWS_SHOWN - count, 0)]:
                self._log("\t".join("NULL" if value is None else str(value) for value in row))
            count += len(rows)
        if count > _ROWS_SHOWN:
            self._log(f"{count - _ROWS_SHOWN} more rows are not shown.")

    def _is_alive(self) -> bool:
        try:
            self._session.cursor().execute(self._hook._test_connection_sql)
        except Exception:  # noqa: BLE001 (each driver raises errors of its own)
            return False
        return True


def _reason(error: Exception) -> str:
    """PyHive's errors hold the server's whole response."""
    status = getattr(error.args[0], "status", None) if error.args else None
    return str(getattr(status, "errorMessage", None) or error)
