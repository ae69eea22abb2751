"""The sqoop action: built in where we can, and through a real Sqoop where one is configured."""

import contextlib
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

import javaproperties

from airflow_oozie.actions import codes, parts
from airflow_oozie.actions.base import ActionContext, Result
from airflow_oozie.actions.hive import HIVE
from airflow_oozie.actions.launch.action import OPENING, LaunchedAction, failure, job_tag
from airflow_oozie.actions.launch.files import read_application_file
from airflow_oozie.actions.launch.launcher_main import LauncherMain, numbered
from airflow_oozie.actions.launch.staging import split_link
from airflow_oozie.core.backend import ACTION_CONF, Engine
from airflow_oozie.core.diagnostics import Code
from airflow_oozie.core.files.text import decode
from airflow_oozie.el.expressions import EXPRESSION
from airflow_oozie.errors import ActionError, SetupError
from airflow_oozie.sqoop import splitting, tools
from airflow_oozie.sqoop.command import UNKNOWN, SqoopCommand, parse
from airflow_oozie.sqoop.errors import SqoopError, Unsupported
from airflow_oozie.sqoop.jdbc import JdbcUrl, Login, parse_url
from airflow_oozie.sqoop.job import SqoopJob

# Options that choose where a secret goes, or what code runs.
_GUARDED = re.compile(
    r"--?(connect|driver|username|password-file|password-alias|options-file|jar-file|class-name"
    r"|connection-manager|connection-param-file|meta-connect|exec|call|libjars|conf|fs|jt"
    r"|hive-home|hadoop-home|hadoop-mapred-home)(=.*)?|-D.*",
    re.DOTALL,
)


