"""The checks of `doctor`: the connections and engines that applications need."""

import json
import shlex
import socket
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from airflow_oozie.actions.hive import HIVE
from airflow_oozie.actions.replacing.settings import ConnectedSettings
from airflow_oozie.backends.clients import yarn
from airflow_oozie.backends.clients.gateway import Gateway
from airflow_oozie.backends.clients.hive_servers import HiveServer
from airflow_oozie.backends.cluster import Cluster
from airflow_oozie.backends.machines.edge import Edge
from airflow_oozie.backends.machines.worker import Worker
from airflow_oozie.backends.yarn.rest import ResourceManagers
from airflow_oozie.backends.yarn.site import YarnSite, launcher_connection
from airflow_oozie.converter.compile import Application
from airflow_oozie.core.backend import Target
from airflow_oozie.core.finding import Finding, State
from airflow_oozie.errors import SetupError
from airflow_oozie.migration.inventory import addresses, datasets, targets
from airflow_oozie.migration.launch_needs import Launched, examine_launches, launched_actions
from airflow_oozie.migration.notifiers import examine_notifiers
from airflow_oozie.migration.stored_files import absent_files
from airflow_oozie.migration.variables import examine_variables
from airflow_oozie.services.connections import Address, Connection, Lookup
from airflow_oozie.services.options import option
from airflow_oozie.storage.azure import service_client
from airflow_oozie.storage.webhdfs import NameNodes

Ask = Callable[[Address, Lookup], Finding]
"""Stands for `examine_address`, for a caller that remembers its answers."""

_PORTS = {"hive": 10000, "hcat": 9083, "smtp": 25, "db": 3306}
_DATABASE_PORTS = {"postgres": 5432, "odbc": 1433, "mssql": 1433, "oracle": 1521, "mysql": 3306}
_TEMPLATES: dict[str, dict[str, object]] = {
    "hdfs": {"port": 9870},
    "yarn": {"port": 8088},
    "ssh": {"extra": {"key_file": "KEY_FILE", "host_key": "HOST_KEY"}},
    "azure": {"login": "ACCOUNT", "password": "KEY", "host": None},
    "s3": {"host": None},
    "gs": {"host": None},
    "smtp": {"host": "HOST", "port": 587},
    "db": {"login": "USER", "password": "PASSWORD"},
}


def examine_all(
    applications: Sequence[Application],
    lookup: Lookup,
    *,
    launch: bool = False,
    ask: Ask | None = None,
) -> Iterator[Finding]:
    """Checks everything that the jobs need of the machine that this runs on."""
    embedded = bool(option("embedded"))
    yield from examine(applications, lookup, embedded=embedded, launch=launch, ask=ask)
    yield from examine_variables(applications)
    yield from examine_notifiers(applications, lookup)


def examine(
    applications: Iterable[Application],
    lookup: Lookup,
    *,
    embedded: bool = False,
    launch: bool = False,
    ask: Ask | None = None,
) -> Iterator[Finding]:
    """Contacts only the clusters that connections name. Only `launch` changes anything there."""
    needed: dict[Address, None] = {}
    engines: dict[tuple[str, str], None] = {}
    launches: list[Launched] = []
    absent: dict[Finding, None] = {}
    chosen: dict[tuple[str, str], None] = {}
    for application in applications:
        connected = (one for one in targets(application) if isinstance(one, ConnectedSettings))
        chosen.update(dict.fromkeys((one.name, one.conn_id) for one in connected))
        own = list(launched_actions(application, lookup))
        named = addresses(application) - _launchers_metastores(application, own)
        needed.update(dict.fromkeys(named))
        absent.update(dict.fromkeys(absent_files(application, Cluster(lookup))))
        launches += own
        workflows = application.job.workflows if application.job else ()
        if any(a.tag == "git" for workflow in workflows for a in workflow.actions.values()):
            engines["git", ""] = None
    for launched in launches:
        if embedded or not launcher_connection(launched.manager, lookup):
            engines.update(dict.fromkeys(_engines(launched)))
    for address in distinct(needed):
        if embedded and address.kind == "yarn":
            continue
        if not embedded and any(one.database_left_to_cluster == address for one in launches):
            detail = "It has no connection, so the cluster's Sqoop reaches it with the job's login."
            yield Finding(
                "db", f"{address.authority}/{address.database}", None, "unchecked", detail
            )
        else:
            yield (ask or examine_address)(address, lookup)
    yield from absent
    for name, conn_id in chosen:
        if lookup(conn_id):
            detail = "The connection exists, and was not tried."
            yield Finding("target", name, conn_id, "unchecked", detail)
        else:
            fix = _add_command(conn_id, {"conn_type": "TYPE", "host": "HOST"})
            yield Finding("target", name, None, "gap", f"There is no connection `{conn_id}`.", fix)
    for client, manager in sorted(engines):
        if not embedded or client == "git":
            yield _engine(client, manager, lookup, [c for c, m in engines if m == manager])
        elif client != "yarn":
            detail = "It is embedded, and is downloaded when an action first needs it."
            yield Finding("engine", f"{client} for {manager}", None, "unchecked", detail)
    if not embedded:
        yield from examine_launches(launches, lookup, start=launch)


