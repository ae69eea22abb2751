"""The base of java, map-reduce and distcp: a class that `java/` calls on Hadoop's class path."""

import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import javaproperties

from airflow_oozie.actions import codes
from airflow_oozie.actions.base import ActionContext
from airflow_oozie.actions.launch.action import LaunchedAction, chooses_code_or_host, failure
from airflow_oozie.actions.launch.engine_log import exception_message
from airflow_oozie.actions.launch.launcher_settings import LauncherSettings
from airflow_oozie.core.backend import ACTION_CONF, Engine, Runner
from airflow_oozie.core.diagnostics import Code

JAVA = Engine(name="java", program="hadoop")
"""The engine that runs a main class with arguments. The working folder is on its class path."""
OUTPUT = "output.properties"
LAUNCHER = Path(__file__).with_name("launcher.jar")
_STAGED_LAUNCHER = "airflow-oozie-launcher.jar"
_PLAN = ".launcher-plan"
_REPORT = ".launcher-report"
_CODE_OPTIONS = ("-libjars", "-files", "-archives", "-conf", "-fs", "-jt", "-tokenCacheFile")
_STREAMING_OPTIONS = ("-mapper", "-reducer", "-combiner", "-cmdenv", "-file")
_UNSPLITTABLE = "the JVM options have an unclosed quote"


@dataclass(frozen=True)
class MainClassResult:
    """A main class that ended well, with what the launcher noted."""

    job_id: str
    report: Mapping[str, str]


@dataclass(frozen=True, kw_only=True)
class JvmAction(LaunchedAction):
    engine = JAVA
    keeps_archives = True

    def own_java_options(self) -> Sequence[str]:
        """The texts of `<java-opts>` or `<java-opt>`, which replace the launcher's."""
        return ()

    def java_options(self, site: Mapping[str, str] | None = None) -> list[str]:
        """Raises `ValueError`."""
        launcher = LauncherSettings(self.configuration, site or {})
        return launcher.java_options(self.own_java_options())

    def problems(self) -> Iterable[tuple[Code, str]]:
        yield from super().problems()
        try:
            self.java_options()
        except ValueError:
            settings = (value for name, value in self.configuration.items() if "opts" in name)
            if "${" not in " ".join([*self.own_java_options(), *settings]):
                yield codes.WILL_FAIL, _UNSPLITTABLE

    def guarded(self) -> Mapping[str, object]:
        return {**super().guarded(), "the JVM's options": list(self.own_java_options())}

    def call(
        self,
        context: ActionContext,
        runner: Runner,
        folder: Path,
        java_class: str,
        arguments: Sequence[str],
        settings: Mapping[str, str] | None = None,
    ) -> MainClassResult:
        """Prepares, then runs the class. `settings` are the action's whole configuration."""
        try:
            options = self.java_options(context.site)
        except ValueError:
            raise failure(None, f"The JVM could not start: {_UNSPLITTABLE}") from None
        shutil.copyfile(LAUNCHER, folder / _STAGED_LAUNCHER)
        plan = self._plan(context, folder, java_class, arguments)
        (folder / _PLAN).write_text(javaproperties.dumps(plan), "ascii")
        self.run_prepare(context)
        context.log(f"Running {java_class} with: {' '.join(f'[{word}]' for word in arguments)}")
        finished = self.launch(
            context,
            runner,
            folder,
            ["airflowoozie.Launcher"],
            configuration=settings,
            java_options=options,
            results=[_REPORT, OUTPUT],
        )
        file = folder / _REPORT
        report = javaproperties.loads(file.read_bytes()) if file.is_file() else {}
        ending = MainClassResult(report.get("job", finished.job_id), report)
        self._judge(ending, finished.status)
        return ending

    def _plan(
        self, context: ActionContext, folder: Path, java_class: str, arguments: Sequence[str]
    ) -> dict[str, str]:
        """Arguments travel in this file, which keeps secrets off the command line."""
        plan = {
            "class": java_class,
            "value:oozie.job.id": context.workflow_id,
            "value:oozie.launcher.job.id": context.workflow_id,
            "value:oozie.action.id": f"{context.workflow_id}@{context.name}",
            "value:submitter.user": context.user,
            "path:oozie.action.conf.xml": ACTION_CONF,
        }
        for name in (OUTPUT, "error.properties", "stats.properties", "externalChildIDs", "newId"):
            plan[f"path:oozie.action.{name}"] = name
        # Oozie hands an empty <arg> over as null, or drops it where the site says so.
        if context.site.get("oozie.action.null.args.allowed", "").lower() == "false":
            arguments = [word for word in arguments if word]
        files, archives = self.shipped(folder)
        lists = {
            "argument": arguments,
            "jar": [name for name in files if name.endswith(".jar")],
            "file": [name for name in files if not name.endswith(".jar")],
            "archive": archives,
        }
        for name, entries in lists.items():
            plan[f"{name}.count"] = str(len(entries))
            plan.update({f"{name}.{i}": entry for i, entry in enumerate(entries) if entry})
        return plan

    def _judge(self, ending: MainClassResult, status: int) -> None:
        report = ending.report
        if "exception" in report:
            raise failure("JA018", exception_message(report["exception"]), ending.job_id)
        if "exit" not in report and "untrapped" not in report:
            message = f"The JVM ended with status {status} before the action did. See the task log."
            raise failure(None, message, ending.job_id)
        # Where System.exit could not be trapped, only its last eight bits are known.
        code = int(report.get("exit", -1 if status == 255 else status))
        if code:
            name = "JA019" if code == -1 else str(code)
            raise failure(name, self.exit_message(code), ending.job_id)


def code_options(arguments: Sequence[str]) -> Iterator[str]:
    """The arguments through which Hadoop's own option parsers load code or choose a host."""
    options = tuple(name.lstrip("-") for name in (*_CODE_OPTIONS, *_STREAMING_OPTIONS))
    for before, word in zip(["", *arguments], arguments, strict=False):
        names = [text.lstrip("-").partition("=")[0] for text in (before, word) if text[:1] == "-"]
        is_setting = before.lstrip("-") == "D" or word.startswith(("-D", "--D"))
        setting = word.lstrip("-").removeprefix("D").strip().partition("=")[0]
        if any(name in options for name in names) or (is_setting and chooses_code_or_host(setting)):
            yield word
