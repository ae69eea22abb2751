"""The web servers of one Hadoop service: the login, the user to act for, and failover."""

from collections.abc import Mapping
from typing import Any, ClassVar
from urllib.parse import urlsplit

import requests

from airflow_oozie.errors import Outage, SetupError
from airflow_oozie.services.connections import Connection
from airflow_oozie.services.kerberos import KerberosLogin

_EXCEPTIONS: dict[str, type[OSError]] = {
    "FileNotFoundException": FileNotFoundError,
    "NotFoundException": FileNotFoundError,
    "AccessControlException": PermissionError,
    "SecurityException": PermissionError,
    "AuthorizationException": PermissionError,
    "ForbiddenException": PermissionError,
    "FileAlreadyExistsException": FileExistsError,
    "ParentNotDirectoryException": NotADirectoryError,
}
_PASSING = {
    "StandbyException": "is on standby",
    "RetriableException": "is starting",
    "SafeModeException": "is in safe mode",
}
_REDACTED = ("<redacted>", "******")
GATEWAY_ADVICE = (
    "A gateway such as Knox removes `doAs`, and acts for whoever logs in. Give the connection the "
    "login of the job's user, or name the cluster's own servers."
)


class HadoopServers:
    """Every failure is an `OSError`. One that may pass by itself is an `outage`."""

    role: ClassVar[str]
    ports: ClassVar[tuple[int, int]]
    """The usual ones, without TLS and with it."""
    outage: ClassVar[type[Outage]] = Outage
    proxy_parameter: ClassVar[str] = "doAs"
    timeouts: ClassVar[tuple[int, int]] = (10, 60)

    def __init__(self, connection: Connection, user: str | None, hosts: str | None = None) -> None:
        extras = connection.extra_dejson
        is_secure = bool(extras.get("use_ssl")) or "https" in (
            connection.schema,
            connection.conn_type,
        )
        port = (None if hosts else connection.port) or self.ports[is_secure]
        self.servers = [
            host.rstrip("/")
            if "://" in host
            else f"{'https' if is_secure else 'http'}://{host}{f':{port}' * (':' not in host)}"
            for host in map(str.strip, (hosts or connection.host or "").split(","))
            if host
        ]
        if not self.servers:
            raise SetupError(f"The connection `{connection.conn_id}` names no {self.role}.")
        self._verify = extras.get("verify", True)
        self._session = requests.Session()
        self._transports: dict[str, dict[str, Any]] = {}
        # The last two pass the CSRF filters of Hadoop and of Ambari.
        self._session.headers.update(
            {"Accept": "application/json", "X-XSRF-HEADER": "1", "X-Requested-By": "airflow"}
        )
        self.kerberos = KerberosLogin.of(connection)
        self.login = login = self.kerberos.user if self.kerberos else connection.login or user
        self._identity = {} if self.kerberos else {"user.name": login}
        if self.kerberos:
            self._session.auth = self.kerberos.spnego
        elif connection.password:
            self._session.auth = (login or "", connection.password)
        # Oozie logged in as itself, and acted for the job's user.
        self._acting = {self.proxy_parameter: user} if user and user != login else {}

    def url(self, server: str, path: str) -> str:
        return server + path

    def call(
        self, method: str, path: str, query: Mapping[str, object] | None = None, **options: Any
    ) -> requests.Response:
        """Asks the server that is active."""
        problems = []
        parameters = {**self._identity, **self._acting, **(query or {})}
        for server in list(self.servers):
            try:
                answer = self.send(method, self.url(server, path), params=parameters, **options)
            except Outage as error:
                # A request that timed out may have been carried out, and must not be repeated.
                if method != "GET" and not isinstance(error.__cause__, requests.ConnectionError):
                    raise
                problems.append(f"{server} does not answer ({type(error.__cause__).__name__})")
                continue
            if answer.status_code == 401 and self.kerberos:
                # The library gives back the server's challenge whatever kept it from a ticket.
                self.kerberos.check_kdc_answers(urlsplit(server).hostname or "")
            if problem := self.why_inactive(answer):
                problems.append(f"{server} {problem}")
                continue
            self.servers.sort(key=lambda known: known != server)
            return checked(answer)
        raise self.outage(f"No {self.role} is active: {'; '.join(problems)}")

    def ask(self, method: str, path: str, key: str, *arguments: Any, **options: Any) -> Any:
        """One member of a JSON answer."""
        try:
            return self.call(method, path, *arguments, **options).json()[key]
        except (ValueError, KeyError, TypeError) as error:
            raise OSError(f"{self.servers[0]} does not answer as a {self.role} does") from error

    def delegation_token(self, renewer: str) -> str | None:
        """An encoded token of the user's. None if the server issues none."""
        answer = self.ask("GET", "/", "Token", {"op": "GETDELEGATIONTOKEN", "renewer": renewer})
        return str(answer["urlString"]) if answer else None

    def cancel_token(self, token: str) -> None:
        self.call("PUT", "/", {"op": "CANCELDELEGATIONTOKEN", "token": token})

    def why_inactive(self, answer: requests.Response) -> str | None:
        if exception := _exception(answer).get("exception"):
            return _PASSING.get(exception)
        # So a gateway answers for a server that is away.
        return f"answers HTTP {answer.status_code}" if answer.status_code >= 500 else None

    def send(
        self, method: str, url: str, *, allow_redirects: bool = True, **parts: Any
    ) -> requests.Response:
        server = "/".join(url.split("/")[:3])
        try:
            request = self._session.prepare_request(requests.Request(method, url, **parts))
            return self._session.send(
                request,
                timeout=self.timeouts,
                allow_redirects=allow_redirects,
                **self._transport(server),
            )
        except requests.RequestException as error:
            # Not the error's own text, whose URL may hold a delegation token.
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                advice = "Name its authority's file in the connection's extra `verify`"
                raise PermissionError(f"{server} has no trusted certificate. {advice}") from None
            raise self.outage(f"{server} does not answer") from error

    def _transport(self, server: str) -> dict[str, Any]:
        """Reading the proxies from the environment takes longer than a name node's answer."""
        if server not in self._transports:
            settings = self._session.merge_environment_settings(
                server, {}, None, self._verify, None
            )
            self._transports[server] = dict(settings)
        return self._transports[server]

    def configuration(self) -> dict[str, tuple[str, bool]] | None:
        """Each setting's value, and whether the site set it. Call it once a server is active.

        None where there is no such page: behind a gateway, or for all but administrators.
        """
        # Hadoop 2 reads the parameter, and Hadoop 3 the header.
        query = {**self._identity, "format": "json"}
        answer = self.send("GET", f"{self.servers[0]}/conf", params=query)
        try:
            return {
                entry["key"]: (entry["value"], not entry["resource"].endswith("-default.xml"))
                for entry in answer.json()["properties"]
                if entry["value"] not in _REDACTED
            }
        except (ValueError, KeyError, TypeError):
            return None


def _exception(answer: requests.Response) -> dict[str, str]:
    try:
        return {} if answer.ok else dict(answer.json()["RemoteException"])
    except (ValueError, KeyError, TypeError):
        return {}


def checked(answer: requests.Response) -> requests.Response:
    if answer.ok:
        return answer
    remote = _exception(answer)
    # WebHDFS answers 403 for any exception, and names it.
    is_refusal = answer.status_code == 401 or (answer.status_code == 403 and not remote)
    usual = PermissionError if is_refusal else OSError
    message = remote.get("message") or f"{answer.url.partition('?')[0]}: HTTP {answer.status_code}"
    if not remote and answer.status_code == 401:
        message += ". Check its connection's password, or its `keytab` and `principal`"
    elif not remote and answer.status_code == 403 and "<" not in answer.text:
        message += f" {answer.text[:300]}"
    raise _EXCEPTIONS.get(remote.get("exception", ""), usual)(message.splitlines()[0])
