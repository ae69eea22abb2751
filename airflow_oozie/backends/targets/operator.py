"""Runs any Airflow operator in an action's place, inside the action's own task."""

import asyncio
import pkgutil
from pathlib import Path
from typing import Any

from airflow.sdk import BaseOperator, get_current_context
from airflow.sdk.exceptions import (
    AirflowNotFoundException,
    AirflowRescheduleException,
    TaskDeferred,
)

from airflow_oozie.actions.base import Action, ActionContext, Result
from airflow_oozie.actions.hive import Hive, Hive2
from airflow_oozie.actions.launch.action import LaunchedAction, failure
from airflow_oozie.actions.parts import map_text
from airflow_oozie.actions.pig import Pig
from airflow_oozie.actions.replacing import templates
from airflow_oozie.actions.replacing.settings import OperatorSettings
from airflow_oozie.backends.targets.base import ReplacingTarget
from airflow_oozie.core.stop import StopSignal
from airflow_oozie.errors import SetupError
from airflow_oozie.state.airflow.internals import airflow_redact
from airflow_oozie.workflow.backend import ExternalJob
from airflow_oozie.workflow.returned_data import as_action_data


class OperatorTarget(ReplacingTarget[OperatorSettings]):
    def submit(self, action: Action, context: ActionContext, job: ExternalJob) -> Result:
        script = action.script if isinstance(action, Hive | Hive2 | Pig) else None
        with self.staged(action, context, *filter(None, [script])) as folder:
            operator = self._operator(action, context, folder)
            if isinstance(action, LaunchedAction):
                action.run_prepare(context)
            returned = _execute(operator, context.stop)
        captures = getattr(action, "capture_output", False)
        return Result(
            data=as_action_data(returned, "<capture-output>", SetupError) if captures else None,
            external_status="SUCCEEDED",
        )

    def _operator(self, action: Action, context: ActionContext, folder: Path) -> BaseOperator:
        def refuse_visible_secret(text: str) -> str:
            # The operator writes to Airflow's log itself, so only Airflow can mask its lines.
            if context.holds_secret(str(airflow_redact(text))):
                raise SetupError("A template reads a secret that Airflow cannot mask.")
            return text

        names = {
            "action": action,
            "folder": str(folder),
            "files": {str(file.relative_to(folder)): str(file) for file in folder.rglob("*")},
            "oozie": context.properties,
        }
        module, _, name = self.settings.operator.rpartition(".")
        try:
            arguments = templates.render(self.settings.arguments, names)
            map_text(arguments, refuse_visible_secret)
            kind = pkgutil.resolve_name(f"{module}:{name}")
            if not (isinstance(kind, type) and issubclass(kind, BaseOperator)):
                raise TypeError("it is not an Airflow operator")
            return kind(task_id=context.name, **arguments)
        except Exception as error:
            raise SetupError(f"`{name}` could not be made: {error}") from error


def _execute(operator: BaseOperator, stop: StopSignal) -> Any:
    """Raises `ActionError` for the operator's own failure, else `SetupError` or `Stopped`."""
    context: Any = {**get_current_context(), "task": operator}
    try:
        with stop.interrupting(operator.on_kill):
            returned = _to_the_end(operator, context, stop)
    except (AirflowNotFoundException, AirflowRescheduleException) as error:
        reason = str(error) or "it cannot be rescheduled here"
        raise SetupError(f"`{type(operator).__name__}` did not do its work: {reason}") from error
    except Exception as error:
        stop.check()
        raise failure("JA018", str(error) or type(error).__name__) from error
    except BaseException:
        operator.on_kill()
        raise
    # An operator that was killed may return as if it had finished.
    stop.check()
    return returned


def _to_the_end(operator: Any, context: Any, stop: StopSignal) -> Any:
    """An operator that defers waits here, since its files and its place in the node must last."""
    try:
        return operator.execute(context)
    except TaskDeferred as first:
        deferral = first
    while True:
        payload = asyncio.run(_first_event(deferral, stop)).payload
        try:
            resume = getattr(operator, deferral.method_name)
            return resume(context, event=payload, **(deferral.kwargs or {}))
        except TaskDeferred as later:
            deferral = later


async def _first_event(deferral: TaskDeferred, stop: StopSignal) -> Any:
    limit = deferral.timeout
    async with asyncio.timeout(limit if limit is None else limit.total_seconds()):
        event = asyncio.ensure_future(anext(deferral.trigger.run()))
        while not (await asyncio.wait([event], timeout=0.2))[0]:
            stop.check()
    return event.result()
