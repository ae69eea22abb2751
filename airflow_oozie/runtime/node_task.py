"""The steps of every node's task: see whether the node was entered, and end as it did."""

import dataclasses
import traceback
from contextlib import suppress
from functools import cached_property, partial
from typing import NoReturn, Self

from airflow.configuration import conf
from airflow.sdk import Context
from airflow.sdk.exceptions import AirflowFailException, AirflowRuntimeError, AirflowSkipException

from airflow_oozie.converter.late_child import load_child
from airflow_oozie.core.backend import LOST
from airflow_oozie.core.manual import address_of
from airflow_oozie.core.stop import StopSignal
from airflow_oozie.errors import SecretsOutage, SetupError, outdated
from airflow_oozie.runtime import concurrency
from airflow_oozie.runtime.task_journal import TaskJournal
from airflow_oozie.runtime.task_run import TaskRun
from airflow_oozie.runtime.workflow_run import Deployed, WorkflowRun
from airflow_oozie.secrets.vault import visible
from airflow_oozie.state.entries import NodeEntry
from airflow_oozie.state.store import LedgerError
from airflow_oozie.workflow import external_jobs, interpreter, perform
from airflow_oozie.workflow.attempts import NodeAttempts
from airflow_oozie.workflow.children import SKIPPED_NODES
from airflow_oozie.workflow.graph import reachable
from airflow_oozie.workflow.journal import Journal, LastAttempt
from airflow_oozie.workflow.layout import Layout
from airflow_oozie.workflow.model import End, Kill
from airflow_oozie.workflow.outcome import Outcome
from airflow_oozie.workflow.scope import Scope
from airflow_oozie.workflow.sealing import printable

OUTCOME_KEY = "oozie_outcome"
"""The XCom that shows a node's outcome to people and to other tasks. Nothing of ours reads it."""

_LONGEST_TAIL = 20
"""Airflow settles one level of unreached tasks in each pass, so more than these are skipped."""


