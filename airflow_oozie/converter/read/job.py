"""Gathers a job's properties, and finds and parses its main definition."""

from collections.abc import Mapping
from pathlib import Path

from airflow_oozie.converter import codes
from airflow_oozie.converter.discover import scan
from airflow_oozie.converter.discover.estate import Estate, JobSource
from airflow_oozie.converter.discover.workspace import workspace_path
from airflow_oozie.converter.read import known_properties
from airflow_oozie.converter.read.definition import report_reserved
from airflow_oozie.converter.read.job_input import JobInput, substituted
from airflow_oozie.core import paths, site
from airflow_oozie.core.diagnostics import Location, Refusal, Report
from airflow_oozie.core.files.configuration import Entry, read_entries, values
from airflow_oozie.core.files.text import read_text
from airflow_oozie.core.files.xml import Element, parse_xml


class JobReader:
    def __init__(self, estate: Estate, source: JobSource) -> None:
        self.report = Report()
        self.report.include(*source.options.faults)
        self._estate = estate
        self._source = source
        self.kind = scan.definition_kind(source.file) or "workflow"
        self.locator = estate.locator(source.options)

    def read(self) -> JobInput:
        """Raises `Refusal`."""
        source, entries = self._source, self.entries()
        properties = substituted(entries, Location(source.file), sandbox=self._estate.sandbox)
        self._check_properties(entries, properties)
        named = [key for key in scan.APP_PATH_KEYS if key in properties]
        file = source.definition or self._locate(named, entries, properties)
        self.locator.considered.add(file)
        text = read_text(file)
        root = parse_xml(text, file)
        path_key = scan.APP_PATH_KEY_OF[self.kind]
        app_path = properties.get(path_key) or self._cluster_path(root, properties)
        if source.definition is not None:
            if path_key not in named:
                entries[path_key] = Entry(app_path, file, 1)
            self.locator.pair(app_path, file, is_invented=path_key not in named)
        return JobInput(
            dag_id=source.dag_id,
            file=source.file,
            kind=self.kind,
            where=root,
            app_path=app_path,
            entries=entries,
            options=source.options,
            site_entries=self.site_entries(),
            locator=self.locator,
            report=self.report,
            sqoop_policy=self._estate.checked_sqoop_policy,
            sandbox=self._estate.sandbox,
            is_bare=source.properties_file is None,
            sources={file: text},
        )

    def entries(self) -> dict[str, Entry]:
        return self._estate.entries(self._source.properties_file, self._source.options)

    def own_properties(self) -> dict[str, str]:
        """The properties of the job's own file that the settings replace."""
        file, given = self._source.properties_file, self._source.options.properties
        own = values(read_entries(file)) if file and given else {}
        return {name: own[name] for name in own.keys() & given.keys()}

    def site_entries(self) -> dict[str, str]:
        source, root = self._source, self._estate.root
        home = source.near or source.file.parent
        folders = [home, *(f for f in home.parents if f.is_relative_to(root))]
        nearest = (f / "oozie-site.xml" for f in folders if (f / "oozie-site.xml").is_file())
        file = source.options.site or next(nearest, None)
        written = read_entries(file) if file else {}
        if idle := sorted(known_properties.diagnosed(values(written), "site")):
            listed = f"these settings have no effect here: {', '.join(f'`{n}`' for n in idle)}"
            self.report.add(codes.PROPERTY_WITHOUT_EFFECT, written[idle[0]], listed)
        # The rest of the file, such as the login of Oozie's own database, is never carried along.
        entries = {k: e for k, e in written.items() if known_properties.is_honoured(k, "site")}
        for name, entry in list(entries.items()):
            if entry.value and (message := site.fault(name, entry.value)):
                self.report.add(codes.BAD_SETTINGS, entries.pop(name), message)
        return values(entries)

    def _check_properties(
        self, entries: Mapping[str, Entry], properties: Mapping[str, str]
    ) -> None:
        report_reserved(entries, self.report)
        for name, entry in entries.items():
            if name.startswith("oozie.") and name.endswith(".notification.url"):
                message = f"`{name}` is not called when the job is suspended or killed by hand"
                self.report.add(codes.FEWER_NOTIFICATIONS, entry, message)
        for name, known in known_properties.diagnosed(values(entries), "job").items():
            known_properties.report_property(name, known, entries[name], self.report)
        needing = [name for name, entry in entries.items() if "${user.name}" in entry.value]
        if needing and "user.name" not in properties:
            message = f"`{needing[0]}` needs `user.name`, which is not set"
            self.report.add(codes.NO_USER, entries[needing[0]], message)

    def _locate(
        self, named: list[str], entries: Mapping[str, Entry], properties: Mapping[str, str]
    ) -> Path:
        source = self._source
        if len(named) != 1:
            where = entries[named[-1]] if named else Location(source.file)
            message = f"the job names {len(named) or 'no'} applications"
            raise Refusal(codes.NO_APPLICATION, where, message)
        [key] = named
        self.kind, uri, where = scan.APP_PATH_KEYS[key], properties[key], entries[key]
        near = source.near or source.file.parent
        file = self.locator.locate(uri, self.kind, where, near=near, own=True)
        if file is None:
            raise self.locator.not_found(self.kind, uri, self.kind, where)
        return file

    def _cluster_path(self, root: Element, properties: Mapping[str, str]) -> str:
        """A path for a definition that was never given one, for `wf:appPath()` and its children."""
        file = root.file
        target = file.parent if file.name == f"{self.kind}.xml" else file
        prefixes = {local: prefix for prefix, local in self._source.options.paths.items()}
        is_mapped = any(folder in prefixes for folder in (target, *target.parents))
        if not is_mapped and (workspace := workspace_path(root, properties)):
            return workspace if target == file.parent else f"{workspace}/{file.name}"
        prefixes.setdefault(self._estate.root, f"/apps/{self._estate.root.name}")
        base = next((f for f in (target, *target.parents) if f in prefixes), target.parent)
        return paths.path_of(f"{prefixes.get(base, '/apps')}/{target.relative_to(base).as_posix()}")
