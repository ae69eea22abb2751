"""The keyword arguments that several of the public classes share, typed for editors and mypy."""

from collections.abc import Callable, Collection, Mapping, MutableMapping, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Required, TypedDict

from airflow.sdk import DAG, BaseOperator, Context, TaskGroup
from airflow.sdk.definitions.retry_policy import RetryPolicy

from airflow_oozie.secrets.vault import Secret
from airflow_oozie.state.airflow.internals import given_arguments
from airflow_oozie.workflow.model import Credential, Global

_Callback = Callable[[Context], None]


def fill_in(task: BaseOperator, **usual: object) -> None:
    """Sets those of the arguments that the user has not given, directly or in `default_args`."""
    for name in usual.keys() - given_arguments(task).keys():
        setattr(task, name, usual[name])


class TaskArguments(TypedDict, total=False):
    """The arguments of Airflow's `BaseOperator` that every node takes."""

    owner: str
    email: str | Sequence[str] | None
    email_on_retry: bool
    email_on_failure: bool
    retries: int | None
    retry_delay: timedelta | float
    retry_exponential_backoff: float
    max_retry_delay: timedelta | float | None
    start_date: datetime | None
    end_date: datetime | None
    depends_on_past: bool
    ignore_first_depends_on_past: bool
    wait_for_past_depends_before_skipping: bool
    wait_for_downstream: bool
    dag: DAG | None
    params: MutableMapping[str, Any] | None
    default_args: dict[str, Any] | None
    priority_weight: int
    weight_rule: Any
    queue: str
    pool: str | None
    pool_slots: int
    execution_timeout: timedelta | None
    on_execute_callback: _Callback | Collection[_Callback] | None
    on_failure_callback: _Callback | list[_Callback] | None
    on_success_callback: _Callback | Collection[_Callback] | None
    on_retry_callback: _Callback | list[_Callback] | None
    on_skipped_callback: _Callback | Collection[_Callback] | None
    pre_execute: _Callback | None
    post_execute: Callable[[Context, Any], None] | None
    resources: dict[str, Any] | None
    run_as_user: str | None
    map_index_template: str | None
    max_active_tis_per_dag: int | None
    max_active_tis_per_dagrun: int | None
    executor: str | None
    executor_config: dict[str, Any] | None
    do_xcom_push: bool
    multiple_outputs: bool
    inlets: Any
    outlets: Any
    task_group: TaskGroup | None
    doc: str | None
    doc_md: str | None
    doc_json: str | None
    doc_yaml: str | None
    doc_rst: str | None
    task_display_name: str | None
    logger_name: str | None
    allow_nested_operators: bool
    render_template_as_native_obj: bool | None


class ActionTaskArguments(TaskArguments, total=False):
    """Adds two arguments for a plain DAG. In a workflow, transitions and `retry` decide these."""

    trigger_rule: str
    retry_policy: RetryPolicy | None


class WorkflowArguments(TypedDict, total=False):
    """The arguments that define a workflow. `Workflow` describes each."""

    name: str | None
    start: str | None
    folder: Path | None
    parameters: Mapping[str, str | Secret | None] | None
    defaults: Mapping[str, str | Secret] | None
    global_section: Global | None
    credentials: Mapping[str, Credential] | None


class CallArguments(TypedDict, total=False):
    """The arguments that call a sub-workflow. `SubWorkflowGroup` describes each."""

    group_id: Required[str]
    ok: Required[str]
    error: Required[str]
    app_path: str
    propagate_configuration: bool
    configuration: Mapping[str, str] | None
