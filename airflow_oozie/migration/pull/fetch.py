"""Finds out which files a job needs by compiling it, and fetches each as the compiler asks."""

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from airflow_oozie.converter.compile import Application, compile_job
from airflow_oozie.converter.discover.estate import Estate, JobSource
from airflow_oozie.converter.discover.layout import EstateLayout
from airflow_oozie.converter.discover.locate import Locator
from airflow_oozie.converter.discover.scan import APP_PATH_KEY_OF
from airflow_oozie.converter.discover.settings import Options
from airflow_oozie.converter.emit.record import replace_file
from airflow_oozie.core import paths
from airflow_oozie.core.backend import FileStatus, Storage
from airflow_oozie.core.diagnostics import Located
from airflow_oozie.core.files.configuration import Entry
from airflow_oozie.core.uri import Uri
from airflow_oozie.migration import cluster_files
from airflow_oozie.migration.pull.jars import LIBRARIES
from airflow_oozie.migration.records import OozieJobRecord


@dataclass(frozen=True)
class Fetched:
    data: bytes
    role: str
    """`bundle`, `coordinator`, `workflow`, `sub-workflow`, `datasets`, `defaults` or `file`."""

    @property
    def is_definition(self) -> bool:
        return self.role in ("bundle", "coordinator", "workflow", "sub-workflow")


@dataclass
class FetchedFiles:
    """The files and folders fetched for a job, each keyed by its path on the cluster."""

    files: dict[str, Fetched] = field(default_factory=dict)
    folders: dict[str, FileStatus] = field(default_factory=dict)
    """The folders that a workflow takes whole, such as its libraries."""
    left: dict[str, str] = field(default_factory=dict)
    """Why a file stays in storage."""
    applications: list[Application] = field(default_factory=list)


def download(
    job: OozieJobRecord,
    held: Mapping[str, str],
    storage: Storage,
    scratch: Path,
    *,
    site: Path | None,
    leave: Mapping[str, str],
) -> FetchedFiles:
    """`held` has the definitions that Oozie holds, and `leave` what is not to be fetched."""
    fetcher = _Fetcher(held, storage, scratch, FetchedFiles(left=dict(leave)))
    definition = fetcher.definition(job.app_path, job.kind, job.kind)
    if definition is None:
        raise FileNotFoundError(f"{job.app_path} is not in storage")
    given = {**job.conf, APP_PATH_KEY_OF[job.kind]: job.app_path}
    options = Options(
        properties={name: Entry(value, Path(job.id), 1) for name, value in given.items()}, site=site
    )
    source = JobSource(dag_id="pulled", options=options, definition=definition)
    fetcher.found.applications = compile_job(_Cluster(root=scratch, fetcher=fetcher), source)
    return fetcher.found


class _Fetcher:
    def __init__(
        self, held: Mapping[str, str], storage: Storage, scratch: Path, found: FetchedFiles
    ) -> None:
        self.found = found
        self._held = held
        self._storage = storage
        self._scratch = scratch
        self._folder_uris: dict[str, str] = {}

    def definition(self, app_path: str, kind: str, role: str) -> Path | None:
        uri = cluster_files.definition_uri(app_path, kind)
        path = paths.resolve(uri, "/")
        if path in self._held and path not in self.found.files:
            self._keep(path, self._held[path].encode(), role)
        file = self._fetch(uri, path, role)
        folder = posixpath.dirname(path)
        self._folder_uris.setdefault(folder, uri.rpartition("/")[0])
        if file and role != "datasets":
            name = cluster_files.defaults_name(kind)
            self._fetch(
                f"{uri.rpartition('/')[0]}/{name}", posixpath.join(folder, name), "defaults"
            )
        return file

    def file(self, name: str, app_folder: str) -> Path | None:
        base = self._storage.qualify(self._folder_uris.get(app_folder) or app_folder)
        return self._fetch(
            str(Uri.parse(base).resolve(name)), paths.resolve(name, app_folder), "file"
        )

    def _fetch(self, uri: str, path: str, role: str) -> Path | None:
        found = self.found
        if path in found.files:
            return self._copy_of(path)
        # A `file:` URI means a file of whichever machine runs the action.
        if path in found.left or path in found.folders or uri.startswith("file:"):
            return None
        if role == "file" and path.endswith(LIBRARIES):
            return None
        status = self._storage.status(uri)
        if status is None:
            return None
        if status.is_folder:
            found.folders[path] = status
        elif role == "file" and status.size > cluster_files.LARGEST_FILE:
            found.left[path] = f"it is over {cluster_files.LARGEST_FILE:,} bytes"
        else:
            return self._keep(path, cluster_files.read(self._storage, status), role)
        return None

    def _keep(self, path: str, data: bytes, role: str) -> Path:
        self.found.files[path] = Fetched(data, role)
        replace_file(self._copy_of(path), data)
        return self._copy_of(path)

    def _copy_of(self, path: str) -> Path:
        return self._scratch / path.lstrip("/")


class _FetchingLocator(Locator):
    def __init__(self, fetcher: _Fetcher, root: Path) -> None:
        super().__init__({}, EstateLayout.unsearched(root))
        self._fetcher = fetcher

    def locate(
        self, uri: str, kind: str, where: Located, *, near: Path | None = None, own: bool = False
    ) -> Path | None:
        role = kind if own else "sub-workflow" if kind == "workflow" else "datasets"
        if file := self._fetcher.definition(uri, kind, role):
            self.pair(uri, file)
        return file

    def locate_file(self, path: str, app_folder: str, local_folder: Path) -> Path | None:
        return self._fetcher.file(path, app_folder)


@dataclass(kw_only=True)
class _Cluster(Estate):
    fetcher: _Fetcher

    def locator(self, options: Options) -> Locator:
        return _FetchingLocator(self.fetcher, self.root)
