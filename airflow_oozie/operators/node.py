"""The operator behind every node."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, NoReturn

from airflow.sdk import BaseOperator, Context
from airflow.sdk.exceptions import AirflowTaskTimeout, TaskDeferralTimeout

from airflow_oozie.core.stop import StopSignal
from airflow_oozie.operators.spare_tries import give_spare_tries
from airflow_oozie.operators.workflow import WorkflowTasks, current_workflow
from airflow_oozie.runtime import child_tasks
from airflow_oozie.runtime.action_task import StillRunning, run_node, time_out
from airflow_oozie.runtime.node_task import NodeTask
from airflow_oozie.sensors.external_job_trigger import ExternalJobTrigger
from airflow_oozie.state.airflow.internals import given_arguments
from airflow_oozie.workflow.model import Node, Step


class NodeOperator(BaseOperator):
    """A task of a workflow. No field is a Jinja template: users' text stays text.

    The arguments say what later runs will do. In a run, the task does what the run has recorded.
    """

    template_fields: Sequence[str] = ()

    @classmethod
    def partial(cls, **kwargs: Any) -> NoReturn:
        """The ledger has one record for each task, which mapped copies would share."""
        raise TypeError(f"{cls.__name__} cannot be mapped. Make one task for each value.")

    def attach(self, node: Node) -> None:
        """Adds the node to the open workflow."""
        workflow = current_workflow()
        self.node_name = self.task_id.removeprefix(workflow.prefix)
        workflow.add(self.node_name, node, self.task_id)
        self.join(workflow, workflow.retry_max(node))

    def join(self, workflow: WorkflowTasks, retry_max: int = 0) -> None:
        """Makes this a task of the workflow, with retries for Oozie's and for lost tries."""
        self.workflow = workflow
        given = given_arguments(self)
        if given.get("retry_policy") is not None:
            raise TypeError(
                f"The task `{self.task_id}` cannot take a `retry_policy`, also from "
                "`default_args`. Say how an action is tried again with `retry=Retry(...)`."
            )
        if given.get("retries") is not None and given["retries"] < retry_max:
            raise ValueError(
                f"The task `{self.task_id}` has `retries={given['retries']}`, but its `retry` may "
                f"need {retry_max}. Raise `retries`, or leave it out, also of `default_args`."
            )
        give_spare_tries(self, retry_max)

    def execute(self, context: Context) -> Any:
        return self.proceed(context)

    def proceed(self, context: Context, event: object = None, deadline: str | None = None) -> Any:
        """Takes the node as far as it can go, also after a deferral: the ledger has its jobs."""
        self._stop = StopSignal()
        task = NodeTask.entered(self.workflow.top.deployed, context, self._stop)
        node, child = task.node, task.layout.groups.get(task.name)
        if child is None or not isinstance(node, Step):
            self.run_task(task, deadline)
        elif self.task_id == child.start_id:
            child_tasks.start_child(task, node, child)
        else:
            child_tasks.finish_child(task, node, child)

    def resume_execution(
        self, next_method: str, next_kwargs: dict[str, Any] | None, context: Context
    ) -> Any:
        try:
            return super().resume_execution(next_method, next_kwargs, context)
        except TaskDeferralTimeout:
            return self.proceed(context, deadline=datetime.now(UTC).isoformat())

    def run_task(self, task: NodeTask, deadline: str | None) -> None:
        """Airflow's `execution_timeout` does not count a deferral, in which most actions run."""
        limit = self.execution_timeout
        due = datetime.fromisoformat(deadline) if deadline else limit and datetime.now(UTC) + limit
        try:
            run_node(task)
        except AirflowTaskTimeout:
            time_out(task, limit)
        except StillRunning as running:
            if due and due <= datetime.now(UTC):
                return time_out(task, limit)
            self.log.info("Waiting for %s.", ", ".join(str(job.id) for job in running.jobs))
            self.defer(
                trigger=ExternalJobTrigger.watching(running.jobs, task),
                method_name="proceed",
                kwargs={"deadline": due.isoformat()} if due else None,
                timeout=due - datetime.now(UTC) if due else None,
            )
        return None

    def on_kill(self) -> None:
        if stop := getattr(self, "_stop", None):
            stop.set()
