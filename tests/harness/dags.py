"""Loads an application both ways, and says what a DAG is made of."""

import dataclasses
import re
import runpy
import subprocess
import sys
from pathlib import Path

from airflow.serialization.serialized_objects import DagSerialization

from airflow_oozie.elements import Job, Secret
from airflow_oozie.loader.converted import own_modules
from airflow_oozie.operators.workflow import workflow_of

SECRET = re.compile(r"\$\{airflow:secret\('(.*?)'\)\}")


def generated_dag(file):
    with own_modules(Path(file)):
        return runpy.run_path(str(file))["dag"]


def anatomy(dag):
    """Everything that decides what a DAG does. Local folders and the names of secrets differ."""
    serialized = DagSerialization.to_dict(dag)["dag"]
    for key in ("fileloc", "relative_fileloc", "_processor_dags_folder", "doc_md"):
        serialized.pop(key, None)
    for task in serialized["tasks"]:
        task["__var"].pop("oozie_record", None)
    # A generated file has its settings within it, and its own names for the secrets.
    for key in ("has_settings", "properties"):
        (serialized["timetable"]["__var"].get("identity") or {}).pop(key, None)
    serialized["params"] = sorted(serialized.get("params", ()), key=lambda param: param[0])
    deployed = workflow_of(dag).deployed
    # Only a dropped-in job has XML to show.
    listing = (sorted(deployed.listing.properties.items()), sorted(deployed.listing.secrets))
    return serialized, plain(dataclasses.replace(deployed, listing=listing), deployed.job.secrets)


def plain(value, secrets=None):
    """With `secrets`, the job's, it leaves out what `convert` renames or drops."""
    if isinstance(value, Path) or (isinstance(value, Secret) and secrets is not None):
        return type(value)
    if isinstance(value, Job) and secrets is not None:
        properties = dict(sorted(value.properties.items()))
        value = dataclasses.replace(value, properties=properties, local_copies={}, secrets={})
    if dataclasses.is_dataclass(value):
        fields = (field.name for field in dataclasses.fields(value) if field.compare)
        return type(value), {name: plain(getattr(value, name), secrets) for name in fields}
    if isinstance(value, dict):
        return [(key, plain(item, secrets)) for key, item in value.items()]
    if isinstance(value, list | tuple):
        return [plain(item, secrets) for item in value]
    if isinstance(value, str) and secrets is not None:
        return SECRET.sub(lambda found: str(found[1] in secrets), value)
    return value


def assert_clean_under_ruff(folder, top=None):
    """With ruff's own defaults, as a user who has configured nothing would run it."""
    files = [str(file) for file in (*folder.glob("*.py"), *folder.glob("oozie_shared/*.py"))]
    assert files
    for command in (["check", "--extend-select", "I"], ["format", "--diff"]):
        ruff = [sys.executable, "-m", "ruff", *command, "--isolated", "--no-cache", *files]
        done = subprocess.run(ruff, capture_output=True, text=True, cwd=top or folder)
        assert done.returncode == 0, done.stdout[:3000]
