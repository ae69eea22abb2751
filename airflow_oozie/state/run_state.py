"""Oozie's view of a run. Tasks, the scheduler and the API server all read it through here."""

import functools
from collections.abc import Callable, Mapping
from functools import cached_property

from airflow_oozie.core.backend import LOST
from airflow_oozie.errors import outdated
from airflow_oozie.state import clearing
from airflow_oozie.state.deployment import WorkflowSnapshot
from airflow_oozie.state.entries import Clears, NodeEntry
from airflow_oozie.state.ledger import Entry, RunLedger
from airflow_oozie.state.store import FINISHED
from airflow_oozie.workflow.graph import reachable
from airflow_oozie.workflow.layout import Layout
from airflow_oozie.workflow.model import Decision, End, Fork, Join, Kill, Node, Step
from airflow_oozie.workflow.outcome import Outcome
from airflow_oozie.workflow.progress import Progress

_NO_OUTCOME = "The task was killed, or failed without recording why. See its log."


class RunState:
    """One moment of a run. Its methods raise `LedgerError`.

    The ledger says how each node ended. Airflow's task states say only which tasks are still to be
    launched, and which someone has marked by hand.
    """

    def __init__(
        self, ledger: RunLedger, states: Mapping[str, str | None], clear_number: int
    ) -> None:
        self.ledger = ledger
        self.clear_number = clear_number
        ending = (entry := ledger.entry()) and entry.ending
        is_as_it_ended = ending and ending.clear_number == clear_number
        self.states = {**ending.states, **states} if ending and is_as_it_ended else states
        self.progress: Callable[[Layout], Progress] = functools.cache(self._progress)

    @cached_property
    def clears(self) -> Clears:
        return self.ledger.clears() if self.clear_number else Clears()

    def is_finished(self, task_id: str) -> bool:
        """A task whose row `airflow db clean` has deleted had finished long before."""
        return self.states.get(task_id, "removed") in FINISHED

    def entry(self, kind: type[Entry], task_id: str) -> Entry | None:
        """The entry of a task that has finished, unless it is left over from before a clear."""
        found = self.ledger.task(kind, task_id) if self.is_finished(task_id) else None
        return found if found and clearing.still_counts(found, task_id, self.clears) else None

    def outcome(self, task_id: str) -> Outcome | None:
        """Gives the outcome that the task recorded, whether or not a transition led to its node."""
        entry = self.entry(NodeEntry, task_id)
        return entry.outcome if entry and entry.is_final else None

    def has_started(self, workflow: Layout) -> bool:
        state = self.states.get(workflow.start_id, "removed")
        if workflow.caller is None:
            return state == "success" or (
                state == "removed" and self.ledger.choice(WorkflowSnapshot) is not None
            )
        entry = None if state == "success" else self.entry(NodeEntry, workflow.start_id)
        has_run = state == "success" or bool(entry and entry.properties and state != "failed")
        return has_run and self.enters(*workflow.caller)

    def enters(self, workflow: Layout, node: str) -> bool:
        return self.has_started(workflow) and self.progress(workflow).enters(node)

    def is_over(self, workflow: Layout) -> bool:
        """Whether this workflow, or one that called it, has reached an end, a kill or a failure."""
        if self.progress(workflow).ending is not None:
            return True
        return workflow.caller is not None and self.is_over(workflow.caller[0])

    def deciding_tasks(self, workflow: Layout, node: str | None = None) -> list[str]:
        """The unfinished tasks on which it depends whether `node` is entered, or how the job ends.

        Trigger rules leave none when a task starts, unless the DAG has changed under the run.
        """
        if workflow.caller and not self.enters(*workflow.caller):
            return self.deciding_tasks(*workflow.caller)
        if self.is_over(workflow):
            return []
        tasks = [workflow.start_id]
        if self.has_started(workflow):
            graph, entered = workflow.graph, self.progress(workflow).entered
            before = reachable(node, graph.parents.__getitem__) if node in graph.nodes else entered
            tasks = [workflow.exit_id(n) for n in before if n in entered and entered[n] is None]
        return [task for task in tasks if self.states.get(task) not in FINISHED]

    def _progress(self, workflow: Layout) -> Progress:
        return Progress(workflow.graph, _RecordedOutcomes(workflow, self))


class _RecordedOutcomes:
    def __init__(self, workflow: Layout, run: RunState) -> None:
        self._workflow = workflow
        self._run = run

    def route(self, node: str) -> Outcome | None:
        """A success can mean only one transition, unless it is a decision's, so it is not read."""
        definition = self._workflow.graph.nodes[node]
        state = self._run.states.get(self._workflow.exit_id(node))
        if state == "success" and not isinstance(definition, Decision):
            return _implied_by_success(definition)
        return self.outcome(node)

    def outcome(self, node: str) -> Outcome | None:
        task_id, definition = self._workflow.exit_id(node), self._workflow.graph.nodes[node]
        state, outcome = self._run.states.get(task_id), self._run.outcome(task_id)
        if state not in ("success", "failed"):
            return _edited_away(node) if outcome is None and state == "removed" else outcome
        # Where the state contradicts the outcome, someone has marked the task.
        if outcome and (
            isinstance(definition, Kill) or (outcome.status == "OK") == (state == "success")
        ):
            return outcome
        return _implied_by_success(definition) if state == "success" else _lost(definition)


def _implied_by_success(node: Node) -> Outcome:
    if isinstance(node, Step):
        return Outcome(status="OK", transition=node.ok, is_assumed=True)
    if isinstance(node, Fork | Join):
        return Outcome(status="OK", transition="*" if isinstance(node, Fork) else node.to)
    return Outcome(status="OK") if isinstance(node, End | Kill) else _lost(node)


def _lost(node: Node) -> Outcome:
    code = LOST if isinstance(node, Step) else "TASK_LOST"
    return Outcome(status="FAILED", error_code=code, error_message=_NO_OUTCOME)


def _edited_away(node: str) -> Outcome:
    error = outdated(f"The edit removed `{node}` before it had finished.")
    return Outcome(status="FAILED", error_code=error.code, error_message=str(error))
