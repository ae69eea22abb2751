"""The backend: where actions run. It submits one, is polled, and cancels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, Self

from airflow_oozie.actions.backend_services import BackendServices
from airflow_oozie.actions.base import Action, ActionContext, Result
from airflow_oozie.actions.replacing.settings import WrittenTarget
from airflow_oozie.core.backend import LOST, Log
from airflow_oozie.errors import SetupError


class CannotWatch(SetupError):
    """The process cannot learn how an external job is doing, and waiting will not change that.

    The message is about the deployment, and holds nothing of the job's own.
    """


@dataclass(frozen=True, kw_only=True)
class ExternalJob:
    """The details from which a backend finds an action's work again, in any process."""

    tag: str
    """The same for every try of one action."""
    user: str | None
    resource_manager: str | None = None
    ssh_host: str | None = None
    submits_to_yarn: bool = False
    id: str | None = None
    """The id that `reserve` or `submit` returned, if that is known."""
    type: str = ""
    """The action's XML tag."""
    name_node: str | None = None
    captures_output: bool = False
    counters_are_read: bool = False
    """Whether a later node may read the counters, which are then worth waiting for."""
    target: WrittenTarget | None = None
    """The target that runs the action, if the settings replace its type."""


class JobControl(Protocol):
    """Submits an action's work, is polled, and cancels: a backend, or a target of `replace`."""

    def outlives_tasks(self, job: ExternalJob) -> bool:
        """Whether the action goes to a cluster that is waited for, and is cheap to poll often."""
        return False

    def reserve(self, action: Action, context: ActionContext, job: ExternalJob) -> str | None:
        """The id under which `submit` will start the work, if it can be known beforehand.

        It is recorded first. So a task that dies inside `submit` is followed by one that polls.
        """
        return None

    def submit(self, action: Action, context: ActionContext, job: ExternalJob) -> Result | str:
        """Gives the result, or the id of work that goes on elsewhere. Raises as `Action.run`."""
        return action.run(context)

    def poll(self, job: ExternalJob, *, log: Log) -> Result | None:
        """Gives the job's result, or None while the work goes on.

        Raises the same errors as `Action.run`, or `OSError` to be asked again. For a reserved id
        that was never submitted, it raises `NotStarted`. For a fault of the process that asks, such
        as a refused login, it raises `CannotWatch`.
        """
        raise SetupError(f"Another backend submitted `{job.id}`, so its end is unknown.", LOST)

    def release(self, job: ExternalJob) -> None:
        """Removes what `poll` needed, once a success has been recorded."""
        return

    def cancel(self, job: ExternalJob, *, log: Log) -> None:
        """Ends the job with that id, or else all with the tag. Raises `SetupError` if unsure."""
        return


class Backend(BackendServices, JobControl, Protocol):
    @classmethod
    def from_settings(cls, connect: Sequence[str]) -> Self:
        """`connect` names more connections, for a sandbox. Raises `SetupError`."""

    def stands_in_for(self, action: Action, context: ActionContext) -> bool:
        """Whether the action will not really run, so that it can do without its files."""
        return False

    def open_target(self, job: ExternalJob) -> JobControl:
        """Gives the target that runs a job whose type the settings replace. Raises `SetupError`."""
        raise SetupError(f"This backend cannot run the target that replaces <{job.type}>.")


def control_of(job: ExternalJob, backend: Backend) -> JobControl:
    """Raises `SetupError`."""
    return backend if job.target is None else backend.open_target(job)
