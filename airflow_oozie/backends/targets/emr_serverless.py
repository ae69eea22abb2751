"""Runs a spark action as a job run of EMR Serverless, through the Amazon provider's hook."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from airflow.providers.amazon.aws.hooks.emr import EmrServerlessHook
from botocore import exceptions

from airflow_oozie.actions.replacing.settings import EmrServerlessSettings
from airflow_oozie.actions.replacing.spark_job import SparkJob
from airflow_oozie.backends.targets.remote_spark import RemoteRun, RemoteSparkTarget
from airflow_oozie.errors import Outage, SetupError
from airflow_oozie.workflow.backend import CannotWatch

_FAILED = ("FAILED", "CANCELLED")
_ACTIVE = ("SUBMITTED", "PENDING", "SCHEDULED", "QUEUED", "RUNNING", "CANCELLING")
_LONGEST_NAME = 200


class EmrServerlessTarget(RemoteSparkTarget[EmrServerlessSettings]):
    def check_service(self) -> None:
        with self._asking():
            self._client.get_application(applicationId=self.settings.application_id)

    def start(self, job: SparkJob, ticket: str) -> str:
        words = ["--class", job.java_class] if job.java_class else []
        for option, entries in job.files.items():
            words += [option, ",".join(entries)]
        for word in filter(re.compile(r"""[\s'"]""").search, words):
            raise SetupError(f"EMR Serverless cannot be given `{word}`: it has a space or a quote.")
        driver = {
            "entryPoint": job.program,
            "entryPointArguments": list(job.arguments),
            "sparkSubmitParameters": " ".join(words),
        }
        # Unlike the parameters, which are one string, these need no quoting.
        defaults = {"classification": "spark-defaults", "properties": dict(job.settings)}
        overrides: dict[str, object] = {"applicationConfiguration": [defaults]}
        if self.settings.monitoring:
            overrides["monitoringConfiguration"] = dict(self.settings.monitoring)
        with self._asking():
            answer = self._client.start_job_run(
                applicationId=self.settings.application_id,
                executionRoleArn=self.settings.execution_role_arn,
                clientToken=ticket,
                name=f"{job.name[:_LONGEST_NAME]} {ticket}",
                jobDriver={"sparkSubmit": {key: value for key, value in driver.items() if value}},
                configurationOverrides=overrides,
                # The default ends a job after 12 hours, which Oozie never did.
                executionTimeoutMinutes=0,
            )
        return str(answer["jobRunId"])

    def get(self, run_id: str) -> RemoteRun | None:
        with self._asking():
            try:
                answer = self._client.get_job_run(
                    applicationId=self.settings.application_id, jobRunId=run_id
                )
            except self._client.exceptions.ResourceNotFoundException:
                return None
        return _as_run(run_id, answer["jobRun"])

    def runs(self, *, only_running: bool) -> Iterator[RemoteRun]:
        states = {"states": list(_ACTIVE)} if only_running else {}
        with self._asking():
            pages = self._client.get_paginator("list_job_runs")
            for page in pages.paginate(applicationId=self.settings.application_id, **states):
                yield from (_as_run(run["id"], run) for run in page["jobRuns"])

    def stop(self, run: RemoteRun) -> None:
        if not run.detail.startswith("CANCELLING"):
            with self._asking():
                self._client.cancel_job_run(
                    applicationId=self.settings.application_id, jobRunId=run.id
                )

    @cached_property
    def _client(self) -> Any:
        return EmrServerlessHook(aws_conn_id=self.settings.conn_id).conn

    @contextmanager
    def _asking(self) -> Iterator[None]:
        try:
            yield
        except (exceptions.ConnectionError, exceptions.HTTPClientError) as error:
            raise Outage(f"EMR Serverless gave no answer ({type(error).__name__}).") from error
        except exceptions.ClientError as error:
            status = error.response["ResponseMetadata"]["HTTPStatusCode"]
            code = error.response["Error"].get("Code")
            if status >= 500 or status == 429 or code == "ThrottlingException":
                raise Outage(f"EMR Serverless answered with {code}.") from error
            if status in (401, 403):
                conn_id = self.settings.conn_id
                raise CannotWatch(f"EMR Serverless refused `{conn_id}` with {code}.") from error
            raise SetupError(f"EMR Serverless refused the request: {error}") from error
        except exceptions.ParamValidationError as error:
            raise SetupError(f"EMR Serverless cannot be given this job: {error}") from error
        except exceptions.BotoCoreError as error:
            raise CannotWatch(f"The connection `{self.settings.conn_id}`: {error}") from error


def _as_run(run_id: str, run: Mapping[str, Any]) -> RemoteRun:
    state = run["state"]
    return RemoteRun(
        id=run_id,
        name=run.get("name") or "",
        state="succeeded" if state == "SUCCESS" else "failed" if state in _FAILED else "running",
        detail=": ".join(filter(None, [state, run.get("stateDetails")])),
    )
