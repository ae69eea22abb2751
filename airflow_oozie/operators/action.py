"""The operator behind every type of action."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from airflow.sdk import Context
from airflow.sdk.definitions.retry_policy import RetryDecision, RetryPolicy

from airflow_oozie.actions import registry
from airflow_oozie.actions.base import Action
from airflow_oozie.core.stop import StopSignal
from airflow_oozie.operators.node import NodeOperator
from airflow_oozie.operators.plain_dag import PlainDagAction
from airflow_oozie.operators.workflow import is_in_workflow
from airflow_oozie.runtime.action_task import TryAgain
from airflow_oozie.workflow.job import Job
from airflow_oozie.workflow.model import Credential, Retry, Step

_FOR_A_PLAIN_DAG = ("job", "properties", "folder")


class OozieRetryPolicy(RetryPolicy):
    """Waits as long as Oozie would have."""

    def evaluate(
        self,
        exception: BaseException,
        try_number: int,
        max_tries: int,
        context: Context | None = None,
    ) -> RetryDecision:
        if isinstance(exception, TryAgain):
            return RetryDecision.retry(exception.delay)
        return RetryDecision.default()

    def serialize(self) -> dict[str, Any]:
        return {}


class ActionOperator(NodeOperator):
    """Runs an `<action>` of a type that a site has registered, and is the base of the other
    actions.

    Besides the arguments below, the operator takes the fields of its action type. Their text is EL,
    which is evaluated when the task starts.

    :param task_id: The id of the task. In a workflow, transitions lead to the node by this name.
    :param ok: In a workflow, the node that follows when the action succeeds. It is required there.
    :param error: In a workflow, the node that follows when the action fails. It is required there.
    :param retry: In a workflow, how the action is tried again after it fails. A plain DAG uses
        Airflow's `retries`.
    :param credentials: The credentials that the action uses: their names in a workflow, and each
        `Credential` by its name in a plain DAG.
    :param job: In a plain DAG, the properties, secrets and site settings that the action runs with.
    :param properties: In a plain DAG, more properties, which win over those of `job`. The values
        are Jinja templates.
    :param folder: In a plain DAG, the local folder that holds the action's scripts and `lib/`.
    :param type: The XML tag of a registered action that has no operator of its own.
    :param kwargs: Airflow's own arguments, such as `pool` and `retries`.
    """

    action_type: ClassVar[type[Action]]

    def __init__(
        self,
        *,
        task_id: str,
        ok: str | None = None,
        error: str | None = None,
        retry: Retry | None = None,
        credentials: Sequence[str] | Mapping[str, Credential] = (),
        job: Job | None = None,
        properties: Mapping[str, str] | None = None,
        folder: Path | None = None,
        type: str | None = None,
        **kwargs: Any,
    ) -> None:
        action_type = registry.action_type(type) if type else self.action_type
        if action_type is None:
            raise ValueError(f"No installed package registers the action type `{type}`.")
        # A site's own action may have a field that is named as one of these three.
        kwargs |= _given(job=job, properties=properties, folder=folder)
        names = kwargs.keys() & {field.name for field in dataclasses.fields(action_type)}
        action = action_type(**{name: kwargs.pop(name) for name in names})
        plain = {name: kwargs.pop(name) for name in _FOR_A_PLAIN_DAG if name in kwargs}
        super().__init__(task_id=task_id, **kwargs)
        self._plain: PlainDagAction | None = None
        if not is_in_workflow():
            self._refuse_outside(_given(ok=ok, error=error, retry=retry), credentials)
            defined = credentials if isinstance(credentials, Mapping) else {}
            self._plain = PlainDagAction(action, defined, **plain)
            self.properties = dict(self._plain.properties)
            self.template_fields = ("properties",)
            return
        if plain:
            raise TypeError(
                f"The task `{self.task_id}` is inside a Workflow, and cannot take `{min(plain)}`. "
                "Give it to the Workflow or its Job."
            )
        if isinstance(credentials, Mapping):
            raise TypeError(
                f"The task `{self.task_id}` is inside a Workflow, so its `credentials` must be "
                "names. Give each `Credential` to the Workflow."
            )
        if ok is None or error is None:
            raise TypeError(
                f"The task `{self.task_id}` is inside a Workflow, so it needs `ok` and `error`."
            )
        self.step = Step(
            action=action, ok=ok, error=error, retry=retry or Retry(), credentials=credentials
        )
        self.attach(self.step)
        self.retry_policy = OozieRetryPolicy()

    def proceed(self, context: Context, event: object = None, deadline: str | None = None) -> Any:
        if self._plain is None:
            return super().proceed(context, event, deadline)
        self._stop = StopSignal()
        task = self._plain.task(self.properties, context, self._stop)
        self.run_task(task, deadline)
        return task.captured

    def _refuse_outside(self, given: Mapping[str, object], credentials: object) -> None:
        if given:
            raise TypeError(
                f"The task `{self.task_id}` is outside a Workflow, and cannot take `{min(given)}`. "
                "Make it inside `with Workflow(...)`, or use Airflow's `>>` and `retries`."
            )
        if credentials and not isinstance(credentials, Mapping):
            raise TypeError(
                f"The task `{self.task_id}` is outside a Workflow, so its `credentials` must give "
                "each `Credential` by its name."
            )


def _given(**arguments: object) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if value is not None}
