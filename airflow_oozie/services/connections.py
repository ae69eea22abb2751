"""The one mapping from an address in an application to an Airflow connection."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from airflow_oozie.core.uri import Uri
from airflow_oozie.errors import SetupError

if TYPE_CHECKING:
    from airflow.sdk import Connection as Connection
else:
    Connection = object  # Importing Airflow writes to its home, which no command may do unasked.

Lookup = Callable[[str], Connection | None]

STORAGE_KINDS = {
    **dict.fromkeys(("hdfs", "webhdfs", "swebhdfs"), "hdfs"),
    **dict.fromkeys(("wasb", "wasbs", "abfs", "abfss"), "azure"),
    **dict.fromkeys(("s3", "s3a", "s3n"), "s3"),
    "gs": "gs",
}
_CONNECTION_TYPES = {
    "hdfs": "http",
    "azure": "wasb",
    "s3": "aws",
    "gs": "google_cloud_platform",
    "yarn": "http",
    "hive": "hive_cli",
    "hcat": "hive_metastore",
    "ssh": "ssh",
    "smtp": "smtp",
    "http": "http",
    "db": "mysql, postgres, mssql, oracle or sqlite",
}


@dataclass(frozen=True)
class Address:
    kind: str
    host: str = ""
    port: int | None = None
    database: str = ""

    @classmethod
    def of_host(cls, kind: str, text: str) -> "Address":
        """Makes an address from `host`, `user@host:port` or a URL."""
        authority = text.split("://")[-1].split("/")[0].rpartition("@")[2]
        match = re.fullmatch(r"(.*?)(?::([0-9]+))?", authority, re.DOTALL)
        assert match
        return cls(kind, match[1], int(match[2]) if match[2] else None)

    @classmethod
    def of_storage(cls, uri: Uri) -> "Address":
        if uri.scheme not in STORAGE_KINDS:
            schemes = ", ".join([*STORAGE_KINDS, "file"])
            raise SetupError(f"There is no storage for `{uri}`. The schemes are {schemes}.")
        address = cls.of_host(STORAGE_KINDS[uri.scheme], uri.authority)
        return cls("azure", address.host.split(".")[0]) if address.kind == "azure" else address

    @property
    def authority(self) -> str:
        return self.host + (f":{self.port}" if self.port else "")

    @property
    def connection_id(self) -> str:
        """The id to suggest."""
        return self._id(self.database)

    @property
    def connection_type(self) -> str:
        return _CONNECTION_TYPES[self.kind]

    @property
    def connection_ids(self) -> list[str]:
        """The ids that serve it, the most exact first."""
        port = str(self.port or "")
        ids = [self._id(port, self.database), self.connection_id, self._id(port), self._id()]
        return list(dict.fromkeys(ids))

    def _id(self, *details: str) -> str:
        words = [re.sub(r"\W+", "_", word.lower()).strip("_") for word in (self.host, *details)]
        return f"oozie_{self.kind}_{'__'.join(filter(None, words))}".rstrip("_")

    def find(self, lookup: Lookup) -> Connection | None:
        return next(filter(None, map(lookup, self.connection_ids)), None)

    def require(self, lookup: Lookup, what: str) -> Connection:
        if connection := self.find(lookup):
            return connection
        raise self.unmapped(what)

    def unmapped(self, what: str) -> SetupError:
        return SetupError(
            f"No Airflow connection says how to reach {what}. Create the connection "
            f"`{self.connection_id}`, of type {self.connection_type}."
        )


def from_airflow(connection_id: str) -> Connection | None:
    """Raises `SetupError` or `SecretsOutage`."""
    from airflow_oozie.state.airflow import secret_backends

    return secret_backends.connection(connection_id)


def from_environment(connection_id: str) -> Connection | None:
    """Gives a connection only if an `AIRFLOW_CONN_` variable defines it.

    Airflow's home is thus left alone.
    """
    defined = f"AIRFLOW_CONN_{connection_id.upper()}" in os.environ
    return from_airflow(connection_id) if defined else None


def missing_extra(extra: str, purpose: str) -> SetupError:
    return SetupError(f"{purpose} needs the `{extra}` extra: install `airflow-oozie[{extra}]`.")
