"""Pulls an estate: chooses the jobs, pulls each, and writes the settings."""

import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path

from airflow_oozie.converter.discover.settings import FILE_NAME
from airflow_oozie.core import paths
from airflow_oozie.core.files.configuration import hadoop_xml
from airflow_oozie.errors import RecordError, SetupError
from airflow_oozie.migration import cluster_files, submissions
from airflow_oozie.migration.live_records import LiveRecords
from airflow_oozie.migration.oozie_client import ClientError, Unreachable
from airflow_oozie.migration.pull.folder import Change, OutputFolder, identity_of
from airflow_oozie.migration.pull.job import PROPERTIES, JobPull, PullOutcome
from airflow_oozie.migration.pull.record import PulledJob
from airflow_oozie.migration.pull.site import chosen_settings
from airflow_oozie.migration.records import LIVE, JobSummary, OozieJobRecord
from airflow_oozie.migration.settings_editor import SettingsEditor
from airflow_oozie.secrets.vault import Vault
from airflow_oozie.workflow.backend import Backend

SITE_FILE = "oozie-site.xml"


def live_jobs(records: LiveRecords, days: int) -> list[JobSummary]:
    """Bundles, coordinators, then the workflows that were submitted by hand in those days.

    The oldest of two coordinators with one name gets the plain folder. Of a workflow that was
    submitted many times, the newest submission comes first.
    """
    return [
        *reversed(list(records.listed("bundle", LIVE))),
        *reversed(list(records.listed("coordinator", LIVE))),
        *submissions.recent_workflows(records, days),
    ]


class EstatePull:
    def __init__(
        self,
        records: LiveRecords,
        backend: Backend,
        output: Path,
        root: Path,
        live: Sequence[JobSummary],
        jars: Path | None = None,
    ) -> None:
        """`root` is the folder of the settings file. `jars` is where to collect libraries."""
        self._jars = jars
        self._records = records
        self._backend = backend
        self._root = root
        self._live = {job.id for job in live if job.kind != "workflow"}
        self.output = OutputFolder(output, self._live)
        self._done: set[object] = set()

    def pull_site(self) -> Change:
        """The server's settings that still matter. Raises `ClientError`."""
        change = self.output.write(SITE_FILE, hadoop_xml(chosen_settings(self._records.site())))
        known = self.output.digest_of(SITE_FILE)
        files = {SITE_FILE: known} if known else {}
        self.output.record.note(PulledJob(folder="", identity=[], oozie_ids=[""], files=files))
        return change

    def pull(self, listed: JobSummary) -> PullOutcome | None:
        """Pulls one listed job, or gives None if it is part of another job or the same as one."""
        earlier = self.output.pulled(listed.id)
        name = Vault().redact(listed.name)
        if listed.id in self._done:
            return None
        if earlier and earlier.new_settings is not None:
            # An interrupted pull got this far.
            self._done.update([*earlier.oozie_ids, tuple(earlier.identity)])
            return PullOutcome(id=listed.id, name=name, folder=earlier.folder)
        try:
            job = self._records.head(listed.id)
            return None if self._is_covered(job) else self._pull(job)
        except Unreachable:
            raise
        except (OSError, RecordError, SetupError) as error:
            return PullOutcome(id=listed.id, name=name, error=Vault().redact(str(error)))

    def finish(self) -> None:
        """Writes the pulled jobs' entries into the settings, which lack them until then."""
        record, editor = self.output.record, SettingsEditor(self._root / FILE_NAME)
        waiting = [job for job in record.jobs.values() if job.new_settings is not None]
        for job in waiting:
            entry = job.new_settings or {}
            editor.update(self.output.path / job.folder / PROPERTIES, job.settings, entry)
            record.jobs[job.folder] = dataclasses.replace(job, settings=entry, new_settings=None)
        if waiting:
            editor.save()
        record.compact()

    def gone(self) -> Iterator[str]:
        """The folders of coordinators and bundles that have ended in Oozie since their pull."""
        for job in self.output.record.jobs.values():
            if job.identity[:1] not in ([], ["workflow"]) and job.oozie_ids[0] not in self._live:
                yield job.folder

    def _is_covered(self, job: OozieJobRecord) -> bool:
        # Oozie 4.0's list does not say which workflows are a coordinator's.
        if job.parent_id:
            return True
        same = tuple(identity_of(job, job.name)) if job.kind == "workflow" else job.lineage[-1]
        pulled = self.output.pulled(job.lineage[-1])
        is_in_bundle = job.bundle_id in self._done or (
            job.original and pulled and pulled.oozie_ids[0] != job.original.id
        )
        is_covered = same in self._done or is_in_bundle
        self._done.update([same, job.id])
        return bool(is_covered)

    def _pull(self, job: OozieJobRecord) -> PullOutcome:
        members = [self._records.head(member.id) for member in job.members]
        self._done.update(member.id for member in members)
        storage = cluster_files.storage_of(job, self._backend)
        holders = [job, *sorted(members, key=lambda member: not member.is_unfinished)]
        # A workflow's next submission would read storage, so the XML that it ran is a last resort.
        if job.kind == "workflow" and storage.status(
            cluster_files.definition_uri(job.app_path, job.kind)
        ):
            holders = []
        held = {
            paths.definition_file(one.app_path, one.kind): self._records.definition(one)
            for one in reversed(holders)
        }
        if not all(held.values()):
            raise ClientError("Oozie gave no definition")
        site_file = self.output.path / SITE_FILE
        return JobPull(
            job=job,
            members=members,
            held=held,
            storage=storage,
            output=self.output,
            root=self._root,
            site=site_file if site_file.is_file() else None,
            jars=self._jars,
        ).run()
