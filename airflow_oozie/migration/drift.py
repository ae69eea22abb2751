"""Drift: where a job's local definitions, scripts and job-xml differ from those that Oozie runs."""

import difflib
import posixpath
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from airflow_oozie.converter.compile import Application
from airflow_oozie.converter.discover.scan import definition_kind
from airflow_oozie.converter.read.secret_finder import SecretFinder
from airflow_oozie.core import paths
from airflow_oozie.core.backend import FileStatus, Storage
from airflow_oozie.core.files.text import decode
from airflow_oozie.errors import SetupError
from airflow_oozie.migration import cluster_files, placeholders
from airflow_oozie.migration.live_records import LiveRecords
from airflow_oozie.migration.matching import finder_for
from airflow_oozie.migration.records import OozieJobRecord
from airflow_oozie.workflow.backend import Backend


@dataclass(frozen=True)
class Drift:
    path: str
    """The file's path on the cluster."""
    file: str
    diff: str


@dataclass
class DriftReport:
    found: list[Drift] = field(default_factory=list)
    compared: int = 0
    not_compared: list[str] = field(default_factory=list)
    """Each file that storage would not give, with the reason."""


class DriftFinder:
    """Oozie holds a coordinator's and a bundle's XML, and reads the rest at each run."""

    def __init__(self, records: LiveRecords, backend: Backend) -> None:
        self._records = records
        self._backend = backend

    def examine(self, record: OozieJobRecord, application: Application) -> DriftReport:
        report, finder = DriftReport(), finder_for(record, application)[0]
        storage = cluster_files.storage_of(record, self._backend)
        held = self._held(record)
        for uri, file in _local_copies(application):
            kind, path = definition_kind(file), paths.path_of(uri)
            try:
                if kind not in ("coordinator", "bundle"):
                    diff = _against_storage(storage, storage.status(uri), file, finder)
                elif path in held:
                    diff = _diff(self._records.definition(held[path]).encode(), file, finder)
                else:
                    continue
            except (OSError, SetupError) as error:
                report.not_compared.append(f"{path}: {error}")
                continue
            report.compared += 1
            if diff:
                report.found.append(Drift(finder.vault.redact(path), str(file), diff))
        return report

    def _held(self, record: OozieJobRecord) -> dict[str, OozieJobRecord]:
        jobs = [record, *([self._records.head(record.bundle_id)] if record.bundle_id else [])]
        return {paths.definition_file(job.app_path, job.kind): job for job in jobs}


def _local_copies(application: Application) -> Iterator[tuple[str, Path]]:
    """A converted job has no XML, and only its scripts can be compared."""
    for uri, file in () if application.is_converted else application.pairings.items():
        yield uri, file
        if kind := definition_kind(file):
            name = cluster_files.defaults_name(kind)
            yield f"{posixpath.dirname(uri)}/{name}", file.with_name(name)
    yield from application.job.needs.copies.items() if application.job else ()


def _against_storage(
    storage: Storage, remote: FileStatus | None, local: Path, finder: SecretFinder
) -> str:
    if remote is None or not local.exists():
        return "Only in storage." if remote else "Not in storage." if local.exists() else ""
    if remote.is_folder != local.is_dir():
        return "One is a file, and the other a folder."
    if remote.is_folder:
        theirs = {entry.name: entry for entry in storage.children(remote.uri)}
        names = sorted({*theirs, *(entry.name for entry in local.iterdir())})
        diffs = {n: _against_storage(storage, theirs.get(n), local / n, finder) for n in names}
        return "\n".join(f"{name}: {diff}" for name, diff in diffs.items() if diff)
    size = local.stat().st_size
    if max(remote.size, size) > cluster_files.LARGEST_FILE:
        return "" if remote.size == size else f"{remote.size:,} bytes there, and {size:,} here."
    return _diff(cluster_files.read(storage, remote), local, finder)


def _diff(remote: bytes, file: Path, finder: SecretFinder) -> str:
    """Encodings, line ends and blanks at the end of a line make no difference."""
    local = file.read_bytes()
    theirs, ours = _lines(decode(remote)), _lines(decode(local))
    if any("\0" in line for line in (*theirs, *ours)):
        return "" if remote == local else "The contents differ."
    pulled = list(filter(placeholders.has_placeholder, ours))
    theirs = [next((p for p in pulled if placeholders.fits(line, p)), line) for line in theirs]
    if theirs == ours:
        return ""
    shown = (_lines(placeholders.masked("\n".join(lines), finder)) for lines in (theirs, ours))
    diff = difflib.unified_diff(next(shown), next(shown), "Oozie", "here", n=1, lineterm="")
    return "\n".join(diff) or "They differ only in a secret."


def _lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.strip().split("\n")]
