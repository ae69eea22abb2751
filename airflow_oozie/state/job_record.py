"""A coordinator's own record. It is a Variable, which outlasts its runs and its DAG."""

import dataclasses
import json
from dataclasses import dataclass, field
from datetime import datetime

from airflow_oozie.coordinator.clock import parse_time
from airflow_oozie.coordinator.history import ResumeSettings, ScheduleHistory, resume_time
from airflow_oozie.coordinator.schedule import Schedule
from airflow_oozie.core import ids
from airflow_oozie.state.ledger import VERSION
from airflow_oozie.state.serial import from_json, to_json
from airflow_oozie.state.store import LedgerError, Variables

PREFIX = "oozie.coordinator."
_DESCRIPTION = "The nominal times that this Oozie coordinator has run, so that none runs twice."
_LONGEST_ID = 200


@dataclass(frozen=True, kw_only=True)
class JobIdentity:
    """The marks by which a coordinator is known when its folder, and so its DAG id, has changed."""

    definition: str
    """A digest of the coordinator's name and of its workflow's path."""
    properties: str
    """A digest of the job's properties."""
    has_settings: bool
    """Whether it was deployed with a settings file."""


@dataclass(frozen=True, kw_only=True)
class JobRecord:
    version: int = VERSION
    dag_id: str = ""
    history: ScheduleHistory = field(default_factory=ScheduleHistory)
    identity: JobIdentity | None = None
    moved_to: str | None = None
    """The DAG that has taken this history over."""
    held: str | None = None
    """Why nothing is scheduled until someone acts, and what they are to do."""


@dataclass(frozen=True)
class _VersionTwo:
    last: datetime | None = None
    period_end: datetime | None = None
    others: tuple[datetime, ...] = ()
    resumed: datetime | None = None
    is_stopped: bool = False
    handed_back: str | None = None
    withdrawn: tuple[datetime, ...] = ()


def variable_name(dag_id: str) -> str:
    if len(dag_id) <= _LONGEST_ID:
        return PREFIX + dag_id
    return PREFIX + dag_id[:_LONGEST_ID] + ids.digits(12, dag_id)


def load(
    variables: Variables, name: str, schedule: Schedule, settings: ResumeSettings
) -> JobRecord | None:
    """Raises `LedgerError`. The schedule and settings are needed to read format version 2."""
    if (text := variables.get(name)) is None:
        return None
    try:
        fields = json.loads(text)
        if fields["version"] > VERSION:
            raise LedgerError(f"The Variable `{name}` is from a later release of airflow-oozie.")
        if fields["version"] == VERSION:
            return from_json(JobRecord, fields)
        return JobRecord(history=_upgraded(from_json(_VersionTwo, fields), schedule, settings))
    except (ValueError, LookupError, TypeError):
        raise LedgerError(
            f"The Variable `{name}` is damaged. Restore it, or set `resume` and delete it."
        ) from None


def save(variables: Variables, record: JobRecord) -> None:
    """The description names the definition, so that a moved job finds the record unopened."""
    known_by = f" Its definition is {record.identity.definition}." if record.identity else ""
    text = json.dumps(to_json(record))
    variables.set(variable_name(record.dag_id), text, _DESCRIPTION + known_by)


def begun_until(last: datetime, schedule: Schedule, settings: ResumeSettings) -> ScheduleHistory:
    """The history of a job of which only the latest scheduled time is known.

    Earlier formats ran every time in order, so all from the resume point to that one have run.
    """
    given = None if settings.resume == "now" else settings.resume
    first = resume_time(given or "start", schedule, last)
    history = ScheduleHistory(has_begun=True, resume=settings.resume, resumed=first)
    for time in map(parse_time, settings.also_run):
        history = history.taking(time, time, schedule) if time <= last else history
    # With the resume point moved on past the latest run, the job's earlier one is not known.
    return history.taking(first if first <= last else min(schedule.start, last), last, schedule)


def _upgraded(old: _VersionTwo, schedule: Schedule, settings: ResumeSettings) -> ScheduleHistory:
    if old.last:
        history = begun_until(old.last, schedule, settings)
        latest = dataclasses.replace(history.taken[-1], period_end=old.period_end or old.last)
        history = dataclasses.replace(history, taken=(*history.taken[:-1], latest))
    else:
        history = ScheduleHistory(resume="now" if old.resumed else None, resumed=old.resumed)
    for time in old.others:
        history = history.taking(time, time, schedule)
    return dataclasses.replace(
        history, due_again=old.withdrawn, is_stopped=old.is_stopped, handed_back=old.handed_back
    )
