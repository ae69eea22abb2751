"""The steps that every target takes before an action's work begins."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Generic, TypeVar

from airflow_oozie.actions.base import Action, ActionContext
from airflow_oozie.actions.launch.action import LaunchedAction
from airflow_oozie.actions.replacing.settings import SparkSettings, TargetSettings
from airflow_oozie.actions.replacing.spark_job import SparkJob
from airflow_oozie.actions.replacing.unhonoured import (
    Unhonoured,
    unhonoured,
    unhonoured_spark_names,
)
from airflow_oozie.actions.spark import Spark
from airflow_oozie.backends.machines.processes import working_folder
from airflow_oozie.errors import SetupError
from airflow_oozie.services.connections import Connection, Lookup
from airflow_oozie.workflow.backend import Backend, ExternalJob, JobControl

Settings = TypeVar("Settings", bound=TargetSettings)


class ReplacingTarget(JobControl, Generic[Settings]):
    """The base class of a service that runs the actions of a type that the settings replace.

    The work is done inside `submit` and ends with it, unless a subclass says otherwise.
    """

    def __init__(self, settings: Settings, backend: Backend, lookup: Lookup) -> None:
        self.settings = settings
        self.backend = backend
        self.lookup = lookup

    def reserve(self, action: Action, context: ActionContext, job: ExternalJob) -> str | None:
        """Loading could not see what an expression, or a file in storage, gives the action."""
        found = unhonoured(self.settings, action, has_credentials=bool(context.credentials))
        self.refuse(found, action)
        return None

    def refuse(self, options: Iterable[Unhonoured], action: Action) -> None:
        if first := next(iter(options), None):
            raise SetupError(f"{first.message(self.settings)}. {first.fix(action.tag)}")

    def connection(self, conn_id: str) -> Connection:
        """Gives an Airflow connection, or raises `SetupError` if it is absent.

        Some hooks would go on with a default host instead.
        """
        if found := self.lookup(conn_id):
            return found
        advice = "Create it."
        if self.backend.is_sandbox:
            advice = f"In the sandbox, name it with `--connect {conn_id}`."
        raise SetupError(
            f"The target `{self.settings.name}` needs the connection `{conn_id}`. {advice}"
        )

    @contextmanager
    def staged(self, action: Action, context: ActionContext, *scripts: str) -> Iterator[Path]:
        """A working folder with the action's files, as its container had them."""
        with working_folder() as folder:
            if isinstance(action, LaunchedAction):
                action.check_configuration()
                action.stage(context, folder, *scripts)
            yield folder

    def spark_job(self, action: Spark, context: ActionContext, folder: Path) -> SparkJob:
        assert isinstance(self.settings, SparkSettings)
        job = SparkJob.of(action, context, folder, self.settings)
        # A properties file among the action's files may have added some.
        added = sorted(job.settings.keys() - self.settings.conf.keys())
        self.refuse(unhonoured_spark_names(self.settings, added), action)
        for entry in job.files.get("--files", ()):
            if (folder / entry).is_dir():
                raise SetupError(f"Only YARN can give a job the folder `{entry}`. Pack it.")
        return job
