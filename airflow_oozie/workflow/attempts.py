"""The one attempt loop: takes a node as far as it can go without waiting.

A task calls it for its own node, and so does a sub-workflow that runs inside a task for each of
its nodes. Each step is in the journal first, so a node that has ended is never evaluated again.
"""

import dataclasses
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import Literal

from airflow_oozie.actions.subworkflow import SubWorkflow
from airflow_oozie.core.backend import LOST
from airflow_oozie.errors import NotStarted, SecretsOutage, SetupError
from airflow_oozie.secrets.vault import Vault
from airflow_oozie.workflow import external_jobs, notifications, perform, sealing
from airflow_oozie.workflow.journal import LastAttempt
from airflow_oozie.workflow.model import End, Kill, Node, Step
from airflow_oozie.workflow.outcome import Outcome
from airflow_oozie.workflow.perform import Attempt
from airflow_oozie.workflow.retries import retry_delay
from airflow_oozie.workflow.scope import Scope

PerformChild = Callable[[Step, SubWorkflow, Scope, Attempt], Outcome]
"""Runs a sub-workflow as far as it can go. Gives RUNNING if all that is left is to wait."""

_INTERRUPTED = "The task was killed while the action ran. Clear it to run the action again."
_UNKNOWN = (
    "The task was lost, and the action may or may not have finished. Clear the task to run it "
    "again, or mark it a success to go on."
)
_CLOCKS_DIFFER = timedelta(seconds=5)


@dataclass(frozen=True)
class Unfinished:
    """A node that has to wait, after which `advance` is to be called again."""

    waits_for: Literal["its job", "a retry", "a service"]
    outcome: Outcome
    delay: timedelta = timedelta()


