"""Starts Pig, Hive or a Java class in one JVM, on this machine."""

import contextlib
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from filelock import FileLock, Timeout

from airflow_oozie.actions.hive import BEELINE, HIVE
from airflow_oozie.actions.launch.jvm import JAVA
from airflow_oozie.backends.clients.beeline_output import BeelineOutput
from airflow_oozie.backends.clients.hadoop_files import job_settings, write_configuration
from airflow_oozie.backends.clients.hive_script import (
    as_beeline_arguments,
    prefix_script,
    take_first_scripts,
)
from airflow_oozie.backends.engines import settings, sharelibs
from airflow_oozie.backends.engines.azure_accounts import AzureAccess, azure_access
from airflow_oozie.backends.engines.downloads import engine_jars
from airflow_oozie.backends.engines.runtime import find_java
from airflow_oozie.backends.engines.storage import EngineStorage
from airflow_oozie.backends.machines import processes
from airflow_oozie.core.backend import ACTION_CONF, Exit, Launch, Log, Target
from airflow_oozie.core.stop import StopSignal
from airflow_oozie.core.uri import Uri
from airflow_oozie.errors import SetupError

SANDBOX_JAR = Path(__file__).with_name("sandbox.jar")
_OPENED = "lang lang.reflect net io nio util util.concurrent util.concurrent.atomic util.regex"
JAVA_OPTIONS = (
    *("-Xmx1500m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"),
    "-Dfile.encoding=UTF-8",
    *(f"--add-opens=java.base/java.{package}=ALL-UNNAMED" for package in _OPENED.split()),
)
_LARGEST_SCRIPT = 1 << 20
CONF = ".engine"
BEELINE_MAIN = "org.apache.hive.beeline.BeeLine"


class LocalJvm:
    """The local JVM setup that every embedded engine shares."""

    def __init__(self, files: EngineStorage, target: Target) -> None:
        files.check(target.name_node or "")
        self.root = files.root
        self.state = files.state
        self.where = f"in the sandbox {files.root}" if files.stands_in else "on this worker"
        self.target = target
        self.sharelib_engines, self.sharelib_jars = sharelibs.resolve(target)
        self._files = files
        self._java = find_java()

    def working_folder(self) -> contextlib.AbstractContextManager[Path]:
        # Hadoop's local job runner cannot work in a folder whose name needs escaping in a URI.
        is_plain = re.fullmatch(r"[\w./-]+", str(self.state), re.ASCII)
        return processes.working_folder(self.state / "work" if is_plain else None)

    def variables(self, folder: Path, tag: str, names: Collection[str]) -> Mapping[str, str]:
        return processes.local_variables(folder)

    def configure(self, launch: Launch) -> tuple[AzureAccess, dict[str, str]]:
        """Writes Hadoop's configuration, and gives back the settings of its file systems."""
        work = launch.folder / CONF
        azure = azure_access(self._texts(launch), self.state / "azure-accounts", self._files.lookup)
        core = settings.core(
            self.root, work, self._default_fs(azure), stands_in=self._files.stands_in
        )
        core |= azure.settings
        write_configuration(work / "core-site.xml", core)
        write_configuration(work / "mapred-site.xml", settings.mapreduce(work))
        (work / "log4j.properties").write_text(settings.LOG4J)
        return azure, core

    def start(
        self,
        launch: Launch,
        java_options: Sequence[str],
        class_path: Sequence[str | Path],
        main: Sequence[str],
        log: Log,
        stop: StopSignal,
        environment: Mapping[str, str] | None = None,
    ) -> Exit:
        work = launch.folder / CONF
        # The JVM refuses two collectors, and options written for Java 8 must not stop it.
        own = [option for option in java_options if not re.fullmatch(r"-XX:\+Use\w+GC", option)]
        options = [*JAVA_OPTIONS, "-XX:+IgnoreUnrecognizedVMOptions"]
        if any(option.startswith("-Xms") for option in own):
            options = [option for option in options if not option.startswith("-Xmx")]
        options += [f"-Duser.home={work}", f"-Djava.io.tmpdir={work}"]
        options += [f"-Duser.name={self.target.user}", *own]
        options += ["-cp", os.pathsep.join(map(str, class_path))]
        write_argument_file(work / "arguments", [*options, *main])
        (work / settings.STOOD_IN).touch()
        finished = processes.run_program(
            [str(self._java), f"@{CONF}/arguments"],
            folder=launch.folder,
            environment={
                **processes.base_environment(),
                # Java names files in the locale's encoding.
                "LC_ALL": "C.UTF-8",
                "HOME": str(work),
                **{k: v for k, v in launch.environment.items() if k != "JAVA_HOME"},
                **(environment or {}),
                "HADOOP_USER_NAME": self.target.user,
            },
            log=log,
            stop=stop,
        )
        # Whatever the engine made of a refusal, it is the deployment's fault and not the action's.
        for uri in dict.fromkeys((work / settings.STOOD_IN).read_text("utf-8").splitlines()):
            self._files.check_stood_in(uri)
        return finished

    def _texts(self, launch: Launch) -> Iterator[str]:
        yield from (self.target.name_node or "", *launch.arguments, *launch.configuration.values())
        for file in launch.folder.iterdir():
            if file.is_file() and file.stat().st_size <= _LARGEST_SCRIPT:
                yield file.read_text("latin-1")

    def _default_fs(self, azure: AzureAccess) -> str:
        name_node = Uri.parse(self.target.name_node or "")
        if name_node.scheme == "file" and not self._files.stands_in:
            return "file:///"
        # Pig's `fs -mv /a hdfs://nn/b` insists that both are one file system.
        wanted = self.target.engine not in (HIVE, BEELINE) or azure.reaches(str(name_node))
        if wanted and name_node.authority and name_node.scheme not in ("", "file"):
            return f"{name_node.scheme}://{name_node.authority}"
        return settings.LOCAL_FILE_SYSTEM


