"""Writes jobs' DAG files and all that they need, sparing whatever someone has edited."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from airflow_oozie.actions.launch.files import WITHHELD
from airflow_oozie.converter.compile import Application
from airflow_oozie.converter.discover.parse_settings import read_settings, settings_folder
from airflow_oozie.converter.discover.settings import Settings
from airflow_oozie.converter.emit.copies import Places, needed_copies, needed_files, secret_held
from airflow_oozie.converter.emit.modules import ModuleNames, module_path
from airflow_oozie.converter.emit.python import formatted
from airflow_oozie.converter.emit.record import (
    FILES_FOLDER,
    MODULES_FOLDER,
    Record,
    digest,
    replace_file,
)
from airflow_oozie.converter.emit.sharing import Planned, Sharing, definition_sources
from airflow_oozie.converter.emit.write import JobWriter
from airflow_oozie.converter.plan.model import DagPlan
from airflow_oozie.converter.read.job_input import JobInput
from airflow_oozie.core.diagnostics import Report
from airflow_oozie.core.files.configuration import hadoop_xml

_PACKAGE = b'"""What several converted jobs share."""\n'


@dataclass(frozen=True, kw_only=True)
class Export:
    dag_file: Path
    variables: Mapping[str, str]
    """The Airflow Variables to set, and where to find each one's value."""
    withheld: Mapping[Path, str]
    """Files that the DAG needs and that were not copied, with the kind of secret in each."""
    edited: Sequence[Path] = ()
    """Files that were in the way. If there are any, nothing of this job was written."""
    repeated_in: Sequence[Path] = ()
    """DAG files from earlier conversions that hold their own copy of one of its workflows."""


@dataclass(kw_only=True)
class _Drafted:
    export: Export
    dag_text: str
    modules: Mapping[str, str]
    copies: Mapping[str, bytes | Path]
    uses: set[str] = field(default_factory=set)
    workflows: set[str]
    inline: str | None


def export(
    applications: Sequence[Application], output: Path, *, force: bool, package: str | None = None
) -> list[Export]:
    """Each application must have a plan, and a DAG id of its own.

    `package` is what `shared_package` gives. The output folder keeps it for later conversions.
    """
    jobs = [(found.job, found.plan) for found in applications if found.job and found.plan]
    return _Exporter(jobs, output, force, package).run() if jobs else []


