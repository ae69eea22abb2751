"""JDBC URLs. Each parameter is honoured, known to change nothing, or refused."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

from airflow_oozie.sqoop.errors import SqoopError, Unsupported

DEFAULT_PORTS = {"mysql": 3306, "postgres": 5432, "mssql": 1433, "oracle": 1521}
_ANY = ".*"
_BOOLEAN = "true|false|yes|no"
_UTF8 = "utf-?8(mb[34])?"
_UTC = r"utc|etc/utc|gmt|z|gmt\+0+(:00)?"


def _tuning(names: str) -> dict[str, str]:
    return dict.fromkeys(names.lower().split(), _ANY)


# For each database: lower-case parameter names, and the values that are accepted.
_ACCEPTED: dict[str, dict[str, str]] = {
    "mysql": {
        **_tuning(
            "user password sessionVariables autoReconnect maxReconnects failOverReadOnly "
            "rewriteBatchedStatements useCursorFetch defaultFetchSize useServerPrepStmts "
            "cachePrepStmts prepStmtCacheSize prepStmtCacheSqlLimit dontTrackOpenResources "
            "useCompression tcpKeepAlive allowLoadLocalInfile allowPublicKeyRetrieval useUnicode "
            "useLegacyDatetimeCode useJDBCCompliantTimezoneShift netTimeoutForStreamingResults"
        ),
        **dict.fromkeys(("connecttimeout", "sockettimeout"), "[0-9]+"),
        **dict.fromkeys(("usessl", "requiressl", "verifyservercertificate"), _BOOLEAN),
        **dict.fromkeys(("tinyint1isbit", "yearisdatetype", "allowmultiqueries"), _BOOLEAN),
        **dict.fromkeys(("characterencoding", "charactersetresults"), _UTF8),
        **dict.fromkeys(("servertimezone", "connectiontimezone"), _UTC),
        "sslmode": "disabled|preferred|required|verify_ca|verify_identity",
        "zerodatetimebehavior": "convert_?to_?null|round|exception",
        "jdbccomplianttruncation": "true",
    },
    "postgres": {
        **_tuning(
            "user password currentSchema ApplicationName options sslrootcert sslcert sslkey "
            "reWriteBatchedInserts prepareThreshold defaultRowFetchSize tcpKeepAlive stringtype "
            "loggerLevel"
        ),
        **dict.fromkeys(("connecttimeout", "logintimeout"), "[0-9]+"),
        **dict.fromkeys(("charset", "characterencoding"), _UTF8),
        "ssl": "true|false|",
        "sslmode": "disable|allow|prefer|require|verify-ca|verify-full",
        "sslfactory": r"org\.postgresql\.ssl\.NonValidatingFactory",
    },
    "mssql": {
        **_tuning(
            "user userName password database databaseName serverName instanceName "
            "applicationName selectMethod responseBuffering hostNameInCertificate packetSize"
        ),
        **dict.fromkeys(("port", "portnumber", "logintimeout"), "[0-9]+"),
        **dict.fromkeys(("encrypt", "trustservercertificate"), _BOOLEAN),
        "integratedsecurity": "false",
        "authentication": "sqlpassword|notspecified",
        "sendstringparametersasunicode": "true",
    },
    "oracle": _tuning("user password"),
    "sqlite": {},
}


@dataclass(frozen=True)
class JdbcUrl:
    kind: str
    host: str = ""
    port: int | None = None
    database: str = ""
    parameters: Mapping[str, str] = field(default_factory=dict, repr=False)
    descriptor: str | None = None
    """An Oracle database's address, in the form that its driver takes."""

    def __str__(self) -> str:
        """Without credentials."""
        return f"{self.kind}://{self.host}{f':{self.port}' if self.port else ''}/{self.database}"

    def flag(self, name: str, default: bool = False) -> bool:
        value = self.parameters.get(name)
        return default if value is None else value.lower() in ("true", "yes", "")

    @property
    def tls(self) -> str | None:
        """The TLS mode that the URL asks for, in PostgreSQL's words: `disable` to `verify-full`."""
        given = self.parameters
        if re.search(r"(?i)\Atcps:|\(\s*protocol\s*=\s*tcps\s*\)", self.descriptor or ""):
            return "verify-full"
        if mode := given.get("sslmode", "").lower():
            spelling = {"disabled": "disable", "preferred": "prefer", "required": "require"}
            return spelling.get(mode, mode.replace("_identity", "-full").replace("_", "-"))
        if "ssl" in given and self.flag("ssl"):
            return "require" if "sslfactory" in given else "verify-full"
        if self.flag("encrypt"):
            return "require" if self.flag("trustservercertificate") else "verify-full"
        if not self.flag("usessl", default=True):
            return "disable"
        if self.flag("verifyservercertificate"):
            return "verify-ca"
        return "require" if self.flag("requiressl") or self.flag("usessl") else None


@dataclass(frozen=True)
class Login:
    """A URL, and the job's own credentials."""

    url: JdbcUrl
    user: str | None = None
    password: Callable[[], str | None] = field(default=lambda: None, repr=False)
    """Asked only if no connection supplies one, since it may have to be read from storage."""


@dataclass(frozen=True)
class DatabaseServer:
    """A connection's fields, completed from the job."""

    url: JdbcUrl
    host: str
    port: int | None
    database: str
    user: str | None
    password: str | None = field(repr=False)
    extras: dict[str, Any] = field(default_factory=dict, repr=False)


