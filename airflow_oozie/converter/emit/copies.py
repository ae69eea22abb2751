"""The files that DAGs need, and the one place under `oozie_files` that each source has."""

import itertools
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from airflow_oozie.converter.discover import scan
from airflow_oozie.converter.emit.record import FILES_FOLDER, Record
from airflow_oozie.converter.read.job_input import JobInput
from airflow_oozie.converter.read.secret_files import kind_of_secret
from airflow_oozie.core import limits, paths


class Places:
    """A source folder keeps its name and layout, and its place in later conversions."""

    def __init__(self, record: Record, output: Path, needs: Sequence[tuple[JobInput, set[Path]]]):
        """`needs` gives each job with the folders that it uses."""
        self._record = record
        self._output = output
        self._names = {
            paths.normal(output / source): path.removeprefix(f"{FILES_FOLDER}/")
            for path, source in record.sources.items()
            if path.startswith(f"{FILES_FOLDER}/")
        }
        wanted: dict[Path, set[str]] = {}
        for job, folders in needs:
            for folder in folders:
                wanted.setdefault(_top(folder, job.locator.root), set()).add(job.dag_id)
        for folder in sorted(wanted):
            if self.holder(folder) is None:
                self._add(folder, wanted[folder], wanted.keys())

    def holder(self, local: Path) -> Path | None:
        return next((folder for folder in (local, *local.parents) if folder in self._names), None)

    def of(self, local: Path) -> str:
        folder = self.holder(local)
        assert folder is not None
        return Path(self._names[folder], local.relative_to(folder)).as_posix()

    def local_copies(
        self, job: JobInput, copies: Mapping[str, Path], files: Sequence[Path]
    ) -> dict[str, Path]:
        """Gives the converted job's mappings from cluster paths to local folders.

        An earlier conversion may have put an inner folder elsewhere.
        """
        inner = {
            f"{remote.rstrip('/')}/{folder.relative_to(local).as_posix()}": folder
            for folder in self._names
            if any(folder in file.parents for file in files)
            for remote, local in copies.items()
            if local in folder.parents
        }
        return needed_copies(job, copies) | inner

    def _add(self, folder: Path, dag_ids: set[str], in_use: Collection[Path]) -> None:
        holders = {name: source for source, name in self._names.items()}
        wanted = folder.name.lstrip(".") or "files"
        for name in itertools.chain([wanted], (f"{wanted}-{n}" for n in itertools.count(2))):
            path, earlier = f"{FILES_FOLDER}/{name}", holders.get(name)
            if earlier is None:
                # Format version 1 named each job's folder after its DAG.
                is_free = name in dag_ids or not (self._output / path).exists()
            else:
                # The same job comes from another checkout.
                is_free = earlier not in in_use and bool(self._record.users(path) & dag_ids)
            if is_free:
                self._names.pop(earlier or folder, None)
                self._names[folder] = name
                self._record.sources[path] = os.path.relpath(folder, self._output)
                return


def needed_copies(job: JobInput, copies: Mapping[str, Path]) -> dict[str, Path]:
    """Gives the path mappings that the job's runs use, except those that a wider one implies."""
    used = {
        max((prefix for prefix in copies if Path(path).is_relative_to(prefix)), key=len, default="")
        for path in job.needs.outside_own_folder
    }
    kept: dict[str, Path] = {}
    for remote in sorted(copies.keys() if job.needs.any_path else used & copies.keys()):
        if paths.local_counterpart(remote, kept) != copies[remote]:
            kept[remote] = copies[remote]
    return kept


def needed_files(job: JobInput, output: Path) -> list[Path]:
    found = {file for path in job.needs.files for file in _files_in(path, output)}
    for folder in job.needs.folders:
        for file in _files_in(folder, output):
            is_job = file.suffix in (".xml", ".properties") and scan.names_application(file)
            is_definition = file.name == "config-default.xml" or scan.definition_kind(file)
            if not is_job and (job.needs.definitions or not is_definition):
                found.add(file)
    return sorted(found)


def secret_held(file: Path, job: JobInput) -> str | None:
    """Names the secret that keeps a file from being copied, such as `a key`."""
    with file.open("rb") as stream:
        head = stream.read(limits.FILE_BYTES)
    naming = [*job.sources.values(), *(f"{k}={e.value}" for k, e in job.entries.items())]
    return kind_of_secret(file.name, head, job.finder, naming)


def _top(folder: Path, root: Path) -> Path:
    """The folder of the estate that holds it, so that converting one or all gives one layout."""
    return next((f for f in (folder, *folder.parents) if f.parent == root), folder)


def _files_in(path: Path, output: Path) -> Iterator[Path]:
    if path.is_file():
        yield path
    for folder, inner, names in os.walk(path):
        inner[:] = [
            name
            for name in inner
            if name[0] != "." and Path(folder, name) not in (output, output / FILES_FOLDER)
        ]
        yield from (
            file for name in names if name[0] != "." and (file := Path(folder, name)).is_file()
        )
