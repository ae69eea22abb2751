"""Makes the task of an action whose operator stands in a plain DAG, outside any `Workflow`."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from airflow.sdk import Context
from airflow.sdk.exceptions import AirflowFailException

from airflow_oozie.actions.base import Action
from airflow_oozie.core.diagnostics import Refusal
from airflow_oozie.core.stop import StopSignal
from airflow_oozie.operators.airflow_block import reads_settings_file
from airflow_oozie.operators.settings import options_for, with_settings
from airflow_oozie.operators.workflow import workflow_of
from airflow_oozie.runtime.plain_task import PlainAction, PlainTask
from airflow_oozie.workflow.job import Job
from airflow_oozie.workflow.model import Credential, Definition, End, Step

_END = ":end:"
"""No task id can hold a colon."""


@dataclass(frozen=True)
class PlainDagAction:
    action: Action
    credentials: Mapping[str, Credential]
    job: Job = field(default_factory=Job)
    properties: Mapping[str, str] = field(default_factory=dict)
    """The operator's own properties as they were written, before Jinja."""
    folder: Path | None = None
    reads_settings: bool = field(default_factory=reads_settings_file)

    def __post_init__(self) -> None:
        for name, value in self.properties.items():
            if not isinstance(value, str):
                raise TypeError(
                    f"The value of `{name}` in `properties` must be text or a Jinja template. "
                    "Give a `Secret` in the properties of `job`."
                )

    def task(self, rendered: Mapping[str, object], context: Context, stop: StopSignal) -> PlainTask:
        """The settings are read only now, since an operator may join its DAG after it is made."""
        dag, name = context["task"].get_dag(), context["task"].task_id
        assert dag is not None
        job = dataclasses.replace(self.job, properties={**self.job.properties, **self.properties})
        try:
            job = with_settings(job, options_for(dag, job)) if self.reads_settings else job
        except Refusal as refusal:
            raise AirflowFailException(str(refusal)) from None
        step = Step(action=self.action, ok=_END, error=_END, credentials=[*self.credentials])
        definition = Definition(
            name=dag.dag_id,
            start=name,
            nodes={name: step, _END: End()},
            folder=self.folder,
            credentials=self.credentials,
        )
        changed = {
            key: str(rendered[key])
            for key, written in self.properties.items()
            # A value from the settings wins, as it does over a job's own.
            if str(rendered[key]) != written and job.properties.get(key) == written
        }
        action = PlainAction(job=job, definition=definition, rendered=changed)
        return PlainTask.of(action, context, stop, has_workflow=workflow_of(dag) is not None)
