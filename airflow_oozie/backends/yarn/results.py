"""How a launch ended, from YARN and from the files that the launcher left in its folder."""

import re
import time
from collections.abc import Mapping
from itertools import takewhile

import javaproperties

from airflow_oozie.actions.base import Result
from airflow_oozie.actions.launch.action import read_properties
from airflow_oozie.backends.yarn.rest import Counters, YarnApplication
from airflow_oozie.backends.yarn.setup_faults import setup_fault
from airflow_oozie.backends.yarn.site import YarnSite
from airflow_oozie.backends.yarn.tags import Family
from airflow_oozie.backends.yarn.writable import read_sequence_file
from airflow_oozie.core.backend import LOST, Log, Storage
from airflow_oozie.errors import ActionError, NotStarted, Outage, SetupError
from airflow_oozie.workflow.backend import ExternalJob

STARTED = "started"
"""The file that the launcher writes before it calls the action's main class."""
_DATA = "action-data.seq"
_WHOLE_LOG = "whole.log"
"""Only a launcher that was left to end by itself, and told YARN so, writes this file."""
_LOGS = (_WHOLE_LOG, "partial.log")
_RENEWAL_PATIENCE_SECONDS = 600
_LOG_ONLY_ENGINES = ("hive", "pig", "sqoop")
"""These engines print an exception and exit, so the launcher has no stack trace of it."""
_OOZIES_CODES = {"0": "JA018", "-1": "JA019"}
_NO_MAIN_CLASS = re.compile(r"Class (org\.apache\.oozie\.action\.hadoop\.\w+) not found")
# The launcher lists its files, variables and settings. Those may hold the cluster's own secrets.
_LISTINGS = re.compile(
    r"^Files in current dir:.*?(?:^>>> Invoking Main class now >>>$|\Z)"
    r"|^List of passing environment$.*?(?:^={60,}$|\Z)"
    r"|^-{20}\n \S+ : .*?(?:^-{20}$|\Z)"
    r"|^Current \(local\) dir = [^\n]*\n-{24}$.*?^-{24}$",
    re.DOTALL | re.MULTILINE,
)


