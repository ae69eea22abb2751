"""Submits an action to Oozie's launcher, polls it and cancels it.

The application's id is reserved and recorded before YARN hears of it, and names the launch's
folder. So any later process can tell whether the action has not begun, is running or has ended.
"""

import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack, suppress

from airflow_oozie.actions.base import ActionContext, Result
from airflow_oozie.actions.launch.action import LaunchedAction
from airflow_oozie.backends.yarn.identity import require_owner
from airflow_oozie.backends.yarn.launch import LaunchBuilder
from airflow_oozie.backends.yarn.results import Ending
from airflow_oozie.backends.yarn.site import YarnSite
from airflow_oozie.backends.yarn.staging import Staging
from airflow_oozie.backends.yarn.tags import WATCHED, Family, Running
from airflow_oozie.backends.yarn.tokens import DelegationTokens
from airflow_oozie.core.backend import Log, ProgramError, Storage
from airflow_oozie.errors import ActionError, NotStarted, Outage, SetupError, Stopped
from airflow_oozie.workflow.backend import CannotWatch, ExternalJob

_KILL_SECONDS = 20
_ADMISSION_SECONDS = 10
_running: defaultdict[str | None, Running] = defaultdict(Running)


class YarnLauncher:
    """Runs one action in a launcher on YARN.

    `site` is called only if the action's cluster must be asked about this action.
    """

    def __init__(self, job: ExternalJob, site: Callable[[], YarnSite], storage: Storage) -> None:
        self._job, self._site = job, site
        self._staging = Staging(storage)

    def reserve(self, context: ActionContext) -> str:
        yarn = self._site().resource_managers
        try:
            application_id, _ = yarn.new_application()
            self._staging.make_private(self._staging.folder(self._job.tag, application_id))
        except OSError as error:
            raise SetupError(f"No launcher can be started for {context.user}: {error}") from error
        context.link(yarn.page(application_id))
        return application_id

    def submit(self, action: LaunchedAction, context: ActionContext) -> str:
        job, site = self._job, self._site()
        assert job.id
        tokens = DelegationTokens(site)
        with ExitStack() as unless_admitted:
            unless_admitted.callback(tokens.cancel, context.log)
            specification = self._prepare(action, context, site, tokens)
            if self._hand_over(specification, site, context.log):
                unless_admitted.pop_all()
        context.log(f"The launcher is {site.resource_managers.page(job.id)}")
        return job.id

    def _prepare(
        self,
        action: LaunchedAction,
        context: ActionContext,
        site: YarnSite,
        tokens: DelegationTokens,
    ) -> dict[str, object]:
        action.check_configuration()
        main = action.launcher_main(context)
        assert main
        try:
            self._staging.remove_unused_files(lambda: _oldest_start(site), context.log)
            launch = LaunchBuilder(action, main, context, self._job, site, self._staging)
            specification = launch.specification(tokens)
            context.stop.check()
        except (Outage, Stopped) as reason:
            raise NotStarted(str(reason) or "the task was stopped") from reason
        except FileNotFoundError as error:
            raise ActionError.coded("JA008", str(error)) from error
        except ProgramError as error:
            raise ActionError.coded("JA009", str(error)) from error
        except OSError as error:
            raise SetupError(f"The launch could not be prepared: {error}", "JA009") from error
        return specification

    def _hand_over(self, specification: dict[str, object], site: YarnSite, log: Log) -> bool:
        """Gives False if YARN is known to have turned the launcher away. `poll` then says why."""
        yarn, application_id = site.resource_managers, self._job.id or ""
        try:
            yarn.submit(specification)
        except Outage as error:
            log(f"YARN may or may not have received {application_id}: {error}")
            return True
        except OSError as error:
            raise SetupError(f"YARN refused the launcher: {error}", "JA009") from error
        deadline = time.monotonic() + _ADMISSION_SECONDS
        # The launcher may be running by now, so no failure to ask may end the submission.
        with suppress(OSError):
            while (launcher := yarn.application(application_id)) and time.monotonic() < deadline:
                if not launcher.is_being_admitted:
                    return launcher.state != "FAILED"
                time.sleep(0.1)
        return True

    def poll(self, log: Log) -> Result | None:
        job, running = self._job, _running[self._job.resource_manager]
        try:
            if running.includes(job, lambda: self._site().resource_managers):
                return None
            site = self._site()
            family = Family.of(job, site.resource_managers)
        except (PermissionError, SetupError) as error:
            raise CannotWatch(f"YARN cannot be asked about {job.id}: {error}") from error
        if launcher := family.launcher:
            require_owner(site, f"The application {launcher.id}", launcher.user, is_yarns=True)
        if family.is_running(job):
            running.note_unlisted(job, family)
            return None
        try:
            return self._ending(family, site).result(log)
        except PermissionError as error:
            raise CannotWatch(f"The result of {job.id} cannot be read: {error}") from error

    def release(self) -> None:
        self._staging.remove(self._job.tag, self._job.id or "")

    def cancel(self, log: Log) -> None:
        """A launch whose folder is gone cannot start, even if a lost task submits it later."""
        site = self._site()
        family = Family.of(self._job, site.resource_managers)
        if self._kill(family, site, log) and self._job.id:
            with suppress(OSError):
                self._ending(family, site).show_log(log)
        self.release()

    def _kill(self, family: Family, site: YarnSite, log: Log) -> bool:
        """Whether anything was running. It lists again, as a launcher may submit while it dies."""
        launcher, killed = family.launcher, set[str]()
        # What a launcher left running when it succeeded, such as a stream, Oozie left too.
        if launcher and launcher.final_status == "SUCCEEDED" and self._job.type != "map-reduce":
            return False
        deadline, spared = time.monotonic() + _KILL_SECONDS, set[str]()
        while live := [a for a in family.unfinished if a.id not in spared]:
            if time.monotonic() > deadline:
                raise Outage(f"YARN has not yet killed {', '.join(a.id for a in live)}")
            for application in (a for a in live if a.id not in killed):
                log(f"Killing the YARN application {application.id}")
                try:
                    site.resource_managers.kill(application.id)
                except PermissionError as error:
                    # HiveServer2 may start a job with the action's tag under its own name.
                    if application.user == self._job.user:
                        raise
                    spared.add(application.id)
                    log(
                        f"Warning: {application.id} belongs to `{application.user}`, so it could "
                        f"not be killed and may still be running: {error}"
                    )
                killed.add(application.id)
            time.sleep(1)
            family = Family.of(self._job, site.resource_managers)
        return bool(killed)

    def _ending(self, family: Family, site: YarnSite) -> Ending:
        folder = self._staging.folder(self._job.tag, self._job.id or "")
        return Ending(self._job, family, site, self._staging.storage, folder)


def _oldest_start(site: YarnSite) -> float:
    """When the user's longest running action began, or else now."""
    running = site.resource_managers.applications(WATCHED, unfinished=True)
    return min((a.started for a in running if a.user == site.user), default=time.time())
