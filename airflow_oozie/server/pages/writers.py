"""Finds the coordinator, and the run of it, that should write a missing instance."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from airflow_oozie import el
from airflow_oozie.coordinator.errors import CoordinatorError
from airflow_oozie.coordinator.missing import MissingInput
from airflow_oozie.coordinator.ranges import InstanceRange
from airflow_oozie.core import paths
from airflow_oozie.server.caller import ApiCaller
from airflow_oozie.server.jobs.coordinator_action import CoordinatorAction
from airflow_oozie.server.jobs.deployments import Deployment, named
from airflow_oozie.server.jobs.runs import runs_of
from airflow_oozie.state.airflow.database import in_transaction
from airflow_oozie.state.rerun_plans import data_job

_SECOND = timedelta(seconds=1)
_NEIGHBOURS = 3


@dataclass(frozen=True)
class Writer:
    deployment: Deployment
    nominal_time: datetime | None
    """The nominal time of the run whose data-out is the first missing instance, if any run's is."""
    action: CoordinatorAction | None


def writers(caller: ApiCaller, inputs: Iterable[MissingInput]) -> dict[str, list[Writer]]:
    """Lists, by input, the coordinators that write it and that the caller may see."""
    return {
        found.name: [
            _writer(deployment, found.ranges[0])
            for deployment in named(caller, _dags_writing(found.asset))
            if deployment.kind == "coordinator" and deployment.may_list_runs
        ]
        for found in inputs
    }


def _dags_writing(asset: str) -> list[str]:
    return in_transaction(lambda database: database.writers_of(asset))


def _writer(deployment: Deployment, missing: InstanceRange) -> Writer:
    with suppress(CoordinatorError, el.ELError):
        for nominal in _times_writing(deployment, missing):
            runs = runs_of([deployment], deployment.runs.between(nominal, nominal + _SECOND))
            actions = (CoordinatorAction(run) for run in runs if run.action_id)
            return Writer(deployment, nominal, next(actions, None))
    return Writer(deployment, None, None)


def _times_writing(deployment: Deployment, missing: InstanceRange) -> Iterator[datetime]:
    """A data-out lies a steady way from its nominal time, so one trial says where to look."""
    assert deployment.record.coordinator
    job = data_job(deployment.dag_id, deployment.record.coordinator)
    schedule, wanted = job.schedule, f"{paths.path_of(missing.first)}/"
    trial = schedule.nominal_time(missing.first_time)
    for event in job.coordinator.outputs:
        written = job.times(event, trial)
        nominal = schedule.nominal_time(
            trial + (missing.first_time - written[0]) if written else trial
        )
        for _ in range(_NEIGHBOURS):
            nominal = schedule.nominal_time(nominal - _SECOND)
        for _, time in zip(range(2 * _NEIGHBOURS + 1), schedule.since(nominal), strict=False):
            uris = map(job.datasets[event.dataset].uri, job.times(event, time))
            if any(wanted.startswith(f"{paths.path_of(uri)}/") for uri in uris):
                yield time