def parse_url(text: str, more: Mapping[str, str] | None = None) -> JdbcUrl:
    """`more` holds the parameters of a `--connection-param-file`."""
    scheme = re.match(r"jdbc:(\w+):(.*)", text, re.DOTALL)
    if scheme is None:
        raise SqoopError("--connect is not a JDBC URL: it must begin with `jdbc:`.")
    extra = {name.lower(): value for name, value in (more or {}).items()}
    match scheme[1].lower():
        case "mysql" | "mariadb":
            url = _with_query("mysql", scheme[2], extra)
        case "postgresql":
            rest = scheme[2] if scheme[2].startswith("//") else f"//localhost/{scheme[2]}"
            url = _with_query("postgres", rest, extra)
        case "sqlserver":
            url = _sql_server(scheme[2], extra)
        case "oracle":
            url = _oracle(scheme[2], extra)
        case "sqlite" if "?" not in scheme[2]:
            url = JdbcUrl("sqlite", database=scheme[2], parameters=extra)
        case other:
            raise Unsupported(f"this `jdbc:{other}` URL")
    for name, value in url.parameters.items():
        accepted = _ACCEPTED[url.kind].get(name)
        # NUL stands for a value that is not known until the action runs.
        if "\0" not in name + value * bool(accepted):
            if accepted is None:
                raise Unsupported(f"the JDBC parameter `{name}`")
            if not re.fullmatch(accepted, value, re.IGNORECASE | re.DOTALL):
                raise Unsupported(f"the JDBC parameter `{name}={value}`")
    return url


def _host_and_port(text: str) -> tuple[str, int | None]:
    address = re.fullmatch(r"(?:\[([\w:.]+)\]|([^:,()@\s]*))(?::([0-9]{0,5}|\0))?", text)
    if address is None:
        raise Unsupported("a JDBC URL whose address is not one `host:port`")
    port = int(address[3]) if (address[3] or "").isdecimal() else None
    if port and port > 65535:
        raise SqoopError(f"{port} is not a port number.")
    return address[1] or address[2] or "localhost", port


def _with_query(kind: str, text: str, extra: Mapping[str, str]) -> JdbcUrl:
    parts = re.fullmatch(r"//([^/?]*)/?([^?]*)\??(.*)", text, re.DOTALL)
    if parts is None:
        raise Unsupported("a JDBC URL for failover or load balancing")
    pairs = (pair.partition("=") for pair in parts[3].split("&") if pair)
    parameters = {name.lower(): unquote(value) for name, _, value in pairs}
    if ";" in parts[2]:
        raise SqoopError("In this JDBC URL, parameters follow `?` and not `;`.")
    return JdbcUrl(kind, *_host_and_port(parts[1]), unquote(parts[2]), {**parameters, **extra})


def _sql_server(text: str, extra: Mapping[str, str]) -> JdbcUrl:
    """`//[serverName[\\instanceName][:portNumber]][;property=value]...`, with `{}` escapes."""
    address, _, rest = text.removeprefix("//").partition(";")
    given = {}
    for name, braced, bare in re.findall(r"([^=;]+)=\s*(?:\{((?:[^}]|\}\})*)\}|([^;]*))", rest):
        given[name.strip().lower()] = braced.replace("}}", "}") or bare.strip()
    given.update(extra)
    host, port = _host_and_port(address or given.get("servername", ""))
    if "instancename" in given and "\\" not in host:
        host += f"\\{given['instancename']}"
    named_port = given.get("portnumber") or given.get("port", "")
    port = port or (int(named_port) if named_port.isdecimal() else None)
    if port:
        # A port outranks an instance name.
        host = host.partition("\\")[0]
    if "username" in given:
        given.setdefault("user", given["username"])
    database = given.get("databasename") or given.get("database", "")
    return JdbcUrl("mssql", host, port, database, given)


def _oracle(text: str, extra: Mapping[str, str]) -> JdbcUrl:
    parts = re.fullmatch(r"(?:thin|oci8?):(?:([^/@]+)/(.*))?@([^@?]+)", text, re.DOTALL)
    if parts is None:
        raise Unsupported("this form of Oracle URL")
    given = {"user": parts[1], "password": parts[2].strip('"')} if parts[1] else {}
    given.update(extra)
    address = parts[3]
    if address.startswith("("):
        pairs = re.findall(r"\(\s*(\w+)\s*=\s*([^()]*?)\s*\)", address)
        fields = {name.upper(): value for name, value in reversed(pairs)}
        host, port = _host_and_port(f"{fields.get('HOST', '')}:{fields.get('PORT', '')}")
        name = fields.get("SERVICE_NAME") or fields.get("SID", "")
        return JdbcUrl("oracle", host, port, name, given, address)
    if sid := re.fullmatch(r"([^:/]+:[0-9\0]+):([^:/]+)", address):
        host, port = _host_and_port(sid[1])
        descriptor = (
            f"(DESCRIPTION=(ADDRESS=(PROTOCOL=TCP)(HOST={host})(PORT={port}))"
            f"(CONNECT_DATA=(SID={sid[2]})))"
        )
        return JdbcUrl("oracle", host, port, sid[2], given, descriptor)
    server, _, service = address.rpartition("//")[2].partition("/")
    return JdbcUrl("oracle", *_host_and_port(server), service, given, address.removeprefix("//"))
