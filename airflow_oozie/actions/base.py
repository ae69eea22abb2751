"""The base class of every action type, and the context that an action runs in."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from airflow_oozie.actions import parts
from airflow_oozie.actions.backend_services import BackendServices
from airflow_oozie.core.backend import ResolvedCredential
from airflow_oozie.core.diagnostics import Code
from airflow_oozie.core.stop import StopSignal
from airflow_oozie.errors import SetupError


@dataclass(frozen=True, kw_only=True)
class ActionContext:
    name: str
    workflow_id: str
    app_path: str
    """The application's folder on the cluster, as a URI."""
    local_copy: Callable[[str], Path | None]
    """The deployed file or folder for a URI, or a path relative to the application, if any."""
    properties: Mapping[str, str]
    site: Mapping[str, str]
    """`oozie-site.xml`, over Oozie's defaults."""
    backend: BackendServices
    stop: StopSignal
    log: Callable[[str], None]
    """Writes to the task log, with secrets masked."""
    hide: Callable[[str], None]
    """Registers a secret that was learnt while running, such as a password file's content."""
    holds_secret: Callable[[str], bool] = field(default=lambda text: False)
    """Whether a known secret is in this text, which then stays off command lines."""
    secrets_in: Callable[[str], Iterable[str]] = field(default=lambda text: ())
    """The known secrets in this text that can be masked wherever they stand."""
    link: Callable[[str], None] = field(default=lambda url: None)
    """Notes the page of a job that the action started, for the Oozie tab."""
    retries: int = 0
    """How many tries of this action came before this one."""
    workflow_name: str = ""
    credentials: Sequence[ResolvedCredential] = ()

    @property
    def user(self) -> str:
        if "user.name" not in self.properties:
            raise SetupError("The job has no user: set `user.name` in its properties or settings.")
        return self.properties["user.name"]


@dataclass(frozen=True, kw_only=True)
class Result:
    """The data, ids and counters that later nodes can read of an action that succeeded."""

    data: Mapping[str, str] | None = None
    external_id: str = "-"
    external_status: str = "OK"
    tracker_uri: str = "-"
    counters: Mapping[str, Mapping[str, int]] | None = None
    child_ids: str | None = None
    """The jobs that a launcher started, with commas."""


@dataclass(frozen=True, kw_only=True)
class Action(parts.Part):
    """One action element. `run` and the methods below it see its text evaluated and trimmed.

    Field names become the operator's keyword arguments, so they must differ from Airflow's own
    (`params`, `queue`, `email`, `owner`, `pool`, `doc`).
    """

    schemas: ClassVar[Sequence[str]] = ()
    """The element's namespaces. Empty for an action of the workflow schema itself."""
    needs_cluster: ClassVar[bool] = False
    """Whether Oozie refused it without a name node and a resource manager."""
    needs_user: ClassVar[bool] = True

    def run(self, context: ActionContext) -> Result:
        """Does the work. Raises `ActionError` to take the error transition, or `SetupError`."""
        raise NotImplementedError

    def as_executed(self, context: ActionContext) -> "Action":
        """The action that Oozie ran for this one, if a setting made it run another type."""
        return self

    def problems(self) -> Iterable[tuple[Code, str]]:
        """Lists the parts of the action that cannot be done, when the job is loaded.

        Text that is known only at run time is still `${...}`.
        """
        return ()

    def application_files(self) -> Iterable[str]:
        """The paths of the scripts and other files that it reads, without `#link` names."""
        return ()

    def guarded(self) -> Mapping[str, object]:
        """Gives the values that a run's overrides must not change, keyed by words for the refusal.

        That is the program, script or class that runs, and any host that is sent a secret.
        """
        return {}


@dataclass(frozen=True, kw_only=True)
class ConfiguredAction(Action):
    """An action that inherits from `<global>`.

    When it runs, `name_node` is filled in, and `configuration` holds everything in Oozie's order of
    precedence: job-xml files, `config-default.xml`, global and inline settings.

    :param name_node: The file system for paths that name none. The default is the one in `Global`.
    :param job_xml: Paths of Hadoop configuration files, which are read before `configuration`.
    :param configuration: Hadoop properties, which win over those of `job_xml` and `Global`.
    """

    name_node: str | None = field(default=None, metadata=parts.text("name-node"))
    job_xml: Sequence[str] = field(default=(), metadata=parts.texts("job-xml"))
    configuration: Mapping[str, str] = field(default_factory=dict, metadata=parts.configuration())


@dataclass(frozen=True)
class Launcher(parts.Part):
    """Settings of the YARN container in which Oozie's launcher starts an action.

    :param memory_mb: The container's memory, in MiB.
    :param vcores: The container's number of virtual cores.
    :param java_opts: Options for the launcher's JVM.
    :param env: Environment variables for the launcher, as `NAME=value` pairs.
    :param queue: The YARN queue of the launcher.
    :param sharelib: The names of the sharelibs to use, separated by commas.
    :param view_acl: The users and groups that may view the launcher's application.
    :param modify_acl: The users and groups that may kill the launcher's application.
    """

    tag = "launcher"
    grammar = "memory.mb|vcores|java-opts|env|queue|sharelib|view-acl|modify-acl*"

    memory_mb: str | None = field(default=None, metadata=parts.text("memory.mb"))
    vcores: str | None = field(default=None, metadata=parts.text("vcores"))
    java_opts: str | None = field(default=None, metadata=parts.text("java-opts"))
    env: str | None = field(default=None, metadata=parts.text("env"))
    queue: str | None = field(default=None, metadata=parts.text("queue"))
    sharelib: str | None = field(default=None, metadata=parts.text("sharelib"))
    view_acl: str | None = field(default=None, metadata=parts.text("view-acl"))
    modify_acl: str | None = field(default=None, metadata=parts.text("modify-acl"))

    def as_configuration(self) -> dict[str, str]:
        """The `oozie.launcher.*` settings that the element stands for."""
        settings = {
            "oozie.launcher.memory.mb": self.memory_mb,
            "oozie.launcher.vcores": self.vcores,
            "oozie.launcher.javaopts": self.java_opts,
            "oozie.launcher.env": self.env,
            "oozie.launcher.queue": self.queue,
            "oozie.launcher.sharelib": self.sharelib,
            "oozie.launcher.view.acl": self.view_acl,
            "oozie.launcher.modify.acl": self.modify_acl,
        }
        return {name: value for name, value in settings.items() if value is not None}


@dataclass(frozen=True, kw_only=True)
class ClusterAction(ConfiguredAction):
    """An action that Oozie ran in a launcher. Its `<launcher>` is merged into `configuration`.

    :param resource_manager: The address of YARN's resource manager, which older schemas call
        `<job-tracker>`. The default is the one in `Global`.
    :param launcher: The settings of the container in which the action starts.
    """

    needs_cluster = True

    resource_manager: str | None = field(
        default=None, metadata=parts.text("job-tracker", "resource-manager")
    )
    launcher: Launcher | None = field(default=None, metadata=parts.part(Launcher))
