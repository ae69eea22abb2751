"""Tells a connection or a Variable that is absent from one that cannot be asked for.

Airflow swallows the errors of its API and of every secrets backend, and answers "not found".
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cache

import tenacity
from airflow import sdk
from airflow.sdk.exceptions import AirflowNotFoundException, AirflowRuntimeError, ErrorType
from airflow.sdk.execution_time import comms, task_runner
from airflow.sdk.execution_time.secrets.execution_api import ExecutionAPISecretsBackend
from airflow.sdk.execution_time.supervisor import ensure_secrets_backend_loaded

from airflow_oozie.errors import SecretsOutage, SetupError
from airflow_oozie.state import known_connections
from airflow_oozie.state.airflow.worker import ApiStore, is_in_task
from airflow_oozie.state.ledger import Ledger
from airflow_oozie.state.store import LedgerError


@tenacity.retry(
    # Someone is waiting for a command, and nobody for a task.
    retry=tenacity.retry_if_exception(lambda e: isinstance(e, SecretsOutage) and is_in_task()),
    stop=tenacity.stop_after_delay(600),
    wait=tenacity.wait_fixed(1),
    reraise=True,
)
def connection(connection_id: str) -> sdk.Connection | None:
    """Gives a connection, or None only if every place that could hold it says that it does not.

    Raises `SecretsOutage`.
    """
    try:
        found: sdk.Connection = sdk.Connection.get(connection_id)
    except AirflowNotFoundException:
        what = f"the connection `{connection_id}`"
        _require_absent(what, lambda backend: backend.get_connection(conn_id=connection_id))
        if is_in_task() and not _api_lacks(connection_id):
            raise SecretsOutage(f"Airflow cannot be asked for {what}") from None
        return None
    if is_in_task():
        _note_found(connection_id)
    return found


def variable(name: str) -> str | None:
    """Gives a Variable that holds one of a job's secrets, by the same rules as `connection`."""
    value: str | None = sdk.Variable.get(name, default=None)
    if value is None:
        _require_absent(f"the Variable `{name}`", lambda backend: backend.get_variable(key=name))
        return ApiStore.variables.get(name)
    return value


def server_side_check() -> Callable[[str], bool] | None:
    """Gives a test of whether a connection exists, or None if the site has no secrets backend.

    The test is for the scheduler, which asks as the API server does.
    """
    from airflow.configuration import conf, ensure_secrets_loaded

    if not conf.get("secrets", "backend", fallback=""):
        return None
    return lambda name: any(backend.get_connection(name) for backend in ensure_secrets_loaded())


def can_read_database() -> bool:
    """Whether a command can read Airflow's database.

    Airflow itself answers "not found" for a database that was never made.
    """
    from airflow.secrets.metastore import MetastoreBackend
    from sqlalchemy.exc import SQLAlchemyError

    try:
        MetastoreBackend().get_variable("oozie_doctor")
    except SQLAlchemyError:
        return False
    return True


def _require_absent(what: str, ask: Callable[..., object]) -> None:
    for backend in ensure_secrets_backend_loaded():
        if isinstance(backend, ExecutionAPISecretsBackend):
            continue
        try:
            is_back = ask(backend) is not None
        except Exception as error:  # noqa: BLE001 (a backend may raise anything)
            # A machine that only runs our commands has an empty SQLite file for a database.
            if "no such table" in str(error):
                continue
            # The error's own text may quote a secret.
            if type(backend).__name__ == "EnvironmentVariablesBackend":
                raise SetupError(f"The environment variable for {what} is malformed.") from None
            reason = f"{type(backend).__name__} raised {type(error).__name__}"
            raise SecretsOutage(
                f"The secrets backend cannot be asked for {what}: {reason}"
            ) from None
        if is_back:
            raise SecretsOutage(f"The secrets backend gave no answer for {what}")


def _api_lacks(connection_id: str) -> bool:
    try:
        answer: object = task_runner.SUPERVISOR_COMMS.send(
            comms.GetConnection(conn_id=connection_id)
        )
    except AirflowRuntimeError as error:
        answer = error.error
    if getattr(answer, "error", None) != ErrorType.CONNECTION_NOT_FOUND:
        return False
    return not known_connections.is_in_doubt(Ledger(ApiStore()), connection_id)


@cache
def _note_found(connection_id: str) -> None:
    with suppress(LedgerError):
        known_connections.note_found(Ledger(ApiStore()), connection_id)
