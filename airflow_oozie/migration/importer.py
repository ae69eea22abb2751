"""Takes coordinators' properties and resume points from Oozie into the settings or DAG files."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from airflow_oozie.converter.compile import Application
from airflow_oozie.converter.discover.estate import Estate
from airflow_oozie.converter.discover.settings import FILE_NAME
from airflow_oozie.errors import RecordError
from airflow_oozie.migration.dag_file_editor import DagFileEditor
from airflow_oozie.migration.matching import Matcher
from airflow_oozie.migration.records import OozieJobRecord
from airflow_oozie.migration.settings_editor import SettingsEditor
from airflow_oozie.migration.takeover import Takeover, plan_takeover


class NoLocalCopy(RecordError):
    pass


class Importer:
    """Imports Oozie's job records into the settings or DAG files.

    It writes nothing until `save`.
    """

    def __init__(self, root: Path, matcher: Matcher) -> None:
        self.settings_file = root / FILE_NAME
        self.matcher = matcher
        self._settings = SettingsEditor(self.settings_file)
        self._dag_files = DagFileEditor(_read_back)
        self._has_changed_settings = False

    def local_job(
        self, record: OozieJobRecord, owners: Mapping[str, str] | None = None
    ) -> tuple[Application, Path]:
        """The job that would replace it, and the file of its definition.

        `owners` has the Oozie job that each DAG has taken over, which only Airflow knows.
        """
        match = self.matcher.match(record)
        candidates = [
            found for found in (match.applications if match else []) if found.kind == "coordinator"
        ]
        if match is None or not candidates:
            raise NoLocalCopy(
                f"the coordinator {record.app_path} has no local copy under PATH; `pull` fetches it"
            )
        return self._settings.choose(record.lineage, candidates, owners or {}), match.definition

    def add(self, record: OozieJobRecord, *, only_properties: bool = False) -> tuple[Takeover, str]:
        """Imports one Oozie job, and gives the takeover and the id of the DAG that takes over.

        Raises `RecordError` or `Refusal`.
        """
        application, definition = self.local_job(record)
        if only_properties:
            stopped = record.model_copy(update={"status": "SUSPENDED"})
            takeover = plan_takeover(stopped, application, definition)
            nothing: dict[str, Any] = {"also_run": [], "unfinished": {}, "notes": []}
            takeover = dataclasses.replace(takeover, resume="", pause=None, **nothing)
        else:
            takeover = plan_takeover(record, application, definition)
        takeover = self._without_the_users_own(takeover)
        editor = self._dag_files if application.is_converted else self._settings
        dag_id = editor.apply(takeover)
        self._has_changed_settings |= not application.is_converted
        return takeover, dag_id

    def _without_the_users_own(self, takeover: Takeover) -> Takeover:
        """A value that the settings give to more jobs than this one is the user's choice."""
        application = takeover.application
        assert application.job is not None
        chosen = application.job.options.properties.keys() - self._settings.own_names(application)
        kept = sorted(chosen & takeover.properties.keys())
        return dataclasses.replace(
            takeover,
            properties={k: v for k, v in takeover.properties.items() if k not in kept},
            notes=[
                *takeover.notes,
                *(f"Your `{k}` stays. In Oozie it is `{takeover.properties[k]}`." for k in kept),
            ],
        )

    def save(self) -> None:
        self._dag_files.save()
        if self._has_changed_settings:
            self._settings.save()


def _read_back(file: Path) -> list[Application]:
    from airflow_oozie.loader.converted import read_converted

    return read_converted(file, Estate(root=file.parent))
