"""The REST APIs of the resource manager, the history and timeline servers, and the KMS."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import requests

from airflow_oozie.services.hadoop_http import HadoopServers

_UNFINISHED = ("NEW", "NEW_SAVING", "SUBMITTED", "ACCEPTED", "RUNNING")
Counters = dict[str, dict[str, int]]


@dataclass(frozen=True)
class YarnApplication:
    id: str
    state: str
    final_status: str
    diagnostics: str
    tags: frozenset[str]
    user: str
    started: float
    """The start time in seconds since the epoch, on the resource manager's clock."""

    @classmethod
    def of(cls, entry: Mapping[str, Any]) -> "YarnApplication":
        tags = frozenset((entry.get("applicationTags") or "").split(","))
        diagnostics = (entry.get("diagnostics") or "").strip()
        states = entry["state"], entry["finalStatus"]
        return cls(
            entry["id"], *states, diagnostics, tags, entry["user"], entry["startedTime"] / 1000
        )

    @property
    def is_over(self) -> bool:
        return self.state not in _UNFINISHED

    @property
    def is_being_admitted(self) -> bool:
        """Whether YARN has still to renew its tokens, or to find it a queue."""
        return self.state in ("NEW", "NEW_SAVING", "SUBMITTED")

    @property
    def lacks_renewal(self) -> bool:
        """Whether YARN turned it away because one of its tokens could not be renewed."""
        return self.state == "FAILED" and self.diagnostics.startswith("Failed to renew token")


def order(application_id: str) -> tuple[int, ...]:
    return tuple(map(int, application_id.split("_")[1:]))


class ResourceManagers(HadoopServers):
    role = "resource manager"
    ports = (8088, 8090)

    def url(self, server: str, path: str) -> str:
        # Knox's RESOURCEMANAGER service stands for `/ws`.
        return f"{server}{'' if server.endswith('/resourcemanager') else '/ws'}/v1/cluster{path}"

    def why_inactive(self, answer: requests.Response) -> str | None:
        is_standby = answer.status_code == 307 or "Refresh" in answer.headers
        if is_standby or answer.content.startswith((b"This is standby", b"There is no active")):
            return "is on standby"
        return super().why_inactive(answer)

    def send(self, method: str, url: str, **options: Any) -> requests.Response:
        answer = super().send(method, url, **options | {"allow_redirects": False})
        if answer.status_code == 405:
            setting = "yarn.resourcemanager.webapp.methods-allowed"
            raise PermissionError(f"YARN refuses {method}. On Dataproc, add it to `{setting}`")
        if answer.status_code == 403 and "submission via REST is disabled" in answer.text:
            setting = "yarn.webapp.enable-rest-app-submissions"
            raise PermissionError(f"YARN forbids submissions over REST. Set `{setting}` to true")
        return answer

    def page(self, application_id: str) -> str:
        server = self.servers[0]
        if server.endswith("/resourcemanager"):
            server = f"{server.removesuffix('resourcemanager')}yarn"
        return f"{server}/cluster/app/{application_id}"

    def new_application(self) -> tuple[str, Mapping[str, int]]:
        """An id, and the most `memory` and `vCores` that one container can have."""
        answer = self.call("POST", "/apps/new-application")
        try:
            return answer.json()["application-id"], answer.json()["maximum-resource-capability"]
        except (ValueError, KeyError, TypeError) as error:
            raise OSError(f"{self.servers[0]} does not answer as a {self.role} does") from error

    def submit(self, specification: Mapping[str, object]) -> None:
        self.call("POST", "/apps", json=specification)

    def applications(self, *tags: str, unfinished: bool = False) -> list[YarnApplication]:
        """The applications with any of the tags, oldest first."""
        query = {"applicationTags": ",".join(tags), "deSelects": "resourceRequests"}
        query |= {"states": ",".join(_UNFINISHED)} if unfinished else {}
        found = (self.ask("GET", "/apps", "apps", query) or {}).get("app") or ()
        return sorted(map(YarnApplication.of, found), key=lambda entry: order(entry.id))

    def application(self, application_id: str) -> YarnApplication | None:
        try:
            return YarnApplication.of(self.ask("GET", f"/apps/{application_id}", "app"))
        except FileNotFoundError:
            return None

    def kill(self, application_id: str) -> None:
        with suppress(FileNotFoundError):
            self.call("PUT", f"/apps/{application_id}/state", json={"state": "KILLED"})

    def delegation_token(self, renewer: str) -> str:
        return str(self.ask("POST", "/delegation-token", "token", json={"renewer": renewer}))

    def cancel_token(self, token: str) -> None:
        self.call("DELETE", "/delegation-token", headers={"Hadoop-YARN-RM-Delegation-Token": token})

    def queues(self) -> tuple[str, set[str]]:
        """The scheduler's type, and every name by which one of its leaf queues can be asked for."""
        scheduler = self.ask("GET", "/scheduler", "scheduler")["schedulerInfo"]
        return scheduler["type"], set(_leaf_queues(scheduler, ""))


def _leaf_queues(part: Any, parent: str) -> Iterator[str]:
    path, inside = parent, part if isinstance(part, list) else ()
    if isinstance(part, dict):
        inside = [
            part[key] for key in part.keys() & {"queue", "queues", "rootQueue", "childQueues"}
        ]
        if name := part.get("queueName"):
            path = name if name.startswith("root") else f"{parent}.{name}"
            if not any(inside) and part.get("state") != "STOPPED":
                yield from (path, path.removeprefix("root."), name)
    for child in inside:
        yield from _leaf_queues(child, path)


class TimelineServer(HadoopServers):
    role = "timeline server"
    ports = (8188, 8190)

    def url(self, server: str, path: str) -> str:
        return f"{server}/ws/v1/timeline{path}"


class KeyServers(HadoopServers):
    role = "KMS"
    ports = (9600, 9600)

    def url(self, server: str, path: str) -> str:
        return f"{server}/v1{path}"


class HistoryServer(HadoopServers):
    role = "history server"
    ports = (19888, 19890)

    def url(self, server: str, path: str) -> str:
        return f"{server}/ws/v1/history{path}"

    def job(self, job_id: str) -> tuple[str, str]:
        """The job's state and diagnostics. Raises `FileNotFoundError`."""
        found = self.ask("GET", f"/mapreduce/jobs/{job_id}", "job")
        return found["state"], found.get("diagnostics") or ""

    def counters(self, job_ids: Iterable[str]) -> Counters:
        """Summed over the jobs. Raises `FileNotFoundError`."""
        total: Counters = {}
        for job_id in job_ids:
            found = self.ask("GET", f"/mapreduce/jobs/{job_id}/counters", "jobCounters")
            for group in found.get("counterGroup", ()):
                sums = total.setdefault(group["counterGroupName"], {})
                for counter in group.get("counter", ()):
                    name = counter["name"]
                    sums[name] = sums.get(name, 0) + counter["totalCounterValue"]
        return total
