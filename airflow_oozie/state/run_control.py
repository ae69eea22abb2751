"""How the REST API steers a run, which Airflow can neither hold nor give a new conf.

A run's controls are a few named values. They start as its conf says, which makes a submission
one step. Later ones are in the ledger.
"""

import json
from collections.abc import Mapping
from typing import Any

from airflow_oozie.coordinator.schedule import Schedule
from airflow_oozie.state.deployment import CoordinatorOutline
from airflow_oozie.state.entries import Controls

SECRETS_KEY = "oozie.airflow.secrets"
"""The key in a run's conf for the submitted properties whose values are in Variables."""
SCHEDULE_KEY = "oozie.airflow.schedule"
"""The key in a run's conf for a submitted coordinator's frequency, start, end and time zone."""
CONTROLS_KEY = "oozie.airflow.controls"
"""The key in a run's conf for the controls that a submitted run begins with."""
CONF_KEYS = (SECRETS_KEY, SCHEDULE_KEY, CONTROLS_KEY)

STATUSES_THAT_WAIT = ("PREP", "SUSPENDED", "PAUSED")
SUBMITTED_SECRETS = "oozie_secret_submitted:"
_SUBMITTED_CONTROLS = ("status", "job", "end", "pause", "concurrency")


def controls(stored: Controls | None, conf: Mapping[str, Any] | None) -> dict[str, str]:
    """Gives a run's stored controls, or else those that its conf may set.

    Whoever may trigger a run writes its conf, so the conf cannot ask for data-outs to be deleted.
    """
    if stored:
        return dict(stored.values)
    given = (conf or {}).get(CONTROLS_KEY)
    given = given if isinstance(given, Mapping) else {}
    return {name: str(given[name]) for name in _SUBMITTED_CONTROLS if name in given}


def given_properties(conf: Mapping[str, Any] | None) -> dict[str, str]:
    """A trigger's JSON as property values. The form sends null for a field that was emptied."""
    return {
        name: value if isinstance(value, str) else "" if value is None else json.dumps(value)
        for name, value in (conf or {}).items()
        if name not in CONF_KEYS
    }


def submitted_prefix(dag_id: str) -> str:
    return f"{SUBMITTED_SECRETS}{dag_id[:100]}:"


def submitted_variable(dag_id: str, run_id: str, name: str) -> str:
    """Derived, never given, so that a trigger cannot name another DAG's secret."""
    return f"{submitted_prefix(dag_id)}{run_id.partition(':')[0][:40]}:{name[:80]}"


def submitted_coordinator(run_id: str, conf: Mapping[str, object] | None) -> str | None:
    """The id of the submitted coordinator that a run belongs to, if it is not the DAG's own."""
    return run_id.partition(":")[0] if SCHEDULE_KEY in (conf or {}) and "-C:" in run_id else None


def schedule_of(
    run_id: str, conf: Mapping[str, Any] | None, coordinator: CoordinatorOutline
) -> Schedule:
    """A coordinator that was submitted through the REST API brings a period of its own."""
    is_submitted = conf and submitted_coordinator(run_id, conf)
    return Schedule(**conf[SCHEDULE_KEY] if conf and is_submitted else coordinator.schedule)
