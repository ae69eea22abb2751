"""Production: every address is reached through its connection, or not at all.

The type of a resource manager's connection chooses between Oozie's launcher and the clients.
"""

import dataclasses
from collections.abc import Mapping, Sequence
from email.message import EmailMessage
from typing import Literal, Self

from airflow_oozie.actions.base import Action, ActionContext, Result
from airflow_oozie.actions.launch.action import LaunchedAction
from airflow_oozie.actions.sqoop import Sqoop
from airflow_oozie.backends.clients import yarn
from airflow_oozie.backends.clients.gateway import Gateway
from airflow_oozie.backends.clients.programs import ClusterProgramRunner
from airflow_oozie.backends.clients.runner import ClientRunner
from airflow_oozie.backends.machines.ssh_hosts import SshRunner, ssh_host
from airflow_oozie.backends.sqoop_choice import prefers_cluster
from airflow_oozie.backends.targets import open_target
from airflow_oozie.backends.yarn.launcher import YarnLauncher
from airflow_oozie.backends.yarn.site import YarnSite, launcher_connection
from airflow_oozie.core.backend import Log, Runner, Storage, Target
from airflow_oozie.core.uri import Uri
from airflow_oozie.errors import NoClients, Outage, SetupError
from airflow_oozie.services import databases, mail, webhooks
from airflow_oozie.services.connections import Address, Lookup, from_airflow
from airflow_oozie.services.hcatalog import partition_exists
from airflow_oozie.services.options import option
from airflow_oozie.sqoop.databases.base import SqoopDatabase
from airflow_oozie.sqoop.jdbc import Login
from airflow_oozie.storage import open_file_system
from airflow_oozie.storage.base import FileSystem
from airflow_oozie.storage.local import Disk
from airflow_oozie.storage.router import HadoopStorage
from airflow_oozie.workflow.backend import Backend, ExternalJob, JobControl


class Cluster(Backend):
    is_sandbox = False

    def __init__(self, lookup: Lookup) -> None:
        self._lookup = lookup

    @classmethod
    def from_settings(cls, connect: Sequence[str]) -> Self:
        return cls(from_airflow)

    def storage(
        self,
        *,
        user: str | None,
        default_fs: str | None,
        configuration: Mapping[str, str] | None = None,
    ) -> Storage:
        return HadoopStorage(self._file_system, user, default_fs, configuration)

    def _file_system(self, root: Uri, user: str | None) -> FileSystem:
        if root.scheme == "file":
            return Disk()
        connection = Address.of_storage(root).require(self._lookup, str(root))
        return open_file_system(root, connection, user)

    def hadoop_configuration(self, address: str) -> Mapping[str, str]:
        if connection := launcher_connection(address, self._lookup):
            return YarnSite(connection, self._lookup, None, None).settings
        return Gateway.serving(address, self._lookup).hadoop_configuration()

    def partition_exists(self, uri: str) -> bool:
        return partition_exists(uri, self._lookup)

    def runner(self, target: Target) -> Runner:
        if target.ssh_host is not None:
            return SshRunner(ssh_host(target.ssh_host, target.user, self._lookup))
        if connection := launcher_connection(target.resource_manager, self._lookup):
            raise NoClients(
                "Oozie's launcher cannot run this action, so it needs the cluster's clients. The "
                f"connection `{connection.conn_id}` is of type http, and names none."
            )
        gateway = Gateway.serving(target.resource_manager, self._lookup).for_job(target)
        if target.engine is None:
            return ClusterProgramRunner(target, gateway)
        return ClientRunner(target, gateway, self._lookup)

    def open_target(self, job: ExternalJob) -> JobControl:
        return open_target(job, self, self._lookup)

    def outlives_tasks(self, job: ExternalJob) -> bool:
        return launcher_connection(job.resource_manager, self._lookup) is not None

    def reserve(self, action: Action, context: ActionContext, job: ExternalJob) -> str | None:
        if (
            isinstance(action, LaunchedAction)
            and self.outlives_tasks(job)
            and action.launcher_main(context)
            and (
                not action.runs_without_cluster(context) or self.prefers_its_sqoop(action, context)
            )
        ):
            return self._launcher(job).reserve(context)
        return None

    def prefers_its_sqoop(self, action: Action, context: ActionContext) -> bool:
        return isinstance(action, Sqoop) and prefers_cluster(action, context, self._lookup)

    def submit(self, action: Action, context: ActionContext, job: ExternalJob) -> Result | str:
        if not isinstance(action, LaunchedAction):
            return action.run(context)
        if job.id is None:
            try:
                return action.run(context)
            except NoClients:
                # The built-in Sqoop finds some of what it lacks only in the table or the files.
                if action.launcher_main(context) is None:
                    raise
            job = dataclasses.replace(job, id=self._launcher(job).reserve(context))
        return self._launcher(job).submit(action, context)

    def poll(self, job: ExternalJob, *, log: Log) -> Result | None:
        return self._launcher(job).poll(log) if _is_launch(job) else super().poll(job, log=log)

    def release(self, job: ExternalJob) -> None:
        if _is_launch(job):
            self._launcher(job).release()

    def _launcher(self, job: ExternalJob) -> YarnLauncher:
        def site() -> YarnSite:
            connection = launcher_connection(job.resource_manager, self._lookup)
            if connection is None:
                # It may be just being replaced, and the job is still there.
                raise Outage(f"{job.resource_manager} no longer has a connection of type http")
            return YarnSite(connection, self._lookup, job.user, job.name_node)

        return YarnLauncher(job, site, self.storage(user=job.user, default_fs=job.name_node))

    def cancel(self, job: ExternalJob, *, log: Log) -> None:
        if _is_launch(job) or (job.id is None and job.user and self.outlives_tasks(job)):
            self._launcher(job).cancel(log)
        elif job.user and job.ssh_host is not None:
            ssh_host(job.ssh_host, job.user, self._lookup).end_processes(job.tag)
        elif job.user and job.resource_manager is not None and not self.outlives_tasks(job):
            gateway = Gateway.serving(job.resource_manager, self._lookup)
            gateway.machine.end_processes(job.tag)
            yarn.end_applications(gateway, job, log)

    def send_mail(self, message: EmailMessage, *, site: Mapping[str, str], log: Log) -> None:
        address = Address("smtp")
        connection = address.find(self._lookup)
        if connection is None and not mail.site_names_a_server(site):
            connection = self._lookup("smtp_default")
            if connection is None:
                raise address.unmapped("a mail server")
        mail.send(message, connection, site, log)

    def notify(self, url: str, *, proxy: str | None, log: Log) -> None:
        webhooks.call(url, proxy, self._lookup, log, mapped_only=False)

    def database(self, login: Login, *, log: Log) -> SqoopDatabase:
        return databases.mapped(login, self._lookup, log) or databases.direct(login, log)

    def sqoop_policy(self, resource_manager: str | None) -> Literal["never", "fallback", "always"]:
        match option("sqoop"):
            case "never":
                return "never"
            case "" | "fallback":
                return "fallback"
            case "always":
                return "always"
        raise SetupError("`[oozie] sqoop` must be `never`, `fallback` or `always`.")


def _is_launch(job: ExternalJob) -> bool:
    return job.name_node is not None and (job.id or "").startswith("application_")
