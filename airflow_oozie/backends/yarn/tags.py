"""Finds an action's YARN applications by their tags. Its jobs have the action's own tag."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from airflow_oozie.backends.yarn.rest import ResourceManagers, YarnApplication, order
from airflow_oozie.workflow.backend import ExternalJob

WATCHED = "airflow-oozie"
"""The YARN tag of every application whose end an action waits for."""
_FRESH_SECONDS = 2
_UNLISTED_SECONDS = 30


def launcher_tag(job: ExternalJob) -> str:
    """Gives the YARN tag of an action's launcher.

    The tag differs from the action's own, by which the launcher kills an earlier attempt's jobs.
    """
    return f"{job.tag}-launcher"


@dataclass(frozen=True)
class Family:
    launcher: YarnApplication | None
    """The launcher's application, or None if YARN has forgotten it or never knew it."""
    children: list[YarnApplication]
    earlier_launchers: Sequence[YarnApplication] = ()
    """The launchers of the action's earlier tries, oldest first."""

    @classmethod
    def of(cls, job: ExternalJob, yarn: ResourceManagers) -> "Family":
        """Asks YARN for an action's launcher, its child jobs and its earlier launchers.

        If the job has no id, every application with the action's tags counts as a child.
        """
        found = yarn.applications(launcher_tag(job), job.tag)
        launcher, children, earlier = None, [], []
        for application in found:
            if application.id == job.id:
                launcher = application
            elif job.id is None or order(application.id) > order(job.id):
                if job.id and launcher_tag(job) in application.tags:
                    break
                children.append(application)
            elif launcher_tag(job) in application.tags:
                earlier.append(application)
        return cls(launcher, children, earlier)

    @property
    def unfinished(self) -> list[YarnApplication]:
        return [one for one in (self.launcher, *self.children) if one and not one.is_over]

    def is_running(self, job: ExternalJob) -> bool:
        awaited = [self.launcher, *(self.children if job.type == "map-reduce" else ())]
        return any(application and not application.is_over for application in awaited)


@dataclass
class Running:
    """The applications that are running on one cluster.

    One request serves all the actions that this process polls.
    """

    _asking: threading.Lock = field(default_factory=threading.Lock)
    _expires: float = 0
    _answer: set[str] | OSError = field(default_factory=set)
    _unlisted: dict[str | None, float] = field(default_factory=dict)

    def includes(self, job: ExternalJob, yarn: Callable[[], ResourceManagers]) -> bool:
        """False if it may have ended. Raises `OSError`."""
        if time.monotonic() >= self._expires:
            # A slow answer must not tie up every thread of the triggerer.
            if not self._asking.acquire(blocking=False):
                return True
            try:
                self._refresh(yarn)
            finally:
                self._asking.release()
        if isinstance(answer := self._answer, OSError):
            raise answer.with_traceback(None)
        is_job_listed = job.type == "map-reduce" and job.tag in answer
        return job.id in answer or is_job_listed or job.id in self._unlisted

    def note_unlisted(self, job: ExternalJob, family: Family) -> None:
        """The job is newer than the list, or the cluster lists for each user only their own."""
        # A short action may end before any list shows it, so a young one is asked about soon.
        age = time.time() - family.launcher.started if family.launcher else _UNLISTED_SECONDS
        self._unlisted[job.id] = time.monotonic() + min(abs(age), _UNLISTED_SECONDS)

    def _refresh(self, yarn: Callable[[], ResourceManagers]) -> None:
        try:
            found = yarn().applications(WATCHED, unfinished=True)
            self._answer = names = {name for entry in found for name in (entry.id, *entry.tags)}
        except PermissionError:
            # One user's refusal says nothing of the others' jobs.
            self._answer = names = set()
        except OSError as error:
            self._answer, names = error, set()
        now = time.monotonic()
        self._expires = now + _FRESH_SECONDS
        self._unlisted = {
            k: end for k, end in self._unlisted.copy().items() if k not in names and end > now
        }
