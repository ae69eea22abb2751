"""Runs a node in its task, and has Airflow wait whenever the node does."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

from airflow_oozie.errors import SetupError, outdated
from airflow_oozie.runtime.node_task import NodeTask
from airflow_oozie.workflow import external_jobs, perform
from airflow_oozie.workflow.attempts import Unfinished
from airflow_oozie.workflow.backend import ExternalJob
from airflow_oozie.workflow.model import Step
from airflow_oozie.workflow.outcome import Outcome

_POLL_SECONDS = 2


class TryAgain(Exception):
    def __init__(self, message: str, delay: timedelta) -> None:
        super().__init__(message)
        self.delay = delay


class StillRunning(BaseException):
    """Signals that external jobs are still running.

    Like Airflow's `TaskDeferred`, it is no error.
    """

    def __init__(self, jobs: Sequence[ExternalJob]) -> None:
        self.jobs = jobs


def run_node(task: NodeTask) -> None:
    """Raises `StillRunning` if the node's action goes on without this process."""
    if task.recorded() is None and isinstance(task.node, Step) and task.node.action is None:
        error = outdated(f"The edit gave `{task.name}` another operator.")
        return task.finish(task.attempts.end(perform.fault(error)))
    with _watching_other_arms(task):
        result = task.attempts.advance(task.last)
    return task.finish(_wait(task, result) if isinstance(result, Unfinished) else result)


def time_out(task: NodeTask, limit: timedelta | None) -> None:
    """A timeout is not the action's own failure, so it fails the job and takes no transition."""
    task.stop.set()
    try:
        external_jobs.cancel(task.name, task.scope)
    except perform.JOB_FAULTS as error:
        task.run.task.log.error("%s", task.workflow.vault.redact(str(error)))
    cause = SetupError(f"It was stopped after its execution_timeout of {limit}.", "TIMED_OUT")
    task.finish(task.attempts.end(perform.fault(cause)))


def _wait(task: NodeTask, node: Unfinished) -> Outcome:
    """Leaves the process to wait. If there is no point in that, gives the node's final outcome."""
    outcome, stamp = node.outcome, task.run.stamp
    if node.waits_for == "a retry":
        if stamp.try_number > stamp.max_tries:
            return task.attempts.end(outcome)
        message = (
            f"`{task.name}` will be tried again in {node.delay}. {outcome.error_message or ''}"
        )
        raise TryAgain(message, node.delay)
    if task.is_marked():
        return task.attempts.end(perform.stopped())
    if node.waits_for == "a service":
        task.run.wait(f"The action cannot go on yet ({outcome.error_message})")
    if task.stop.is_set:
        task.run.wait("The worker is stopping, and the action goes on")
    raise StillRunning(list(task.store.jobs.values()))


@contextmanager
def _watching_other_arms(task: NodeTask) -> Iterator[None]:
    """Stops the action if another arm of a fork ends the job. Airflow has no call for that."""
    done = threading.Event()

    def watch() -> None:
        while not done.wait(_POLL_SECONDS):
            try:
                if task.workflow.current_state().is_over(task.layout):
                    task.has_job_ended = True
                    return task.stop.set()
            except Exception as error:  # noqa: BLE001 (the API server may be restarting)
                task.run.task.log.warning("Could not check the other arms: %s", error)
        return None

    watcher = threading.Thread(target=watch, daemon=True)
    if isinstance(task.node, Step) and task.layout.is_parallel(task.name):
        watcher.start()
    try:
        yield
    finally:
        done.set()
        if watcher.is_alive():
            watcher.join()
