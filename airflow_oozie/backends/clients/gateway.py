"""How one cluster is reached: what its resource manager's connection says."""

import dataclasses
import re
import shlex
import tempfile
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from airflow_oozie.actions.launch.jvm import JAVA
from airflow_oozie.actions.spark import SPARK_ENGINES
from airflow_oozie.backends.machines.edge import Edge
from airflow_oozie.backends.machines.worker import Command, Machine, Worker, exports
from airflow_oozie.core.backend import Exit, Log, Target
from airflow_oozie.core.diagnostics import Refusal
from airflow_oozie.core.files.configuration import read_entries, values
from airflow_oozie.core.stop import StopSignal
from airflow_oozie.errors import SetupError
from airflow_oozie.services.connections import Address, Lookup

# What Oozie shipped, and the cluster's clients hold. A java action gets Hadoop's jars alone.
_HADOOP_SHARELIBS = ("distcp", "mapreduce-streaming", "git", "oozie")
_ENGINE_SHARELIBS = ("pig", "hive", "hive2", "hcatalog", "sqoop", "spark")
_OBJECTS = ("environment", "sharelibs")
_NEVER_STARTED = "The program could not be started."


@dataclass(frozen=True)
class Gateway:
    address: Address
    connection_id: str
    machine: Machine
    extras: Mapping[str, Any] = field(repr=False)
    class_path: tuple[str, ...] = ()

    @classmethod
    def serving(cls, resource_manager: str | None, lookup: Lookup) -> "Gateway":
        address = Address.of_host("yarn", resource_manager or "")
        connection = address.find(lookup)
        if connection is None:
            named = f" `{address.authority}`" if address.authority else ""
            raise SetupError(
                f"No Airflow connection says how to reach the resource manager{named}. Create the "
                f"connection `{address.connection_id}`: of type http to run actions on YARN, or of "
                "type generic to use the worker's clients."
            )
        extras, name = connection.extra_dejson, connection.conn_id
        for key in _OBJECTS:
            if not isinstance(extras.get(key, {}), dict):
                raise SetupError(f"The extra `{key}` of the connection `{name}` must be an object.")
        if bool(extras.get("keytab")) != bool(extras.get("principal")):
            raise SetupError(f"The connection `{name}` needs both `keytab` and `principal`.")
        machine: Machine = Edge.of(connection) if connection.conn_type == "ssh" else Worker()
        if edge_id := extras.get("ssh_conn_id"):
            if (edge := lookup(str(edge_id))) is None:
                raise SetupError(f"Create the connection `{edge_id}`, which `{name}` names.")
            machine = Edge.of(edge)
        return cls(address, name, machine, extras)

    def for_job(self, target: Target) -> "Gateway":
        """Gives this gateway with the job's sharelibs in force.

        Raises `SetupError` if the job could not log in.
        """
        self._check_credentials(target)
        extras, class_path = dict(self.extras), []
        built_in = [*_HADOOP_SHARELIBS]
        if target.engine is not JAVA:
            built_in += [*_ENGINE_SHARELIBS, *([target.engine.name] if target.engine else [])]
        for name in target.sharelibs:
            meaning = self.extras.get("sharelibs", {}).get(name, {} if name in built_in else None)
            if not isinstance(meaning, dict):
                raise SetupError(
                    f"Nothing says what the sharelib `{name}` is. Give the connection "
                    f'`{self.connection_id}` the extra {{"sharelibs": {{"{name}": '
                    '{"classpath": "/path/to/jars/*"}}}, or name a client there.'
                )
            extras |= meaning
            class_path += [str(meaning["classpath"])] if "classpath" in meaning else []
        self.check_login()
        return dataclasses.replace(self, extras=extras, class_path=tuple(class_path))

    @property
    def environment(self) -> dict[str, str]:
        folder = self.extras.get("hadoop_conf_dir")
        given = dict.fromkeys(("HADOOP_CONF_DIR", "YARN_CONF_DIR"), folder) if folder else {}
        return {k: str(v) for k, v in (given | self.extras.get("environment", {})).items()}

    def find(self, program: str) -> str | None:
        return self.machine.find(self.program(program), self.environment.get("PATH"))

    def program(self, name: str) -> str:
        is_client = name in ("pig", "hive", "beeline", "sqoop", "hadoop", "yarn", "spark-submit")
        return str(self.extras.get(name, name)) if is_client else name

    def client(self, name: str) -> str:
        if found := self.find(str(self.extras.get(name, name))):
            return found
        raise SetupError(
            f"{self.machine.name} has no `{name}` client. Put it on the PATH, or create the "
            f'connection `{self.connection_id}` with the extra {{"{name}": "/path/to/{name}"}}.'
        )

    def run(self, command: Command, *, log: Log, stop: StopSignal) -> Exit:
        """Raises `SetupError` if the program never started, as when a login is refused."""
        last_lines: deque[str] = deque(maxlen=4)
        reasons: list[str] = []

        def watch(line: str) -> None:
            if line == _NEVER_STARTED:
                reasons.append(" ".join(last_lines))
            last_lines.append(line)
            log(line)

        # The trap goes when the program takes the shell's place.
        prelude = f"trap 'echo {_NEVER_STARTED} >&2' EXIT\n{command.prelude}\nshopt -s execfail"
        watched = dataclasses.replace(command, prelude=prelude)
        finished = self.machine.run(watched, log=watch, stop=stop)
        if finished.status and reasons:
            raise SetupError(f"{self.machine.name} could not start the program. {reasons[0]}")
        return finished

    def login(self, user: str | None, folder: str = "$PWD", *, lasting: bool = True) -> str:
        """Bash that gets a private ticket, and has Hadoop act for `user` as Oozie did."""
        text, principal = "", str(self.extras.get("principal", ""))
        if principal:
            kinit = shlex.join(["kinit", "-k", "-t", str(self.extras["keytab"]), principal])
            text = f'export KRB5CCNAME="FILE:{folder}/.ticket"\n{kinit} || exit\n'
            if lasting:
                text += f"(while sleep 1800; do {kinit}; done &) </dev/null >/dev/null 2>&1\n"
        is_other = user and user != re.split("[/@]", principal)[0]
        if self._uses_kerberos and is_other and self.extras.get("proxy_user", True):
            text += exports({"HADOOP_PROXY_USER": str(user)})
        return text

    def session(self, user: str | None, script: str) -> str:
        """Bash that runs `script` as the user, with no working folder."""
        return (
            exports(self.environment | ({"HADOOP_USER_NAME": user} if user else {}))
            + "private=$(mktemp -d) || exit\ntrap 'rm -rf \"$private\"' EXIT\n"
            + self.login(user, "$private", lasting=False)
            + script
        )

    def check_login(self) -> None:
        if self.extras.get("keytab"):
            status, output = self.machine.script(self.session(None, ""))
            if status:
                raise SetupError(f"Kerberos refused the keytab of `{self.connection_id}`: {output}")

    def hadoop_configuration(self) -> dict[str, str]:
        settings: dict[str, str] = {}
        enter = exports(self.environment) + 'cd "${HADOOP_CONF_DIR:-/etc/hadoop/conf}" || exit\n'
        read = "for n in core hdfs yarn mapred; do cat $n-site.xml 2>/dev/null; printf '\\0'; done"
        status, output = self.machine.script(enter + read)
        if status:
            raise SetupError(
                f"`hadoop:conf` needs the client configuration for {self.address.host}. Set the "
                f"extra `hadoop_conf_dir` on the connection `{self.connection_id}`."
            )
        with tempfile.TemporaryDirectory() as folder:
            for name, text in zip(
                ("core", "hdfs", "yarn", "mapred"), output.split("\0"), strict=False
            ):
                (file := Path(folder, f"{name}-site.xml")).write_text(text, "utf-8")
                try:
                    settings.update(values(read_entries(file)) if text.strip() else {})
                except Refusal as refusal:
                    raise SetupError(str(refusal).removeprefix(f"{folder}/")) from refusal
        return settings

    @property
    def _uses_kerberos(self) -> bool:
        return bool(self.extras.get("keytab") or self.extras.get("kerberos"))

    def _check_credentials(self, target: Target) -> None:
        # No tokens are fetched. Spark gets HBase's itself, but a MapReduce task would have none.
        honoured = ["hcat", "hive2"]
        if target.engine in (*SPARK_ENGINES, None):
            honoured.append("hbase")
        for entry in target.credentials:
            what = f"The credential `{entry.name}`, of type `{entry.type}`,"
            skip = "set `oozie.credentials.skip` to true if the job can do without"
            if entry.type not in honoured:
                raise SetupError(
                    f"{what} cannot be honoured for this action. Remove it, or {skip}."
                )
            if not self._uses_kerberos:
                raise SetupError(
                    f"{what} needs Kerberos. Give the connection `{self.connection_id}` the "
                    f"extras `keytab` and `principal`, or {skip}."
                )
