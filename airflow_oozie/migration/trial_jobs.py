"""The tiny real jobs of `doctor --launch`, each started as one of the estate's actions would be."""

import re
import time
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from airflow_oozie.actions.base import ActionContext
from airflow_oozie.actions.distcp import Distcp
from airflow_oozie.actions.hive import Hive, Hive2
from airflow_oozie.actions.java import Java
from airflow_oozie.actions.launch.action import LaunchedAction, job_tag
from airflow_oozie.actions.launch.launcher_settings import OVERRIDES, PREFIX
from airflow_oozie.actions.launch.spark_options import read_options, split_options
from airflow_oozie.actions.mapreduce import MapReduce, Streaming
from airflow_oozie.actions.pig import Pig
from airflow_oozie.actions.spark import Spark
from airflow_oozie.actions.sqoop import Sqoop
from airflow_oozie.backends.cluster import Cluster
from airflow_oozie.backends.yarn.identity import require_owner
from airflow_oozie.backends.yarn.launch import CONTAINER_JAR
from airflow_oozie.backends.yarn.site import YarnSite
from airflow_oozie.backends.yarn.tags import Family
from airflow_oozie.converter.read.static_scope import is_known
from airflow_oozie.errors import ActionError, SetupError
from airflow_oozie.services.connections import Address
from airflow_oozie.workflow.backend import ExternalJob

_PATIENCE_SECONDS = 300
_NAME = "airflow-oozie-doctor"
_SETTINGS_AND_LIBRARIES = (".xml", ".conf", ".properties", ".jar", ".zip", ".jks", ".keytab")
_CHOOSING_SETTINGS = (PREFIX, "oozie.action.sharelib", "oozie.use.", "oozie.libpath")
_COUNT = "SELECT count(*) FROM (SELECT explode(array(1, 2)) AS n) numbers;"
_PYSPARK = b"""\
import sys
from pyspark import SparkContext
spark = SparkContext()
spark.parallelize(["row"], 1).map(str).saveAsTextFile(sys.argv[1])
spark.stop()
"""


@dataclass(frozen=True)
class TrialJob:
    engine: str
    """The name, in words, of the engine that the job shows to work."""
    action: LaunchedAction
    folder: str
    """A private folder in storage, with the job's input in `in` and its output in `out`."""
    programs: Mapping[str, bytes] = field(default_factory=dict)
    writes_output: bool = True

    def run(self, context: ActionContext, site: YarnSite) -> str:
        """Gives a sentence on what ran. Raises as an action does, and leaves nothing behind."""
        backend, action = Cluster(site.lookup), self.action
        context = replace(context, workflow_id=uuid.uuid4().hex)
        storage = action.storage(context)
        job = ExternalJob(
            tag=job_tag(context),
            user=context.user,
            resource_manager=action.resource_manager,
            name_node=action.name_node,
            type=action.tag,
            counters_are_read=True,
        )
        job = replace(job, id=backend.reserve(action, context, job))
        try:
            for name, content in {"in/rows": b"row\n", **self.programs}.items():
                with storage.create(f"{self.folder}/{name}") as file:
                    file.write(content)
            backend.submit(action, context, job)
            _wait(backend, job, context, site)
            if self.writes_output and not storage.glob(f"{self.folder}/out/*"):
                raise SetupError(f"{job.id} succeeded, but its job wrote nothing.")
            return _owners(job, site)
        finally:
            backend.cancel(job, log=context.log)
            storage.delete(self.folder)


def trial_folder(action: LaunchedAction, user: str) -> str:
    home = f"{(action.name_node or '').rstrip('/')}/user/{user}"
    return f"{home}/.airflow-oozie/doctor-{uuid.uuid4().hex}"