class EmbeddedRunner(LocalJvm):
    def __init__(self, files: EngineStorage, target: Target) -> None:
        engine = target.engine
        assert engine
        if not engine.main_class and engine not in (HIVE, BEELINE, JAVA):
            raise SetupError(f"There is no embedded `{engine.name}`.")
        super().__init__(files, target)
        self._engine = engine
        # A java action may call Pig or Hive as a library. Each list holds a whole Hadoop.
        more = [name for name in self.sharelib_engines if name in ("pig", "hive")]
        names = [engine.jar_list, *(more if engine is JAVA else ())]
        listed = (jar for name in names for jar in engine_jars(name))
        self._jars = [*engine.class_path, *dict.fromkeys(listed)]

    def run(self, launch: Launch, *, log: Log, stop: StopSignal) -> Exit:
        work = launch.folder / CONF
        azure, core = self.configure(launch)
        action = settings.portable(job_settings(self.target, launch)) | settings.mapreduce(work)
        jars = [*self._jars, *(engine_jars("azure") if azure.settings else []), *self.sharelib_jars]
        class_path: list[str | Path] = [CONF, SANDBOX_JAR, *jars, *launch.jars]
        options = [*launch.java_options, *azure.java_options]
        announcement = f"Running {self._engine.name.title()} {self.where}"
        if self._engine in (HIVE, BEELINE):
            main = self._hive(work, launch, action)
            beeline = BeelineOutput(log, launch.arguments)
            with turn(self.state / "metastore.lock", "Hive", log, stop):
                log(announcement)
                return beeline.judge(self.start(launch, options, class_path, main, beeline, stop))
        write_configuration(launch.folder / ACTION_CONF, action | core)
        if main_class := self._engine.main_class:
            main = [main_class, *self._engine.embedded_arguments(launch, action | core)]
        else:
            main = list(launch.arguments)
            # As in Oozie's container, the action's own files and jars come before Hadoop's.
            class_path = [CONF, SANDBOX_JAR, ".", *launch.jars, *jars]
            options.append("-Djava.security.manager=allow")
        log(announcement)
        return self.start(launch, options, class_path, main, log, stop)

    def _hive(self, work: Path, launch: Launch, action: Mapping[str, str]) -> list[str]:
        write_hive_settings(self.root, work, action)
        arguments, database = as_beeline_arguments(launch.arguments)
        arguments, first_scripts = take_first_scripts(arguments)
        prefix_script(launch, first_scripts)
        login = ["-u", embedded_hive_url(self.target.hive_url, database), "-n", self.target.user]
        return [BEELINE_MAIN, *login, *arguments]


def embedded_hive_url(url: str | None, database: str | None) -> str:
    """Gives the embedded Hive's URL, with only a hive2 URL's database, settings and variables."""
    found = re.match(r"[^/]*//[^/;?#]*/?(\w*)[^?#]*(.*)", url or "//")
    named, lists = found.groups() if found else ("", "")
    # With no database named, Beeline would drop every --hivevar.
    return f"jdbc:hive2:///{database or named or 'default'}{lists}"


def write_hive_settings(root: Path, work: Path, action: Mapping[str, str]) -> None:
    write_configuration(work / "hive-site.xml", settings.hive(root, work, action))
    write_configuration(work / "tez-site.xml", settings.TEZ)
    (work / "log4j2.properties").write_text(settings.HIVE_LOG4J2)


def write_argument_file(file: Path, arguments: Sequence[str]) -> None:
    """Java's `@file`, which keeps values off the command line."""
    escapes = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n", "\r": r"\r"})
    file.write_text("".join(f'"{text.translate(escapes)}"\n' for text in arguments), "utf-8")


@contextlib.contextmanager
def turn(lock_file: Path, engine: str, log: Log, stop: StopSignal) -> Iterator[None]:
    """Derby, which holds the metastore, serves one process at a time."""
    lock = FileLock(lock_file)
    waiting = False
    while not lock.is_locked:
        stop.check()
        try:
            lock.acquire(timeout=0.5)
        except Timeout:
            if not waiting:
                log(f"Waiting for another {engine} action to finish")
            waiting = True
    try:
        yield
    finally:
        lock.release()
