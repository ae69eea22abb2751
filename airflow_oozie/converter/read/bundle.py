"""Turns a bundle into the coordinator jobs that Oozie would have submitted for it."""

import dataclasses
import re
from collections.abc import Mapping

from airflow_oozie import el
from airflow_oozie.converter import codes
from airflow_oozie.converter.discover.dag_ids import entry_dag_id
from airflow_oozie.converter.discover.settings import Options
from airflow_oozie.converter.discover.stranded import stranded_definitions
from airflow_oozie.converter.read.definition import require_root
from airflow_oozie.converter.read.job_input import JobInput
from airflow_oozie.converter.read.submission_checks import add_defaults, reporting
from airflow_oozie.coordinator import codes as coordinator_codes
from airflow_oozie.coordinator.clock import Clock
from airflow_oozie.core import site
from airflow_oozie.core.diagnostics import Refusal
from airflow_oozie.core.files.configuration import Entry, inline_entries, values
from airflow_oozie.core.files.schema import check_shape, child_text, leaf_text, suggest
from airflow_oozie.core.files.text import trim
from airflow_oozie.core.files.xml import Element
from airflow_oozie.core.properties import REFERENCE, PropertyError, substitute
from airflow_oozie.el.expressions import mentioned_names
from airflow_oozie.workflow.job import Bundle

_VERSIONS = ("0.1", "0.2")
_APP = "@name parameters[0.2-]? controls? coordinator+"
_ENTRY = "@name @critical? @enabled? app-path configuration?"
_BUNDLE_PATH = "oozie.bundle.application.path"
_COORDINATOR_PATH = "oozie.coord.application.path"
_CONF_CALL = re.compile(r"""\$\{\s*bundle:conf\(\s*['"]([^'"]+)['"]\s*\)\s*\}""")
_LONGEST_TAG = 100


def bundle_jobs(job: JobInput) -> list[JobInput]:
    """One job for each enabled coordinator. Raises `Refusal` if the file is no bundle."""
    require_root(job.root, "bundle", _VERSIONS)
    check_shape(job.root, _APP, job.report)
    add_defaults(job, "bundle-config-default.xml")
    return _BundleReader(job).members()