class NodeAttempts:
    """`attempt` says where the node runs. Making the scope may raise `perform.JOB_FAULTS`."""

    def __init__(
        self,
        node: Node,
        make_scope: Callable[[], Scope],
        vault: Vault,
        attempt: Attempt,
        perform_child: PerformChild,
    ) -> None:
        self._node = node
        self._make_scope = make_scope
        self._vault = vault
        self._attempt = attempt
        self._journal = attempt.journal
        self._perform_child = perform_child
        self._retries = 0

    def advance(self, last: LastAttempt | None) -> Outcome | Unfinished:
        """Gives the node's final outcome, sealed, or what it waits for."""
        if last and last.is_final:
            self._close_jobs(last.outcome)
            return last.outcome
        try:
            result = self._advance(last)
        except (NotStarted, SecretsOutage) as reason:
            waiting = Outcome(status="PREP", error_message=str(reason), retries=self._retries)
            # Whatever a backend has been given must still be polled.
            if isinstance(reason, NotStarted):
                self._journal.note(self._sealed(waiting))
            result = Unfinished("a service", self._sealed(waiting))
        except Exception as error:  # noqa: BLE001
            result = self._attempt.crashed(error)
        if isinstance(result, Unfinished) and self._attempt.is_over():
            result = perform.stopped()
        return result if isinstance(result, Unfinished) else self.end(result)

    def end(self, outcome: Outcome) -> Outcome:
        """Records that the node has ended for good."""
        self._journal.note(outcome := self._sealed(outcome), is_final=True)
        self._close_jobs(outcome)
        # Oozie's URLs are not called for a job that is killed by hand.
        if not self._attempt.is_marked():
            self._notify(notifications.node_ends, outcome)
        return outcome

    @cached_property
    def _scope(self) -> Scope:
        return self._make_scope()

    def _advance(self, last: LastAttempt | None) -> Outcome | Unfinished:
        node = self._node
        self._retries = last.outcome.retries if last else 0
        if last and last.outcome.status == "RUNNING" and last.outcome.external_id:
            assert isinstance(node, Step)
            return self._judged(node, self._go_on(node, last.outcome))
        if last and isinstance(node, Step) and last.outcome.status != "PREP":
            if (result := self._after_earlier_try(node, last)) is not None:
                return result
            self._retries += 1
        if self._attempt.is_over() and not isinstance(node, End | Kill):
            return perform.stopped()
        if last is None or last.outcome.status != "PREP":
            self._notify(notifications.node_begins, is_retry=self._retries > 0)
        if not isinstance(node, Step):
            return perform.perform_control(node, lambda: self._scope)
        return self._judged(node, self._begin(node, follows_another=last is not None))

    def _after_earlier_try(self, step: Step, last: LastAttempt) -> Outcome | Unfinished | None:
        """None if it is time for the next try."""
        outcome = last.outcome
        if outcome.status == "RUNNING":
            external_jobs.cancel(self._attempt.name, self._scope)
            has_ended = last.was_interrupted and external_jobs.can_end_lost_work(step, self._scope)
            outcome = perform.lost(_INTERRUPTED if has_ended else _UNKNOWN)
            outcome = dataclasses.replace(outcome, retries=self._retries)
            is_retried = has_ended and self._delay_after(step, outcome) is not None
            return None if is_retried else outcome
        if (delay := self._delay_after(step, outcome)) is None:
            return outcome
        left = delay - timedelta(seconds=time.time() - outcome.ended)
        return Unfinished("a retry", outcome, left) if left > _CLOCKS_DIFFER else None

    def _begin(self, step: Step, *, follows_another: bool) -> Outcome:
        if step.action is None:
            raise SetupError(f"`{self._attempt.name}` can only run as a task of its own")
        attempt = dataclasses.replace(
            self._attempt,
            retries=self._retries,
            follows_another=follows_another or self._attempt.follows_another,
            on_begin=lambda running: self._journal.note(self._sealed(running)),
        )
        perform.get_ready(step, self._scope, attempt)
        if not isinstance(step.action, SubWorkflow):
            return perform.submit(step, step.action, self._scope, attempt)
        running = Outcome(status="RUNNING", external_id=attempt.name, retries=self._retries)
        attempt.on_begin(running)
        return self._go_on(step, running)

    def _go_on(self, step: Step, running: Outcome) -> Outcome:
        if not isinstance(step.action, SubWorkflow):
            outcome = perform.poll(step, self._scope, self._journal, running)
        elif self._attempt.is_over():
            outcome = running
        else:
            attempt = dataclasses.replace(self._attempt, retries=self._retries)
            outcome = self._perform_child(step, step.action, self._scope, attempt)
        if outcome.status == "RUNNING":
            return running
        return dataclasses.replace(outcome, expressions=running.expressions)

    def _judged(self, step: Step, outcome: Outcome) -> Outcome | Unfinished:
        """Says whether the try that came to this outcome is the node's last."""
        if outcome.status == "KILLED" and not self._attempt.is_over():
            outcome = perform.lost(_INTERRUPTED)
        outcome = dataclasses.replace(outcome, retries=self._retries)
        if outcome.status == "RUNNING":
            noted = self._journal.last_attempt()
            if noted is None or noted.outcome.external_id != outcome.external_id:
                self._journal.note(self._sealed(outcome))
            return Unfinished("its job", outcome)
        if (delay := self._delay_after(step, outcome)) is None:
            return outcome
        self._journal.note(outcome := self._sealed(outcome))
        self._close_jobs(outcome)
        return Unfinished("a retry", outcome, delay)

    def _delay_after(self, step: Step, outcome: Outcome) -> timedelta | None:
        return (
            None if outcome.status in ("OK", "KILLED") else retry_delay(step, self._scope, outcome)
        )

    def _sealed(self, outcome: Outcome) -> Outcome:
        if outcome.expressions is None and "_scope" in vars(self):
            outcome = dataclasses.replace(outcome, expressions=self._scope.expression_values())
        return sealing.sealed(outcome, self._vault, self._journal.store.reference_to)

    def _close_jobs(self, outcome: Outcome) -> None:
        """What cannot be ended now stays in the journal, and is cancelled when the run ends."""
        with suppress(*perform.JOB_FAULTS):
            if self._journal.jobs():
                has_succeeded = outcome.status == "OK"
                external_jobs.close(self._journal, self._scope.run, has_succeeded=has_succeeded)
            # For a task's own node, the workflow's `end` does this. It cannot see these.
            if outcome.error_code == LOST and self._journal.path != "/":
                external_jobs.cancel(self._attempt.name, self._scope)

    def _notify(self, send: Callable[..., None], *outcome: Outcome, **options: bool) -> None:
        """A job whose properties cannot be worked out has no URL to call."""
        with suppress(*perform.JOB_FAULTS):
            send(self._attempt.name, self._node, *outcome, self._scope, **options)
