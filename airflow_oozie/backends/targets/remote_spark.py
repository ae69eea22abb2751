"""A Spark job that a service runs while its task is deferred.

Each try gets a ticket, which is recorded before anything is sent and becomes a part of the job's
name. So a task that follows a lost one finds the job, and does not submit it again. The job's id is
the ticket, and then `ticket/the service's own id` once the service has answered.
"""

import time
import uuid
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

from airflow_oozie.actions.base import Action, ActionContext, Result
from airflow_oozie.actions.launch.action import failure
from airflow_oozie.actions.launch.files import upload
from airflow_oozie.actions.replacing.settings import RemoteSparkSettings
from airflow_oozie.actions.replacing.spark_job import SparkJob
from airflow_oozie.actions.spark import Spark
from airflow_oozie.backends.targets.base import ReplacingTarget
from airflow_oozie.core.backend import LOST, Log, Storage
from airflow_oozie.core.uri import Uri
from airflow_oozie.errors import NotStarted, Outage, SetupError
from airflow_oozie.workflow.backend import ExternalJob

RemoteSettings = TypeVar("RemoteSettings", bound=RemoteSparkSettings)
_SENT = "sent"
"""A file that is written just before the request, since a service forgets its old jobs."""
_SECONDS_TO_END = 300


@dataclass(frozen=True)
class RemoteRun:
    id: str
    name: str
    state: Literal["running", "succeeded", "failed"]
    detail: str
    """The state in the service's own words."""

    @property
    def ticket(self) -> str:
        return self.name.rpartition(" ")[2]


class RemoteSparkTarget(ReplacingTarget[RemoteSettings]):
    """The abstract methods raise `Outage` if the service gives no answer, else `SetupError`."""

    @abstractmethod
    def check_service(self) -> None: ...

    @abstractmethod
    def start(self, job: SparkJob, ticket: str) -> str:
        """Submits the job under a name that ends with a space and the ticket. Gives its id."""

    @abstractmethod
    def get(self, run_id: str) -> RemoteRun | None: ...

    @abstractmethod
    def runs(self, *, only_running: bool) -> Iterator[RemoteRun]: ...

    @abstractmethod
    def stop(self, run: RemoteRun) -> None: ...

    def examine_ended(self, run: RemoteRun, log: Log) -> None:
        """Logs what the service kept of a job. Raises `SetupError` if its end is in doubt."""

    def outlives_tasks(self, job: ExternalJob) -> bool:
        return True

    def reserve(self, action: Action, context: ActionContext, job: ExternalJob) -> str:
        super().reserve(action, context, job)
        self.connection(self.settings.conn_id)
        self.check_service()
        return f"{job.tag}-{uuid.uuid4().hex[:12]}"

    def submit(self, action: Action, context: ActionContext, job: ExternalJob) -> str:
        assert isinstance(action, Spark) and job.id
        with self.staged(action, context) as folder:
            spark_job = self._uploaded(
                self.spark_job(action, context, folder), folder, context, job
            )
        action.run_prepare(context)
        context.stop.check()
        try:
            with self._storage(job).create(f"{self._folder(job)}/{_SENT}"):
                pass
        except OSError as error:
            raise self._unwritable(error) from error
        try:
            run_id = self.start(spark_job, job.id)
        except Outage as error:
            context.log(f"{error} The job may have been accepted, and is looked for.")
            return job.id
        context.log(f"`{self.settings.name}` runs {spark_job.program} as its job {run_id}.")
        return f"{job.id}/{run_id}"

    def poll(self, job: ExternalJob, *, log: Log) -> Result | None:
        if self.lookup(self.settings.conn_id) is None:
            # It may be just being replaced, and the job is still there.
            raise Outage(f"The connection `{self.settings.conn_id}` is absent.")
        run = self._find(job)
        if run is None:
            is_answered = "/" in (job.id or "")
            if not is_answered and not self._storage(job).status(f"{self._folder(job)}/{_SENT}"):
                raise NotStarted("Its task was lost before the job was submitted.")
            name = self.settings.name
            raise SetupError(f"`{name}` does not know `{job.id}`, so its end is unknown.", LOST)
        if run.state == "running":
            return None
        self.examine_ended(run, log)
        if run.state == "failed":
            raise failure("JA018", f"The Spark job {run.id} ended as {run.detail}", job.id or "-")
        return Result(external_id=job.id or "-", external_status="SUCCEEDED")

    def release(self, job: ExternalJob) -> None:
        self._storage(job).delete(self._folder(job))

    def cancel(self, job: ExternalJob, *, log: Log) -> None:
        if job.id is None and self.lookup(self.settings.conn_id) is None:
            # An earlier try that had submitted anything would have left its id.
            return
        self.connection(self.settings.conn_id)
        if job.id:
            found = [run for run in [self._find(job)] if run]
        else:
            found = [run for run in self.runs(only_running=True) if run.ticket.startswith(job.tag)]
        for run in (run for run in found if run.state == "running"):
            log(f"Cancelling the job {run.id} of `{self.settings.name}`.")
            self.stop(run)
            self._await_end(run)
        if job.id:
            self.release(job)

    def _await_end(self, run: RemoteRun) -> None:
        deadline = time.monotonic() + _SECONDS_TO_END
        while (now := self.get(run.id)) and now.state == "running":
            if time.monotonic() > deadline:
                raise SetupError(f"The job {run.id} was cancelled, but is still {now.detail}.")
            time.sleep(1)

    def _find(self, job: ExternalJob) -> RemoteRun | None:
        """A Livy that has restarted gives old ids to new jobs, so the name is checked too."""
        ticket, _, run_id = (job.id or "").partition("/")
        runs = [self.get(run_id)] if run_id else self.runs(only_running=False)
        return next((run for run in runs if run and run.ticket == ticket), None)

    def _uploaded(
        self, spark_job: SparkJob, folder: Path, context: ActionContext, job: ExternalJob
    ) -> SparkJob:
        uris: dict[str, str] = {}

        def move(path: str) -> str:
            if Uri.parse(path).scheme or path.startswith("/"):
                return path
            if (
                not (folder / path).exists()
                or folder.resolve() not in (folder / path).resolve().parents
            ):
                raise failure("JA018", f"File {path} does not exist")
            if path not in uris:
                uris[path] = f"{self._folder(job)}/{len(uris)}/{Path(path).name}"
                upload(self._storage(job), folder / path, uris[path], context.stop)
            return uris[path]

        try:
            return spark_job.moved(move)
        except OSError as error:
            raise self._unwritable(error) from error

    def _unwritable(self, error: OSError) -> SetupError:
        return SetupError(f"The folder {self.settings.staging} could not be written: {error}")

    def _folder(self, job: ExternalJob) -> str:
        assert job.id
        return f"{self.settings.staging.rstrip('/')}/{job.id.partition('/')[0]}"

    def _storage(self, job: ExternalJob) -> Storage:
        return self.backend.storage(user=job.user, default_fs=None)
