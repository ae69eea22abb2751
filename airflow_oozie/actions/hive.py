"""The hive and hive2 actions, after Oozie's `HiveMain` and `Hive2Main`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar

from airflow_oozie.actions import codes, parts
from airflow_oozie.actions.base import ActionContext, Result
from airflow_oozie.actions.launch.action import OPENING, LaunchedAction, failure
from airflow_oozie.actions.launch.launcher_main import LauncherMain, numbered
from airflow_oozie.actions.launch.staging import split_link, strip_byte_order_mark
from airflow_oozie.core.backend import Engine, Runner
from airflow_oozie.core.diagnostics import Code, Refusal
from airflow_oozie.core.files.configuration import read_entries, values
from airflow_oozie.core.properties import layer

HIVE = Engine(name="hive", program="hive", jar_list="hive", submits_to_yarn=False)
BEELINE = Engine(name="hive", program="beeline", jar_list="hive", submits_to_yarn=False)
_QUERY_FILE = ".query.hql"


@dataclass(frozen=True, kw_only=True)
class _HiveScript(LaunchedAction):
    """What the two Hive actions share.

    :param script: The path of the Hive script, relative to the application. Give this or `query`.
    :param query: The statements to run, in place of a `script`.
    :param parameters: Hive variables, each as `NAME=value`.
    :param arguments: More arguments for the client's command line.
    """

    disallowed: ClassVar[Sequence[str]]
    names_jobs = False

    script: str | None = field(default=None, metadata=parts.text("script"))
    query: str | None = field(default=None, metadata=parts.text("query"))
    parameters: Sequence[str] = field(default=(), metadata=parts.texts("param"))
    arguments: Sequence[str] = field(default=(), metadata=parts.texts("argument"))

    def _run(self, context: ActionContext, runner: Runner, password: str | None = None) -> Result:
        with self.staged(context, runner, *self.scripts()) as folder:
            script = self.staged_script(folder)
            self.run_prepare(context)
            self.check_parameters()
            variables = [word for pair in self.parameters for word in ("--hivevar", pair)]
            arguments = [*variables, *self.arguments, "-f", script]
            settings = self.session_settings(folder)
            finished = self.launch(
                context, runner, folder, arguments, password=password, configuration=settings
            )
        return self.conclude(finished.status, job_id=finished.job_id)

    def staged_script(self, folder: Path) -> str:
        """The name of the file, in the working folder, that holds the script or the query."""
        if self.script is not None:
            script = split_link(self.script)[1]
            if not (folder / script).is_file():
                raise failure("JA018", f"Hive script file [{script}] does not exist")
            strip_byte_order_mark(folder / script)
            return script
        if self.query is None:
            raise failure("JA018", "The action has neither a script nor a query")
        (folder / _QUERY_FILE).write_text(f"{self.query}\n", encoding="utf-8")
        return _QUERY_FILE

    def check_parameters(self) -> None:
        if fault := next(self._faults(), None):
            raise failure("JA018", fault)

    def session_settings(self, folder: Path) -> Mapping[str, str]:
        return self.configuration

    def launcher_main(self, context: ActionContext) -> LauncherMain:
        script, prefix = self.script and split_link(self.script)[1], f"oozie.{self.tag}"
        return LauncherMain(
            name=self.main_class,
            settings={
                f"{prefix}.script": script,
                f"{prefix}.query": self.query,
                **numbered(f"{prefix}.params", self.parameters),
                **(numbered(f"{prefix}.args", self.arguments) if self.arguments else {}),
            },
            sharelib=self.tag,
            script=self.script,
            mend={script: strip_byte_order_mark}.get,
        )

    def scripts(self) -> list[str]:
        return [] if self.script is None else [self.script]

    def _faults(self) -> Iterator[str]:
        for number, parameter in enumerate(self.parameters, 1):
            if parameter.find("=") < 1 and "${" not in parameter:
                yield f"Parameter expression must contain an assignment: <param> number {number}"
        for argument in self.arguments:
            if argument in self.disallowed:
                yield f"Error: Hive argument {argument} is not supported"

    def problems(self) -> Iterable[tuple[Code, str]]:
        yield from super().problems()
        yield from ((codes.WILL_FAIL, fault) for fault in self._faults())

    def application_files(self) -> Iterable[str]:
        return [*(split_link(path)[0] for path in self.scripts()), *super().application_files()]

    def guarded(self) -> Mapping[str, object]:
        pairs = zip(["", *self.arguments], self.arguments, strict=False)
        return {
            **super().guarded(),
            "the script": self.script,
            # Values are written into a query, so only those that start a statement are refused.
            "the query's statements": [
                statement.split()[:1] for statement in (self.query or "").split(";")
            ],
            "Hive's options": [now for before, now in pairs if not before.endswith("hivevar")],
            "parameters that hold code": [
                text for text in (*self.parameters, *self.arguments) if ";" in text
            ],
        }


@dataclass(frozen=True, kw_only=True)
class Hive(_HiveScript):
    """Runs a Hive script or query with the Hive client."""

    tag = "hive"
    schemas = tuple(
        f"uri:oozie:hive-action:{v}" for v in ("0.2", "0.3", "0.4", "0.5", "0.6", "1.0")
    )
    grammar = f"{OPENING} script|query[0.6-] param* argument[0.5-]* file* archive*"
    engine = HIVE
    main_class = "HiveMain"
    disallowed = (
        *("-d", "--define", "-e", "-f", "-H", "--help", "--hiveconf", "--hivevar"),
        *("-s", "--silent", "-D"),
    )

    def run(self, context: ActionContext) -> Result:
        return self._run(context, self.runner(context))

    def session_settings(self, folder: Path) -> Mapping[str, str]:
        """Gives the action's configuration, layered over a `hive-site.xml` among its files.

        Hive found such a file in Oozie's container too.
        """
        file = folder / "hive-site.xml"
        try:
            site = values(read_entries(file)) if file.is_file() else {}
        except Refusal as refusal:
            raise failure("JA018", str(refusal).removeprefix(f"{folder}/")) from None
        return layer(site, self.configuration)


@dataclass(frozen=True, kw_only=True)
class Hive2(_HiveScript):
    """Runs a Hive script or query on a HiveServer2, with Beeline.

    :param jdbc_url: The server's JDBC address, such as `jdbc:hive2://host:10000/default`.
    :param password: The user's password. Write an expression such as `${hivePassword}`, and make
        that property a `Secret`.
    """

    tag = "hive2"
    schemas = tuple(f"uri:oozie:hive2-action:{v}" for v in ("0.1", "0.2", "1.0"))
    grammar = f"{OPENING} jdbc-url password? script|query[0.2-] param* argument* file* archive*"
    engine = BEELINE
    main_class = "Hive2Main"
    disallowed = ("-u", "-n", "-p", "-d", "-e", "-f", "-a", "--help")

    jdbc_url: str = field(metadata=parts.text("jdbc-url"))
    password: str | None = field(default=None, metadata=parts.text("password"), repr=False)

    def run(self, context: ActionContext) -> Result:
        if self.password:
            context.hide(self.password)
        return self._run(context, self.runner(context, hive_url=self.jdbc_url), self.password)

    def launcher_main(self, context: ActionContext) -> LauncherMain:
        main = super().launcher_main(context)
        login = {"oozie.hive2.jdbc.url": self.jdbc_url, "oozie.hive2.password": self.password}
        return replace(main, settings={**main.settings, **login})

    def session_settings(self, folder: Path) -> Mapping[str, str]:
        # Hive2Main sends the server only these. The rest configured the launcher.
        sent = ("mapreduce.job.tags", "oozie.")
        return {name: value for name, value in self.configuration.items() if name.startswith(sent)}

    def guarded(self) -> Mapping[str, object]:
        return {**super().guarded(), "the server": self.jdbc_url}
