"""The hooks with which `Workflow.step` makes another provider's operator an action."""

import dataclasses
import os
import re
import signal
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import jinja2
from airflow.sdk import BaseOperator, Context
from airflow.sdk.exceptions import AirflowSkipException
from airflow.sdk.log import mask_secret

from airflow_oozie import el
from airflow_oozie.core.stop import StopSignal
from airflow_oozie.errors import ActionError, SetupError, outdated
from airflow_oozie.runtime.node_task import NodeTask, fail, show
from airflow_oozie.runtime.task_journal import OWN
from airflow_oozie.runtime.workflow_run import Deployed
from airflow_oozie.state.airflow.internals import airflow_redact
from airflow_oozie.workflow import perform, sealing
from airflow_oozie.workflow.model import Step
from airflow_oozie.workflow.outcome import Outcome
from airflow_oozie.workflow.returned_data import as_action_data

Capture = bool | Callable[[Any], Mapping[str, object] | str]
_JINJA = re.compile(r"\{\{.*?\}\}|\{%.*?%\}", re.DOTALL)


class StepHooks:
    def __init__(self, deployed: Callable[[], Deployed], capture: Capture) -> None:
        self._deployed = deployed
        self._capture = capture

    def install(self, operator: BaseOperator) -> None:
        """Airflow renders templates before it calls any hook, so the node is entered there."""
        operator.render_template_fields = self._render  # type: ignore[method-assign]

    def _render(self, context: Context, jinja_env: jinja2.Environment | None = None) -> None:
        operator: Any = context["task"]
        task = NodeTask.entered(self._deployed(), context, StopSignal())
        if outcome := task.recorded():
            task.finish(outcome)
            operator.execute = operator.resume_execution = lambda *given, **named: None
            operator._pre_execute_hook = operator._post_execute_hook = None
            return
        step = _require_replaced_action(task)
        try:
            _refuse_bare_el(operator, task.scope.properties)
            names = _TemplateNames(task)
            params = {**context["params"], **names.public_properties()}
            context.update({"oozie": names, "el": names.evaluate, "params": params})  # type: ignore[typeddict-item]
            type(operator).render_template_fields(operator, context, jinja_env)
        except jinja2.TemplateError as error:
            task.finish(task.attempts.end(perform.fault(el.ELError(f"In a template, {error}"))))
        except Exception as error:  # noqa: BLE001
            task.finish(task.attempts.end(task.crashed(error)))
        self._record_its_end(operator, task, step)

    def _record_its_end(self, operator: Any, task: NodeTask, step: Step) -> None:
        """Only a failure that the operator itself raises is its own.

        The hooks are added in this process alone: Airflow also calls a DAG's callbacks for a task
        that is lost.
        """
        on_term, signals = signal.getsignal(signal.SIGTERM), []
        own_hook = operator._post_execute_hook

        def note_signal(number: int, frame: Any) -> None:
            signals.append(number)
            if callable(on_term):
                on_term(number, frame)

        def record(outcome: Outcome) -> None:
            outcome = dataclasses.replace(outcome, expressions=task.scope.expression_values())
            outcome = sealing.sealed(outcome, task.workflow.vault, task.store.reference_to)
            task.store.note(OWN, outcome, is_final=True)
            show(task.run, outcome)

        def record_failure(context: Context) -> None:
            if not signals:
                error = ActionError(None, str(context.get("exception") or "The task failed."))
                record(perform.failure(step, error))

        def record_success(context: Context, result: Any) -> None:
            if own_hook:
                own_hook(context, result)
            data = self._captured(result) if self._capture else None
            record(Outcome(status="OK", transition=step.ok, data=data))

        signal.signal(signal.SIGTERM, note_signal)
        operator.on_failure_callback = [record_failure, *operator.on_failure_callback]
        operator._post_execute_hook = record_success

    def _captured(self, result: Any) -> dict[str, str]:
        data = self._capture(result) if callable(self._capture) else result
        return as_action_data(data, "`capture_output`", TypeError)


def _require_replaced_action(task: NodeTask) -> Step:
    """Ends the task unless the run's snapshot has another operator do this node."""
    if task.job_is_over:
        raise AirflowSkipException("The job has ended.")
    if not isinstance(task.node, Step) or task.node.action is not None:
        fail(task.run, outdated(f"The edit gave `{task.name}` another operator."))
    return task.node


class _TemplateNames:
    """`oozie.day` and `oozie['user.name']` in a template. It is no mapping, whose methods would
    hide the properties `items` and `values`."""

    def __init__(self, task: NodeTask) -> None:
        self._task = task

    def __getitem__(self, name: str) -> str:
        if name not in self._task.scope.properties:
            raise el.UndefinedVariable(name)
        return self._masked(self._task.scope.run.rewrite(self._task.scope.properties[name]), name)

    def __contains__(self, name: str) -> bool:
        return name in self._task.scope.properties

    def evaluate(self, text: str) -> str:
        return self._masked(self._task.scope.evaluate(text if "${" in text else f"${{{text}}}"), "")

    def public_properties(self) -> dict[str, str]:
        vault, scope = self._task.workflow.vault, self._task.scope
        properties = scope.run.rewrite.values(scope.properties)
        return {name: text for name, text in properties.items() if vault.redact(text, name) == text}

    def _masked(self, value: str, name: str) -> str:
        """Airflow shows rendered fields, and masks only what it is told to."""
        if self._task.workflow.vault.redact(value, name) != value:
            mask_secret(value)
            if airflow_redact(value) == value:
                raise SetupError("A template reads a secret that is too short for Airflow to mask.")
        return value


def _refuse_bare_el(operator: Any, properties: Mapping[str, str]) -> None:
    """A shell would take `${day}` for an empty variable, and carry on."""
    command = getattr(operator, "bash_command", None)
    script = _JINJA.sub("", command) if isinstance(command, str) else ""
    variables = {*os.environ, *(getattr(operator, "env", None) or ())}
    for name in _shell_variables(script):
        if name in properties and name not in variables:
            raise SetupError(
                f"`${{{name}}}` is not EL in this operator. Give it `env={{'{name}': "
                f"'{{{{ oozie.{name} }}}}'}}`."
            )


def _shell_variables(script: str) -> Iterator[str]:
    """Those that the script only ever reads."""
    for name in re.findall(r"\$\{(\w+)\}", script):
        if not re.search(rf"\b{name}=|\b(for|read)\b[^\n;]*\b{name}\b(?!\}})", script):
            yield name
