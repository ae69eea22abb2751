"""The task that tells of a failed job. While jobs succeed, Airflow never launches it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any

from airflow.sdk import BaseOperator, Context, TriggerRule

from airflow_oozie.errors import SetupError
from airflow_oozie.operators.arguments import fill_in
from airflow_oozie.operators.spare_tries import MarkerOperator
from airflow_oozie.runtime import notifiers
from airflow_oozie.runtime.node_task import where_to_read
from airflow_oozie.runtime.task_run import TaskRun
from airflow_oozie.runtime.workflow_run import Deployed, WorkflowRun
from airflow_oozie.state.causes import first_failure
from airflow_oozie.state.status import reasons_for_giving_up


class NotifyFailureOperator(BaseOperator):
    """`last` are the tasks of which one fails if the job does. They still decide the run's state.

    A DAG's own callback would miss the cause, and would hold the DAG processor up.
    """

    ui_color = "#fff3cd"

    def __init__(
        self,
        *,
        notify: Sequence[Any],
        deployed: Callable[[], Deployed],
        last: Sequence[BaseOperator],
        **kwargs: Any,
    ) -> None:
        super().__init__(trigger_rule=TriggerRule.ONE_FAILED, **kwargs)
        self._notifiers = notify
        self._deployed = deployed
        fill_in(
            self,
            retries=2,
            retry_delay=timedelta(seconds=10),
            execution_timeout=timedelta(minutes=5),
        )
        self.set_upstream(last)
        over = MarkerOperator(task_id=f"{self.task_id}.over", trigger_rule=TriggerRule.NONE_FAILED)
        over.set_upstream([*last, self])

    def execute(self, context: Context) -> None:
        deployed = self._deployed()
        run = TaskRun(context)
        what, cause = "failed", "See the logs of its tasks."
        # The run's record may be just what is wrong, and the notice must go out all the same.
        with suppress(SetupError):
            what, cause = _explain(WorkflowRun(deployed, run, takes_snapshot=False), deployed)
        summary = f"{self.dag_id} {what} ({run.dag_run.run_id})"
        # Only a clear changes `max_tries`, and a job that fails again is news again.
        notifiers.notify(self._notifiers, run, f"failure_{context['ti'].max_tries}", summary, cause)


def _explain(workflow: WorkflowRun, deployed: Deployed) -> tuple[str, str]:
    state, layout = workflow.state, workflow.layout
    if not state.has_started(layout):
        outline = deployed.coordinator.outline if deployed.coordinator else None
        for reason in reasons_for_giving_up(state, outline):
            return f"is {reason.status}", reason.message
    elif state.progress(layout).status != "SUCCEEDED" and (cause := first_failure(state, layout)):
        advice = [where_to_read(cause.code)] if cause.code else []
        return f"failed at {cause.node}", "\n".join([cause.message, *advice])
    ending = state.outcome(layout.end_id)
    return "failed", (ending and ending.error_message) or "A task beside the workflow failed."
