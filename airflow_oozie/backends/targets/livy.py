"""Runs a spark action as a batch of Apache Livy, through the Livy provider's hook."""

import itertools
import json
import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import requests
from airflow.providers.apache.livy.hooks.livy import LivyHook

from airflow_oozie.actions.replacing.settings import LivySettings
from airflow_oozie.actions.replacing.spark_job import SparkJob
from airflow_oozie.backends.targets.remote_spark import RemoteRun, RemoteSparkTarget
from airflow_oozie.core.backend import Log
from airflow_oozie.errors import Outage, SetupError
from airflow_oozie.workflow.backend import CannotWatch

_FAILED = ("dead", "killed", "error")
_PAGE = 500
_LOG_LINES = 1000
_DETACHED_DRIVER = re.compile(r"(?:submitted as|created as) (driver-\d{14}-\d+)")


class LivyTarget(RemoteSparkTarget[LivySettings]):
    def check_service(self) -> None:
        self._page(0, 1)

    def start(self, job: SparkJob, ticket: str) -> str:
        lists = {option: list(entries) for option, entries in job.files.items()}
        body = LivyHook.build_post_batch_body(
            file=job.program,
            args=list(job.arguments),
            class_name=job.java_class,
            jars=lists.get("--jars"),
            py_files=lists.get("--py-files"),
            files=lists.get("--files"),
            archives=lists.get("--archives"),
            name=f"{job.name} {ticket}",
            proxy_user=job.proxy_user,
        )
        # The hook's `post_batch` would log the body, which may hold secrets.
        answer = self._ask("POST", "/batches", json.dumps({**body, "conf": job.settings}))
        if answer is None:
            raise self._not_livy()
        return str(answer["id"])

    def get(self, run_id: str) -> RemoteRun | None:
        batch = self._ask("GET", f"/batches/{run_id}")
        return None if batch is None else _as_run(batch)

    def runs(self, *, only_running: bool) -> Iterator[RemoteRun]:
        for start in itertools.count(0, _PAGE // 2):
            # Pages overlap, because Livy may drop old batches between two requests.
            batches = self._page(start, _PAGE)
            yield from map(_as_run, batches)
            if len(batches) < _PAGE:
                return

    def stop(self, run: RemoteRun) -> None:
        self._ask("DELETE", f"/batches/{run.id}")

    def examine_ended(self, run: RemoteRun, log: Log) -> None:
        answer = self._ask("GET", f"/batches/{run.id}/log", {"size": _LOG_LINES})
        lines = answer["log"] if answer else []
        for line in lines:
            log(line)
        if run.state == "succeeded" and (driver := _DETACHED_DRIVER.search("\n".join(lines))):
            raise SetupError(
                f"Livy handed the job to a standalone master as `{driver[1]}`, and does not learn "
                "how it ends. Set Livy's `livy.spark.deploy-mode` to `client`."
            )

    def _page(self, start: int, size: int) -> list[Mapping[str, Any]]:
        answer = self._ask("GET", "/batches", {"from": start, "size": size})
        if answer is None or "sessions" not in answer:
            raise self._not_livy()
        return list(answer["sessions"])

    def _not_livy(self) -> CannotWatch:
        return CannotWatch(f"The connection `{self.settings.conn_id}` does not lead to a Livy.")

    @cached_property
    def _hook(self) -> LivyHook:
        options = {"check_response": False, "timeout": 60}
        return LivyHook(livy_conn_id=self.settings.conn_id, extra_options=options)

    def _ask(self, method: str, endpoint: str, data: object = None) -> Mapping[str, Any] | None:
        """Gives None if Livy has no such thing."""
        # Livy's protection against forged requests asks for this header.
        headers = {"X-Requested-By": "airflow-oozie"}
        try:
            response = self._hook.run_method(endpoint, method, data, headers)
        except (requests.ConnectionError, requests.Timeout) as error:
            raise Outage(f"Livy gave no answer ({type(error).__name__}).") from error
        status = response.status_code
        if status == 404:
            return None
        if status >= 500 or status == 429:
            raise Outage(f"Livy answered with the status {status}.")
        if status in (401, 403):
            raise CannotWatch(f"Livy refused the login of `{self.settings.conn_id}` ({status}).")
        if status >= 400:
            raise SetupError(f"Livy refused the request ({status}): {response.text}")
        try:
            return dict(response.json())
        except (ValueError, TypeError):
            raise self._not_livy() from None


def _as_run(batch: Mapping[str, Any]) -> RemoteRun:
    state = batch["state"]
    return RemoteRun(
        id=str(batch["id"]),
        name=batch.get("name") or "",
        state="succeeded" if state == "success" else "failed" if state in _FAILED else "running",
        detail=state,
    )
