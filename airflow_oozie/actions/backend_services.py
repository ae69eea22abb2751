"""The services that a running action may ask of its backend."""

from collections.abc import Mapping
from email.message import EmailMessage
from typing import Literal, Protocol

from airflow_oozie.core.backend import Log, Runner, Storage, Target
from airflow_oozie.sqoop.databases.base import SqoopDatabase
from airflow_oozie.sqoop.jdbc import Login


class BackendServices(Protocol):
    @property
    def is_sandbox(self) -> bool: ...

    def storage(
        self,
        *,
        user: str | None,
        default_fs: str | None,
        configuration: Mapping[str, str] | None = None,
    ) -> Storage:
        """`configuration` is an action's, which may set the umask."""

    def hadoop_configuration(self, address: str) -> Mapping[str, str]:
        """The client settings for a name node or resource manager, for `hadoop:conf`."""

    def partition_exists(self, uri: str) -> bool:
        """Asks the Hive metastore that an `hcat://` URI names."""

    def runner(self, target: Target) -> Runner:
        """Raises `SetupError` if the engine is lacking, before the action has changed anything."""

    def send_mail(self, message: EmailMessage, *, site: Mapping[str, str], log: Log) -> None:
        """Sends to every To, Cc and Bcc, from the site's address. Raises `OSError` if any fails."""

    def notify(self, url: str, *, proxy: str | None, log: Log) -> None:
        """Requests a notification URL, and logs what came of it."""

    def database(self, login: Login, *, log: Log) -> SqoopDatabase:
        """Gives the database that a JDBC URL stands for, not yet connected."""

    def sqoop_policy(self, resource_manager: str | None) -> Literal["never", "fallback", "always"]:
        """When a command goes to a real `sqoop`."""
