"""Runs a DAG through Airflow's dependency logic, finishing its ready tasks in a random order.

The operators are the real ones. Only the messages between a task and its supervisor are
answered here, since launching a process for each task would allow few graphs.
"""

import functools
import os
import shutil
import uuid
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from random import Random
from types import SimpleNamespace
from unittest.mock import patch

import pytest
from airflow import settings
from airflow.api.common.delete_dag import delete_dag
from airflow.dag_processing.bundles.manager import DagBundlesManager
from airflow.exceptions import DagNotFound
from airflow.models.serialized_dag import SerializedDagModel
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException
from airflow.sdk.execution_time import task_runner
from airflow.serialization.definitions.dag import SerializedDAG
from airflow.serialization.serialized_objects import LazyDeserializedDAG
from airflow.utils.state import DagRunState
from airflow.utils.types import DagRunTriggeredByType, DagRunType

from airflow_oozie.converter.applications import compile_file
from airflow_oozie.converter.discover.estate import Estate
from airflow_oozie.loader.build import build_dag
from airflow_oozie.operators.spare_tries import SPARE_TRIES
from airflow_oozie.operators.workflow import workflow_of
from airflow_oozie.runtime.node_task import OUTCOME_KEY
from airflow_oozie.standalone import home
from airflow_oozie.state.airflow.database import SqlDatabase, as_row
from airflow_oozie.state.run_life import RunKeeper
from airflow_oozie.workflow.layout import Layout
from tests.harness.supervisor import Supervisor


@functools.cache
def prepare_database():
    folder = Path(os.environ["AIRFLOW_HOME"])
    # An earlier test that asked for a connection has opened the empty database, and its journal.
    settings.Session.remove()
    settings.engine.dispose()
    for file in folder.glob("airflow.db*"):
        file.unlink()
    home.prepare(folder)
    DagBundlesManager().sync_bundles_to_db()


class Simulation:
    def __init__(self, dag, session, random):
        self.dag, self.session, self.random = dag, session, random
        self.xcoms, self.database = {}, SqlDatabase(session)
        lazy = LazyDeserializedDAG.from_dag(dag)
        SerializedDAG.bulk_write_to_db("dags-folder", None, [lazy], session=session)
        SerializedDagModel.write_dag(lazy, bundle_name="dags-folder", session=session)
        session.flush()
        serialized = SerializedDagModel.get_dag(dag.dag_id, session=session)
        self.dag_run = serialized.create_dagrun(
            run_id=uuid.uuid4().hex,
            run_after=datetime.now(UTC),
            run_type=DagRunType.MANUAL,
            triggered_by=DagRunTriggeredByType.TEST,
            state=DagRunState.RUNNING,
            start_date=datetime.now(UTC),
            session=session,
        )
        self.dag_run.dag = serialized
        # Here the trigger rules alone must give the run its state, with no listener to mend it.
        self.dag_run.notify_dagrun_state_changed = lambda msg: None
        self.tasks = {
            task.task_id: task for task in self.dag_run.get_task_instances(session=session)
        }
        self.open()

    def open(self):
        self.session.flush()
        RunKeeper(self.database).open(as_row(self.dag_run), workflow_of(self.dag).record())

    def run(self, fates, on_work):
        """Returns the run's state. `on_work` hears of each task that did its work."""
        while self.dag_run.state == DagRunState.RUNNING:
            # Several passes let `upstream_failed` spread while other tasks are still running.
            for _ in range(self.random.choice([1, 1, 4])):
                for task in self.dag_run.update_state(
                    session=self.session, execute_callbacks=False
                )[0]:
                    task.state = "success" if task.task_id == "start" else "queued"
                self.session.flush()
            ready = sorted(name for name, task in self.tasks.items() if task.state == "queued")
            if ready:
                self.execute(self.random.choice(ready), fates, on_work)
                self.session.flush()
        return self.dag_run.state

    def execute(self, task_id, fates, on_work):
        task = self.tasks[task_id]
        task.try_number += 1
        self.xcoms.pop((task_id, OUTCOME_KEY), None)
        self.session.flush()
        supervisor = Supervisor(self.database, self.dag_run, self.skip)
        try:
            with patch.object(task_runner, "SUPERVISOR_COMMS", supervisor, create=True):
                self.dag.task_dict[task_id].execute(self.context(task_id, fates))
            task.state = "success"
        except AirflowSkipException:
            task.state = "skipped"
        except AirflowFailException:
            task.state = "failed"
        status = self.xcoms.get((task_id, OUTCOME_KEY), {}).get("status")
        if status != "KILLED" and (status or task.state == "success"):
            on_work(task_id)

    def skip(self, task_ids):
        for name in task_ids:
            self.tasks[name].state = "skipped"

    def context(self, task_id, fates):
        ti = SimpleNamespace(
            try_number=self.tasks[task_id].try_number,
            get_first_reschedule_date=lambda _: pytest.fail(f"`{task_id}` was launched too soon."),
            max_tries=self.tasks[task_id].max_tries,
            xcom_push=lambda key, value: self.xcoms.update({(task_id, key): value}),
        )
        fields = ("dag_id", "run_id", "logical_date", "run_after", "start_date", "clear_number")
        dag_run = SimpleNamespace(conf=fates, **{f: getattr(self.dag_run, f) for f in fields})
        return {"ti": ti, "dag": self.dag, "task": self.dag.task_dict[task_id], "dag_run": dag_run}

    def states(self):
        return {name: task.state for name, task in self.tasks.items()}

    def result(self):
        workflow = workflow_of(self.dag)
        state = RunKeeper(self.database).state(as_row(self.dag_run), workflow.record())
        return state.progress(Layout(workflow.outline, workflow.definition)).result()

    def clear_failed(self):
        """As the UI's Clear does with Downstream ticked. Returns the tasks."""
        failed = [name for name, task in self.tasks.items() if task.state == "failed"]
        cleared = set(failed)
        for name in failed:
            cleared |= self.dag.task_dict[name].get_flat_relative_ids(upstream=False)
        for name in cleared:
            self.tasks[name].state = None
            self.tasks[name].max_tries = self.tasks[name].try_number + SPARE_TRIES
        self.dag_run.clear_number += 1
        self.dag_run.state = DagRunState.RUNNING
        self.open()
        return cleared


@contextmanager
def simulated(case, tmp_path, monkeypatch, kind=Simulation):
    """A run of the application in the folder `case`, with `tmp_path / "sandbox"` as its storage."""
    prepare_database()
    (tmp_path / "sandbox").mkdir()
    monkeypatch.setenv("AIRFLOW__OOZIE__SANDBOX", str(tmp_path / "sandbox"))
    folder = shutil.copytree(case, tmp_path / "dags" / case.name)
    [application] = compile_file(Estate(root=folder.parent), folder / "job.properties")
    session = settings.Session()
    try:
        yield kind(build_dag(application.plan), session, Random(0))
    finally:
        session.rollback()
        with suppress(DagNotFound):
            delete_dag(application.dag_id, session=session)
        session.commit()
