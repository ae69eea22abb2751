"""The checks of `doctor` for each launch: its user, sharelibs, queue and credentials."""

import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from airflow_oozie.actions.base import ActionContext
from airflow_oozie.actions.codes import NEEDS_SQOOP
from airflow_oozie.actions.hive import Hive2
from airflow_oozie.actions.launch.action import NEEDS_LAUNCHER_TO_DROP, LaunchedAction
from airflow_oozie.actions.launch.launcher_main import LauncherMain
from airflow_oozie.actions.launch.libraries import actions_libraries, sharelibs, workflows_libraries
from airflow_oozie.actions.parts import map_text
from airflow_oozie.actions.shell import Shell
from airflow_oozie.actions.sqoop import Sqoop
from airflow_oozie.backends.clients.gateway import Gateway
from airflow_oozie.backends.cluster import Cluster
from airflow_oozie.backends.yarn.contents import shared_library
from airflow_oozie.backends.yarn.hdp import hdp_version
from airflow_oozie.backends.yarn.launch import launcher_settings
from airflow_oozie.backends.yarn.sharelib import Sharelib
from airflow_oozie.backends.yarn.site import YarnSite, launcher_connection
from airflow_oozie.backends.yarn.tokens import DelegationTokens
from airflow_oozie.converter.compile import Application
from airflow_oozie.converter.read.static_scope import is_known
from airflow_oozie.core import paths
from airflow_oozie.core.backend import ResolvedCredential, Target
from airflow_oozie.core.finding import Finding
from airflow_oozie.core.stop import StopSignal
from airflow_oozie.errors import ActionError, NotStarted, SetupError
from airflow_oozie.migration.inventory import rewriter_of, target_of
from airflow_oozie.migration.trial_jobs import TrialJob, trial_folder, trial_job
from airflow_oozie.services.connections import Address, Lookup
from airflow_oozie.services.databases import address_of
from airflow_oozie.workflow import credentials, external_jobs, preparation
from airflow_oozie.workflow.model import Step
from airflow_oozie.workflow.scope import APP_PATH

_Check = tuple[str, str, Callable[[], str]]
"""A kind, a name, and what tries it. That gives a sentence, or raises."""


class _Unchecked(Exception):
    pass


@dataclass(frozen=True)
class Launched:
    """An action as far as it is known at load."""

    action: LaunchedAction
    context: ActionContext
    evaluate: Callable[[str], str]
    redact: Callable[[str], str]
    counters_are_read: bool

    @property
    def manager(self) -> str:
        return self.action.resource_manager or ""

    @cached_property
    def database_left_to_cluster(self) -> Address | None:
        """The database of a Sqoop action that the cluster's Sqoop runs by preference."""
        action, backend = self.action, self.context.backend
        if isinstance(action, Sqoop) and isinstance(backend, Cluster):
            # Storage that cannot be reached has a finding of its own.
            with suppress(ActionError, SetupError):
                url = action.database_url(self.context)
                if url and backend.prefers_its_sqoop(action, self.context):
                    return address_of(url)
        return None

    @property
    def needs_cluster(self) -> bool:
        if not isinstance(self.action, Sqoop) or self.database_left_to_cluster:
            return True
        return self.context.backend.sqoop_policy(self.manager) == "always" or any(
            code is NEEDS_SQOOP for code, _ in self.action.problems()
        )


def launched_actions(application: Application, lookup: Lookup) -> Iterator[Launched]:
    job = application.job
    for workflow in job.workflows if job else ():
        assert job
        rewrite, definition = rewriter_of(application), workflow.definition
        properties = rewrite.values(workflow.scope.properties)
        vault = job.finder.vault
        app_path = paths.application_folder(properties.get(APP_PATH, ""))
        copies = {
            **(application.plan.job.local_copies if application.plan else {}),
            paths.resolve(app_path, "/"): definition.folder or workflow.source.root.file.parent,
        }
        for name, written in workflow.actions.items():
            step, action = definition.nodes[name], map_text(written, rewrite)
            if not (isinstance(action, LaunchedAction) and isinstance(step, Step)):
                continue
            if target_of(job, action.tag):
                continue
            are_used = credentials.are_used(action, properties, job.site_entries)
            context = ActionContext(
                name=name,
                workflow_id=uuid.uuid4().hex,
                app_path=app_path,
                local_copy=partial(_local_copy, app_path, copies),
                properties=properties,
                site=job.site_entries,
                backend=Cluster(lookup),
                stop=StopSignal(),
                log=lambda line: None,
                hide=vault.hide,
                holds_secret=vault.holds_secret,
                secrets_in=vault.distinctive_secrets,
                workflow_name="doctor",
                credentials=[
                    found
                    for known, entry in credentials.entries(
                        step.credentials, definition.credentials
                    )
                    if entry and are_used
                    for found in credentials.resolve(
                        [known], {known: entry}, workflow.scope.evaluate
                    )
                ],
            )
            if is_known(action.resource_manager or ""):
                executed = action.as_executed(context)
                assert isinstance(executed, LaunchedAction)
                are_read = external_jobs.may_read_counters(definition, definition.global_section)
                yield Launched(executed, context, workflow.scope.evaluate, vault.redact, are_read)


