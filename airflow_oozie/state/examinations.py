"""The findings of `doctor` inside Airflow, on their way from a worker to whoever asked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from airflow_oozie.core import ids
from airflow_oozie.core.finding import Finding
from airflow_oozie.state.store import Database

DAG_ID = "oozie_doctor"
_AREA = "doctor"
_KEPT = timedelta(days=1)


@dataclass(frozen=True)
class Examination:
    findings: Mapping[str, Sequence[Finding]]
    """The findings for each job, by its DAG id."""


def key_of(run_id: str) -> str:
    return _AREA + ids.digits(20, run_id)


def forget_old(database: Database) -> None:
    database.remove_below(_AREA, written_before=datetime.now(UTC) - _KEPT)
