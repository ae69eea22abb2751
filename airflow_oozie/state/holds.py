"""Why a coordinator schedules nothing even when it is unpaused. All who say so ask here."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from airflow_oozie.coordinator.history import ResumeSettings
from airflow_oozie.coordinator.schedule import Schedule
from airflow_oozie.services.options import option
from airflow_oozie.state.job_record import JobRecord


@dataclass(frozen=True)
class Hold:
    kind: Literal["needs attention", "in Oozie", "needs a resume point"]
    summary: str
    advice: str
    """The message that says what has happened and what to do, in whole sentences."""


def hold_on(record: JobRecord, schedule: Schedule, settings: ResumeSettings) -> Hold | None:
    if record.held:
        return Hold("needs attention", "see its Oozie tab", record.held)
    if settings.is_handed_back(record.history):
        advice = "It was handed back to Oozie. `airflow-oozie cutover` takes it over again."
        return Hold("in Oozie", "handed back to Oozie", advice)
    if settings.is_oozies(record.history):
        advice = (
            f"Oozie runs it, as {settings.imported_from}. `airflow-oozie cutover` takes it over. "
            "If that job is gone, set `resume` in the job's own entry in airflow-oozie.yaml."
        )
        return Hold("in Oozie", "Oozie runs it until `cutover`", advice)
    overdue = settings.runs_blocked(schedule, datetime.now(UTC), record.history)
    if overdue and not option("sandbox"):
        advice = (
            f"{overdue} runs are overdue. Set `resume` in airflow-oozie.yaml to a nominal time, "
            "`start` or `now`, or let `airflow-oozie cutover` set it."
        )
        return Hold("needs a resume point", f"{overdue} runs are overdue, so set `resume`", advice)
    return None
