"""The private names of Airflow's that other packages need. Check these first on a new release."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from airflow.listeners import hookimpl as hookimpl
from airflow.models.taskinstance import TaskInstance as TaskInstance
from airflow.sdk._shared import secrets_masker
from airflow.sdk.definitions._internal.contextmanager import DagContext as DagContext


def bundle_folder(name: str) -> Path:
    from airflow.dag_processing.bundles.manager import DagBundlesManager

    bundle = DagBundlesManager().get_bundle(name)
    bundle.initialize()
    return bundle.path


def airflow_redact(text: str) -> object:
    return secrets_masker.redact(text)


def given_arguments(task: object) -> Mapping[str, Any]:
    """Gives the arguments that an operator was made with, also through `default_args`."""
    return getattr(task, "_BaseOperator__init_kwargs", {})
