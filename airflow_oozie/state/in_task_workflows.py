"""Reads a sub-workflow that runs inside one task from the ledger, also while it runs."""

import dataclasses
from functools import cached_property
from typing import Any

from airflow_oozie.state import clearing
from airflow_oozie.state.entries import NodeEntry
from airflow_oozie.state.ledger import RunLedger
from airflow_oozie.state.run_state import RunState
from airflow_oozie.workflow import interpreter
from airflow_oozie.workflow.graph import Graph
from airflow_oozie.workflow.journal import Journal, JournalStore, LastAttempt
from airflow_oozie.workflow.outcome import KnownOutcomes
from airflow_oozie.workflow.progress import Progress


class _StoredJournal(JournalStore):
    """What `runtime.task_journal` has written for the nodes below a task's own."""

    def __init__(self, ledger: RunLedger, task_id: str, own: NodeEntry) -> None:
        super().__init__()
        self._ledger, self._task_id, self._child_id = ledger, task_id, own.child_id
        self.reruns = own.child_reruns

    def last_attempt(self, path: str) -> LastAttempt | None:
        entry = self._entry(path)
        if entry.outcome is None:
            return None
        is_earlier = entry.child_reruns < self.reruns
        return LastAttempt(entry.outcome, entry.is_final, is_from_earlier_run=is_earlier)

    def recall(self, path: str, name: str) -> Any:
        entry = self._entry(path)
        return entry.remembered.get(name) if entry.child_reruns == self.reruns else None

    def _entry(self, path: str) -> NodeEntry:
        return self._ledger.task(NodeEntry, self._task_id, self._child_id + path) or NodeEntry()


class InTaskWorkflow:
    """A sub-workflow that has begun inside a task. Reading it raises `LedgerError`."""

    def __init__(self, journal: Journal, graph: Graph) -> None:
        self._journal = journal
        self._graph = graph

    @classmethod
    def of_task(cls, state: RunState, task_id: str) -> "InTaskWorkflow | None":
        own = state.ledger.task(NodeEntry, task_id)
        if not (own and own.child_id and own.outcome):
            return None
        if not clearing.still_counts(own, task_id, state.clears):
            return None
        journal = Journal(_StoredJournal(state.ledger, task_id, own))
        return cls._called_by(journal, own.outcome.retries)

    @classmethod
    def _called_by(cls, caller: Journal, retries: int) -> "InTaskWorkflow | None":
        journal = interpreter.child_journal(caller, retries)
        graph = interpreter.recorded_graph(journal)
        return cls(journal, graph) if graph else None

    @cached_property
    def progress(self) -> Progress:
        ended = {name: last.outcome for name, last in self._attempts.items() if last.is_final}
        return Progress(self._graph, KnownOutcomes(ended))

    def child(self, node: str) -> "InTaskWorkflow | None":
        last = self._attempts.get(node)
        return self._called_by(self._journal.below(node), last.outcome.retries) if last else None

    def result(self) -> dict[str, Any]:
        """Gives `Progress.result`, together with the nodes that have begun and not ended."""
        result = self.progress.result()
        for name, last in self._attempts.items():
            if not last.is_final and self.progress.enters(name):
                has_failed = last.outcome.status not in ("RUNNING", "PREP")
                status = "USER_RETRY" if has_failed else last.outcome.status
                waiting = dataclasses.replace(last.outcome, transition=None)
                result["actions"].append(self.progress.action(name, waiting) | {"status": status})
                if child := self.child(name):
                    result["children"][name] = child.result()
        return result

    @cached_property
    def _attempts(self) -> dict[str, LastAttempt]:
        return {
            name: last
            for name, node in self._graph.nodes.items()
            if (last := interpreter.attempt_that_counts(self._journal.below(name), node))
        }
