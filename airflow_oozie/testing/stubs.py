"""A sandbox that notes each action as it was evaluated, and stands in for those with a stub."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from airflow_oozie.actions.base import Action, ActionContext, Result
from airflow_oozie.actions.subworkflow import SubWorkflow
from airflow_oozie.backends.sandbox import Sandbox
from airflow_oozie.errors import ActionError, SetupError
from airflow_oozie.workflow.backend import ExternalJob, JobControl
from airflow_oozie.workflow.model import Definition, Node, Step

_WITHOUT_AN_ENGINE = ("fs", "email", "sub-workflow")


@dataclass(frozen=True, kw_only=True)
class Stub:
    data: Mapping[str, str] | None = None
    error: str | None = None
    error_code: str = "1"
    counters: Mapping[str, Mapping[str, int]] | None = None
    files: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class StubbedCall(Action):
    """A sub-workflow that is not entered."""

    tag = "sub-workflow"

    app_path: str
    propagate_configuration: bool
    configuration: Mapping[str, str]


@dataclass(frozen=True, kw_only=True)
class AirflowOperator(Action):
    tag = "airflow"

    def run(self, context: ActionContext) -> Result:
        raise SetupError(f"`{context.name}` is an Airflow operator. Stub it, or use `run`.")


class StubbingSandbox(Sandbox):
    """Nodes go by their task ids, so `call.load` is `load` in the sub-workflow of `call`."""

    def __init__(self, root: Path, stubs: Mapping[str, Stub], stubs_engines: bool) -> None:
        super().__init__(root)
        self.evaluated: dict[str, Action] = {}
        self.prefixes: dict[str, str] = {}
        """What each workflow's task ids begin with, by its id."""
        self._stubs = stubs
        self._stubs_engines = stubs_engines

    def prepared(self, definition: Definition, workflow_id: str, prefix: str) -> Definition:
        """Gives the definition with its stubs in place, and with retries that do not wait."""
        self.prefixes[workflow_id] = prefix
        nodes = {name: self._node(node, prefix + name) for name, node in definition.nodes.items()}
        return dataclasses.replace(definition, nodes=nodes)

    def open_target(self, job: ExternalJob) -> JobControl:
        return self

    def submit(self, action: Action, context: ActionContext, job: ExternalJob) -> Result | str:
        task_id = self.prefixes[context.workflow_id] + context.name
        self.evaluated[task_id] = action
        if (stub := self._stub(task_id, action)) is None:
            if job.target:
                raise SetupError(f"The settings replace `{task_id}`. Stub it, or use `run`.")
            return super().submit(action, context, job)
        storage = self.storage(user=context.properties.get("user.name"), default_fs=None)
        for uri, text in stub.files.items():
            with storage.create(uri) as stream:
                stream.write(text.encode())
        if stub.error is not None:
            raise ActionError(stub.error_code, stub.error, external_status="FAILED/KILLED")
        return Result(data=stub.data, counters=stub.counters, external_status="SUCCEEDED")

    def stands_in_for(self, action: Action, context: ActionContext) -> bool:
        return self._stub(self.prefixes[context.workflow_id] + context.name, action) is not None

    def _stub(self, task_id: str, action: Action) -> Stub | None:
        is_engine = self._stubs_engines and action.tag not in _WITHOUT_AN_ENGINE
        return self._stubs.get(task_id, Stub() if is_engine else None)

    def _node(self, node: Node, task_id: str) -> Node:
        if not isinstance(node, Step):
            return node
        action = node.action or AirflowOperator()
        if isinstance(action, SubWorkflow) and task_id in self._stubs:
            action = StubbedCall(**vars(action))
        retry = dataclasses.replace(node.retry, interval="0")
        return dataclasses.replace(node, action=action, retry=retry)
