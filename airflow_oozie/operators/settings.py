"""Applies the settings file to a job that is written in Python. A dropped-in one has it already."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path

from airflow.sdk import DAG

from airflow_oozie.converter.discover.parse_settings import options_for_dag_file
from airflow_oozie.converter.discover.settings import Options, chosen_at
from airflow_oozie.core.diagnostics import Location
from airflow_oozie.core.files.configuration import Entry
from airflow_oozie.secrets import spotting
from airflow_oozie.secrets.vault import Secret
from airflow_oozie.services.options import option
from airflow_oozie.workflow.job import Job


def options_for(dag: DAG, job: Job | None = None, own: Options | None = None) -> Options:
    """`job` and `own` are what the DAG file says itself. Raises `Refusal` for faulty settings."""
    file = Path(dag.fileloc)
    targets = chosen_at(Location(file), job.replace if job else {})
    own = dataclasses.replace(own or Options(), targets=targets)
    return options_for_dag_file(file, dag.dag_id, option("environment"), own)


def with_settings(job: Job, options: Options) -> Job:
    def given(entries: Mapping[str, Entry]) -> dict[str, str | Secret]:
        return {name: value(name, entry.value) for name, entry in entries.items()}

    def value(name: str, text: str) -> str | Secret:
        own = job.properties.get(name)
        is_named = spotting.is_secret_name(name) and spotting.could_be_secret(text)
        is_embedded = bool(spotting.embedded_secrets(text))
        is_secret = is_named or is_embedded or isinstance(own, Secret) or name in options.hide
        if not text or not is_secret or name in options.show:
            return text
        return Secret(f"settings:{name}", text, is_whole=not is_embedded)

    if not (options.defaults or options.properties or options.rewrite or options.targets):
        return job
    properties = {**given(options.defaults), **job.properties, **given(options.properties)}
    return dataclasses.replace(
        job,
        properties={name: value for name, value in properties.items() if value},
        asks_for=[name for name in job.asks_for if name not in properties] or (),
        rewrite={**job.rewrite, **options.rewrite},
        replace=options.written_targets,
    )
