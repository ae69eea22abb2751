"""The base of the actions that Oozie ran in a launcher: files, `<prepare>` and error codes."""

import hashlib
import shutil
import signal
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar

import javaproperties

from airflow_oozie.actions import codes, parts
from airflow_oozie.actions.base import ActionContext, ClusterAction, Result
from airflow_oozie.actions.fs import Delete, Mkdir, glob_limit, path_problems
from airflow_oozie.actions.launch.engine_log import EngineLog
from airflow_oozie.actions.launch.files import copy_application_file
from airflow_oozie.actions.launch.launcher_main import LauncherMain
from airflow_oozie.actions.launch.launcher_settings import (
    PREFIX,
    LauncherSettings,
    expand,
    referenced_variables,
)
from airflow_oozie.actions.launch.libraries import (
    actions_libraries,
    sharelibs,
    split_lists,
    workflows_libraries,
)
from airflow_oozie.actions.launch.staging import check_link, split_link, unpack
from airflow_oozie.core.backend import (
    ENDING_SIGNALS,
    LOST,
    Engine,
    Launch,
    ProgramError,
    Runner,
    Storage,
    Target,
)
from airflow_oozie.core.diagnostics import Code
from airflow_oozie.core.uri import Uri
from airflow_oozie.errors import ActionError, SetupError
from airflow_oozie.secrets.spotting import embedded_secrets

OPENING = (
    "job-tracker|resource-manager[1.0-]? name-node? prepare? launcher[1.0-]? job-xml* "
    "configuration?"
)
"""The grammar with which most such actions begin."""
NEEDS_LAUNCHER_TO_DROP = (
    "Only Oozie's own launcher can delete an `hcat://` path in <prepare>. Run the action on the "
    "YARN backend, or drop the partition in a Hive action."
)
_MAIN_CLASS = "oozie.launcher.action.main.class"
_DISALLOWED = (
    "user.name",
    "mapreduce.job.user.name",
    "fs.default.name",
    "yarn.resourcemanager.address",
)
# Settings through which an action can be made to run other code, or to talk to another host.
_GUARDED_WORDS = (
    *("opts", ".env", "class", "jar", "libpath", "sharelib", "import", "hook", "uri", "url"),
    *(".impl", ".cache.", ".codecs", "serializations", ".script", ".framework.", ".address"),
)
_GUARDED_STARTS = ("fs.", "stream.", "oozie.streaming.", "hadoop.pipes.", "tmpfiles", "tmparchives")
_PACKED = ".packed"
_TOKENS = ".container_tokens"
_NO_TOKENS = b"HDTS\0\0\0"
"""Hadoop's file of delegation tokens, with none in it."""
_FULL_DISK_BYTES = 1 << 16


@dataclass(frozen=True)
class Finished:
    status: int
    output: bytes
    job_id: str
    """The last job that the engine's log named, or `-`."""
    exception: str | None


def failure(code: str | None, message: str, job_id: str = "-") -> ActionError:
    """A failure in the launcher. JA018 stands for an exception, and a number for an exit."""
    return ActionError(code, message, external_status="FAILED/KILLED", external_id=job_id)


def lost(signal_number: int) -> SetupError:
    """A program that was killed says nothing of its work, so it takes no transition."""
    name = signal.Signals(signal_number).name
    return SetupError(f"The program was killed by {name} before it had ended.", LOST)


def chooses_code_or_host(setting: str) -> bool:
    return setting.startswith(_GUARDED_STARTS) or any(w in setting.lower() for w in _GUARDED_WORDS)


def read_properties(output: bytes, limit: int) -> dict[str, str]:
    """Parses the properties that a program left for `<capture-output>`."""
    if len(output) > limit:
        raise failure("JA018", f"Output data exceeds its limit [{limit}]")
    try:
        return javaproperties.loads(output.decode(errors="replace"))
    except javaproperties.InvalidUEscapeError as error:
        raise failure("JA018", r"Malformed \uxxxx encoding in the captured output") from error


def job_tag(context: ActionContext) -> str:
    digest = hashlib.sha256(f"{context.workflow_id}@{context.name}".encode())
    return f"oozie-{digest.hexdigest()[:32]}"


