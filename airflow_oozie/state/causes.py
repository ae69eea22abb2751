"""Finds the action that caused a job's failure, for the pages and for the notifiers."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from airflow_oozie.state.in_task_workflows import InTaskWorkflow
from airflow_oozie.state.run_state import RunState
from airflow_oozie.workflow.graph import reachable
from airflow_oozie.workflow.layout import Layout
from airflow_oozie.workflow.model import End, Step
from airflow_oozie.workflow.progress import Progress


@dataclass(frozen=True)
class Cause:
    node: str
    """The node's name, after the nodes that called its workflow, as in `load/export`."""
    task_id: str
    message: str
    later: tuple[str, ...] = ()
    """The handlers that failed after it."""
    code: str | None = None
    """The code under which the troubleshooting page explains the failure, if it does."""
    is_kill: bool = False
    """Whether `node` is a sub-workflow's kill node, which it reached with no action in error."""
    kill_messages: tuple[tuple[str, str], ...] = ()
    """The path and kill message of each sub-workflow that ended over this, innermost first."""


@dataclass(frozen=True)
class _Searched:
    """A workflow, whether its nodes are tasks or it runs inside one task."""

    progress: Progress
    task_id: Callable[[str], str]
    child: Callable[[str], "_Searched | None"]


def first_failure(state: RunState, workflow: Layout) -> Cause | None:
    """Finds the failure that ended a workflow, in whichever of its sub-workflows that lies.

    An error that the workflow got over is not the cause, and nor is that of a handler.
    """
    return _first_failure(_drawn(state, workflow))


def _drawn(state: RunState, workflow: Layout) -> _Searched:
    def child(node: str) -> _Searched | None:
        if group := workflow.groups.get(node):
            return _drawn(state, group) if state.has_started(group) else None
        task_id = workflow.exit_id(node)
        return _in_task(InTaskWorkflow.of_task(state, task_id), task_id)

    return _Searched(state.progress(workflow), workflow.exit_id, child)


def _in_task(workflow: InTaskWorkflow | None, task_id: str) -> _Searched | None:
    if workflow is None:
        return None
    return _Searched(
        workflow.progress, lambda _: task_id, lambda node: _in_task(workflow.child(node), task_id)
    )


def _first_failure(workflow: _Searched) -> Cause | None:
    progress, graph = workflow.progress, workflow.progress.graph
    outcomes = ((name, progress.outcome(name)) for name in progress.entered)
    failed = {name: o for name, o in outcomes if o and o.status in ("ERROR", "FAILED")}
    failed = {name: o for name, o in failed.items() if not isinstance(graph.nodes[name], End)}

    def without_errors(name: str) -> list[str]:
        node = graph.nodes[name]
        return [node.ok] if isinstance(node, Step) else list(node.targets)

    def is_fatal(name: str) -> bool:
        after = reachable(failed[name].transition or name, lambda n: graph.nodes[n].targets)
        is_hopeless = not any(isinstance(graph.nodes[node], End) for node in after)
        return failed[name].status == "FAILED" or is_hopeless

    ordinary = reachable(graph.start, without_errors)
    in_order = sorted(failed, key=lambda name: failed[name].ended)
    candidates = [name for name in in_order if name in ordinary] or in_order[:1]
    if not candidates:
        return None
    name = next(filter(is_fatal, candidates), candidates[-1])
    later = tuple(n for n in in_order[in_order.index(name) + 1 :] if n not in ordinary)
    outcome, child = failed[name], workflow.child(name)
    # A child that has not ended was stopped from outside, as by a timeout.
    inner = child and child.progress.ending and (_first_failure(child) or _at_kill_node(child))
    if inner:
        kills = [(f"{name}/{path}", message) for path, message in inner.kill_messages]
        cause = replace(inner, node=f"{name}/{inner.node}", kill_messages=tuple(kills))
    else:
        cause = Cause(name, workflow.task_id(name), outcome.cause, code=outcome.failure_code)
    message = ((outcome.child and outcome.child["message"]) or "").strip()
    own = ((name, message),) if message else ()
    return replace(cause, later=later, kill_messages=cause.kill_messages + own)


def _at_kill_node(workflow: _Searched) -> Cause | None:
    progress, name = workflow.progress, workflow.progress.ending
    if name is None or progress.status != "KILLED":
        return None
    outcome = progress.outcome(name)
    message = ((outcome and outcome.error_message) or "").strip() or "The kill node has no message."
    return Cause(name, workflow.task_id(name), message, is_kill=True)