class NodeTask:
    """One try of one node's task. The node is the snapshot's, whatever the deployed operator is."""

    def __init__(self, workflow: WorkflowRun, layout: Layout, name: str, stop: StopSignal) -> None:
        self.workflow = workflow
        self.run = workflow.run
        self.state = workflow.state
        self.layout = layout
        self.name = name
        self.node = layout.definition.nodes[name]
        self.stop = stop
        self.has_job_ended = False
        """Set while the node runs, if another arm of a fork ends the job."""

    @classmethod
    def entered(cls, deployed: Deployed, context: Context, stop: StopSignal) -> Self:
        """Ends the task, or has it wait, unless a transition has led to its node."""
        run = TaskRun(context)
        try:
            run.wait_while_suspended()
            task = cls._entered(WorkflowRun(deployed, run, takes_snapshot=True), stop)
            if not (task.last and task.last.is_final) and not task.job_is_over:
                concurrency.take_slot_back(task.workflow, task.node)
        except SecretsOutage as error:
            run.wait(str(error))
        except SetupError as error:
            fail(run, error)
        return task

    @classmethod
    def _entered(cls, workflow: WorkflowRun, stop: StopSignal) -> Self:
        task_id = workflow.run.task.task_id
        found = workflow.layout.find(task_id)
        if found and workflow.state.enters(*found):
            return cls(workflow, *found, stop)
        if task_id == workflow.deployed.outline.end_id:
            _end_without_success(workflow)
        if found is None:
            raise AirflowSkipException("This node was added after the run began.")
        layout, name = found
        wait_for(workflow, layout, name)
        task = cls(workflow, layout, name, stop)
        task.skip([name, *workflow.state.progress(layout).nodes_behind(name)])
        raise AirflowSkipException(f"No transition into `{name}` was taken.")

    @cached_property
    def scope(self) -> Scope:
        return self.workflow.scope(self.layout)

    @cached_property
    def store(self) -> TaskJournal:
        return TaskJournal(self.run, self._resumes_child)

    @cached_property
    def last(self) -> LastAttempt | None:
        """The latest attempt since the task was last cleared."""
        return Journal(self.store).last_attempt()

    @cached_property
    def attempts(self) -> NodeAttempts:
        attempt = perform.Attempt(
            self.name,
            self.stop,
            follows_another=self.run.stamp.try_number > 1,
            journal=Journal(self.store),
            is_over=lambda: self.has_job_ended or self.job_is_over,
            is_marked=self.is_marked,
            crashed=self.crashed,
        )
        child = partial(interpreter.perform_child, load_child)
        return NodeAttempts(self.node, lambda: self.scope, self.workflow.vault, attempt, child)

    @property
    def job_is_over(self) -> bool:
        return self.state.is_over(self.layout)

    def is_marked(self) -> bool:
        return (
            self.stop.is_set and self.run.current_states().get(self.run.task.task_id) != "running"
        )

    def recorded(self) -> Outcome | None:
        """How the node ended, if it has and Airflow has launched its task again unasked."""
        if not (self.last and self.last.is_final):
            return None
        status = self.last.outcome.status
        self.run.task.log.info(
            "`%s` has ended %s already, and is not run again.", self.name, status
        )
        self.store.confirm()
        return self.last.outcome

    def crashed(self, error: Exception) -> Outcome:
        """An error of ours or of a site's own action. It must not pass for the action's failure."""
        if isinstance(error, AirflowRuntimeError):
            raise error
        if isinstance(error, perform.JOB_FAULTS):
            return perform.fault(error)
        self.run.task.log.error("%s", printable(self.workflow.vault.redact(traceback.format_exc())))
        return perform.fault(SetupError(f"{type(error).__name__}: {error}", "INTERNAL_ERROR"))

    def finish(self, outcome: Outcome) -> None:
        """Ends the task to match an outcome that is in the ledger."""
        show(self.run, outcome)
        concurrency.free_slot_if_over(self.workflow, self.layout, self.node, outcome)
        if outcome.status != "OK" or isinstance(self.node, Kill):
            self._skip_long_tail(outcome)
            is_kill = isinstance(self.node, Kill)
            raise AirflowFailException(
                outcome.error_message if is_kill else self._describe(outcome)
            )
        if outcome.transition not in (None, "*"):
            self.run.task.log.info("`%s` goes on to `%s`.", self.name, outcome.transition)
        self.skip(self.state.progress(self.layout).dead_nodes(self.name, outcome.transition))

    def skip(self, nodes: list[str]) -> None:
        """The job's own `end` is always launched, to fail the run if it was not reached."""
        tasks = {task_id for name in nodes for task_id in self.layout.task_ids_of(name)}
        self.run.skip(sorted(tasks - {self.workflow.deployed.outline.end_id}))

    def _skip_long_tail(self, outcome: Outcome) -> None:
        """Skips what only this node's success would have led to, if that is very much.

        A few such tasks are left to become `upstream_failed`, which Airflow clears more readily.
        """
        graph = self.layout.graph

        def onward(name: str) -> list[str]:
            taken = [outcome.transition] if outcome.transition else []
            return taken if name == self.name else list(graph.nodes[name].targets)

        tail = graph.nodes.keys() - reachable(graph.start, onward)
        if len(tail) > _LONGEST_TAIL:
            self.skip(list(tail))

    def _resumes_child(self, earlier: NodeEntry) -> bool:
        """As Oozie's rerun of failed nodes did. A rerun from further up starts the child anew."""
        if earlier.outcome and earlier.outcome.status == "OK":
            return False
        layout, reset = self.layout, self.state.clears.tasks
        above = [layout.exit_id(parent) for parent in layout.graph.parents[self.name]]
        is_rerun_above = any(
            reset.get(task_id, 0) > earlier.stamp.clear_number
            for task_id in above or [layout.start_id]
        )
        return not is_rerun_above and not self.run.controls().get(SKIPPED_NODES)

    def _describe(self, outcome: Outcome) -> str:
        if outcome.status == "KILLED":
            return f"`{self.name}` was stopped, because the job has ended."
        cause = outcome.cause
        if outcome.status == "FAILED":
            return f"`{self.name}` fails the job. {cause}"
        return f"`{self.name}` takes its error transition to `{outcome.transition}`. {cause}"


def where_to_read(code: str) -> str:
    """Gives a line that links to the advice for an error code.

    Without `[api] base_url`, the link is a path on Airflow's API server.
    """
    return f"What to do about {code}: {address_of(code, conf.get('api', 'base_url', fallback=''))}"


