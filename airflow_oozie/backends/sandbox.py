"""One local folder that stands for a cluster."""

import logging
from collections.abc import Mapping, Sequence
from email.message import EmailMessage
from pathlib import Path
from typing import Literal, Self

from airflow_oozie.backends.clients.programs import ProgramRunner
from airflow_oozie.backends.engines.local import HADOOP_CONFIGURATION, local_runner
from airflow_oozie.backends.engines.sandbox_programs import SandboxPrograms
from airflow_oozie.backends.engines.storage import EngineStorage
from airflow_oozie.backends.machines.ssh_hosts import SshRunner, ssh_host
from airflow_oozie.backends.named_connections import NamedConnections, not_named
from airflow_oozie.backends.targets import open_target
from airflow_oozie.core.backend import Log, Runner, Storage, Target
from airflow_oozie.core.uri import Uri
from airflow_oozie.services import databases, mail, webhooks
from airflow_oozie.services.connections import Address, from_airflow
from airflow_oozie.services.hcatalog import partition_exists
from airflow_oozie.services.options import folder_option, option
from airflow_oozie.sqoop.databases.base import SqoopDatabase
from airflow_oozie.sqoop.jdbc import Login
from airflow_oozie.storage import open_file_system
from airflow_oozie.storage.base import FileSystem
from airflow_oozie.storage.local import STATE_FOLDER, Disk, SandboxFolder
from airflow_oozie.storage.router import HadoopStorage
from airflow_oozie.workflow.backend import Backend, ExternalJob, JobControl


class Sandbox(Backend):
    """Contacts only what the connections that are named for it lead to."""

    is_sandbox = True

    def __init__(self, root: Path, named: NamedConnections | None = None) -> None:
        self.root = root.resolve()
        self.mail_folder = self.root / STATE_FOLDER / "mail"
        self._lookup = named or NamedConnections()

    @classmethod
    def from_settings(cls, connect: Sequence[str]) -> Self:
        ids = [*option("sandbox_connections").split(","), *connect]
        named = NamedConnections(ids, from_airflow)
        for line in named.targets():
            logging.getLogger(__name__).warning("%s", line)
        return cls(folder_option("sandbox"), named)

    def storage(
        self,
        *,
        user: str | None,
        default_fs: str | None,
        configuration: Mapping[str, str] | None = None,
    ) -> Storage:
        # An application's own folder is local here, but `/x` must never mean the real disk.
        if Uri.parse(default_fs or "").scheme in ("", "file"):
            default_fs = "hdfs://sandbox"
        return HadoopStorage(self._file_system, user, default_fs, configuration)

    def _file_system(self, root: Uri, user: str | None) -> FileSystem:
        if root.scheme == "file":
            return Disk(writable=self.root)
        if connection := Address.of_storage(root).find(self._lookup):
            return open_file_system(root, connection, user)
        return SandboxFolder(self.root)

    def hadoop_configuration(self, address: str) -> Mapping[str, str]:
        return HADOOP_CONFIGURATION

    def partition_exists(self, uri: str) -> bool:
        return partition_exists(uri, self._lookup, not_named)

    def runner(self, target: Target) -> Runner:
        if target.ssh_host is not None:
            address = Address.of_host("ssh", target.ssh_host)
            if not address.find(self._lookup):
                raise not_named(address, f"the SSH host {address.host}")
            return SshRunner(ssh_host(target.ssh_host, target.user, self._lookup))
        files = EngineStorage(self.root, self._lookup, stands_in=True)
        storage = self.storage(user=target.user, default_fs=target.name_node)
        runner = local_runner(files, target, storage, {"OOZIE_SANDBOX": str(self.root)})
        return SandboxPrograms(runner, files) if isinstance(runner, ProgramRunner) else runner

    def open_target(self, job: ExternalJob) -> JobControl:
        return open_target(job, self, self._lookup)

    def cancel(self, job: ExternalJob, *, log: Log) -> None:
        """Local engines end with their task, so only a mapped SSH host can hold any."""
        if job.user and job.ssh_host and Address.of_host("ssh", job.ssh_host).find(self._lookup):
            ssh_host(job.ssh_host, job.user, self._lookup).end_processes(job.tag)

    def send_mail(self, message: EmailMessage, *, site: Mapping[str, str], log: Log) -> None:
        if connection := Address("smtp").find(self._lookup):
            mail.send(message, connection, site, log)
        else:
            mail.save(message, self.mail_folder, site, log)

    def notify(self, url: str, *, proxy: str | None, log: Log) -> None:
        webhooks.call(url, proxy, self._lookup, log, mapped_only=True)

    def database(self, login: Login, *, log: Log) -> SqoopDatabase:
        mapped = databases.mapped(login, self._lookup, log)
        return mapped or databases.stand_in(login, self.root / STATE_FOLDER / "databases", log)

    def sqoop_policy(self, resource_manager: str | None) -> Literal["never"]:
        """A real Sqoop would contact whatever hosts the command names."""
        return "never"