@dataclass(frozen=True, kw_only=True)
class Sqoop(LaunchedAction):
    """Runs a Sqoop import, export or eval.

    :param command: Sqoop's command line in one string, which is split at spaces. Give this or
        `arguments`.
    :param arguments: Sqoop's command line, one argument in each item.
    """

    tag = "sqoop"
    schemas = tuple(f"uri:oozie:sqoop-action:{v}" for v in ("0.2", "0.3", "0.4", "1.0"))
    grammar = f"{OPENING} command|arg+ file* archive*"
    engine = Engine(name="sqoop", program="sqoop", submits_to_yarn=False)
    main_class = "SqoopMain"

    command: str | None = field(default=None, metadata=parts.text("command"))
    arguments: Sequence[str] = field(default=(), metadata=parts.texts("arg"))

    def words(self) -> list[str]:
        """The arguments that Oozie gave to Sqoop."""
        words = list(self.arguments)
        if self.command is not None:
            words = splitting.split_on_spaces(self.command)
            if self.configuration.get("oozie.action.sqoop.shellsplitter", "").lower() == "true":
                try:
                    words = splitting.split_like_a_shell(self.command)
                except ValueError as error:
                    message = f"SQOOP002: Cannot parse sqoop command: {error}"
                    raise ActionError("SQOOP002", message) from None
        is_redundant = len(words) > 1 and words[0].lower() == "sqoop" and words[1][:1] != "-"
        return words[is_redundant:]

    def run(self, context: ActionContext) -> Result:
        policy = context.backend.sqoop_policy(self.resource_manager)
        try:
            words = self._all_words(context)
            if policy != "always":
                try:
                    return self._run_built_in(context, words)
                except Unsupported as what:
                    if policy == "never":
                        message = f"Only a real Sqoop supports {what}. {codes.NEEDS_SQOOP.fix}"
                        raise SetupError(message) from what
                    context.log(f"Handing over to the real Sqoop, for {what}")
            return self._run_real(context, words)
        except (SqoopError, OSError) as error:
            context.log(f"ERROR {error}")
            raise failure("1", f"{self.exit_message(1)}: {error}") from error

    def launcher_main(self, context: ActionContext) -> LauncherMain:
        words = numbered("oozie.sqoop.args", self.words())
        return LauncherMain(
            name=self.main_class, settings=words, arguments=self.arguments, sharelib="sqoop"
        )

    def runs_without_cluster(self, context: ActionContext) -> bool:
        """Whether the built-in Sqoop runs the command, so that no cluster is needed.

        A faulty command counts too, because the built-in Sqoop says what is wrong.
        """
        policy = context.backend.sqoop_policy(self.resource_manager)
        try:
            words = self._all_words(context)
            _check(words, self, is_complete=True)
            is_built_in = "hive-import" not in parse(words, self.configuration)
        except Unsupported:
            is_built_in = False
        except SqoopError as error:
            # An options file may be on the cluster's nodes alone.
            is_built_in = not isinstance(error.__cause__, OSError)
        return policy == "never" or (policy == "fallback" and is_built_in)

    def database_url(self, context: ActionContext) -> JdbcUrl | None:
        """Gives the command's JDBC URL, or None if only a real Sqoop could tell its database."""
        try:
            return parse_url(parse(self._all_words(context), {}).require("connect"))
        except (SqoopError, Unsupported):
            return None

    def _all_words(self, context: ActionContext) -> list[str]:
        words = splitting.expand_options_files(self.words(), lambda name: self._read(context, name))
        for before, word in pairwise(words):
            if before in ("--password", "-password"):
                context.hide(word.strip('"'))
        return words

    def _read(self, context: ActionContext, name: str) -> str:
        """A file that Sqoop would have found in its working folder."""
        links = {link: path for path, link in map(split_link, self.file_entries())}
        name = name.removeprefix("./")
        try:
            if name.startswith("/") and not context.backend.is_sandbox:
                return decode(Path(name).read_bytes())
            return decode(read_application_file(context, links.get(name, f"lib/{name}")))
        except OSError as error:
            raise SqoopError(f"Unable to read {name}. Does a <file> name it? {error}") from error

    def _run_built_in(self, context: ActionContext, words: Sequence[str]) -> Result:
        self.check_configuration()
        command = parse(words, self.configuration)
        tools.check(command)
        job = SqoopJob(
            command=command,
            database=context.backend.database(self._login(context, command), log=context.log),
            storage=self.storage(context),
            log=context.log,
            stop=context.stop,
            tag=job_tag(context),
            hive=lambda: self._hive(context),
        )
        self.run_prepare(context)
        count = tools.run(job)
        counted = dict.fromkeys(("MAP_INPUT_RECORDS", "MAP_OUTPUT_RECORDS"), count)
        counters = {
            "org.apache.hadoop.mapreduce.TaskCounter": counted,
            "org.apache.hadoop.mapred.Task$Counter": counted,
        }
        return replace(self.conclude(0), counters=counters)

    def _login(self, context: ActionContext, command: SqoopCommand) -> Login:
        more = None
        if name := command.get("connection-param-file"):
            try:
                more = javaproperties.loads(self._read(context, name))
            except ValueError as error:
                raise SqoopError(f"{name} is not a properties file.") from error
        url = parse_url(command.require("connect"), more)
        given = command.options.get("password", url.parameters.get("password"))
        if given:
            context.hide(given)

        def password() -> str | None:
            if (path := command.get("password-file")) is None:
                return given
            with self.storage(context).open(path) as stream:
                # Sqoop took an editor's final newline for part of the password.
                stored = decode(stream.read()).removesuffix("\n")
            context.hide(stored)
            return stored

        return Login(url, command.get("username") or url.parameters.get("user"), password)

    def _hive(self, context: ActionContext) -> Callable[[str], None]:
        runner = self.runner(context, engine=HIVE)

        def run_script(script: str) -> None:
            with runner.working_folder() as folder:
                (folder / "load.hql").write_text(script, encoding="utf-8")
                if status := self.launch(context, runner, folder, ["-f", "load.hql"]).status:
                    raise SqoopError(f"Hive exited with status {status}")

        return run_script

    def _run_real(self, context: ActionContext, words: Sequence[str]) -> Result:
        if not words:
            raise SqoopError("The command is empty.")
        runner = self.runner(context)
        with self.staged(context, runner) as folder:
            self.run_prepare(context)
            (folder / ".sqoop-options").write_text(splitting.as_options_file(words[1:]), "utf-8")
            arguments = [words[0], "-conf", ACTION_CONF, "--options-file", ".sqoop-options"]
            return self.conclude(self.launch(context, runner, folder, arguments).status)

    def problems(self) -> Iterable[tuple[Code, str]]:
        yield from super().problems()
        known = parts.map_text(self, lambda text: EXPRESSION.sub(UNKNOWN, text))
        is_complete = False
        try:
            words = known.words()
            is_complete = "--options-file" not in words and UNKNOWN not in "".join(words)
            _check(splitting.expand_options_files(words, lambda name: UNKNOWN), known, is_complete)
        except Unsupported as what:
            if UNKNOWN not in str(what):
                yield codes.NEEDS_SQOOP, f"only a real Sqoop supports {what}"
        except (SqoopError, ActionError) as error:
            if is_complete:
                yield codes.WILL_FAIL, f"Sqoop will take the error transition: {error}"

    def guarded(self) -> Mapping[str, object]:
        words: list[str] = []
        with contextlib.suppress(ActionError):
            words = self.words()
        chosen: list[object] = [words[:1]]
        for word, following in zip(words, [*words[1:], ""], strict=False):
            if _GUARDED.fullmatch(word):
                chosen.append((word, "" if "=" in word else following))
            elif word in ("--query", "-query", "-e") and words[0] == "eval":
                chosen.append([statement.split()[:1] for statement in following.split(";")])
        return {**super().guarded(), "the Sqoop tool, its database or its login": chosen}


def _check(words: Sequence[str], action: Sqoop, is_complete: bool) -> None:
    command = parse(words, action.configuration)
    tools.refuse_what_is_not_built_in(command)
    url = command.get("connect")
    if url and not url.startswith(UNKNOWN):
        parse_url(url)
    if is_complete:
        tools.check(command)
