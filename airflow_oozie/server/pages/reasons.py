"""The reason, in a sentence, why a run has not started or why it failed."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from airflow_oozie.coordinator.missing import Missing
from airflow_oozie.coordinator.ranges import InstanceRange
from airflow_oozie.server.errors import OozieError
from airflow_oozie.server.jobs.coordinator_action import CoordinatorAction
from airflow_oozie.server.jobs.runs import Run
from airflow_oozie.server.jobs.workflow_job import NodeRun, WorkflowJob
from airflow_oozie.state.causes import first_failure
from airflow_oozie.state.store import LedgerError
from airflow_oozie.workflow.graph import reachable

_MARKED = "It was marked in Airflow before it had ended."
_SKIPPED = (
    "Its last tasks were skipped: the clear left out a task that had been skipped, or the run was "
    "marked. Rerunning its failed nodes takes those in."
)
_NOT_RUNNING = {
    "PREP": "The job was submitted and has not been started.",
    "SUSPENDED": "The job is suspended. No further action starts until it is resumed.",
    "PAUSED": "Its nominal time is after the coordinator's pause time.",
}


@dataclass(frozen=True)
class Wait:
    task_id: str
    missing: Missing
    checked: datetime | None
    """When storage was last asked about everything that is missing."""
    markers: list[str]

    def instances(self, span: InstanceRange) -> Sequence[str]:
        """Lists each missing instance of a range, or none if the sensor did not keep them."""
        if span.count == 1 or span.first not in self.markers:
            return ()
        start = self.markers.index(span.first)
        onwards, backwards = self.markers[start:], self.markers[start::-1]
        listed = (markers[: span.count] for markers in (onwards, backwards))
        return next((one for one in listed if one[span.count - 1 :] == [span.last]), ())


@dataclass(frozen=True)
class Reason:
    text: str
    details: list[str] = field(default_factory=list)
    task_id: str | None = None
    """The task whose log says more."""
    code: str | None = None
    """The code under which the troubleshooting page explains the failure."""
    waits: list[Wait] = field(default_factory=list)
    kill_messages: list[tuple[str, str]] = field(default_factory=list)
    """The user's own messages, each with a label, and the innermost sub-workflow's first."""
    is_by_decision: bool = False
    """Whether the job reached a kill node with no action in error, so no failed node can rerun."""

    @property
    def summary(self) -> str:
        """One line for the list of applications, with the message that is nearest to the cause."""
        kills = [message for _, message in self.kill_messages]
        lacking = [f"{one.name} is missing." for wait in self.waits for one in wait.missing.inputs]
        nearest = [*kills, *self.details] if self.is_by_decision else [*self.details, *lacking]
        return " ".join([self.text, *nearest[:1]])


def reason(workflow: WorkflowJob, action: CoordinatorAction | None) -> Reason | None:
    run = workflow.run
    if (action or workflow).status and run.damage:
        return Reason(run.damage, code=LedgerError("").code)
    if not run.is_over and (found := _why_not_running(run)):
        return found
    if (action or workflow).status == "KILLED" and workflow.facts.was_killed:
        by_api = run.controls.get("status") == "KILLED"
        marked = _SKIPPED if run.row.clear_number else _MARKED
        return Reason("It was killed through Oozie's API." if by_api else marked)
    if action and not workflow.has_started:
        return _before_the_workflow(action)
    if workflow.status not in ("KILLED", "FAILED"):
        return None
    return _why_failed(workflow)


def reason_of_run(run: Run) -> Reason | None:
    """Gives None also to a caller who may list the run, but not read its tasks and XComs."""
    try:
        action = CoordinatorAction(run) if run.action_id else None
        return reason(action.workflow if action else WorkflowJob(run), action)
    except OozieError as error:
        if error.http_status != 403:
            raise
        return None


def _why_not_running(run: Run) -> Reason | None:
    dag = run.deployment.dag
    if text := _NOT_RUNNING.get(run.controls.get("status", "")):
        return Reason(text)
    if dag["is_paused"]:
        return Reason("The DAG is paused.")
    if run.row.state != "queued":
        return None
    if (due := run.row.run_after) > datetime.now(UTC):
        return Reason(f"It is not due until {due:%Y-%m-%d %H:%M} UTC.")
    return Reason(f"It is queued. At most {dag['max_active_runs']} runs are active at once.")


def _before_the_workflow(action: CoordinatorAction) -> Reason:
    waits = [
        Wait(t, entry.waiting, entry.checked, [*entry.missing])
        for t, entry in action.waiting_sensors.items()
        if entry.waiting
    ]
    if action.status == "WAITING":
        text = "It is waiting for these inputs:" if action.missing else "It is checking its inputs."
        return Reason(text, [] if waits else action.missing, waits=waits)
    if action.status == "READY":
        limit = action.run.controls.get(
            "concurrency", action.run.deployment.coordinator.concurrency
        )
        return Reason(f"Its inputs are there. It is waiting for a concurrency slot (of {limit}).")
    first, *rest = (action.why_not_started or "A task failed before the workflow.").split("\n")
    return Reason(first, [] if waits else [line.strip() for line in rest], waits=waits)


def _why_failed(workflow: WorkflowJob) -> Reason:
    nodes = {node.name: node for node in workflow.nodes}
    ending = nodes.get(workflow.progress.ending or "")
    if ending is None or (ending.status == "OK" and workflow.progress.status == "SUCCEEDED"):
        return _unfinished(workflow)
    cause = first_failure(workflow.run.state, workflow.layout)
    if cause is None and ending.status == "FAILED":
        text = ending.outcome.error_message or f"{ending.name} failed."
        return Reason(text, task_id=ending.task_id, code=ending.outcome.failure_code)
    own = [("Kill message", (ending.outcome.error_message or "").strip())]
    if cause is None:
        text = f"It reached the kill node {ending.name} with no action in error."
        return Reason(text, kill_messages=own, is_by_decision=True)
    kills = [(f"Kill message of {path}", message) for path, message in cause.kill_messages]
    later = [f"Then its handler {name} failed too." for name in cause.later]
    if ending.status != "FAILED":
        kills += own
    if cause.is_kill:
        text = f"A sub-workflow reached its kill node {cause.node} with no action in error."
        return Reason(text, later, kill_messages=kills, is_by_decision=True)
    if ending.status != "FAILED":
        text = f"{cause.node} failed, and the job reached the kill node {ending.name}."
    elif later:
        text = f"{cause.node} failed first."
    else:
        text = f"{cause.node} failed the job, and took no transition."
    kept = [
        f"The handler {node.name} ran before the rerun and was not repeated, so it has told nobody "
        "of this failure."
        for node in _handlers_kept(workflow, cause.node.partition("/")[0])
    ]
    return Reason(
        text, [cause.message, *later, *kept], cause.task_id, cause.code, kill_messages=kills
    )


def _handlers_kept(workflow: WorkflowJob, failed: str) -> list[NodeRun]:
    """Finds the actions after a failed node that keep their success from before it was rerun."""
    outcome, graph = workflow.progress.outcome(failed), workflow.layout.graph
    if outcome is None or outcome.transition is None:
        return []
    after = reachable(outcome.transition, lambda name: graph.nodes[name].targets)
    return [
        node
        for node in workflow.nodes
        if node.name in after and workflow.is_kept(node)
        if node.status == "OK" and node.outcome.clear_number < outcome.clear_number
    ]


def _unfinished(workflow: WorkflowJob) -> Reason:
    """For a job that has failed although no node ended it."""
    state, end_id = workflow.run.state, workflow.layout.end_id
    stored = state.outcome(end_id) if state.states.get(end_id) == "failed" else None
    if stored and stored.error_message:
        return Reason(stored.error_message, task_id=end_id, code=stored.failure_code)
    if workflow.progress.status == "SUCCEEDED":
        return Reason(
            "It reached its end, but a later task failed or the run was marked as failed."
        )
    if workflow.progress.ending:
        return Reason(
            f"Its transitions lead to {workflow.progress.ending}, whose task did not run."
        )
    return Reason("Its transitions lead to a node whose task did not run.")
