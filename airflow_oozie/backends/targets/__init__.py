"""The targets that run the types of action that the settings replace."""

import pkgutil

from airflow_oozie.actions.replacing.settings import BadTarget, read_target
from airflow_oozie.errors import SetupError
from airflow_oozie.services.connections import Lookup, missing_extra
from airflow_oozie.workflow.backend import Backend, ExternalJob, JobControl

# Each imports its provider, so only the one that is asked for is imported.
_CLASSES = {
    "spark-submit": "spark_submit:SparkSubmitTarget",
    "livy": "livy:LivyTarget",
    "emr-serverless": "emr_serverless:EmrServerlessTarget",
    "sql": "sql:SqlTarget",
    "operator": "operator:OperatorTarget",
}


def open_target(job: ExternalJob, backend: Backend, lookup: Lookup) -> JobControl:
    """`backend` gives the storage, and `lookup` the connections that may be used."""
    try:
        settings = read_target(job.type, job.target or {})
    except BadTarget as error:
        raise SetupError(f"The job's `replace` is faulty: {error}.") from None
    try:
        kind = pkgutil.resolve_name(f"{__name__}.{_CLASSES[settings.name]}")
    except ImportError as error:
        if settings.needs is None:
            raise
        raise missing_extra(settings.needs[1], f"The target `{settings.name}`") from error
    target: JobControl = kind(settings, backend, lookup)
    return target
