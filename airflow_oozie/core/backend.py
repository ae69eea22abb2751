"""Storage, engines and programs, as actions and backends describe them to each other."""

import signal
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, Protocol

from airflow_oozie.core.stop import StopSignal

Log = Callable[[str], None]
ACTION_CONF = "action.xml"
"""The file, in the working folder, to which a runner writes the job's settings and its tag."""
LOST = "JA017"
"""The error code of an action that was lost while it ran, and so may have left work running."""
ENDING_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGKILL, signal.SIGTERM)
"""The signals that come from outside a program, unlike a crash's."""


@dataclass(frozen=True)
class FileStatus:
    uri: str
    is_folder: bool
    size: int
    """Zero for a folder, as on HDFS."""
    block_size: int
    modified: int = 0
    """Milliseconds since the epoch, exactly as Hadoop's own client has them. YARN checks them."""

    @property
    def name(self) -> str:
        return self.uri.rpartition("/")[2]


class Storage(Protocol):
    """Hadoop's view of every file system, for one user and one default file system.

    An address that is not mapped raises `SetupError`. An outage or a refused login raises
    `OSError`, and is never reported as an absent file.
    """

    def qualify(self, uri: str) -> str:
        """The full URI, with the default file system and the user's home filled in."""

    def status(self, uri: str) -> FileStatus | None: ...

    def children(self, uri: str) -> Sequence[FileStatus]:
        """A folder's entries by name, or a file itself. Raises `FileNotFoundError`."""

    def glob(self, pattern: str) -> Sequence[FileStatus]: ...

    def open(self, uri: str) -> BinaryIO: ...

    def create(self, uri: str) -> AbstractContextManager[BinaryIO]:
        """Writes a file and its parents. If the block raises, an earlier file stays as it was."""

    def mkdirs(self, uri: str) -> None: ...

    def delete(self, uri: str) -> None:
        """Removes a file or a whole folder, if it exists. A root raises `RootDeleteError`."""

    def delete_files(self, files: Sequence[FileStatus]) -> None:
        """Removes files, and no folders, that were just listed. It is quicker than `delete`."""

    def rename(self, source: str, target: str) -> bool:
        """Renames as HDFS does.

        The source moves into an existing folder, and the call neither overwrites nor creates
        parents.
        """

    def set_permission(self, uri: str, mode: int) -> None: ...

    def set_group(self, uri: str, group: str) -> None: ...

    def set_replication(self, uri: str, factor: int) -> None: ...


class RootDeleteError(OSError):
    """A path to delete came out as a root, usually because a variable in it was empty."""


class ProgramError(OSError):
    """A program cannot be started as the application wrote it, whatever the machine."""


@dataclass(frozen=True)
class ResolvedCredential:
    """A `<credential>` that the action names in `cred`, with its values evaluated."""

    name: str
    type: str
    """The credential's type as the XML has it: `hcat`, `hive2`, `hbase` or a site's own."""
    properties: Mapping[str, str] = field(default_factory=dict, repr=False)


@dataclass(frozen=True, kw_only=True)
class Engine:
    """The tool that does an action's work, such as Pig. The action declares it for the backends."""

    name: str
    program: str
    """The engine's client on a cluster. The connection's extra of this name may give the path."""
    main_class: str | None = None
    """The class that the sandbox and the embedded backend start.

    If it is None, they refuse the action.
    """
    jar_list: str = "hadoop"
    """The pinned list of jars that they download for it."""
    class_path: Sequence[Path] = ()
    """More jars for the sandbox and the embedded backend, from the engine's own package."""
    submits_to_yarn: bool = True
    """False if it may run where no `yarn` client is there to kill its jobs."""

    def client_arguments(
        self, launch: "Launch", settings: Mapping[str, str], sharelibs: Sequence[str]
    ) -> Sequence[str]:
        """Gives the command-line arguments of `program`.

        The settings are in `ACTION_CONF` too. They may hold secrets.
        """
        return launch.arguments

    def embedded_arguments(self, launch: "Launch", settings: Mapping[str, str]) -> Sequence[str]:
        """Gives the arguments of `main_class`."""
        return launch.arguments


@dataclass(frozen=True, kw_only=True)
class Target:
    """The engine that an action runs, the user that it runs as, and the cluster that it uses."""

    engine: Engine | None
    """The engine to run, or None for a program of the user's."""
    user: str
    name_node: str | None
    resource_manager: str | None
    hive_url: str | None = None
    ssh_host: str | None = None
    """The host of an ssh action. `user` is then the account there, and the one argument is Bash."""
    sharelibs: Sequence[str] = ()
    """The sharelib names in force, such as `distcp`, `mapreduce-streaming` or `spark2`.

    Each stands for an engine's installation. A name that means nothing here is a `SetupError`.
    """
    credentials: Sequence[ResolvedCredential] = ()
    """The services that Oozie fetched delegation tokens for."""


@dataclass(frozen=True, kw_only=True)
class Launch:
    """One program to run. It names staged files relatively, so the folder can be sent elsewhere."""

    arguments: Sequence[str]
    """An engine's arguments, or a user's program followed by its own."""
    folder: Path
    tag: str
    """The same for every try of one action, so that its jobs can be found again."""
    configuration: Mapping[str, str] = field(default_factory=dict)
    environment: Mapping[str, str] = field(default_factory=dict)
    jars: Sequence[str] = ()
    password: str | None = field(default=None, repr=False)
    is_secret: Callable[[str], bool] = field(default=lambda argument: False)
    on_link: Callable[[str], None] = field(default=lambda url: None)
    """Is told the address of each YARN application's page."""
    capture_bytes: int = 0
    """How much of standard output to keep."""
    java_options: Sequence[str] = ()
    """Options for the client's JVM, which may hold secrets."""
    heap: str | None = None
    """The heap size, such as `2g`, for an engine's client that has no option of its own for it."""
    search_path: str | None = None
    """Folders in which a user's program is looked for before the machine's own."""
    storage: Storage | None = None
    """The action's storage, for a runner that must hand files to a server."""
    extends_defaults: Sequence[str] = ()
    """Spark's settings whose value goes after the installation's, and does not replace it."""
    results: Sequence[str] = ()
    """Files or folders that the program may write, and that must be in `folder` when it ends.

    They are brought back whatever the exit status. One that was not written stays absent.
    """


@dataclass(frozen=True)
class Exit:
    status: int
    """Negative for the signal that killed the program."""
    output: bytes


class Runner(Protocol):
    def working_folder(self) -> AbstractContextManager[Path]:
        """An empty private folder to stage files in, removed afterwards."""

    def run(self, launch: Launch, *, log: Log, stop: StopSignal) -> Exit:
        """Waits for the program. Raises `Stopped`, or `ProgramError` for the application's fault.

        Any other `OSError`, like a `SetupError`, is the machine's fault.
        """

    def variables(self, folder: Path, tag: str, names: Collection[str]) -> Mapping[str, str]:
        """The environment that a program in `folder` starts from: `PWD`, and those of `names`."""