def _local_copy(app_path: str, copies: Mapping[str, Path], path: str) -> Path | None:
    local = paths.local_counterpart(paths.resolve(path, paths.resolve(app_path, "/")), copies)
    return local if local and local.exists() else None


def examine_launches(
    launches: Iterable[Launched], lookup: Lookup, *, start: bool
) -> Iterator[Finding]:
    """Each need once. Only with `start` does it change anything on the cluster."""
    seen = set()
    for launch in launches:
        connection = Address.of_host("yarn", launch.manager).find(lookup)
        found = partial(Finding, connection=connection.conn_id if connection else None)
        if launcher_connection(launch.manager, lookup):
            checks = _LauncherChecks(launch, lookup).all(start=start)
        else:
            checks = _client_checks(launch, lookup)
        for kind, name, check in checks:
            if (kind, name := f"{name} on {launch.manager}") in seen:
                continue
            seen.add((kind, name))
            try:
                if not is_known(name):
                    raise _Unchecked("It is known only when the job runs.")
                yield found(kind, name, state="ok", detail=check())
            except _Unchecked as reason:
                yield found(kind, name, state="unchecked", detail=str(reason))
            except (ActionError, NotStarted, OSError, SetupError) as error:
                yield found(kind, name, state="gap", detail=launch.redact(str(error)))


def _client_checks(launch: Launched, lookup: Lookup) -> Iterator[_Check]:
    action, context = launch.action, launch.context
    target = Target(engine=action.engine, user="", name_node=None, resource_manager=launch.manager)

    def check(target: Target) -> str:
        Gateway.serving(launch.manager, lookup).for_job(target)
        return "The clients can stand in for it."

    def refuse_partitions() -> str:
        raise SetupError(NEEDS_LAUNCHER_TO_DROP)

    if action.drops_partitions:
        yield "prepare", f"hcat:// for {action.tag}", refuse_partitions
    if launch.needs_cluster:
        for name in sharelibs(context, action.configuration, action.tag):
            yield (
                "sharelib",
                f"{name} for {action.tag}",
                partial(check, replace(target, sharelibs=[name])),
            )
        for entry in context.credentials:
            name = f"{entry.name} for {action.tag}"
            yield "credential", name, partial(check, replace(target, credentials=[entry]))


def _imports_to_hive(action: Sqoop) -> bool:
    return "--hive-import" in (*action.arguments, *(action.command or "").split())