@dataclass(frozen=True, kw_only=True)
class LaunchedAction(ClusterAction):
    """An action that starts a program in a working folder of its own.

    :param prepare: Paths to delete or create before each try, in order.
    :param files: Files to put in the working folder. `path#name` gives one another name there.
    :param archives: Archives to unpack in the working folder. `path#name` names the folder.
    """

    engine: ClassVar[Engine | None]
    """The engine that does the work, or None if the action starts a program of the user's."""
    main_class: ClassVar[str] = "LauncherMain"
    """The launcher class that Oozie's error messages name."""
    names_jobs: ClassVar[bool] = True
    """Whether Oozie's name for a job stood, where the application gave none."""
    keeps_archives: ClassVar[bool] = False
    """Whether the engine needs archives packed too, to send them to its tasks."""

    prepare: Sequence[Delete | Mkdir] = field(
        default=(), metadata=parts.parts(Delete, Mkdir, within="prepare")
    )
    files: Sequence[str] = field(default=(), metadata=parts.texts("file"))
    archives: Sequence[str] = field(default=(), metadata=parts.texts("archive"))

    def launcher_main(self, context: ActionContext) -> LauncherMain | None:
        """Gives the main class and settings with which Oozie's own launcher runs the action.

        The result is None if the launcher does not know this type. Raises the same errors as `run`.
        """
        return None

    def runs_without_cluster(self, context: ActionContext) -> bool:
        return False

    @property
    def drops_partitions(self) -> bool:
        return any(map(_drops_partition, self.prepare))

    def problems(self) -> Iterable[tuple[Code, str]]:
        yield from path_problems(one for one in self.prepare if not _drops_partition(one))
        for name in self._disallowed_settings():
            yield codes.WILL_FAIL, f"Oozie does not allow `{name}` in an action's configuration"

    def application_files(self) -> Iterable[str]:
        return [split_link(entry)[0] for entry in split_lists([*self.files, *self.archives])]

    def guarded(self) -> Mapping[str, object]:
        settings = dict(self.configuration)
        if self.launcher:
            settings.update(self.launcher.as_configuration())
        return {
            "the name node": self.name_node,
            "the resource manager": self.resource_manager,
            "the files that it is given": [*self.files, *self.archives, *self.job_xml],
            "settings that choose code or hosts": {
                name: value for name, value in settings.items() if chooses_code_or_host(name)
            },
        }

    def storage(self, context: ActionContext) -> Storage:
        return context.backend.storage(
            user=context.user,
            default_fs=self.name_node or context.app_path,
            configuration=self.configuration,
        )

    def file_entries(self) -> list[str]:
        return split_lists(self.files)

    def check_configuration(self) -> None:
        if _MAIN_CLASS in self.configuration:
            raise SetupError(codes.CUSTOM_LAUNCHER.meaning)
        for name in self._disallowed_settings():
            message = f"JA010: Property [{name}] not allowed in action configuration"
            raise SetupError(message, "JA010")

    def _disallowed_settings(self) -> list[str]:
        return [name for name in self.configuration if name.removeprefix(PREFIX) in _DISALLOWED]

    def run_engine(self, context: ActionContext, arguments: Sequence[str]) -> Result:
        """Stages the files, prepares, and starts the engine. Its exit status decides."""
        runner = self.runner(context)
        with self.staged(context, runner) as folder:
            self.run_prepare(context)
            finished = self.launch(context, runner, folder, arguments)
        return self.conclude(finished.status, job_id=finished.job_id)

    def runner(
        self,
        context: ActionContext,
        *,
        engine: Engine | None = None,
        hive_url: str | None = None,
        default: str | None = None,
        needs: Sequence[str] = (),
    ) -> Runner:
        """`default` is the sharelib if the application chose none. It gets `needs` anyway."""
        self.check_configuration()
        if self.drops_partitions:
            raise SetupError(NEEDS_LAUNCHER_TO_DROP)
        chosen = sharelibs(context, self.configuration, self.tag) or filter(None, [default])
        target = Target(
            engine=engine or self.engine,
            user=context.user,
            name_node=self.name_node,
            resource_manager=self.resource_manager,
            hive_url=hive_url,
            sharelibs=list(dict.fromkeys([*chosen, *needs])),
            credentials=context.credentials,
        )
        return context.backend.runner(target)

    @contextmanager
    def staged(self, context: ActionContext, runner: Runner, *scripts: str) -> Iterator[Path]:
        with runner.working_folder() as folder:
            self.stage(context, folder, *scripts)
            yield folder

    def stage(self, context: ActionContext, folder: Path, *scripts: str) -> None:
        """Fills a working folder with what YARN would have put in the container."""
        if self.name_node and not Uri.parse(context.app_path).scheme:
            app_path = Uri.parse(self.name_node).at(context.app_path)
            context = replace(context, app_path=str(app_path))
        try:
            entries = [*scripts, *workflows_libraries(context), *self.file_entries()]
            self._stage(context, folder, entries + actions_libraries(context, self.configuration))
        except FileNotFoundError as error:
            raise ActionError.coded("JA008", str(error)) from error
        except ProgramError as error:
            raise ActionError.coded("JA009", str(error)) from error
        except OSError as error:
            # Oozie suspended the job for this.
            message = f"The action's files could not be fetched: {error}"
            raise SetupError(message, "JA009") from error

    def _stage(self, context: ActionContext, folder: Path, files: Sequence[str]) -> None:
        # Of two files with one name, YARN keeps the first.
        for path, name in map(split_link, files):
            if not _link(folder, name).exists():
                copy_application_file(context, path, folder / name)
        for path, name in map(split_link, split_lists(self.archives)):
            if not _link(folder, name).exists():
                packed = folder / f".packed-{split_link(path)[1]}"
                copy_application_file(context, path, packed)
                if self.keeps_archives and packed.is_file():
                    shutil.copyfile(packed, _link(folder, _kept(path, name)))
                unpack(packed, folder / name)

    def shipped(self, folder: Path) -> tuple[list[str], list[str]]:
        """The staged files that a job's tasks get too, and the archives as `path#name`."""
        links = {
            name: _kept(path, name) for path, name in map(split_link, split_lists(self.archives))
        }
        archives = {name: kept for name, kept in links.items() if (folder / kept).is_file()}
        named = {split_link(entry)[1] for entry in self.file_entries()}
        files = [
            entry.name
            for entry in sorted(folder.iterdir())
            if entry.name not in archives and (entry.name in named or entry.name[0] != ".")
        ]
        return files, [f"{kept}#{name}" for name, kept in archives.items()]

    def run_prepare(self, context: ActionContext) -> None:
        storage = self.storage(context)
        for command in self.prepare:
            context.stop.check()
            try:
                _prepare(context, storage, command)
            except OSError as error:
                message = "Prepare execution in the Launcher AM has failed"
                raise failure(
                    "JA018", f"{message}, {command.tag} of {command.path}: {error}"
                ) from error

    def launch(
        self,
        context: ActionContext,
        runner: Runner,
        folder: Path,
        arguments: Sequence[str],
        *,
        environment: Mapping[str, str] | None = None,
        configuration: Mapping[str, str] | None = None,
        java_options: Sequence[str] | None = None,
        **details: Any,
    ) -> Finished:
        """`details` are fields of `Launch`. Without `java_options`, the launcher's apply."""
        launcher = LauncherSettings(self.configuration, context.site)
        heap = None
        if java_options is None:
            java_options, heap = _engine_options(launcher) if self.engine else ([], None)
        written = {"HADOOP_TOKEN_FILE_LOCATION": f"$PWD/{_TOKENS}", **launcher.environment}
        names = referenced_variables([*written.values(), *java_options])
        variables = dict(runner.variables(folder, job_tag(context), names))
        variables |= dict.fromkeys(("USER", "LOGNAME"), context.user)
        for name, text in written.items():
            variables[name] = expand(text, variables)
        inherited = {name: variables[name] for name in written}
        search_path = None if self.engine else inherited.pop("PATH", None)
        settings = self.configuration if configuration is None else configuration
        launch = Launch(
            arguments=arguments,
            folder=folder,
            tag=job_tag(context),
            configuration=self.with_identity(context, settings),
            environment={**inherited, **(environment or {})},
            jars=sorted(jar.name for jar in folder.glob("*.jar")),
            is_secret=lambda text: context.holds_secret(text) or bool(embedded_secrets(text)),
            on_link=context.link,
            java_options=[expand(option, variables, keep_unset=True) for option in java_options],
            heap=heap,
            search_path=search_path,
            storage=self.storage(context),
            **details,
        )
        log = EngineLog(context.log)
        try:
            (folder / _TOKENS).write_bytes(_NO_TOKENS)
            ended = runner.run(launch, log=log, stop=context.stop)
        except ProgramError as error:
            raise failure("JA018", str(error)) from error
        except OSError as error:
            raise SetupError(f"The program could not be run: {error}") from error
        self.check_ended_by_itself(ended.status, folder)
        if ended.status and log.unanswering and not log.job_id and self.engine:
            # Oozie found this out before it launched anything, and suspended the job.
            raise SetupError(f"No job was started: {log.unanswering} does not answer.", "JA006")
        return Finished(ended.status, ended.output, log.job_id or "-", log.exception)

    def check_ended_by_itself(self, status: int, folder: Path) -> None:
        if -status in ENDING_SIGNALS:
            raise lost(-status)
        # A JVM that is told to stop, and a client's script whose JVM was killed, exit like this.
        if status - 128 in ENDING_SIGNALS and self.engine:
            raise lost(status - 128)
        if status and shutil.disk_usage(folder).free < _FULL_DISK_BYTES:
            raise SetupError(f"The program failed, and the disk that holds {folder} is full.")

    def with_identity(self, context: ActionContext, settings: Mapping[str, str]) -> dict[str, str]:
        """Adds what Oozie told a job about itself."""
        implied = {"mapreduce.fileoutputcommitter.marksuccessfuljobs": "true"}
        if self.names_jobs and "mapred.job.name" not in settings:
            name = f"oozie:action:T={self.tag}:W={context.workflow_name}:A={context.name}"
            implied["mapreduce.job.name"] = f"{name}:ID={context.workflow_id}"
        if acl := context.properties.get("oozie.job.acl") or context.properties.get("group.name"):
            implied["mapreduce.job.acl-modify-job"] = acl
        return {
            **implied,
            **settings,
            "mapreduce.job.user.name": context.user,
            "oozie.job.id": context.workflow_id,
            "oozie.action.id": f"{context.workflow_id}@{context.name}",
        }

    def output_limit(self, context: ActionContext) -> int:
        name = "oozie.action.max.output.data"
        limits = (self.configuration.get(name, ""), context.site.get(name, ""))
        return int(next(filter(str.isdecimal, limits), 2048))

    def exit_message(self, status: int) -> str:
        main = f"org.apache.oozie.action.hadoop.{self.main_class}"
        return f"Main Class [{main}], exit code [{status}]"

    def conclude(
        self, status: int, data: Mapping[str, str] | None = None, job_id: str = "-"
    ) -> Result:
        if status:
            raise failure(str(status), self.exit_message(status), job_id)
        return Result(
            data=data,
            external_id=job_id,
            external_status="SUCCEEDED",
            tracker_uri=self.resource_manager or "-",
        )


