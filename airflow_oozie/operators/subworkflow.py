"""Sub-workflows: drawn as a task group, or run inside one task."""

from collections.abc import Mapping
from types import TracebackType
from typing import Self, Unpack

from airflow.sdk import TaskGroup

from airflow_oozie.actions.subworkflow import SubWorkflow
from airflow_oozie.operators.actions import SubWorkflowOperator
from airflow_oozie.operators.arguments import WorkflowArguments
from airflow_oozie.operators.node import NodeOperator
from airflow_oozie.operators.workflow import WorkflowTasks, current_workflow
from airflow_oozie.workflow.model import Step


class SubWorkflowGroup(WorkflowTasks):
    """A `<sub-workflow>` action, drawn as a task group. The child's nodes go inside the block.

    :param group_id: The name of the calling node, and of the task group.
    :param ok: The name of the parent's node that follows when the child succeeds.
    :param error: The name of the parent's node that follows when the child does not succeed.
    :param app_path: The path of the child's application on the cluster, if it has one.
    :param propagate_configuration: Whether the child gets all of its parent's properties.
    :param configuration: Properties for the child, which win over propagated ones.
    :param definition: The arguments of `Workflow` but for `job`, which define the child. The
        default `name` is the `group_id`.
    """

    def __init__(
        self,
        *,
        group_id: str,
        ok: str,
        error: str,
        app_path: str = "",
        propagate_configuration: bool = False,
        configuration: Mapping[str, str] | None = None,
        **definition: Unpack[WorkflowArguments],
    ) -> None:
        parent = current_workflow()
        definition["name"] = definition.get("name") or group_id
        super().__init__(job=parent.job, **definition)
        self.top = parent.top
        self.caller = (parent, group_id)
        self.prefix = f"{parent.prefix}{group_id}."
        self.action = SubWorkflow(
            app_path=app_path,
            propagate_configuration=propagate_configuration,
            configuration=configuration or {},
        )
        self.calling_step = Step(action=self.action, ok=ok, error=error)
        self._group = TaskGroup(group_id=group_id, tooltip=f"Sub-workflow {self.definition.name}")

    def __enter__(self) -> Self:
        self._group.__enter__()
        return super().__enter__()

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        try:
            super().__exit__(kind, error, _)
        finally:
            self._group.__exit__(kind, error, _)

    def _close(self) -> None:
        start = SubWorkflowStartOperator(task_id=self.free_name("start"))
        self._wire(start)
        done = SubWorkflowDoneOperator(task_id=self.free_name("done"), trigger_rule="all_done")
        done.set_upstream(self.ends)
        parent, node = self.caller
        for task in (start, done):
            task.join(parent)
        parent.add(node, self.calling_step, done.task_id)
        parent.add_group(node, self)


class SubWorkflowStartOperator(NodeOperator):
    """Evaluates the calling node once, and hands the child its properties."""

    ui_color = SubWorkflowOperator.ui_color


class SubWorkflowDoneOperator(NodeOperator):
    """Takes the calling node's ok or error transition, according to how the child ended."""

    ui_color = SubWorkflowOperator.ui_color
