"""Runs an action whose operator stands in a plain DAG, where Airflow's edges decide what follows.

The action has the same attempt loop and journal as a workflow's node. So it outlives a restart,
and a task that Airflow launches again repeats no action that has succeeded.
"""

import dataclasses
from collections.abc import Mapping
from functools import cached_property
from typing import NoReturn, Self

from airflow.sdk import Context
from airflow.sdk.exceptions import AirflowFailException

from airflow_oozie.core import ids
from airflow_oozie.core.backend import LOST
from airflow_oozie.core.stop import StopSignal
from airflow_oozie.errors import SetupError
from airflow_oozie.runtime.node_task import NodeTask, show
from airflow_oozie.runtime.task_run import TaskRun, is_dag_test
from airflow_oozie.runtime.workflow_run import WorkflowRun
from airflow_oozie.secrets.vault import visible
from airflow_oozie.state.entries import NodeEntry, RunEntry
from airflow_oozie.state.ledger import Entry
from airflow_oozie.state.store import LedgerError
from airflow_oozie.workflow.job import Job, JobRun
from airflow_oozie.workflow.layout import Layout, NodeOutline, Outline
from airflow_oozie.workflow.model import Definition
from airflow_oozie.workflow.outcome import Outcome
from airflow_oozie.workflow.scope import Scope, Submission


class ActionFailed(Exception):
    """An action in a plain DAG has failed, and the task's `retries` say whether it runs again."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class PlainAction:
    """An action as its operator gives it. The definition's first node is the action."""

    job: Job
    definition: Definition
    rendered: Mapping[str, str]
    """The properties that Jinja has changed. A trigger's conf may have chosen their values."""


class _PlainRun(TaskRun):
    """The run of a DAG that has no workflow, and that the scheduler therefore does not open."""

    def __init__(self, context: Context, *, has_workflow: bool) -> None:
        self._has_workflow = has_workflow
        super().__init__(context)
        self.stamp = dataclasses.replace(self.stamp, run_start=self.dag_run.start_date)

    def _opened_entry(self) -> RunEntry:
        if self._has_workflow:
            return super()._opened_entry()
        if is_dag_test(self.context):
            from airflow_oozie.state.airflow.database import in_transaction

            in_transaction(lambda database: database.prepare())
        # Housekeeping finds the records of a deleted run by this entry.
        if (entry := self.ledger.entry()) is None:
            self.ledger.set_entry(RunEntry())
            entry = self.ledger.afresh().entry()
        return entry or self.wait("No scheduler has made the ledger yet (its log says why)")

    def _was_cleared(self, kind: type[Entry]) -> bool:
        """Airflow's retry of a failure starts the action anew, as a clear does."""
        if super()._was_cleared(kind):
            return True
        entry = self.ledger.task(NodeEntry, self.task.task_id)
        if entry is None:
            return False
        # The run has been cleared after it ended, or deleted and made again under the same id.
        if entry.stamp.run_start != self.stamp.run_start:
            return True
        is_later_try = self.stamp.try_number > entry.stamp.try_number
        return is_later_try and entry.is_final and _may_be_repeated(entry.outcome)


def _may_be_repeated(outcome: Outcome | None) -> bool:
    """An action whose end is unknown may have done its work, so only a person may repeat it."""
    return outcome is not None and outcome.status != "OK" and outcome.error_code != LOST


class _OneActionWorkflow(WorkflowRun):
    """Stands for a workflow around the action. Each try uses the deployed DAG file."""

    def __init__(self, action: PlainAction, run: TaskRun) -> None:
        self.run, self.vault, self.state, self.job = run, run.vault, run.state, action.job
        self._rendered = action.rendered
        definition, task_id = action.definition, run.task.task_id
        nodes = {
            name: NodeOutline(node.type, node.targets, task_id)
            for name, node in definition.nodes.items()
        }
        outline = Outline(
            name=definition.name, start=task_id, start_id=task_id, end_id=task_id, nodes=nodes
        )
        self.layout = Layout(outline, definition)
        self.vault.publish(self.job, definition)

    @cached_property
    def job_run(self) -> JobRun:
        """The run's conf belongs to the DAG, and reaches the action only through a template."""
        return self.run.job_run_with(self.job, self._rendered)

    def scope(self, workflow: Layout) -> Scope:
        own_id = ids.child_id(ids.workflow_id(*self.run.id), self.run.task.task_id)
        submission = Submission(own_id, self.job_run.submitted, reruns=self.run.clear_number)
        return Scope(self.job_run, workflow.definition, submission, _no_other_nodes)


def _no_other_nodes() -> NoReturn:
    raise SetupError(
        "An expression asks how another node ended, which only a `Workflow` knows. Pass the value "
        "in `properties`, with a template such as `{{ ti.xcom_pull('task id') }}`."
    )


class PlainTask(NodeTask):
    """One try of an action's task in a plain DAG."""

    captured: dict[str, str] | None = None
    """The output that the action has captured, without the values that hold a secret."""

    @classmethod
    def of(
        cls, action: PlainAction, context: Context, stop: StopSignal, *, has_workflow: bool
    ) -> Self:
        try:
            workflow = _OneActionWorkflow(action, _PlainRun(context, has_workflow=has_workflow))
            task = cls(workflow, workflow.layout, action.definition.start, stop)
            # A damaged record must fail the task before the action can start.
            _ = task.last
        except LedgerError as error:
            raise AirflowFailException(str(error)) from None
        return task

    @property
    def job_is_over(self) -> bool:
        return False

    def finish(self, outcome: Outcome) -> None:
        show(self.run, outcome)
        if outcome.status != "OK":
            failure = ActionFailed if _may_be_repeated(outcome) else AirflowFailException
            raise failure(f"`{self.name}` failed. {outcome.cause}") from None
        if outcome.data is not None:
            # A later task must not take a mask for the value.
            shown = visible(outcome.data)
            self.captured = {k: value for k, value in outcome.data.items() if shown[k] == value}

    def _resumes_child(self, earlier: NodeEntry) -> bool:
        """A sub-workflow goes on from its failed nodes only in Airflow's own retry."""
        then, now = earlier.stamp, self.run.stamp
        is_retry = dataclasses.replace(then, try_number=now.try_number) == now
        return is_retry and _may_be_repeated(earlier.outcome)