class _Exporter:
    def __init__(
        self, jobs: Sequence[Planned], output: Path, force: bool, package: str | None
    ) -> None:
        self._jobs, self._output, self._force = jobs, output, force
        self._record = record = Record.read(output)
        record.package = package or record.package
        self._needed = {job.dag_id: needed_files(job, output) for job, _ in jobs}
        # Jobs share their copies, so what one job knows to be secret is withheld from all.
        self._secret_files = {
            file: kind
            for job, _ in jobs
            for file in self._needed[job.dag_id]
            if (kind := secret_held(file, job))
        }
        self._places = Places(record, output, [(j, self._folders(j, plan)) for j, plan in jobs])
        self._sharing = sharing = Sharing(jobs)
        known = {record.sources.get(path) for path in record.code}
        others = {source for dag_id, source in record.inline.items() if dag_id not in self._needed}
        for _, plan in jobs:
            sources = definition_sources(plan)
            sharing.sources.update(s for s in sources if self._places.of(s) in known | others)
        for source in sharing.sources:
            nodes = sharing.open_calls.setdefault(source, set())
            nodes.update(record.open_calls.get(place := self._places.of(source), ()))
            record.open_calls |= {place: sorted(nodes)} if nodes else {}
        shared = map(self._places.of, (*sharing.sources, *sharing.properties))
        self._names = ModuleNames(record, shared, self._needed.keys())
        self._done: set[str] = set()

    def run(self) -> list[Export]:
        drafted = [self._draft(job, plan) for job, plan in self._jobs]
        drafts = {one.export.dag_file.name: one.dag_text for one in drafted}
        drafts |= {module_path(n): text for one in drafted for n, text in one.modules.items()}
        texts = {path: text.encode() for path, text in formatted(drafts).items()}
        try:
            return [self._write(one, texts) for one in drafted]
        finally:
            if self._done:
                self._record.write(self._output)

    def _airflow_block(self, plan: DagPlan) -> dict[str, object]:
        """A value that the settings give the converted file too stays there, to stand once."""
        there = self._settings.for_file(self._output / f"{plan.dag_id}.py")[0].airflow
        return {key: value for key, value in plan.airflow.items() if there.get(key) != value}

    def _with_own_targets(self, plan: DagPlan) -> DagPlan:
        """As with the `airflow:` block, only what the settings there would not give is written."""
        there = self._settings.for_file(self._output / f"{plan.dag_id}.py")[0].written_targets
        own = {tag: one for tag, one in plan.job.replace.items() if there.get(tag) != one}
        return dataclasses.replace(plan, job=dataclasses.replace(plan.job, replace=own))

    @functools.cached_property
    def _settings(self) -> Settings:
        return read_settings(settings_folder(self._output, self._output), Report())

    def _folders(self, job: JobInput, plan: DagPlan) -> set[Path]:
        files = [job.file, *definition_sources(plan), *self._needed[job.dag_id]]
        copies = needed_copies(job, plan.job.local_copies).values()
        return {file.parent for file in files} | {c.parent if c.is_file() else c for c in copies}

    def _draft(self, job: JobInput, plan: DagPlan) -> _Drafted:
        places, needed = self._places, self._needed[job.dag_id]
        writer = JobWriter(job, self._with_own_targets(plan), self._sharing, places, self._names)
        local_copies = places.local_copies(job, plan.job.local_copies, needed)
        copies: dict[Path, bytes | Path] = {file: file for file in needed}
        for remote, (file, settings) in job.needs.job_xml.items():
            # Under another name, since to any other reader the references would mean nothing.
            local_copies[remote] = masked = file.with_suffix(".masked.xml")
            translate = writer.secrets.translator(places.of(file))
            copies[masked] = hadoop_xml({k: str(translate(v)) for k, v in settings.items()})
            copies.pop(file, None)
        withheld = {f: self._secret_files[f] for f in copies if f in self._secret_files}
        # Without a pointer in its place, a library folder would seem whole without the file.
        copies |= dict.fromkeys(withheld, WITHHELD)
        dag_text, is_inline = (
            writer.dag_file(local_copies, self._airflow_block(plan), self._record.package),
            plan.workflow.source not in self._sharing.sources,
        )
        holders = {places.holder(folder) for folder in self._folders(job, plan)}
        return _Drafted(
            export=Export(
                dag_file=self._output / f"{plan.dag_id}.py",
                variables=writer.secrets.variables,
                withheld=withheld,
            ),
            dag_text=dag_text,
            modules=writer.modules,
            copies={f"{FILES_FOLDER}/{places.of(file)}": data for file, data in copies.items()},
            uses={f"{FILES_FOLDER}/{places.of(folder)}" for folder in holders if folder},
            workflows=set(map(places.of, definition_sources(plan))),
            inline=places.of(plan.workflow.source) if is_inline else None,
        )

    def _write(self, job: _Drafted, texts: Mapping[str, bytes]) -> Export:
        record, dag_path = self._record, job.export.dag_file.name
        dag_id = dag_path.removesuffix(".py")
        contents = {**job.copies, **{module_path(n): texts[module_path(n)] for n in job.modules}}
        contents = {path: data for path, data in contents.items() if path not in self._done}
        contents[dag_path] = texts[dag_path]
        digests = {path: digest(data) for path, data in contents.items()}
        earlier = record.of_version_1(self._output, dag_id)
        written = earlier | {path: record.files[path] for path in contents if path in record.files}
        unchanged = {path for path in job.copies if digests.get(path, "") == written.get(path)}
        unchanged |= {module_path(n) for n in job.modules if self._names.is_unchanged(n)}
        edited = {
            path
            for path in (*contents, *earlier)
            if (file := self._output / path).is_file()
            and digest(file) not in (digests.get(path), written.get(path))
        }
        # An edit to a shared file stands, unless its source has changed too.
        if edited - unchanged and not self._force:
            files = [self._output / path for path in sorted(edited - unchanged)]
            return dataclasses.replace(job.export, edited=files)
        self._ignore(FILES_FOLDER)
        if job.modules:
            self._ignore(MODULES_FOLDER)
            if not (package := self._output / module_path("__init__")).exists():
                replace_file(package, _PACKAGE)
        for path, data in contents.items():
            # Other jobs may have had a password masked in its comments that these do not know.
            is_others = path in record.code and not self._names.is_only_ours(path)
            if (
                not (self._output / path).is_file()
                or self._force
                or not (path in edited or is_others)
            ):
                replace_file(self._output / path, data)
                record.files[path] = digests[path]
            else:
                record.files[path] = written.get(path, digests[path])
        self._done.update(contents)
        for name in job.modules:
            self._names.note_written(name)
        record.jobs[dag_id] = sorted({*job.uses, *map(module_path, job.modules)})
        record.inline.pop(dag_id, None)
        repeated = [
            self._output / f"{other}.py"
            for other, source in record.inline.items()
            if source in job.workflows and other not in self._needed
        ]
        record.inline |= {dag_id: job.inline} if job.inline else {}
        return dataclasses.replace(job.export, repeated_in=repeated)

    def _ignore(self, folder: str) -> None:
        """The first line is for Airflow's glob syntax, and the second for regular expressions."""
        if (path := f"{folder}/.airflowignore") not in self._done:
            replace_file(self._output / path, f"*\n{folder}/\n".encode())
            self._done.add(path)
