"""Runs a hive or hive2 action's statements, one by one, in a session of any SQL connection."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from airflow_oozie.actions.base import Action, ActionContext, Result
from airflow_oozie.actions.hive import Hive, Hive2
from airflow_oozie.actions.launch.action import failure
from airflow_oozie.actions.replacing.hive_statements import HiveSession, Statement, with_whole_paths
from airflow_oozie.actions.replacing.settings import SqlSettings
from airflow_oozie.backends.clients.beeline import SERVER_OWNED
from airflow_oozie.backends.clients.hive_resources import lent_files
from airflow_oozie.backends.targets.base import ReplacingTarget
from airflow_oozie.backends.targets.sql_session import SqlSession, StatementFailed
from airflow_oozie.core.backend import Launch
from airflow_oozie.errors import SetupError
from airflow_oozie.workflow.backend import ExternalJob

_LONGEST_MESSAGE = 1000
_NAME_NODE = "fs.defaultFS"


class SqlTarget(ReplacingTarget[SqlSettings]):
    def submit(self, action: Action, context: ActionContext, job: ExternalJob) -> Result:
        assert isinstance(action, Hive | Hive2)
        connection = self.connection(self.settings.conn_id)
        with self.staged(action, context, *action.scripts()) as folder, ExitStack() as stack:
            script, source = action.staged_script(folder), action.script or "<query>"
            action.check_parameters()
            hive = HiveSession.of(action, action.session_settings(folder))
            opening = list(self._opening(action, hive))
            if isinstance(action, Hive):
                launch = self._as_launch(action, context, job, folder, script, hive)
                try:
                    additions = stack.enter_context(lent_files(launch, context.log, for_good=True))
                except OSError as error:
                    raise SetupError(f"The server could not be lent a file: {error}") from error
                opening += [Statement(0, text.removesuffix(";")) for text in additions]
            statements = list(hive.statements((folder / script).read_text("utf-8", "replace")))
            for statement in statements:
                if statement.fault:
                    raise SetupError(f"{source}:{statement.line}: {statement.fault}.")
            session = stack.enter_context(
                closing(SqlSession(connection, context.log, context.stop))
            )
            self._open(session, opening, action.tag)
            action.run_prepare(context)
            if hive.database:
                statements.insert(0, Statement(1, f"USE `{hive.database.replace('`', '``')}`"))
            self._run(session, statements, source, action, context)
        return Result(external_status="SUCCEEDED")

    def _opening(self, action: Hive | Hive2, hive: HiveSession) -> Iterator[Statement]:
        settings = {k: v for k, v in hive.settings.items() if not k.startswith(SERVER_OWNED)}
        if isinstance(action, Hive) and action.name_node:
            # Hive's client looked there for every path that names no file system.
            settings[_NAME_NODE] = action.name_node
        for name, value in settings.items():
            if not self.settings.ignores(name):
                filled = hive.filled(0, f"SET {name}={value}")
                yield Statement(0, filled.text, filled.fault, setting=name)

    def _open(self, session: SqlSession, opening: Sequence[Statement], tag: str) -> None:
        """The script has not begun, so a refusal here takes no transition."""
        for statement in opening:
            try:
                if statement.fault:
                    raise StatementFailed(statement.fault)
                session.run(statement.text)
            except StatementFailed as error:
                advice = f" List it under `replace.{tag}.ignore` to go without it."
                raise SetupError(
                    f"`{self.settings.conn_id}` cannot be given "
                    f"`{statement.setting or statement.text}`: {_headline(error)}"
                    f"{advice if statement.setting else ''}"
                ) from None

    def _run(
        self,
        session: SqlSession,
        statements: Sequence[Statement],
        source: str,
        action: Action,
        context: ActionContext,
    ) -> None:
        for statement in statements:
            where = f"{source}:{statement.line}"
            if statement.setting and self.settings.ignores(statement.setting):
                context.log(f"{where}: `{statement.setting}` is ignored, as the settings say.")
                continue
            text = statement.text
            if isinstance(action, Hive) and not self.settings.ignores(_NAME_NODE):
                text = with_whole_paths(text, action.storage(context).qualify)
            context.log(f"{where}: {text}")
            try:
                session.run(text)
            except StatementFailed as error:
                context.log(str(error))
                # Oozie's error code was the exit status of the client.
                code = "2" if isinstance(action, Hive2) else "1"
                raise failure(code, f"{where}: {_headline(error)}") from None

    def _as_launch(
        self,
        action: Hive,
        context: ActionContext,
        job: ExternalJob,
        folder: Path,
        script: str,
        hive: HiveSession,
    ) -> Launch:
        pairs = [word for pair in hive.variables.items() for word in ("--hivevar", "=".join(pair))]
        return Launch(
            arguments=[*pairs, "-f", script],
            folder=folder,
            tag=job.tag,
            jars=sorted(jar.name for jar in folder.glob("*.jar")),
            storage=action.storage(context),
        )


def _headline(error: StatementFailed) -> str:
    """The whole lines of a server's message that come before its stack trace."""
    lines = itertools.takewhile(lambda line: not line.startswith("\tat "), str(error).splitlines())
    kept: list[str] = []
    for line in filter(str.strip, lines):
        kept.append(line.strip())
        if sum(map(len, kept)) > _LONGEST_MESSAGE:
            break
    return " ".join(kept)
