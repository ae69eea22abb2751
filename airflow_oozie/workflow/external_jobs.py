"""Describes and cancels a node's external job, so that two copies never run side by side."""

import dataclasses
from collections.abc import Iterator, Mapping

from airflow_oozie import el
from airflow_oozie.actions.base import ClusterAction
from airflow_oozie.actions.launch.action import LaunchedAction, job_tag
from airflow_oozie.actions.replacing.settings import read_target
from airflow_oozie.actions.ssh import Ssh
from airflow_oozie.core.stop import StopSignal
from airflow_oozie.el.expressions import mentioned_names
from airflow_oozie.errors import SetupError
from airflow_oozie.workflow.backend import ExternalJob, control_of
from airflow_oozie.workflow.job import JobRun
from airflow_oozie.workflow.journal import Journal
from airflow_oozie.workflow.model import Definition, Global, Step
from airflow_oozie.workflow.scope import Scope


def describe(name: str, scope: Scope) -> ExternalJob:
    """Describes the action's external job, evaluating only its address. Raises `ELError`."""
    step = scope.definition.nodes[name]
    assert isinstance(step, Step) and step.action
    action, user = scope.with_defaults(step.action), scope.properties.get("user.name")
    tag = job_tag(scope.action_context(name, StopSignal()))
    job = ExternalJob(
        tag=tag, user=user, type=action.tag, target=scope.run.job.replace.get(action.tag)
    )
    if isinstance(action, Ssh):
        login, _, host = scope.evaluate(action.host).strip().rpartition("@")
        return dataclasses.replace(job, user=login or user, ssh_host=host)
    if isinstance(action, ClusterAction):
        engine = action.engine if isinstance(action, LaunchedAction) else None
        return dataclasses.replace(
            job,
            resource_manager=scope.evaluate(action.resource_manager or "").strip(),
            submits_to_yarn=bool(engine and engine.submits_to_yarn),
            name_node=scope.evaluate(action.name_node or "").strip() or None,
            captures_output=getattr(action, "capture_output", False),
            counters_are_read=may_read_counters(scope.definition, scope.global_section),
        )
    return job


def may_read_counters(definition: Definition, section: Global) -> bool:
    """Whether the workflow calls `hadoop:counters`, or has a task whose Python could call it."""
    nodes = list(definition.nodes.values())
    if any(isinstance(node, Step) and node.action is None for node in nodes):
        return True
    texts = _texts([nodes, section])
    return any({"hadoop", "counters"} <= mentioned_names(text) for text in texts)


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif dataclasses.is_dataclass(value):
        yield from _texts([getattr(value, field.name) for field in dataclasses.fields(value)])
    elif isinstance(value, Mapping):
        yield from _texts(list(value.items()))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _texts(item)


def cancel(name: str, scope: Scope) -> None:
    """Ends all that has the node's tag. Raises `SetupError` or `OSError` if that is not sure."""
    step = scope.definition.nodes[name]
    if not isinstance(step, Step) or step.action is None:
        return
    try:
        job = describe(name, scope)
    except el.ELError:
        # Then the action never started.
        return
    control_of(job, scope.run.backend).cancel(job, log=scope.run.log)


def can_end_lost_work(step: Step, scope: Scope) -> bool:
    """Whether `cancel` is sure to end the work of a task that was killed outright."""
    written = scope.run.job.replace.get(step.type)
    return written is None or read_target(step.type, written).can_end_lost_work


def close(journal: Journal, run: JobRun, *, has_succeeded: bool = False) -> None:
    """Ends or releases the journal's jobs. One that cannot be reached stays for a later call."""
    for path, job in journal.jobs().items():
        try:
            if has_succeeded and path == journal.path:
                control_of(job, run.backend).release(job)
            else:
                control_of(job, run.backend).cancel(job, log=run.log)
        except (OSError, SetupError) as error:
            run.log(f"`{job.id}` is left until the run ends: {error}")
        else:
            journal.store.set_job(path, None)
