"""The record of what a task's nodes have started and done, so that a later process can go on."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from airflow_oozie.workflow.backend import ExternalJob
from airflow_oozie.workflow.outcome import Outcome

T = TypeVar("T")


@dataclass(frozen=True)
class LastAttempt:
    outcome: Outcome
    """RUNNING with no external id means that the action ran in a process that is gone."""
    is_final: bool
    was_interrupted: bool = False
    """Whether such an action is known not to have finished. On another worker, it may have."""
    is_from_earlier_run: bool = False
    """Whether it is from before its sub-workflow was resumed."""


class JournalStore:
    """Keeps a journal in memory. A task's own store is the ledger, and serves several threads."""

    reruns = 0
    """How often the sub-workflow in this task has been resumed."""

    def __init__(self) -> None:
        self.jobs: dict[str, ExternalJob] = {}
        """The external jobs that may be running or hold files, by their nodes' paths."""
        self._attempts: dict[str, LastAttempt] = {}
        self._remembered: dict[tuple[str, str], Any] = {}

    def set_job(self, path: str, job: ExternalJob | None) -> None:
        if job:
            self.jobs[path] = job
        else:
            self.jobs.pop(path, None)

    def last_attempt(self, path: str) -> LastAttempt | None:
        return self._attempts.get(path)

    def note(self, path: str, outcome: Outcome, *, is_final: bool) -> None:
        self._attempts[path] = LastAttempt(outcome, is_final)

    def recall(self, path: str, name: str) -> Any:
        return self._remembered.get((path, name))

    def remember(self, path: str, name: str, value: Any) -> None:
        self._remembered[path, name] = value

    def reference_to(self, secret: str) -> str:
        """A name by which any later reader of this journal can reveal a captured secret."""
        return uuid.uuid4().hex


@dataclass(frozen=True)
class Journal:
    """One node's part of the store. The nodes of a sub-workflow in its task are below it."""

    store: JournalStore = field(default_factory=JournalStore)
    path: str = "/"

    def below(self, node: str) -> "Journal":
        return Journal(self.store, f"{self.path}{node}/")

    def job(self) -> ExternalJob | None:
        return self.store.jobs.get(self.path)

    def set_job(self, job: ExternalJob | None) -> None:
        if job != self.job():
            self.store.set_job(self.path, job)

    def jobs(self) -> dict[str, ExternalJob]:
        """The node's own job, and those below it."""
        every = dict(self.store.jobs)
        return {path: job for path, job in every.items() if path.startswith(self.path)}

    def last_attempt(self) -> LastAttempt | None:
        return self.store.last_attempt(self.path)

    def note(self, outcome: Outcome, *, is_final: bool = False) -> None:
        """`outcome` must hold no secret."""
        self.store.note(self.path, outcome, is_final=is_final)

    def remember(self, name: str, make: Callable[[], T]) -> T:
        """Gives the value that `make` gave the first time. It must be plain JSON, and not None."""
        value: T | None = self.store.recall(self.path, name)
        if value is None:
            self.store.remember(self.path, name, value := make())
        return value
