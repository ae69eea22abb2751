"""The objects that a test sees: the fixture, a job, and one run of it."""

import argparse
import dataclasses
import email
import email.policy
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from email.message import EmailMessage
from pathlib import Path
from typing import Any, Self

import pytest

from airflow_oozie.backends.sandbox import Sandbox
from airflow_oozie.cli.options import UsageError
from airflow_oozie.cli.selection import one_application
from airflow_oozie.converter.plan.model import DagPlan
from airflow_oozie.core import paths
from airflow_oozie.core.diagnostics import render
from airflow_oozie.testing.running import Trial
from airflow_oozie.testing.stubs import Stub, StubbingSandbox


@dataclass(frozen=True, kw_only=True)
class JobResult:
    status: str
    """Oozie's: SUCCEEDED, KILLED or FAILED. WAITING if a coordinator's input is missing."""
    message: str | None = None
    """The kill node's, or what failed the job."""
    path: list[str] = field(default_factory=list)
    """The nodes that were entered. A sub-workflow's follow its own, as `call.load`."""
    actions: Mapping[str, Any] = field(default_factory=dict)
    """Each action that started, with its fields evaluated. They are its operator's arguments."""
    data: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """The output that each action captured."""
    mail: list[EmailMessage] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    """The done flags that a WAITING run lacks."""


class JobUnderTest:
    def __init__(self, plan: DagPlan, sandbox: Path, variables: Mapping[str, str]) -> None:
        self._plan = plan
        self._sandbox = sandbox
        self._variables = variables
        self._stubs: dict[str, Stub] = {}
        self._stubs_engines = False

    def stub(
        self,
        task_id: str,
        *,
        data: Mapping[str, object] | None = None,
        error: str | None = None,
        error_code: str = "1",
        counters: Mapping[str, Mapping[str, int]] | None = None,
        files: Mapping[str, str] | None = None,
    ) -> Self:
        """The action succeeds and captures `data`, or fails with `error`. It writes `files`."""
        self._stubs[task_id] = Stub(
            data=data and {name: str(value) for name, value in data.items()},  # type: ignore[arg-type]
            error=error,
            error_code=error_code,
            counters=counters,
            files=files or {},
        )
        return self

    def stub_engines(self) -> Self:
        """Every action succeeds without running, but for fs, email and those with a stub."""
        self._stubs_engines = True
        return self

    def publish_inputs(self, nominal_time: str | None = None) -> Self:
        """Writes the done flags that this run of the coordinator waits for."""
        self._trial().publish_inputs(nominal_time)
        return self

    def run(self, nominal_time: str | None = None) -> JobResult:
        """A coordinator runs for its first nominal time, unless it is given another."""
        trial = self._trial()
        earlier = set(trial.backend.mail_folder.glob("*"))
        result = trial.run(nominal_time)
        for task_id in self._stubs:
            if not trial.could_be_action(task_id):
                pytest.fail(f"`{task_id}` has a stub, but the job has no such action.")
        nodes = dict(_nodes(result, ""))
        faults = (node["error_message"] for node in nodes.values() if node["status"] == "FAILED")
        files = sorted(set(trial.backend.mail_folder.glob("*")) - earlier)
        return JobResult(
            status=result["status"],
            message=result.get("message") or next(filter(None, faults), None),
            path=list(nodes),
            actions=trial.backend.evaluated,
            data={name: node["data"] for name, node in nodes.items() if node["data"]},
            mail=[
                email.message_from_bytes(file.read_bytes(), policy=email.policy.default)
                for file in files
            ],
            missing=result.get("missing", []),
        )

    def _trial(self) -> Trial:
        backend = StubbingSandbox(self._sandbox, self._stubs, self._stubs_engines)
        return Trial(self._plan, backend, self._variables)


class OozieFixture:
    """`sandbox` is the folder that stands for the cluster's storage."""

    def __init__(self, sandbox: Path, test_folder: Path) -> None:
        sandbox.mkdir(parents=True, exist_ok=True)
        self.sandbox = sandbox
        self._test_folder = test_folder
        self._storage = Sandbox(sandbox).storage(user=None, default_fs=None)

    def load(
        self,
        path: str | Path,
        properties: Mapping[str, str] | None = None,
        *,
        dag_id: str | None = None,
        variables: Mapping[str, str] | None = None,
    ) -> JobUnderTest:
        """An application or a converted file, by a path from the test's own folder.

        `variables` are Airflow's, for secrets. One that is not given is a made-up text.
        """
        where = paths.normal(self._test_folder / path)
        if not where.exists():
            pytest.fail(f"{where} does not exist.")
        defines = list((properties or {}).items())
        args = argparse.Namespace(config=None, defines=defines, dag_id=dag_id, may_stub=True)
        try:
            found = one_application(where, args, sandbox=True)
        except UsageError as error:
            pytest.fail(str(error).replace("--dag-id", "dag_id="))
        if errors := [error for application in found for error in application.errors]:
            pytest.fail("\n".join(render(error, Path.cwd()) for error in errors), pytrace=False)
        if (plan := found[0].plan) is None:
            pytest.fail(f"Choose a coordinator by `dag_id`: {[one.dag_id for one in found[1:]]}.")
        job = dataclasses.replace(plan.job, properties={**plan.job.properties, **dict(defines)})
        return JobUnderTest(dataclasses.replace(plan, job=job), self.sandbox, variables or {})

    def write(self, uri: str, text: str = "") -> None:
        with self._storage.create(uri) as stream:
            stream.write(text.encode())

    def read(self, pattern: str) -> str:
        """The text of the files that match, in the order of their names."""
        if not (found := self._storage.glob(pattern)):
            raise FileNotFoundError(pattern)
        return "".join(self._text(file.uri) for file in found)

    def _text(self, uri: str) -> str:
        with self._storage.open(uri) as stream:
            return stream.read().decode()


def _nodes(result: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Mapping[str, Any]]]:
    for node in result.get("actions", ()):
        yield prefix + node["name"], node
        if child := result["children"].get(node["name"]):
            yield from _nodes(child, f"{prefix}{node['name']}.")
