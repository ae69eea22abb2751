"""A job's status. The DAG run's state, `run`, the REST API and the pages all come from here."""

from dataclasses import dataclass

from airflow_oozie.state.deployment import (
    CoordinatorOutline,
    CoordinatorSnapshot,
    DeploymentRecord,
    WorkflowSnapshot,
)
from airflow_oozie.state.entries import GaveUp, InputEntry
from airflow_oozie.state.run_state import RunState
from airflow_oozie.workflow.layout import Layout
from airflow_oozie.workflow.outcome import JobStatus

GREEN = ("SUCCEEDED", "SKIPPED")
"""The statuses with which a DAG run may be a success."""


@dataclass(frozen=True, kw_only=True)
class Facts:
    run: str
    """Airflow's state for the DAG run."""
    control: str | None = None
    """The status that the REST API gave the job: PREP, SUSPENDED or PAUSED."""
    was_killed: bool = False
    """Whether the job was killed: by hand, or for a sub-workflow by the end of its caller."""
    is_child: bool = False
    reached: JobStatus | None = None
    """Where the transitions that were taken lead. None until the workflow has started."""
    end_succeeded: bool = False
    has_inputs: bool | None = None
    """Whether a coordinator action's sensors have all succeeded. None for a workflow job."""
    gave_up: str | None = None
    """TIMEDOUT, SKIPPED or FAILED, if a coordinator action will not start its workflow."""


def job_status(facts: Facts) -> str:
    """The status of a workflow job or a coordinator action."""
    is_action = facts.has_inputs is not None
    if facts.is_child and facts.reached not in (None, "RUNNING"):
        return str(facts.reached)
    if facts.run not in ("success", "failed") and not (facts.is_child and facts.was_killed):
        if facts.control in ("PREP", "SUSPENDED"):
            return "SUSPENDED" if is_action else facts.control
        if is_action and facts.run == "queued":
            return "WAITING"
        if is_action and facts.reached is None:
            return facts.gave_up or ("READY" if facts.has_inputs else "WAITING")
        return "RUNNING"
    if facts.gave_up and facts.reached is None:
        is_marked_failed = facts.gave_up == "SKIPPED" and facts.run == "failed"
        return "KILLED" if is_marked_failed else facts.gave_up
    if facts.was_killed or facts.reached == "KILLED":
        return "KILLED"
    is_whole = facts.reached == "SUCCEEDED" and facts.end_succeeded and facts.run == "success"
    return "SUCCEEDED" if is_whole else "FAILED"


def read_facts(
    run: str,
    state: RunState,
    workflow: Layout,
    *,
    control: str | None = None,
    coordinator: CoordinatorOutline | None = None,
) -> Facts:
    """Gathers the facts that decide a workflow job's status.

    If `coordinator` is given, they are the facts of its action and not of the workflow job.
    """
    end, has_started = state.states.get(workflow.end_id), state.has_started(workflow)
    if workflow.caller:
        was_killed = run in ("success", "failed") or state.is_over(workflow.caller[0])
    else:
        # Marking a run skips what has not started, and nothing else skips `end`.
        was_killed = end == "skipped" or (
            control == "KILLED" and end != "success" and not state.outcome(workflow.end_id)
        )
    return Facts(
        run=run,
        control=control,
        was_killed=was_killed,
        is_child=workflow.caller is not None,
        reached=state.progress(workflow).status if has_started else None,
        end_succeeded=end == "success",
        has_inputs=None
        if coordinator is None
        else all(state.states.get(sensor) == "success" for sensor in coordinator.sensors),
        gave_up=min(
            (found.status for found in reasons_for_giving_up(state, coordinator)),
            key=lambda status: (status == "SKIPPED", status),
            default=None,
        ),
    )


def too_late(execution: str) -> GaveUp:
    reason = f"It is too late for the execution order {execution}."
    return GaveUp(status="SKIPPED", message=f"The workflow is not started. {reason}")


def reasons_for_giving_up(state: RunState, coordinator: CoordinatorOutline | None) -> list[GaveUp]:
    """Lists the reason given by each task that kept a coordinator's workflow from starting."""
    reasons = []
    for task_id in (*coordinator.sensors, coordinator.admit_id) if coordinator else ():
        ended = state.states.get(task_id)
        entry = state.entry(InputEntry, task_id) if ended in ("failed", "skipped") else None
        if entry and entry.gave_up and (entry.gave_up.status == "SKIPPED") == (ended == "skipped"):
            reasons.append(entry.gave_up)
    return reasons


def layout_of(state: RunState, deployment: DeploymentRecord) -> Layout:
    """The run's own workflow or, if that has not started, the deployed one."""
    snapshot = state.ledger.snapshot(WorkflowSnapshot)
    return Layout((snapshot or deployment).outline)


def coordinator_of(state: RunState, deployment: DeploymentRecord) -> CoordinatorOutline | None:
    snapshot = state.ledger.snapshot(CoordinatorSnapshot, deployment.coordinator)
    snapshot = snapshot or deployment.coordinator
    return snapshot.outline if snapshot else None


def run_status(run: str, state: RunState, deployment: DeploymentRecord) -> str:
    """The status of a coordinator's action, or of the workflow if the job has no coordinator."""
    controls = state.ledger.controls()
    facts = read_facts(
        run,
        state,
        layout_of(state, deployment),
        control=controls.values.get("status") if controls else None,
        coordinator=coordinator_of(state, deployment),
    )
    return job_status(facts)
