"""One cluster, as one user reaches it, and what Oozie's server knew of it from its own files."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path

import javaproperties

from airflow_oozie.backends.yarn.client_settings import ClientSettings, is_for_clients
from airflow_oozie.backends.yarn.rest import HistoryServer, ResourceManagers
from airflow_oozie.core.diagnostics import Refusal
from airflow_oozie.core.files.configuration import read_entries, values
from airflow_oozie.core.uri import Uri
from airflow_oozie.errors import SetupError
from airflow_oozie.services.connections import STORAGE_KINDS, Address, Connection, Lookup
from airflow_oozie.storage.webhdfs import NameNodes

# Oozie's default for `spark.configurations.blacklist`: the sharelib has Spark's jars.
_NOT_FOR_SPARK = ("spark.yarn.jar", "spark.yarn.jars")


def launcher_connection(resource_manager: str | None, lookup: Lookup) -> Connection | None:
    """The resource manager's connection, if its type chooses this backend."""
    if resource_manager is None:
        return None
    connection = Address.of_host("yarn", resource_manager).find(lookup)
    return connection if connection and connection.conn_type in ("http", "https") else None


class YarnSite:
    def __init__(
        self, connection: Connection, lookup: Lookup, user: str | None, name_node: str | None
    ) -> None:
        self.connection, self.lookup, self.user = connection, lookup, user
        self.name_node = name_node
        self.extras = connection.extra_dejson
        self.resource_managers = ResourceManagers(connection, user)

    def name_nodes(self, uri: str) -> NameNodes | None:
        """Gives the name nodes that serve a URI, or None for any storage but HDFS."""
        root = Uri.parse(uri).at("/")
        if STORAGE_KINDS.get(root.scheme) != "hdfs":
            return None
        return NameNodes(Address.of_storage(root).require(self.lookup, str(root)), self.user)

    @cached_property
    def client_settings(self) -> dict[str, str]:
        """The client settings in the connection's `hadoop_conf_dir`."""
        folder = self._folder("hadoop_conf_dir")
        return _read(sorted(folder.glob("*-site.xml"))) if folder else {}

    @cached_property
    def settings(self) -> Mapping[str, str]:
        """Gives all the Hadoop settings that a client of this cluster would know."""
        defaults = {name: value for name, (value, is_sites) in self._pages.items() if not is_sites}
        known = defaults | self.own_settings
        return ClientSettings(known, withheld=self._pages.keys() - known.keys())

    @cached_property
    def own_settings(self) -> dict[str, str]:
        """The settings that the site has made for its clients, without Hadoop's defaults."""
        return self.client_settings or {
            name: value
            for name, (value, is_sites) in self._pages.items()
            if is_sites and is_for_clients(name, value)
        }

    @cached_property
    def _pages(self) -> dict[str, tuple[str, bool]]:
        if self.client_settings:
            return {}
        self.resource_managers.applications("oozie-none")
        pages = self.resource_managers.configuration()
        if pages is None:
            raise SetupError(
                f"{self.resource_managers.servers[0]} does not show its /conf page. Copy the "
                "cluster's client configuration to Airflow's machines, and name that folder in the "
                f"extra `hadoop_conf_dir` of the connection `{self.connection.conn_id}`."
            )
        if name_nodes := self.name_nodes(self.name_node or ""):
            name_nodes.call("GET", "/", {"op": "GETFILESTATUS"})
            for name, entry in (name_nodes.configuration() or {}).items():
                if name.startswith("dfs.") and entry[1]:
                    pages[name] = entry
        return pages

    @property
    def is_secure(self) -> bool:
        return self.settings.get("hadoop.security.authentication", "").lower() == "kerberos"

    def address(
        self, name: str, port: int, host_setting: str = "yarn.resourcemanager.hostname"
    ) -> tuple[str, int]:
        """A setting's host and port. A service that listens everywhere is beside YARN."""
        found = Address.of_host("", self.settings.get(name, ""))
        named = (self.settings.get(n, "") for n in (host_setting, "yarn.resourcemanager.hostname"))
        for host in (found.host, *named):
            if host not in ("", "0.0.0.0") and "$" not in host:
                return host, found.port or port
        return Address.of_host("", self.resource_managers.servers[0]).host, found.port or port

    def history_server(self) -> HistoryServer:
        if url := self.extras.get("history_url"):
            return HistoryServer(self.connection, self.user, url)
        if self.connection.password:
            raise SetupError(
                f"The connection `{self.connection.conn_id}` goes through a gateway. Give it the "
                "extra `history_url`, for MapReduce's history server."
            )
        if self.settings.get("mapreduce.jobhistory.http.policy") == "HTTPS_ONLY":
            url = "https://{}:{}".format(
                *self.address("mapreduce.jobhistory.webapp.https.address", 19890)
            )
        else:
            url = "http://{}:{}".format(*self.address("mapreduce.jobhistory.webapp.address", 19888))
        return HistoryServer(self.connection, self.user, url)

    def action_defaults(self, action_type: str) -> dict[str, str]:
        """Reads an action type's default configuration from a copy of Oozie's `action-conf`.

        The files are read in the order of `HadoopAccessorService`.
        """
        folder = self._folder("action_conf_dir")
        return _read(
            file
            for name in ("default", action_type)
            if folder
            for file in (*sorted(folder.glob(f"{name}/*")), folder / f"{name}.xml")
            if file.suffix in (".xml", ".properties") and file.is_file()
        )

    def spark_defaults(self, extra: str) -> str:
        """The `spark-defaults.conf` in the folder that this extra of the connection names."""
        folder = self._folder(extra)
        found = _read([folder / "spark-defaults.conf"]) if folder else {}
        kept = {name: value for name, value in found.items() if name not in _NOT_FOR_SPARK}
        return javaproperties.dumps(kept, timestamp=False)

    def _folder(self, extra: str) -> Path | None:
        if not (given := self.extras.get(extra)):
            return None
        if not Path(given).is_dir():
            name = self.connection.conn_id
            raise SetupError(f"{given}, the `{extra}` of the connection `{name}`, is no folder.")
        return Path(given)


def _read(files: Iterable[Path]) -> dict[str, str]:
    try:
        layers: list[Mapping[str, str]] = [values(read_entries(file)) for file in files]
    except Refusal as refusal:
        raise SetupError(str(refusal)) from refusal
    return {name: value for layer in layers for name, value in layer.items()}