def _launchers_metastores(application: Application, launches: Iterable[Launched]) -> set[Address]:
    """The metastores that only `<prepare>` names. The launcher reaches them with no connection."""

    def metastores(uris: Iterable[str]) -> set[Address]:
        return {Address.of_host("hcat", uri) for uri in uris if uri.startswith("hcat://")}

    paths = (command.path for launch in launches for command in launch.action.prepare)
    return metastores(paths) - metastores(datasets(application).inputs)


def _engines(launch: Launched) -> Iterator[tuple[str, str]]:
    engine = launch.action.engine
    if engine and launch.needs_cluster:
        yield engine.program, launch.manager
        if engine.submits_to_yarn:
            yield "yarn", launch.manager


def distinct(addresses: Collection[Address]) -> list[Address]:
    """A name node is often written both with its port and without."""
    with_port = {(address.kind, address.host) for address in addresses if address.port}
    kept = (one for one in addresses if one.port or (one.kind, one.host) not in with_port)
    return sorted(kept, key=lambda address: address.connection_ids)


def examine_address(address: Address, lookup: Lookup) -> Finding:
    name = address.authority + (f"/{address.database}" if address.database else "")
    connection = address.find(lookup)
    if address.kind == "smtp":
        name, connection = "mail", connection or lookup("smtp_default")
    found = partial(Finding, address.kind, name)
    if connection is None:
        fix = _adding(address)
        return found(None, "gap", "No connection says how to reach it.", fix)
    try:
        return found(connection.conn_id, *_ask(address, connection, lookup))
    except Exception as error:  # noqa: BLE001 (each provider raises errors of its own)
        detail = str(error) or type(error).__name__
        if connection.password:
            detail = detail.replace(connection.password, "***")
        return found(connection.conn_id, "gap", detail, _repair(connection, address, detail))


def _ask(address: Address, connection: Connection, lookup: Lookup) -> tuple[State, str]:
    if address.kind == "hive" and connection.extra_dejson.get("embedded"):
        return "unchecked", "The embedded Hive replaces it."
    if address.kind == "yarn" and launcher_connection(address.authority, lookup):
        site = YarnSite(connection, lookup, None, None)
        site.resource_managers.queues()
        return "ok", f"It answers, and has {len(site.settings)} settings for the launcher."
    if address.kind == "yarn":
        gateway = Gateway.serving(address.authority, lookup)
        gateway.check_login()
        if not gateway.find("yarn"):
            return "unchecked", f"{gateway.machine.name} has no `yarn`, so jobs cannot be killed."
        yarn.check_answers(gateway)
        return "ok", "It lists its applications."
    if address.kind == "ssh":
        Edge.of(connection).script("")
        return "ok", "It accepts the login."
    if scheme := {"hdfs": "hdfs", "s3": "s3a", "gs": "gs"}.get(address.kind):
        storage = Cluster(lookup).storage(user=None, default_fs=None)
        storage.status(f"{scheme}://{address.authority}/.airflow-oozie-doctor")
        return "ok", "It answers a request for a file."
    if address.kind == "azure":
        account = service_client(connection.conn_id)
        account.get_account_information(retry_total=0, connection_timeout=10)
        return "ok", "It accepts the login."
    is_direct = not connection.extra_dejson.keys() & {"unix_socket", "dsn", "high_availability"}
    if connection.conn_type == "sqlite" or not is_direct:
        return "unchecked", "The connection exists, and was not tried."
    port = connection.port or _DATABASE_PORTS.get(connection.conn_type or "", _PORTS[address.kind])
    try:
        socket.create_connection((connection.host or "", port), timeout=10).close()
    except OSError as error:
        raise SetupError(f"{connection.host}:{port} does not answer from here: {error}") from error
    return "ok", "Its port is open. No login was tried."


