"""Reruns, which clear tasks of a run that has ended."""

import functools
from collections.abc import Iterable, Mapping

from airflow_oozie.server.api.submission import Overrides
from airflow_oozie.server.errors import OozieError
from airflow_oozie.server.jobs.coordinator_action import CoordinatorAction
from airflow_oozie.server.jobs.coordinator_job import CoordinatorJob
from airflow_oozie.server.jobs.runs import Run
from airflow_oozie.server.jobs.workflow_job import WorkflowJob
from airflow_oozie.state import run_control
from airflow_oozie.workflow.children import FAILED_NODES, SKIPPED_NODES


def rerun_workflow(job: WorkflowJob, submitted: Mapping[str, str]) -> None:
    job.run.wait_for_scheduler()
    # Oozie lays a rerun's properties over the job's, so a choice of nodes holds for later reruns.
    choice = {name: submitted[name] for name in (FAILED_NODES, SKIPPED_NODES) if name in submitted}
    tasks = job.tasks_to_rerun({**job.run.properties, **job.run.controls, **choice})
    _apply(job.run, submitted)
    if job.run.deployment.kind == "coordinator":
        CoordinatorJob.of(job.run).rerun(lambda: job.run.clear(tasks, **choice))
    else:
        job.run.deployment.set_paused(False)
        job.run.clear(tasks, **choice)


def rerun_actions(
    actions: Iterable[CoordinatorAction], submitted: Mapping[str, str], options: Mapping[str, str]
) -> list[CoordinatorAction]:
    """Reruns coordinator actions.

    Each run first deletes its data-outs, as Oozie did, unless `nocleanup` is given.
    """
    chosen = list(actions)
    refresh, keep, failed = (
        options.get(name) == "true" for name in ("refresh", "nocleanup", "failed")
    )
    for action in chosen:
        action.run.wait_for_scheduler()
        if not action.run.is_over:
            raise OozieError("E1018", f"Coord Job Rerun Error: {action.id} is {action.status}")
        if refresh and action.run.deployment.coordinator.searches:
            message = "`latest` and `future` cannot be resolved again. Submit a job for those times"
            raise OozieError("E1018", f"Coord Job Rerun Error: {message}")
        _apply(action.run, submitted)

    def clear(dag_id: str) -> None:
        for action in (action for action in chosen if action.run.deployment.dag_id == dag_id):
            if failed and action.workflow.has_started:
                action.run.clear(action.workflow.tasks_to_rerun({FAILED_NODES: "true"}))
            else:
                count = int(action.run.controls.get("reruns", "0")) + 1
                action.run.clear(cleanup=None if keep or failed else str(count))

    for dag_id, run in {action.run.deployment.dag_id: action.run for action in chosen}.items():
        CoordinatorJob.of(run).rerun(functools.partial(clear, dag_id))
    return chosen


def _apply(run: Run, submitted: Mapping[str, str]) -> None:
    """Airflow fixes a run's conf, so only a secret that was submitted before can change."""
    conf = run.row.conf
    overrides = Overrides.of(run.deployment, submitted)
    used = {**run.deployment.properties, **run.overrides}
    given = {
        name: submitted[name]
        for name in submitted.keys() & run.overrides.keys() - overrides.secrets.keys()
    }
    changed = [
        name for name, value in {**given, **overrides.plain}.items() if used.get(name) != value
    ]
    if changed:
        message = f"A rerun cannot change `{min(changed)}`, since Airflow fixes a run's properties"
        raise OozieError("E0302", f"{message}. Submit a new job, or redeploy with that value")
    stored = {
        name: value
        for name, value in overrides.secrets.items()
        if name in conf.get(run_control.SECRETS_KEY, [])
    }
    Overrides(run.deployment, {}, stored).store_secrets(run.run_id)
