"""Runs a hive or hive2 action's script on HiveServer2, with options that every Beeline has."""

import re
from collections.abc import Callable, Mapping, Sequence
from urllib.parse import quote

import javaproperties

from airflow_oozie.backends.clients import hive_script
from airflow_oozie.backends.clients.beeline_output import BeelineOutput
from airflow_oozie.backends.clients.call import ClientCall
from airflow_oozie.backends.clients.hive_resources import lent_files
from airflow_oozie.backends.clients.hive_servers import HiveServer
from airflow_oozie.core.backend import Exit, Launch, Log
from airflow_oozie.core.uri import Uri
from airflow_oozie.errors import SetupError

Start = Callable[[ClientCall, Log], Exit]

_DRIVER = "org.apache.hive.jdbc.HiveDriver"
_PASSWORD_FILE = ".beeline-password"
_SESSION_FILE = ".beeline.properties"
_NAME_NODE = "fs.defaultFS"
# All that `Hive2Main` sent, and so all that a server's whitelist is sure to allow. Tez takes its
# tags from MapReduce's.
_ALWAYS_SENT = re.compile(r"mapreduce\.job\.tags|oozie\.(?!launcher|hive2).+")
# A hive-site.xml holds these to set up a client. The server has its own.
SERVER_OWNED = (
    *("hive.metastore.", "hive.server2.", "hive.zookeeper.", "hive.security.", "hive.cluster."),
    *("javax.jdo.", "datanucleus.", "hive.aux.jars.", "hive.conf.", "hadoop.", "oozie."),
    *("hive.exec.local.scratchdir", "hive.downloaded.resources.dir", "hive.querylog.", "hive.cli."),
    *("hive.exec.pre.hooks", "hive.exec.post.hooks", "hive.exec.failure.hooks", "hive.hwi."),
    *("tez.lib.", "tez.application.tags", "mapreduce.job.user.name", "mapreduce.job.acl-"),
    *("mapreduce.fileoutputcommitter.marksuccessfuljobs", _NAME_NODE),
)
_REFUSED = re.compile(r"Cannot modify (\S+) at runtime")


class Beeline:
    def __init__(self, server: HiveServer, launch: Launch, start: Start, log: Log) -> None:
        self._arguments, database = hive_script.as_beeline_arguments(launch.arguments)
        self._server = server.using(database) if database else server
        self._launch = launch
        self._start = start
        self._log = log

    def run_hive2(self, settings: Mapping[str, str]) -> Exit:
        return self._run({k: v for k, v in settings.items() if _ALWAYS_SENT.fullmatch(k)})

    def run_hive(self, settings: Mapping[str, str]) -> Exit:
        """Gives the session what Hive's own client had: settings, a name node and files.

        A server may refuse any setting, so it is sent only those in which it differs.
        """
        sent = {
            name: value
            for name, value in settings.items()
            if _ALWAYS_SENT.fullmatch(name) or not name.startswith(SERVER_OWNED)
        }
        name_node = settings.get(_NAME_NODE)
        if name_node or not all(map(_ALWAYS_SENT.fullmatch, sent)):
            answer, own = self._servers_settings()
            if answer.status:
                return answer
            sent = {name: value for name, value in sent.items() if own.get(name) != value}
            if name_node and not _is_same_file_system(name_node, own.get(_NAME_NODE, "")):
                sent[_NAME_NODE] = name_node
        with lent_files(self._launch, self._log) as additions:
            return self._run(sent, additions)

    def _servers_settings(self) -> tuple[Exit, dict[str, str]]:
        self._log("Asking HiveServer2 for its own settings")
        (self._launch.folder / ".settings.hql").write_text("set -v;\n")
        lines: list[str] = []
        answer = self._call(["--outputformat=tsv2", "-f", ".settings.hql"], lines.append)
        if answer.status:
            for line in lines:
                if not re.match(r"[\w.:-]+=", line):
                    self._log(line)
        return answer, dict(line.partition("=")[::2] for line in lines)

    def _run(self, settings: Mapping[str, str], statements: Sequence[str] = ()) -> Exit:
        launch = self._launch
        arguments, variables = hive_script.split_secret_variables(self._arguments, launch.is_secret)
        arguments, first_scripts = hive_script.take_first_scripts(arguments)
        secrets = {f"hivevar:{name}": value for name, value in variables.items()}
        arguments, pairs = hive_script.take_option("--hiveconf", arguments, launch.is_secret)
        secrets |= dict(f"hiveconf:{pair}".partition("=")[::2] for pair in pairs)
        for name, value in settings.items():
            if launch.is_secret(f"{name}={value}"):
                secrets[f"hiveconf:{name}"] = value
            else:
                arguments = ["--hiveconf", f"{name}={value}", *arguments]
        lines = [*self._reconnection(secrets), *statements, *first_scripts]
        hive_script.prefix_script(launch, lines)

        refused: set[str] = set()

        def log(line: str) -> None:
            refused.update(_REFUSED.findall(line))
            self._log(line)

        finished = self._call(arguments, log)
        if finished.status and (names := sorted(refused & settings.keys())):
            raise SetupError(
                f"HiveServer2 does not let a session set `{names[0]}`, which this action needs. "
                "Add it to the server's `hive.security.authorization.sqlstd.confwhitelist.append`."
            )
        return finished

    def _reconnection(self, secrets: Mapping[str, str]) -> list[str]:
        """Only a properties file takes values off the command line, and whatever they hold."""
        if not secrets:
            return []
        url, user, password = self._server.login(self._launch.password)
        login = {"url": url, "driver": _DRIVER, "user": user, "password": password}
        (self._launch.folder / _SESSION_FILE).write_text(javaproperties.dumps({**secrets, **login}))
        return [f"!properties {_SESSION_FILE}"]

    def _call(self, arguments: Sequence[str], log: Log) -> Exit:
        """Without `-u`, Beeline would connect to the server in `beeline-site.xml`."""
        url, user, password = self._server.login(self._launch.password)
        url, encoded = url.replace(" ", "%20"), quote(password, safe="")
        if " " in user:
            raise SetupError(f"Beeline cannot log in as `{user}`, which holds a space.")
        # Beeline splits its login at spaces, and takes quotes off.
        if re.search(r"""\s|^(['"]).*\1$""", password):
            if re.search("[;=]", password):
                raise SetupError("Beeline cannot send a password with both a space and `;` or `=`.")
            url, password = self._server.with_parameter(url, "password", encoded), "DUMMY"
        (self._launch.folder / _PASSWORD_FILE).write_text(password, "utf-8")
        login = ["-n", user, "-w", _PASSWORD_FILE, "-d", _DRIVER]
        call = ClientCall(["-u", url, *login, *arguments])
        if self._launch.is_secret(url):
            environment = {"BEELINE_URL_OOZIE": url}
            call = ClientCall(["-u", "oozie", *login, *arguments], environment=environment)
        output = BeelineOutput(
            lambda line: log(line.replace(f";password={encoded}", ";password=***")), arguments
        )
        finished = output.judge(self._start(call, output))
        if finished.status and output.last_url == "oozie":
            raise SetupError(
                "The JDBC URL holds a secret, which only Beeline 2.1 and later can be given off "
                "the command line. Name a later one in the extra `beeline`."
            )
        return finished


def _is_same_file_system(one: str, other: str) -> bool:
    first, second = (Uri.parse(text) for text in (one, other))
    default_port = ":8020" if first.scheme == "hdfs" else ""
    hosts = {uri.authority.lower().removesuffix(default_port) for uri in (first, second)}
    return first.scheme == second.scheme and len(hosts) == 1