def _engine_options(launcher: LauncherSettings) -> tuple[list[str], str | None]:
    """The engine ran in the launcher's JVM. Its client chooses a collector and folders itself."""
    try:
        options = launcher.java_options()
    except ValueError:
        raise failure(None, "The JVM could not start: its options have an unclosed quote") from None
    heaps = [option.removeprefix("-Xmx") for option in options if option.startswith("-Xmx")]
    kept = [o for o in options if o.startswith(("-D", "-Xss")) and "java.io.tmpdir" not in o]
    return kept, heaps[-1] if heaps else None


def _kept(path: str, name: str) -> str:
    return f"{_PACKED}/{name}/{split_link(path)[1]}"


def _link(folder: Path, name: str) -> Path:
    check_link(name)
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    return folder / name


def _drops_partition(command: Delete | Mkdir) -> bool:
    return isinstance(command, Delete) and Uri.parse(command.path).scheme == "hcat"


def _prepare(context: ActionContext, storage: Storage, command: Delete | Mkdir) -> None:
    if not command.path:
        raise OSError("Can not create a Path from an empty string")
    if isinstance(command, Mkdir):
        if not storage.status(command.path):
            storage.mkdirs(command.path)
            context.log(f"Created {storage.qualify(command.path)}")
        return
    found = storage.glob(command.path)
    if len(found) > (limit := glob_limit(context)):
        raise OSError(f"exceeds max number ({limit}) of files/dirs to delete in <prepare>")
    for entry in found:
        storage.delete(entry.uri)
        context.log(f"Deleted {entry.uri}")