class Ending:
    """The outcome of a launch that is no longer running. Reading it changes nothing."""

    def __init__(
        self, job: ExternalJob, family: Family, site: YarnSite, storage: Storage, folder: str
    ) -> None:
        self._job, self._family, self._site = job, family, site
        self._storage, self._folder = storage, folder

    def show_log(self, log: Log) -> None:
        for line in self._log_text().splitlines():
            if line.strip():
                log(line)
        for child in self._family.children:
            log(f"YARN application: {self._site.resource_managers.page(child.id)}")

    def result(self, log: Log) -> Result:
        """Raises as `Backend.poll`. The result file counts only where YARN agrees with it."""
        data = self._data()
        verdict = self._verdict(data)
        self.show_log(log)
        if verdict == "FAILED" and "error.properties" in data:
            raise self._failure(data)
        if verdict != "SUCCEEDED" or data.get("final.status") not in ("SUCCEEDED", "RUNNING"):
            raise self._no_result()
        children = data.get("newId") or data.get("externalChildIDs") or None
        if "newId" in data:
            self._check_job(data["newId"])
        output = data.get("output.properties") if self._job.captures_output else None
        return Result(
            data=None if output is None else read_properties(output.encode(), len(output.encode())),
            external_status="SUCCEEDED",
            tracker_uri=self._job.resource_manager or "-",
            counters=self._counters(children or "", log),
            child_ids=children,
        )

    def _verdict(self, data: Mapping[str, str]) -> str | None:
        """The final status that the launcher gave YARN. None if it was killed or lost first."""
        launcher = self._family.launcher
        if not data or (launcher and launcher.state != "FINISHED"):
            return None
        # YARN calls an application finished a moment before its JVM makes the last copy.
        for _ in range(20):
            if has_whole_log := self._exists(_WHOLE_LOG):
                break
            time.sleep(0.25)
        if launcher:
            return launcher.final_status
        if not has_whole_log:
            return None
        return "FAILED" if "error.properties" in data else "SUCCEEDED"

    def _failure(self, data: Mapping[str, str]) -> Exception:
        error = javaproperties.loads(data["error.properties"])
        reason = error.get("error.reason", "")
        message = error.get("exception.message", reason)
        if absent := _NO_MAIN_CLASS.search(reason):
            advice = "Set `oozie.use.system.libpath` to true, and see that the sharelib has it"
            return SetupError(f"The launcher lacks {absent[1]}. {advice}.")
        if "ResourceManager requested AM Shutdown" in reason:
            return SetupError(f"YARN ended the launcher: {reason}", LOST)
        reports = [error.get("exception.stacktrace", "")]
        reports += [child.diagnostics for child in self._family.children if child.state == "FAILED"]
        if self._job.type in _LOG_ONLY_ENGINES:
            reports.append(self._log_text())
        if fault := setup_fault("\n".join(reports)):
            return SetupError(fault)
        if not (reason.startswith("Prepare execution") or self._exists(STARTED)):
            return SetupError(f"The launcher could not start the action: {message}")
        code = error.get("error.code", "0")
        children = data.get("externalChildIDs")
        return _own_failure(_OOZIES_CODES.get(code, code), message, children)

    def _no_result(self) -> Exception:
        launcher = self._family.launcher
        has_started = self._exists(STARTED)
        if launcher is None and not has_started and self._storage.status(self._folder):
            return NotStarted(f"YARN never received {self._job.id}")
        if launcher is None:
            return SetupError(f"YARN has forgotten {self._job.id}, which left no result.", LOST)
        ending = f"{launcher.id} is {launcher.state}. {launcher.diagnostics[:3000]}"
        if has_started:
            return SetupError(f"The launcher was lost before the action had ended: {ending}", LOST)
        if launcher.lacks_renewal:
            return self._unrenewed(launcher)
        return SetupError(f"The launcher never started the action: {ending}")

    def _unrenewed(self, launcher: YarnApplication) -> Exception:
        """YARN does not say why a renewal failed, so only time shows whether the fault passes."""
        reason = (
            f"{launcher.diagnostics.partition(', Ident:')[0]}. The resource manager's log says "
            "why. If it may not renew another cluster's tokens, list that name node's host in "
            "`oozie.launcher.mapreduce.job.hdfs-servers.token-renewal.exclude`."
        )
        newest_first = [launcher, *reversed(self._family.earlier_launchers)]
        *_, first = takewhile(lambda earlier: earlier.lacks_renewal, newest_first)
        if launcher.started - first.started < _RENEWAL_PATIENCE_SECONDS:
            return NotStarted(f"YARN turned away {launcher.id}. {reason}")
        return SetupError(f"YARN keeps turning the launcher away. {reason}")

    def _check_job(self, job_id: str) -> None:
        """A map-reduce action's launcher only submits the job."""
        child = self._site.resource_managers.application(job_id.replace("job_", "application_"))
        if child and not child.is_over:
            raise OSError(f"{job_id} has replaced its tags, and is still running")
        if child:
            state = child.final_status if child.state == "FINISHED" else "lost"
            diagnostics = child.diagnostics
        else:
            try:
                state, diagnostics = self._site.history_server().job(job_id)
            except FileNotFoundError:
                raise SetupError(f"YARN and its history have forgotten {job_id}.", LOST) from None
        if state != "SUCCEEDED" and (fault := setup_fault(diagnostics)):
            raise SetupError(fault)
        if state == "FAILED":
            # Oozie gives a job that was submitted and then failed no error code.
            raise _own_failure(None, f"The job {job_id} failed. {diagnostics[:3000]}", job_id)
        if state != "SUCCEEDED":
            raise SetupError(f"The job {job_id} was killed or lost. {diagnostics[:3000]}", LOST)

    def _counters(self, job_ids: str, log: Log) -> Counters | None:
        """Gives None if they cannot be had, and an expression that reads them then fails."""
        if self._job.type not in ("map-reduce", "sqoop") or not job_ids:
            return None
        try:
            return self._site.history_server().counters(job_ids.split(","))
        except (OSError, SetupError) as error:
            if isinstance(error, Outage) and self._job.counters_are_read:
                raise
            log(f"The counters of {job_ids} are not available: {error}")
            return None

    def _log_text(self) -> str:
        content = next(filter(None, map(self._read, _LOGS)), b"")
        return _LISTINGS.sub("", content.decode(errors="replace"))

    def _data(self) -> dict[str, str]:
        try:
            return read_sequence_file(self._read(_DATA))
        except ValueError:
            return {}

    def _exists(self, name: str) -> bool:
        return self._storage.status(f"{self._folder}/{name}") is not None

    def _read(self, name: str) -> bytes:
        try:
            with self._storage.open(f"{self._folder}/{name}") as stream:
                return stream.read()
        except FileNotFoundError:
            return b""


def _own_failure(code: str | None, message: str, child_ids: str | None) -> ActionError:
    return ActionError(code, message, external_status="FAILED/KILLED", child_ids=child_ids)