class _BundleReader:
    def __init__(self, job: JobInput) -> None:
        self._job = job
        self._report = job.report
        self._properties = job.properties()
        # A secret that only Airflow holds is passed on as a reference to itself.
        self._variables = {name: f"${{{name}}}" for name in job.options.hide} | self._properties
        self._names: set[str] = set()
        job.finder.vault.publish(job.finder.protect_properties(values(job.entries)))

    def members(self) -> list[JobInput]:
        root, name, kick_off = self._job.root, "", None
        with reporting(self._report, root, "`name`", known=self._properties):
            name = self._job.name(self._evaluate(root.attributes.get("name", "")))
        controls = root.find("controls")
        if controls and check_shape(controls, "kick-off-time?", self._report):
            kick_off = self._kick_off(controls.find("kick-off-time"))
        members = []
        for element in root.find_all("coordinator"):
            if check_shape(element, _ENTRY, self._report):
                what = f"the coordinator `{element.attributes['name']}`"
                with reporting(self._report, element, what, known=self._properties):
                    members.append(self._member(element, name[:_LONGEST_TAG], kick_off))
        if not self._report.errors:
            self._check_settings()
        return [member for member in members if member]

    def _evaluate(self, text: str) -> str:
        def conf(name: str) -> str | None:
            return self._variables.get(name)

        return trim(el.evaluate(text, self._variables, {"bundle:conf": conf}))

    def _kick_off(self, element: Element | None) -> str | None:
        if element is None:
            return None
        with reporting(self._report, element, "<kick-off-time>", known=self._properties):
            if text := self._evaluate(leaf_text(element, self._report)):
                zone = self._job.site.get(site.TIME_ZONE)
                (Clock.of_setting(zone) if zone else Clock.of_time(text)).parse(text)
                return text
        return None

    def _member(self, element: Element, tag: str, kick_off: str | None) -> JobInput | None:
        job, name = self._job, self._evaluate(element.attributes["name"])
        if name in self._names:
            message = f"two coordinators are named `{name}`"
            raise Refusal(coordinator_codes.DUPLICATE_NAME, element, message)
        self._names.add(name)
        app_path = self._evaluate(child_text(element, "app-path", self._report) or "")
        entries, derived = self._entries(element.find("configuration"))
        is_enabled = self._evaluate(element.attributes.get("enabled", "true")).lower() == "true"
        locator = job.locator.fork()
        # A disabled one is located too, or its definition would pass for a job of its own.
        file = locator.locate(app_path, "coordinator", element, own=True)
        job.locator.considered |= locator.considered
        if not is_enabled:
            if file:
                job.locator.considered |= stranded_definitions(locator, file, values(entries))
            return None
        if file is None:
            raise job.locator.not_found("coordinator", app_path, "coordinator", element)
        own = job.options.coordinators.get(name, Options())
        options = own.over(job.options)
        entries = {**entries, **own.properties, _COORDINATOR_PATH: Entry(app_path, file, 1)}
        member = job.derive(
            dag_id=own.dag_id or entry_dag_id(job.dag_id, name),
            kind="coordinator",
            where=job.read(file),
            app_path=app_path,
            entries={key: entry for key, entry in entries.items() if key != _BUNDLE_PATH},
            options=dataclasses.replace(options, hide=options.hide | derived),
            locator=locator,
            kick_off=kick_off,
            bundle=self._membership(tag, name, entries),
        )
        member.sources = {path: job.sources[path] for path in (job.root.file, file)}
        return member

    def _membership(self, name: str, entry: str, entries: Mapping[str, Entry]) -> Bundle:
        job = self._job
        sets = [
            key
            for key, own in entries.items()
            if own.file == job.root.file or key not in job.entries
        ]
        changed = [
            key
            for key in job.entries.keys() & entries.keys()
            if entries[key].value != job.entries[key].value
        ]
        mentioned = mentioned_names(job.sources[job.root.file])
        passed_on = {key for own in entries.values() for key in REFERENCE.findall(own.value)}
        fixed = {*changed, *(job.entries.keys() & mentioned - passed_on)}
        plain = job.finder.protect_properties(values(job.entries))
        return Bundle(
            name=name,
            dag_id=job.dag_id,
            entry=entry,
            path=job.finder.vault.redact(job.app_path),
            sets=sets,
            fixed={key: value for key in sorted(fixed) if isinstance(value := plain[key], str)},
        )

    def _entries(self, block: Element | None) -> tuple[dict[str, Entry], set[str]]:
        """A coordinator's properties, and those of them that had a secret written into them.

        Oozie substituted the bundle's properties before it applied the entry's. A `${name}` is
        kept wherever it comes to the same, so that secrets stay references and overrides spread.
        """
        written = dict(self._job.entries)
        plain = {name: self._properties[name] for name in written}
        for name, entry in (inline_entries(block, self._report) if block else {}).items():
            key, value = self._evaluate(name), self._evaluate(entry.value)
            reference = _CONF_CALL.sub(r"${\1}", entry.value)
            if value and reference != f"${{{key}}}":
                plain[key] = value
                written[key] = dataclasses.replace(entry, value=reference)
        texts = {
            name: entry.value if self._comes_to(name, entry.value, plain) else plain[name]
            for name, entry in written.items()
        }
        try:
            substitute(texts)
        except PropertyError:
            texts = plain
        holds_secret = self._job.finder.vault.holds_secret
        derived = {
            n for n, text in texts.items() if text != written[n].value and holds_secret(text, n)
        }
        return {
            n: dataclasses.replace(written[n], value=text) for n, text in texts.items()
        }, derived

    def _comes_to(self, name: str, text: str, plain: Mapping[str, str]) -> bool:
        def value(reference: re.Match[str]) -> str:
            known = plain.get(reference[1], self._variables.get(reference[1], reference[0]))
            return reference[0] if reference[1] == name else known

        return REFERENCE.sub(value, text) == plain[name]

    def _check_settings(self) -> None:
        for name in sorted(self._job.options.coordinators.keys() - self._names):
            message = f"the settings name a coordinator `{name}`, which this bundle lacks"
            self._report.add(
                codes.BAD_SETTINGS, self._job.root, message, suggest(name, self._names)
            )
