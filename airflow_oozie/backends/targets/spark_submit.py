"""Runs a spark action with `spark-submit`, on the master of a Spark provider's connection.

The driver runs on the worker, so that it ends with its task, and its exit status is the job's. In
cluster mode, `spark-submit` exits with 0 once a standalone master has accepted the driver.
"""

import shlex
import shutil
from functools import partial

from airflow.providers.apache.spark.hooks.spark_submit import SparkSubmitHook

from airflow_oozie.actions.base import Action, ActionContext, Result
from airflow_oozie.actions.launch.action import Finished
from airflow_oozie.actions.launch.engine_log import EngineLog
from airflow_oozie.actions.launch.spark_options import read_options
from airflow_oozie.actions.replacing.settings import SparkSubmitSettings
from airflow_oozie.actions.replacing.spark_job import SparkJob
from airflow_oozie.actions.spark import Spark
from airflow_oozie.backends.machines import processes
from airflow_oozie.backends.targets.base import ReplacingTarget
from airflow_oozie.core.backend import Log
from airflow_oozie.errors import SetupError
from airflow_oozie.secrets.spotting import embedded_secrets
from airflow_oozie.workflow.backend import ExternalJob

_INHERITED = (
    *("HOME", "SPARK_HOME", "SPARK_CONF_DIR", "SPARK_LOCAL_IP", "HADOOP_CONF_DIR", "KRB5CCNAME"),
    *("KRB5_CONFIG", "PYSPARK_PYTHON", "PYSPARK_DRIVER_PYTHON", "KUBECONFIG"),
    *("KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT", "SPARK_DIST_CLASSPATH"),
)


class SparkSubmitTarget(ReplacingTarget[SparkSubmitSettings]):
    def submit(self, action: Action, context: ActionContext, job: ExternalJob) -> Result:
        assert isinstance(action, Spark)
        self.connection(self.settings.conn_id)
        environment = processes.base_environment(*_INHERITED)
        with self.staged(action, context) as folder:
            spark_job = self.spark_job(action, context, folder)
            # As in Oozie's launcher, the driver finds the action's files on its class path.
            class_path = [environment.get("SPARK_DIST_CLASSPATH"), str(folder)]
            environment["SPARK_DIST_CLASSPATH"] = ":".join(filter(None, class_path))
            secrets = {
                name: value
                for name, value in spark_job.settings.items()
                if context.holds_secret(value) or embedded_secrets(f"{name}={value}")
            }
            if secrets:
                # Spark reads system properties too, and these stay off its command line.
                options = [f"-D{name}={value}" for name, value in secrets.items()]
                environment["JAVA_TOOL_OPTIONS"] = shlex.join(options)
            command = self._command(spark_job, secrets)
            if not shutil.which(command[0], path=environment["PATH"]):
                raise SetupError(f"This worker has no `{command[0]}` on its PATH.")
            action.run_prepare(context)
            context.log(f"Submitting to Spark: {' '.join(f'[{word}]' for word in command)}")
            log = EngineLog(partial(_log_unless_options, context.log))
            try:
                ended = processes.run_program(
                    command, folder=folder, environment=environment, log=log, stop=context.stop
                )
            except OSError as error:
                raise SetupError(f"`{command[0]}` could not be run: {error}") from error
            action.check_ended_by_itself(ended.status, folder)
        return action.judge(Finished(ended.status, b"", "-", log.exception))

    def _command(self, job: SparkJob, secrets: dict[str, str]) -> list[str]:
        settings = {name: value for name, value in job.settings.items() if name not in secrets}
        lists = {option: ",".join(entries) for option, entries in job.files.items()}
        try:
            hook = SparkSubmitHook(
                conn_id=self.settings.conn_id,
                conf=settings,
                name=job.name,
                java_class=job.java_class,
                proxy_user=job.proxy_user,
                jars=lists.get("--jars"),
                files=lists.get("--files"),
                py_files=lists.get("--py-files"),
                archives=lists.get("--archives"),
                deploy_mode="client",
            )
        except (RuntimeError, ValueError) as error:
            raise SetupError(f"The connection `{self.settings.conn_id}`: {error}") from error
        # The hook's own `submit` would hand Airflow's environment to the job, and a task that is
        # killed outright would leave the driver running.
        command = hook._build_spark_submit_command(job.program)
        if (dict(read_options(command[1:])[0])["--master"] or "yarn").startswith("yarn"):
            raise SetupError(
                f"The connection `{self.settings.conn_id}` must name a master other than YARN. "
                "An action needs no `replace` to run there."
            )
        return [*command, *job.arguments]


def _log_unless_options(log: Log, line: str) -> None:
    """A JVM repeats the options that it took from its environment, which hold the secrets."""
    if not line.startswith("Picked up JAVA_TOOL_OPTIONS"):
        log(line)
