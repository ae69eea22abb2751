"""A job as it is deployed, for the services that never read DAG files.

The record is part of the serialized DAG, so only a deployment can change it. It holds no secret.
"""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from airflow_oozie.coordinator.history import ResumeSettings
from airflow_oozie.coordinator.schedule import Schedule
from airflow_oozie.errors import SetupError
from airflow_oozie.state.serial import adapter, from_json
from airflow_oozie.workflow.job import Bundle
from airflow_oozie.workflow.layout import Outline

FIELD = "oozie_record"
"""The serialized field of the `start` task that holds the record."""
_VERSION = 2


@dataclass(frozen=True, kw_only=True)
class CoordinatorOutline:
    name: str
    admit_id: str
    sensors: Mapping[str, Sequence[str] | None] = field(default_factory=dict)
    """The data-ins that each sensor waits for, by task id. None stands for the input logic."""
    schedule: Mapping[str, str]
    resume: str | None = None
    also_run: Sequence[str] = ()
    pause: str | None = None
    imported_from: str | None = None
    kick_off: str | None = None
    period: Mapping[str, str] = field(default_factory=dict)
    fixed: Sequence[str] = ()
    timeout: int
    concurrency: int
    execution: str
    tolerance: int | None = None
    """The minutes by which a run may start late, if the execution order is NONE."""
    searches: bool = False
    """Whether an input uses `coord:latest` or `coord:future`."""

    @property
    def resume_settings(self) -> ResumeSettings:
        return ResumeSettings(self.resume, self.also_run, self.pause, self.imported_from)

    def skipped_after(self, schedule: Schedule, nominal_time: datetime) -> datetime | None:
        """When the execution order gives a run up, if it has not started by then."""
        if self.execution == "LAST_ONLY":
            return schedule.superseded_at(nominal_time)
        if self.execution == "NONE":
            minutes = 1 if self.tolerance is None else self.tolerance
            return nominal_time + timedelta(minutes=minutes)
        return None


@dataclass(frozen=True, kw_only=True)
class CoordinatorSnapshot:
    """A coordinator and its job, as a run keeps them from its creation."""

    outline: CoordinatorOutline
    frozen: str


@dataclass(frozen=True, kw_only=True)
class Listing:
    """The details of a job that the pages show. Tasks never read them."""

    properties: Mapping[str, str] = field(default_factory=dict)
    """The properties before substitution, without the secret ones."""
    secrets: Sequence[str] = ()
    """The names of the secret properties."""
    rewrite: Mapping[str, str] = field(default_factory=dict)
    sources: Sequence[str] = ()
    """The XML of each definition. A converted job has none."""
    warnings: str = ""
    warning_codes: Sequence[str] = ()

    def source(self, kind: str, name: str | None = None) -> str | None:
        """The first definition of that kind, or the one whose root element has that name."""
        root = rf"<(?:\w+:)?{kind}-app\b"
        if name is not None:
            root += rf"""[^>]*?\sname\s*=\s*["']{re.escape(name)}["']"""
        return next((text for text in self.sources if re.search(root, text)), None)


@dataclass(frozen=True, kw_only=True)
class WorkflowSnapshot:
    """A workflow and its job, as a run keeps them from the workflow's start."""

    outline: Outline
    frozen: str
    listing: Listing


@dataclass(frozen=True, kw_only=True)
class DeploymentRecord:
    outline: Outline
    listing: Listing
    allow_overrides: Sequence[str] = ()
    bundle: Bundle | None = None
    coordinator: CoordinatorSnapshot | None = None

    def task_ids(self) -> set[str]:
        """The tasks without which a run cannot go on."""
        outline = self.coordinator.outline if self.coordinator else None
        return {
            *self.outline.task_ids(),
            *((*outline.sensors, outline.admit_id) if outline else ()),
        }

    def dump(self) -> str:
        """Gives text, since PostgreSQL would sort the keys of an object."""
        fields = adapter(DeploymentRecord).dump_python(self, mode="json", exclude_defaults=True)
        return json.dumps({"version": _VERSION, **fields}, separators=(",", ":"))

    @classmethod
    def load(cls, text: str) -> "DeploymentRecord":
        fields = json.loads(text)
        if fields["version"] > _VERSION:
            raise SetupError("The DAG was stored by a later release of airflow-oozie.")
        return from_json(cls, fields)
