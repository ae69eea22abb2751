"""`convert`'s record of what it wrote. A digest tells someone's edit from our own text."""

import hashlib
import json
import shutil
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

FILES_FOLDER = "oozie_files"
MODULES_FOLDER = "oozie_shared"
_NAME = ".written.json"
_VERSION = 2


@dataclass
class Record:
    """The record of what `convert` wrote. All paths are relative to the output folder."""

    files: dict[str, str] = field(default_factory=dict)
    """The digest of each file, as it was written."""
    sources: dict[str, str] = field(default_factory=dict)
    """The source of each copied folder and each shared module."""
    code: dict[str, str] = field(default_factory=dict)
    """The digest of each shared module's code, without its comments and layout."""
    open_calls: dict[str, list[str]] = field(default_factory=dict)
    """The nodes of each shared source that call a different workflow in each job."""
    jobs: dict[str, list[str]] = field(default_factory=dict)
    """The copied folders and shared modules that each DAG uses."""
    inline: dict[str, str] = field(default_factory=dict)
    """The source of the workflow that each DAG file holds itself."""
    package: str | None = None
    """The name by which DAG files import the shared modules, if their place is known."""

    @classmethod
    def read(cls, output: Path) -> Self:
        """Reads the record. A damaged one counts as empty, so that nothing is overwritten."""
        stored = _json(output / FILES_FOLDER / _NAME)
        if stored.pop("version", _VERSION) != _VERSION:
            raise OSError(f"{output} was written by a later release of airflow-oozie.")
        parts = {name: part for name, part in stored.items() if isinstance(part, dict)}
        tables = {name: parts.get(name, {}) for name in asdict(cls()) if name != "package"}
        package = stored.get("package")
        return cls(**tables, package=package if isinstance(package, str) else None)

    def write(self, output: Path) -> None:
        text = json.dumps({"version": _VERSION, **asdict(self)}, indent=2, sort_keys=True)
        replace_file(output / FILES_FOLDER / _NAME, f"{text}\n".encode())

    def of_version_1(self, output: Path, dag_id: str) -> dict[str, str]:
        """The digests that format version 1 kept for each job, until it is converted again."""
        stored = {} if dag_id in self.jobs else _json(output / FILES_FOLDER / dag_id / _NAME)
        return {name: str(value) for name, value in stored.items()}

    def users(self, path: str) -> set[str]:
        return {dag_id for dag_id, used in self.jobs.items() if path in used}


def digest(data: bytes | Path) -> str:
    if isinstance(data, bytes):
        return hashlib.sha256(data).hexdigest()
    with data.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def replace_file(target: Path, data: bytes | Path) -> None:
    """Airflow never sees half of it."""
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{target.name}.partial")
    if isinstance(data, Path):
        shutil.copyfile(data, partial)
    else:
        partial.write_bytes(data)
    partial.replace(target)


def _json(file: Path) -> dict[str, object]:
    try:
        return dict(json.loads(file.read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}
