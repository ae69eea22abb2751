"""Reads jobs from a running Oozie, version 4 or 5. It sends nothing but GET."""

import itertools
import re
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote

from airflow_oozie.core.files.text import decode
from airflow_oozie.errors import RecordError
from airflow_oozie.migration import handed_back
from airflow_oozie.migration.oozie_client import OozieClient
from airflow_oozie.migration.records import (
    LIVE,
    ActionRecord,
    JobSummary,
    OozieJobRecord,
    SavedRecords,
    parsed,
)

_PAGE = 500
_JOB_ID = re.compile(r"\d+-\d+-.*-[WCB]")
_LISTS = {"wf": "workflows", "coordinator": "coordinatorjobs", "bundle": "bundlejobs"}


class LiveRecords:
    def __init__(self, oozie: OozieClient) -> None:
        self._oozie = oozie

    def listed(self, job_type: str, statuses: Iterable[str] = ()) -> Iterator[JobSummary]:
        """Newest first. `job_type` is `wf`, `coordinator` or `bundle`."""
        query = {"jobtype": job_type, "filter": _filter(statuses), "len": _PAGE}
        seen: set[str] = set()
        offset = 1
        while True:
            page = self._oozie.json("GET", "jobs", None, offset=offset, **query)
            try:
                entries, total = list(page[_LISTS[job_type]]), int(page["total"])
            except (LookupError, TypeError, ValueError):
                raise RecordError("that address does not list jobs as Oozie does") from None
            for job in (parsed(JobSummary, entry, "an entry of the list") for entry in entries):
                if job.id not in seen:
                    seen.add(job.id)
                    yield job
            if not entries or offset + len(entries) > total:
                return
            # The pages overlap, since a job that ends meanwhile moves the others up the list.
            offset += len(entries) - len(entries) // 20

    def jobs(
        self, job_type: str, statuses: Iterable[str], limit: int | None
    ) -> Iterator[OozieJobRecord]:
        listed = list(itertools.islice(self.listed(job_type, statuses), limit))
        return (self.job(job.id) for job in listed)

    def ids_of(self, wanted: Iterable[str]) -> list[str]:
        """Gives job ids for texts that are ids, or names of live coordinators or bundles."""
        found: list[str] = []
        for text in wanted:
            live = (job for kind in ("bundle", "coordinator") for job in self.listed(kind, LIVE))
            named = [text] if _JOB_ID.fullmatch(text) else [j.id for j in live if j.name == text]
            if not named:
                raise RecordError(f"`{text}` is no job's id, nor a live coordinator's name")
            found += named
        return found

    def job(self, job_id: str) -> OozieJobRecord:
        return self._paged(job_id, ()) if job_id.endswith("-C") else self._info(job_id)

    def reply(self, job_id: str) -> dict[str, Any]:
        """Gives Oozie's whole reply about a job, in Oozie's own words."""

        def page(offset: int) -> dict[str, Any]:
            return dict(
                self._oozie.json(
                    "GET", job_path(job_id), None, show="info", offset=offset, len=_PAGE
                )
            )

        whole = page(1)
        while job_id.endswith("-C") and 0 < len(whole["actions"]) < whole["total"]:
            if not (more := page(len(whole["actions"]) + 1)["actions"]):
                break
            whole["actions"] += more
        return whole

    def head(self, job_id: str) -> OozieJobRecord:
        """Gives a job's record without most of its actions."""
        return self._info(job_id, len=1)

    def actions(self, job_id: str, statuses: Iterable[str]) -> list[ActionRecord]:
        return self._paged(job_id, statuses).actions

    def definition(self, job: OozieJobRecord) -> str:
        """The XML as it was submitted, which Oozie runs whatever has become of its file."""
        text = decode(self._oozie.call("GET", job_path(job.id), show="definition").content)
        return handed_back.with_period(text, job.original.period) if job.original else text

    def site(self) -> dict[str, str]:
        reply = self._oozie.json("GET", "admin/configuration")
        return {str(k): str(v) for k, v in reply.items()} if isinstance(reply, dict) else {}

    def _paged(self, job_id: str, statuses: Iterable[str]) -> OozieJobRecord:
        query = {"len": _PAGE, "filter": _filter(statuses)}
        job = page = self._info(job_id, offset=1, **query)
        while page.actions and len(job.actions) < job.total:
            page = self._info(job_id, offset=len(job.actions) + 1, **query)
            job.actions += page.actions
        return job

    def _info(self, job_id: str, **query: Any) -> OozieJobRecord:
        reply = self._oozie.json("GET", job_path(job_id), None, show="info", **query)
        return parsed(OozieJobRecord, reply, job_id)


Records = SavedRecords | LiveRecords


def job_path(job_id: str) -> str:
    return f"job/{quote(job_id, safe='')}"


def _filter(statuses: Iterable[str]) -> str | None:
    return ";".join(f"status={status}" for status in statuses) or None
