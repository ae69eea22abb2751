"""The HiveServer2 that a Hive action goes to: its URL and login, by its connection."""

import re
from dataclasses import dataclass, field, replace
from urllib.parse import unquote

from airflow_oozie.core.backend import Target
from airflow_oozie.errors import SetupError
from airflow_oozie.services.connections import Address, Connection, Lookup

_URL = re.compile(r"jdbc:hive2://([^/;?#]*)(.*)", re.DOTALL)


@dataclass(frozen=True)
class HiveServer:
    url: str = field(repr=False)
    user: str
    password: str | None = field(default=None, repr=False)

    @classmethod
    def serving(cls, target: Target, lookup: Lookup) -> "HiveServer | None":
        """Finds the HiveServer2 that runs a hive or hive2 action.

        The result is None if a hive action is to use the worker's own `hive` command.
        """
        if target.hive_url is None:
            connection = Address.of_host("hive", target.resource_manager or "").find(lookup)
            if connection is None or connection.extra_dejson.get("use_beeline") is False:
                return None
            return cls._mapped(connection, target, f"/{connection.schema or 'default'}")
        url = _URL.fullmatch(target.hive_url)
        if url is None:
            raise SetupError("A hive2 action's <jdbc-url> must begin with `jdbc:hive2://`.")
        if connection := Address.of_host("hive", url[1].split(",")[0]).find(lookup):
            return cls._mapped(connection, target, url[2])
        return cls(_with_principal(target.hive_url, target), target.user)

    @classmethod
    def _mapped(cls, connection: Connection, target: Target, rest: str) -> "HiveServer":
        """Reads the fields and extras of the Hive provider's connections."""
        if not connection.host:
            raise SetupError(f"The connection `{connection.conn_id}` names no HiveServer2 host.")
        extras = connection.extra_dejson
        added = {name: extras[name] for name in ("principal", "auth") if extras.get(name)}
        if extras.get("high_availability"):
            added.update(serviceDiscoveryMode="zooKeeper", zooKeeperNamespace="hiveserver2")
        if proxy := extras.get("proxy_user") or ("principal" in added and target.user):
            added["hive.server2.proxy.user"] = proxy
        added.update(extras.get("jdbc_params", {}))

        session, lists = re.split(r"(?=[?#])|\Z", rest, maxsplit=1)
        database, *pairs = session.lstrip("/").split(";")
        replaced = {*added, *(("user", "password") if connection.login else ())}
        replaced |= {"password"} if connection.password else set()
        kept = [pair for pair in pairs if pair and pair.partition("=")[0] not in replaced]
        parts = [database or "default", *kept, *(f"{k}={v}" for k, v in added.items())]
        hosts = connection.host + (f":{connection.port}" if connection.port else "")
        url = f"jdbc:hive2://{hosts}/{';'.join(parts)}{lists}"
        url = _with_principal(url, target)
        return cls(url, connection.login or target.user, connection.password)

    def using(self, database: str) -> "HiveServer":
        url = re.sub(r"(//[^/;?#]*)/?[^;?#]*", lambda at: f"{at[1]}/{database}", self.url, count=1)
        return replace(self, url=url)

    def login(self, actions_password: str | None) -> tuple[str, str, str]:
        """The URL with no login in it, the user and the password."""
        server, given, lists = _split(self.url)
        # As in the driver, the URL's own login comes first.
        user = unquote(given.pop("user", "")) or self.user
        # Beeline would prompt for an absent password.
        password = unquote(given.pop("password", "")) or self.password or actions_password
        return _join(server, given, lists), user, password or "DUMMY"

    @staticmethod
    def with_parameter(url: str, name: str, value: str) -> str:
        server, given, lists = _split(url)
        return _join(server, {**given, name: value}, lists)


def _split(url: str) -> tuple[str, dict[str, str], str]:
    """The server and database, the session's parameters, and the settings and variables."""
    session, lists = re.split(r"(?=[?#])|\Z", url, maxsplit=1)
    server, *pairs = session.split(";")
    return server, dict(pair.partition("=")[::2] for pair in pairs if pair), lists


def _join(server: str, parameters: dict[str, str], lists: str) -> str:
    server += "/" * (server.count("/") == 2)
    return ";".join([server, *(f"{name}={value}" for name, value in parameters.items())]) + lists


def _with_principal(url: str, target: Target) -> str:
    """A ticket and a proxy user stand in for the token that a `hive2` credential fetched."""
    principals = [entry.properties.get("hive2.server.principal") for entry in target.credentials]
    if not any(principals):
        return url
    server, given, lists = _split(url)
    if given.get("auth") == "delegationToken":
        del given["auth"]
    implied = {"principal": next(filter(None, principals)), "hive.server2.proxy.user": target.user}
    return _join(server, implied | given, lists)
