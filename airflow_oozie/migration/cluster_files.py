"""One Oozie job's files in storage, read as its user."""

from airflow_oozie.core import paths
from airflow_oozie.core.backend import FileStatus, Storage
from airflow_oozie.migration.records import OozieJobRecord
from airflow_oozie.workflow.backend import Backend

LARGEST_FILE = 1_000_000
"""The size in bytes above which a file is data or a library, not something that people edit."""
_DEFAULTS = {
    "workflow": "config-default.xml",
    "coordinator": "coord-config-default.xml",
    "bundle": "bundle-config-default.xml",
}


def storage_of(job: OozieJobRecord, backend: Backend) -> Storage:
    """A path with no host meant Oozie's own name node, which the job's is taken to be."""
    named = (paths.file_system(uri) for uri in (job.app_path, job.conf.get("nameNode", "")))
    default = next((system for system in named if system and "//" in system), "hdfs:///")
    return backend.storage(user=job.conf.get("user.name"), default_fs=default)


def definition_uri(app_path: str, kind: str) -> str:
    return app_path if app_path.endswith(".xml") else f"{app_path.rstrip('/')}/{kind}.xml"


def defaults_name(kind: str) -> str:
    """The file that Oozie reads from beside a definition of that kind."""
    return _DEFAULTS[kind]


def read(storage: Storage, file: FileStatus) -> bytes:
    with storage.open(file.uri) as stream:
        return stream.read()
