"""Lets each of a job's tasks outlive a try that Airflow loses, as when its API server restarts."""

from datetime import timedelta
from typing import Any

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import BaseOperator

from airflow_oozie.operators.arguments import fill_in
from airflow_oozie.state.airflow.internals import given_arguments

SPARE_TRIES = 10
"""The number of spare tries that a task has. Such a try repeats no action that has begun."""


def give_spare_tries(task: BaseOperator, needed: int = 0) -> None:
    """`needed` is the number of retries that the task may ask for itself."""
    if given_arguments(task).get("retries") is None:
        task.retries = needed + SPARE_TRIES
    # This delay is for a lost try. An action that failed asks for Oozie's own delay.
    fill_in(task, retry_delay=timedelta(seconds=10), retry_exponential_backoff=0)


class MarkerOperator(EmptyOperator):
    """A task with no work, which Airflow still launches if a cluster policy gives it a callback."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        give_spare_tries(self)
