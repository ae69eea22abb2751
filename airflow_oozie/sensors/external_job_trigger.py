"""Waits in the triggerer until an action's external job has ended, or must be cancelled."""

import logging
import math
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from airflow.sdk.exceptions import AirflowRuntimeError
from airflow.triggers.base import TriggerEvent

from airflow_oozie.backends import current_backend
from airflow_oozie.errors import ActionError, NotStarted, SetupError
from airflow_oozie.runtime.node_task import NodeTask
from airflow_oozie.sensors.polling import StateTrigger, check_interval, from_json, in_thread, pause
from airflow_oozie.state.airflow.worker import task_states
from airflow_oozie.workflow.backend import CannotWatch, ExternalJob, JobControl, control_of

_QUICK_SECONDS = 2.0
_INTERVALS_AFTER_FAULT = 4
"""The task may be able to poll where the triggerer cannot. It is not woken over and over."""
_INTERVALS_OF_OUTAGE = 40
_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class JobWatch:
    jobs: Sequence[ExternalJob]
    dag_id: str
    run_id: str
    task_id: str
    failed: frozenset[str] | None
    """The tasks that had failed, if the node is in a fork. One more may have ended the workflow."""
    interval: float
    polls: int
    """How often the jobs are polled in one interval."""

    def states(self) -> dict[str, str | None]:
        return task_states(self.dag_id, self.run_id)

    def has_ended(self) -> bool:
        """Raises `CannotWatch`, or `OSError` or `AirflowRuntimeError` if there was no answer.

        The task polls again, and it alone judges a job and logs its end: only there are the
        job's secrets masked.
        """
        controls = self._controls
        try:
            return any(control.poll(job, log=_discard) is not None for job, control in controls)
        except (CannotWatch, OSError, AirflowRuntimeError):
            raise
        except (ActionError, NotStarted, SetupError):
            return True
        except Exception as error:
            raise CannotWatch(f"Polling raised {type(error).__name__}.") from error

    def has_another_failed(self) -> bool:
        try:
            return self.failed is not None and bool(_failed(self.states()) - self.failed)
        except (OSError, AirflowRuntimeError):
            return False

    def cancel_if_abandoned(self) -> None:
        """Airflow also takes a trigger from a triggerer that it wrongly believes dead."""
        if self.states().get(self.task_id) in (None, "failed", "success", "skipped"):
            for job, control in self._controls:
                control.cancel(job, log=_discard)

    @cached_property
    def _controls(self) -> list[tuple[ExternalJob, JobControl]]:
        backend = current_backend()
        return [(job, control_of(job, backend)) for job in self.jobs]


async def _wait_for_news(watch: JobWatch) -> None:
    names = ", ".join(str(job.id) for job in watch.jobs)
    unanswered = 0
    while unanswered < _INTERVALS_OF_OUTAGE and not await in_thread(watch.has_another_failed):
        try:
            for _ in range(watch.polls):
                if await in_thread(watch.has_ended):
                    return
                unanswered = 0
                await pause(watch.interval / watch.polls)
        except SetupError as error:
            _log.error("The triggerer cannot watch %s, so the task will ask: %s", names, error)
            await pause(watch.interval * _INTERVALS_AFTER_FAULT)
            return
        except (OSError, AirflowRuntimeError) as error:
            if not unanswered:
                _log.warning("The triggerer got no answer about %s, and waits: %s", names, error)
            unanswered += 1
            await pause(watch.interval)


def _failed(states: Mapping[str, str | None]) -> frozenset[str]:
    return frozenset(task for task, state in states.items() if state == "failed")


def _discard(line: str) -> None:
    pass


class ExternalJobTrigger(StateTrigger):
    @classmethod
    def watching(cls, jobs: Sequence[ExternalJob], task: NodeTask) -> Self:
        run, interval = task.run, check_interval()
        backend = task.workflow.job_run.backend
        is_quick = all(control_of(job, backend).outlives_tasks(job) for job in jobs)
        watch = JobWatch(
            jobs=jobs,
            dag_id=run.dag_run.dag_id,
            run_id=run.dag_run.run_id,
            task_id=run.task.task_id,
            failed=_failed(run.state.states) if task.layout.is_parallel(task.name) else None,
            interval=interval,
            polls=math.ceil(interval / _QUICK_SECONDS) if is_quick else 1,
        )
        return cls.of(watch)

    async def run(self) -> AsyncIterator[TriggerEvent]:
        await _wait_for_news(from_json(JobWatch, self.state))
        yield TriggerEvent("poll again")

    async def on_kill(self) -> None:
        await in_thread(from_json(JobWatch, self.state).cancel_if_abandoned)