def _engine(client: str, manager: str, lookup: Lookup, all_clients: list[str]) -> Finding:
    if client == "git":
        if path := Worker().find("git", None):
            return Finding("engine", "git", None, "ok", path)
        return Finding("engine", "git", None, "gap", "It is absent.", "apt-get install git")
    address = Address.of_host("yarn", manager)
    connection = address.find(lookup)
    connection_id = connection.conn_id if connection else None
    target = Target(engine=HIVE, user="", name_node=None, resource_manager=manager)
    found: Callable[..., Finding] = partial(Finding, "engine", f"{client} for {manager}")
    try:
        if client == "hive" and HiveServer.serving(target, lookup):
            client = "beeline"
        return found(connection_id, "ok", Gateway.serving(manager, lookup).client(client))
    except SetupError as error:
        # A connection can be added only once, so one command names every client that is absent.
        absent = sorted({client, *(c for c in all_clients if not Worker().find(c, None))} - {"git"})
        fix = _adding(address, {name: f"/path/to/{name}" for name in absent})
        if connection_id and "client" in str(error):
            fix = f"ln -s /path/to/{client} /usr/local/bin/{client}  # where the clients run"
        elif connection:
            fix = _repair(connection, address, str(error))
        return found(connection_id, "gap", str(error), fix)


def _adding(address: Address, extra: dict[str, str] | None = None) -> str:
    fields = {"conn_type": "generic", "extra": extra} if extra else _template(address)
    return _add_command(address.connection_id, fields)


def _template(address: Address) -> dict[str, Any]:
    kind = address.connection_type
    if address.kind == "db":
        kind = {port: name for name, port in _DATABASE_PORTS.items()}.get(address.port or 0, "TYPE")
    port = address.port if address.kind in ("hive", "hcat", "db", "ssh") else None
    fields = {"conn_type": kind, "host": address.host, "port": port}
    return {k: v for k, v in (fields | _TEMPLATES.get(address.kind, {})).items() if v}


def _add_command(name: str, fields: dict[str, Any]) -> str:
    return shlex.join(["airflow", "connections", "add", name, "--conn-json", json.dumps(fields)])


def _repair(connection: Connection, address: Address, detail: str) -> str:
    """The present values are not repeated, since they may be secret.

    The type is kept for a resource manager, because it chooses the backend.
    """
    if "install `airflow-oozie[" in detail:
        return f"pip install {shlex.quote(detail.split('`')[-2])}"
    name, kind = connection.conn_id, connection.conn_type
    fields = _template(address)
    if address.kind in ("yarn", "hdfs") and kind in ("http", "https"):
        extras = connection.extra_dejson
        fields |= {"conn_type": kind}
        if kind == "https" or connection.schema == "https" or extras.get("use_ssl"):
            port = {"yarn": ResourceManagers, "hdfs": NameNodes}[address.kind].ports[1]
            fields |= {"port": port, "extra": {"use_ssl": True, "verify": "CA_FILE"}}
        if extras.get("keytab"):
            login = {"keytab": "KEYTAB", "principal": "PRINCIPAL"}
            fields["extra"] = fields.get("extra", {}) | login
    elif address.kind == "yarn":
        extra = {"hadoop_conf_dir": "/etc/hadoop/conf"}
        if edge := connection.extra_dejson.get("ssh_conn_id"):
            extra["ssh_conn_id"] = edge
        fields = {"conn_type": kind or "generic", "extra": extra}
        if kind == "ssh":
            fields = _template(Address("ssh", "EDGE_NODE"))
            fields["extra"] = fields["extra"] | extra
    return f"airflow connections delete {name} && {_add_command(name, fields)}"