def show(run: TaskRun, outcome: Outcome) -> None:
    """Copies an outcome to an XCom. A site's XCom backend must not cost the node its result."""
    if outcome.failure_code:
        run.task.log.info("%s", where_to_read(outcome.failure_code))
    data = outcome.data and {printable(k): printable(v) for k, v in visible(outcome.data).items()}
    try:
        shown = dataclasses.replace(outcome, data=data).as_json()
        run.context["ti"].xcom_push(OUTCOME_KEY, shown)
    except Exception as error:  # noqa: BLE001
        run.task.log.warning("The XCom `%s` was not stored: %s", OUTCOME_KEY, type(error).__name__)


def fail(run: TaskRun, error: SetupError) -> NoReturn:
    """Fails the job from a task that has not begun its node."""
    message = run.vault.redact(str(error))
    outcome = perform.fault(SetupError(message, error.code))
    with suppress(LedgerError):
        earlier, was_cleared = run.own_entry(NodeEntry)
        # The record of work that was done outranks a fault that came afterwards.
        if was_cleared or not (earlier and earlier.outcome and earlier.is_final):
            has_succeeded = earlier and earlier.outcome and earlier.outcome.status == "OK"
            # A sub-workflow inside the task can still be resumed.
            kept = earlier if earlier and not has_succeeded else NodeEntry()
            run.write_own(dataclasses.replace(kept, outcome=outcome, is_final=True, attempt_id=""))
    show(run, outcome)
    raise AirflowFailException(message) from None


def wait_for(workflow: WorkflowRun, layout: Layout, node: str | None) -> None:
    """Has the task wait while others decide whether `node` is entered, or how `layout` ends."""
    if tasks := workflow.run.can_wait_for(workflow.state.deciding_tasks(layout, node)):
        workflow.run.wait(f"`{tasks[0]}` comes first in this run")


def why_unfinished(workflow: WorkflowRun, layout: Layout) -> SetupError:
    """Gives the error for a workflow that has started, and whose tasks will take it no further."""
    state = workflow.state
    entered = state.progress(layout).entered
    unended = {name: layout.exit_id(name) for name, route in entered.items() if route is None}
    stuck = [name for name, task in unended.items() if state.is_finished(task)]
    if not stuck:
        return SetupError("No transition can lead to the end any more.", "NOT_FINISHED")
    task = str(state.states.get(unended[stuck[0]], "absent")).replace("_", " ")
    reason = f"`{stuck[0]}` was to run next, but its task is {task}."
    if workflow.was_edited:
        return outdated(reason)
    return SetupError(f"{reason} Clear it, with its downstream.", "NOT_FINISHED")


def _end_without_success(workflow: WorkflowRun) -> NoReturn:
    """Only a DAG's last tasks decide a run's state, so `end` fails if it was not reached."""
    state, layout = workflow.state, workflow.layout
    if state.states.get(layout.start_id) == "skipped":
        raise AirflowSkipException("The workflow was not started.")
    wait_for(workflow, layout, next(n for n, kind in layout.types.items() if kind == End.type))
    if not state.has_started(layout):
        raise SetupError("The workflow never started.", "NOT_FINISHED")
    _cancel_lost_actions(workflow, layout)
    progress = state.progress(layout)
    if progress.ending is None:
        raise why_unfinished(workflow, layout)
    concurrency.free_slot(workflow)
    outcome = progress.outcome(progress.ending)
    cause = outcome.error_message if outcome else None
    message = f"The job is {progress.status} at `{progress.ending}`. {cause or ''}"
    raise SetupError(message.strip(), "NOT_FINISHED")


def _cancel_lost_actions(workflow: WorkflowRun, layout: Layout) -> None:
    """An action whose task was lost for good had no try left in which to do this."""
    if not workflow.state.has_started(layout):
        return
    try:
        for name, route in workflow.state.progress(layout).entered.items():
            if route and route.error_code == LOST:
                external_jobs.cancel(name, workflow.scope(layout))
    except perform.JOB_FAULTS as error:
        workflow.run.task.log.error("%s", workflow.vault.redact(str(error)))
    for child in layout.groups.values():
        _cancel_lost_actions(workflow, child)