class _LauncherChecks:
    def __init__(self, launch: Launched, lookup: Lookup) -> None:
        self._launch, self._lookup = launch, lookup
        self._action, self._context = launch.action, launch.context
        self._user = launch.context.properties.get("user.name", "${user.name}")
        self._settings = launcher_settings(launch.action.configuration, launch.context.site)

    def all(self, *, start: bool) -> Iterator[_Check]:
        action, context = self._action, self._context
        imports_to_hive = isinstance(action, Sqoop) and _imports_to_hive(action)
        if not (self._launch.needs_cluster or imports_to_hive):
            return
        try:
            main = action.launcher_main(context)
        except (ActionError, SetupError):
            # `check` says that it will fail, as it did under Oozie.
            return
        if main is None:
            yield "engine", action.tag, self._refuse_type
            return
        who = f"{self._user} with {action.name_node}"
        yield "user", who, self._check_user
        if not is_known(who):
            return
        names = sharelibs(context, action.configuration, action.tag, main.sharelib)
        named = ", ".join(["oozie", *names])
        yield "sharelib", f"{named} for {action.tag}", partial(self._check_sharelibs, main, names)
        queues = dict.fromkeys(
            filter(None, [self._settings.chosen("queue"), self._settings.job_queue])
        )
        for queue in queues:
            yield "queue", queue, partial(self._check_queue, queue)
        size = f"{self._settings.memory_mb} MB and {self._settings.chosen('vcores')} vcores"
        yield "container", size, self._check_size
        for entry in context.credentials:
            where = " ".join(v for k, v in entry.properties.items() if k.endswith(("uri", "url")))
            name = " ".join([entry.name, *where.partition(";")[0].split(), "for", self._user])
            yield "credential", name, partial(self._check_credential, entry)
        if action.tag == "map-reduce" or (action.tag == "sqoop" and self._launch.counters_are_read):
            yield "history", "server", self._check_history
        if not start:
            return
        for queue in queues:
            yield "launch", f"{self._user} in {queue}", partial(self._start, queue)
        if trial := trial_job(action, trial_folder(action, self._user)):
            name = f"{trial.engine} from {named} as {self._user}"
            yield "job", name, self._start_engine

    @cached_property
    def _site(self) -> YarnSite:
        connection = launcher_connection(self._launch.manager, self._lookup)
        assert connection
        return YarnSite(connection, self._lookup, self._user, self._action.name_node)

    def _refuse_type(self) -> str:
        raise SetupError("Oozie's launcher does not know this action. It needs the clients.")

    def _check_user(self) -> str:
        site, home = self._site, f"/user/{self._user}"
        # The id was never submitted, so this shows only whether YARN takes requests to kill.
        site.resource_managers.kill(site.resource_managers.new_application()[0])
        has_tokens = self._try_tokens(())
        storage = self._action.storage(self._context)
        if name_nodes := site.name_nodes(self._action.name_node or ""):
            folder = next(filter(storage.status, (home, "/user")), "/")
            name_nodes.call("GET", folder, {"op": "CHECKACCESS", "fsaction": "-wx"})
        hdp_version(site, storage)
        if has_tokens:
            return "Each server issues a token that the user owns, and the user can write at home."
        return "YARN accepts requests, and the user can write at home."

    def _try_tokens(self, entries: Sequence[ResolvedCredential]) -> bool:
        tokens = DelegationTokens(self._site)
        try:
            return bool(tokens.fetch(entries, self._action.configuration))
        finally:
            tokens.cancel(self._context.log)

    def _check_sharelibs(self, main: LauncherMain, names: Sequence[str]) -> str:
        action, context = self._action, self._context
        sharelib = Sharelib(
            action.storage(context), context.site, self._site.extras.get("sharelib")
        )
        if absent := [name for name in names if not sharelib.named(name)]:
            raise SetupError(f"{sharelib.newest} has no sharelib named {' or '.join(absent)}.")
        library = shared_library(action, main, context, sharelib)
        jar = f"oozie-sharelib-{(main.stand_in or main.name).removesuffix('Main').lower()}"
        if main.sharelib and not library.on_nodes and not any(jar in n for n in library.files):
            own = [*workflows_libraries(context), *actions_libraries(context, action.configuration)]
            if not any(jar in path for path in [*own, *action.files]):
                raise SetupError(
                    f"No library has {jar}*.jar. Set `oozie.use.system.libpath` to true, and see "
                    f"that the sharelib `{main.sharelib}` has it."
                )
        return f"{len(library.files)} files, in {sharelib.newest}."

    def _check_queue(self, queue: str) -> str:
        scheduler, queues = self._site.resource_managers.queues()
        if queue in queues or scheduler == "fifoScheduler":
            return "It is there. Only --launch shows who may use it."
        if scheduler != "capacityScheduler":
            raise _Unchecked("It is not there now. The scheduler may create it.")
        raise SetupError("The scheduler has no such queue that takes applications.")

    def _check_size(self) -> str:
        _, largest = self._site.resource_managers.new_application()
        wanted = {"memory": self._settings.memory_mb, "vCores": self._settings.chosen("vcores")}
        if any(not text.isdecimal() or int(text) > largest[name] for name, text in wanted.items()):
            limits = f"{largest['memory']} MB and {largest['vCores']} vcores"
            raise SetupError(f"YARN gives one container at most {limits}.")
        return "YARN allows that."

    def _check_credential(self, entry: ResolvedCredential) -> str:
        if not all(map(is_known, entry.properties.values())):
            raise _Unchecked("It is known only when the job runs.")
        self._try_tokens([entry])
        return "Its server issues a token."

    def _check_history(self) -> str:
        self._site.history_server().ask("GET", "/info", "historyInfo")
        return "It answers."

    def _start(self, queue: str) -> str:
        action = Shell(
            exec="true",
            name_node=self._action.name_node,
            resource_manager=self._launch.manager,
            configuration={"oozie.launcher.queue": queue, "oozie.launcher.max.attempts": "1"},
        )
        context = replace(
            self._context,
            app_path=f"{self._action.name_node}/user/{self._user}/.airflow-oozie",
            local_copy=lambda path: None,
            properties={"user.name": self._user},
            credentials=(),
        )
        folder = trial_folder(action, self._user)
        return TrialJob("shell", action, folder, writes_output=False).run(context, self._site)

    def _start_engine(self) -> str:
        action = preparation.with_job_xml(self._action, self._context, self._launch.evaluate)
        assert isinstance(action, LaunchedAction)
        trial = trial_job(action, trial_folder(action, self._user))
        assert trial
        login = [action.jdbc_url, action.password or ""] if isinstance(action, Hive2) else []
        given = [text for entry in self._context.credentials for text in entry.properties.values()]
        if not all(map(is_known, [*login, *given])):
            raise _Unchecked("Its login is known only when the job runs.")
        return trial.run(self._context, self._site)