def trial_job(written: LaunchedAction, folder: str) -> TrialJob | None:
    """Keeps the action's settings and libraries, and replaces its work. None for a script."""
    action = replace(
        written,
        prepare=(),
        files=[e for e in written.file_entries() if _is_setting_or_library(e)],
        archives=list(filter(is_known, written.archives)),
        configuration={k: v for k, v in written.configuration.items() if is_known(k + v)},
    )
    source, target = f"{folder}/in", f"{folder}/out"
    match action:
        case MapReduce():
            return _map_reduce(action, folder)
        case Spark():
            return _spark(action, folder)
        case Pig():
            script = f"rows = LOAD '{source}'; STORE rows INTO '{target}';"
            # The other arguments may name files of the application's own script.
            pairs = zip(action.arguments, action.arguments[1:], strict=False)
            mode = next((pair for pair in pairs if pair[0] in ("-x", "-exectype")), ())
            pig = replace(action, script=f"{folder}/{_NAME}.pig", parameters=(), arguments=mode)
            return TrialJob(
                " ".join(["pig", *mode]), pig, folder, {f"{_NAME}.pig": script.encode()}
            )
        case Hive2():
            query = replace(action, script=None, query=_COUNT, parameters=(), arguments=())
            server = Address.of_host("hive", re.split("[;?#]", action.jdbc_url)[0]).authority
            return TrialJob(f"hive2 at {server}", query, folder, writes_output=False)
        case Hive():
            hive = replace(action, script=None, query=_COUNT, parameters=(), arguments=())
            return TrialJob("hive", hive, folder, writes_output=False)
        case Distcp():
            return TrialJob("distcp", replace(action, arguments=[source, target]), folder)
        case Sqoop():
            # No database is touched, so this shows only that Sqoop starts.
            sqoop = replace(action, command=None, arguments=["version"])
            return TrialJob("sqoop", sqoop, folder, writes_output=False)
        case Java():
            settings = {
                **action.configuration,
                "oozie.action.java.main": "airflowoozie.CopyProbe",
            }
            copy = replace(action, configuration=settings, arguments=[source, target])
            return TrialJob("java", copy, folder)
    return None


def _is_setting_or_library(entry: str) -> bool:
    return is_known(entry) and entry.partition("#")[0].endswith(_SETTINGS_AND_LIBRARIES)


def _map_reduce(action: MapReduce, folder: str) -> TrialJob:
    kept = {
        name: value
        for name, value in action.configuration.items()
        if name.startswith(_CHOOSING_SETTINGS) or name in OVERRIDES["queue"]
    }
    job = {
        "mapred.input.dir": f"{folder}/in",
        "mapred.output.dir": f"{folder}/out",
        "mapred.map.tasks": "1",
        "mapred.reduce.tasks": "0",
    }
    streaming = Streaming(mapper="cat") if action.streaming else None
    copy = replace(
        action, configuration=kept | job, streaming=streaming, pipes=None, config_class=None
    )
    return TrialJob("streaming" if streaming else "map-reduce", copy, folder)


def _spark(action: Spark, folder: str) -> TrialJob:
    is_python = action.jar.endswith(".py")
    name = f"{_NAME}.{'py' if is_python else 'jar'}"
    given, _ = read_options(split_options(action.spark_opts or ""))
    kept = [
        f'{option} "{value}"' if " " in value else f"{option} {value}"
        for option, value in given
        if option in ("--conf", "--queue", "--archives") and value and is_known(value)
    ]
    job = replace(
        action,
        job_name=_NAME,
        jar=name,
        java_class=None if is_python else "airflowoozie.SparkProbe",
        spark_opts=" ".join([*kept, "--conf spark.yarn.maxAppAttempts=1"]),
        arguments=[f"{folder}/out"],
        files=[*action.files, f"{folder}/{name}"],
    )
    words = [action.tag, "with Python" if is_python else None, "on", action.master, action.mode]
    program = _PYSPARK if is_python else CONTAINER_JAR.read_bytes()
    return TrialJob(" ".join(filter(None, words)), job, folder, {name: program})


def _wait(backend: Cluster, job: ExternalJob, context: ActionContext, site: YarnSite) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    try:
        while backend.poll(job, log=context.log) is None:
            if time.monotonic() > deadline:
                raise SetupError(f"{job.id} did not end in {_PATIENCE_SECONDS} seconds.")
            time.sleep(1)
    except ActionError as error:
        page = site.resource_managers.page(job.id or "")
        raise SetupError(f"The trial job failed: {error}. Its log is at {page}") from error


def _owners(job: ExternalJob, site: YarnSite) -> str:
    """Says who owned the launcher's jobs. Polling has checked the launcher's own owner."""
    children = Family.of(job, site.resource_managers).children
    # A HiveServer2 that does not impersonate runs every job under its own name, as under Oozie.
    for child in children if job.type != "hive2" else ():
        require_owner(site, f"The job {child.id}", child.user, is_yarns=True)
    started = "".join(f" It started {child.id} as `{child.user}`." for child in children)
    return f"{job.id} ran as `{job.user}`.{started}"
