"""Airflow as a task or a trigger reaches it, through its API. Each call outwaits an outage.

The messages go past a worker's own secrets and state backends, since the scheduler and the API
server must be able to read what is written.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import tenacity
from airflow.sdk.exceptions import AirflowRuntimeError, ErrorType
from airflow.sdk.execution_time import comms, task_runner

from airflow_oozie.state.store import LedgerError, RunId

ASSET = "oozie-ledger"
"""The asset whose state store holds the ledger's entries."""

_NOT_FOUND = (ErrorType.ASSET_STORE_NOT_FOUND, ErrorType.VARIABLE_NOT_FOUND)
_MOST_NAMES = 10_000


def is_in_task() -> bool:
    return getattr(task_runner, "SUPERVISOR_COMMS", None) is not None


def _is_outage(error: BaseException) -> bool:
    if (
        not isinstance(error, AirflowRuntimeError)
        or error.error.error != ErrorType.API_SERVER_ERROR
    ):
        return False
    return ((error.error.detail or {}).get("status_code") or 500) >= 500


@tenacity.retry(
    retry=tenacity.retry_if_exception(_is_outage),
    stop=tenacity.stop_after_delay(600),
    wait=tenacity.wait_fixed(1),
    reraise=True,
)
def _send(message: Any) -> Any:
    """Gives None for what is not found. A trigger is handed an error that a task has raised."""
    try:
        answer = task_runner.SUPERVISOR_COMMS.send(message)
        if isinstance(answer, comms.ErrorResponse):
            raise AirflowRuntimeError(answer)
    except AirflowRuntimeError as error:
        if error.error.error in _NOT_FOUND:
            return None
        raise
    return answer


class _ApiVariables:
    def names(self, prefix: str) -> Iterable[str]:
        names: list[str] = _send(comms.GetVariableKeys(prefix=prefix, limit=_MOST_NAMES)).keys
        return names

    def get(self, name: str) -> str | None:
        """Airflow also answers "not found" when it cannot ask its database, or cannot decrypt."""
        for _ in range(3):
            if (answer := _send(comms.GetVariable(key=name))) and answer.value is not None:
                return str(answer.value)
            if name not in self.names(name):
                return None
        raise LedgerError(f"The Variable `{name}` cannot be read. Check Airflow's Fernet key.")

    def set(self, name: str, value: str, description: str) -> None:
        _send(comms.PutVariable(key=name, value=value, description=description))

    def delete(self, name: str) -> None:
        _send(comms.DeleteVariable(key=name))


class ApiStore:
    variables = _ApiVariables()

    def read(self, key: str) -> str | None:
        answer = _send(comms.GetAssetStateStoreByName(name=ASSET, key=key))
        return None if answer is None else str(answer.value)

    def write(self, key: str, text: str, run: RunId | None = None) -> None:
        """Airflow itself notes which run has written the row."""
        _send(comms.SetAssetStateStoreByName(name=ASSET, key=key, value=text))


def task_states(dag_id: str, run_id: str) -> dict[str, str | None]:
    return states_of_runs(dag_id, [run_id]).get(run_id, {})


def states_of_runs(
    dag_id: str, run_ids: Collection[str], task_ids: Sequence[str] = ()
) -> dict[str, dict[str, str | None]]:
    """Gives the states of the runs' tasks, by run id and task id."""
    if not run_ids:
        return {}
    asked = comms.GetTaskStates(dag_id=dag_id, run_ids=[*run_ids], task_ids=[*task_ids] or None)
    return {run_id: dict(states) for run_id, states in _send(asked).task_states.items()}


def skip_tasks(task_ids: Sequence[str]) -> None:
    """Airflow's own call would end the task that makes it."""
    _send(comms.SkipDownstreamTasks(tasks=[*task_ids]))
