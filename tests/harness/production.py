"""An Airflow on PostgreSQL, whose services and database a test may kill."""

import copy
import json
import subprocess
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import quote

import httpx
import psutil

from airflow_oozie.errors import SetupError
from airflow_oozie.standalone.servers import BUNDLES, SERVICES, free_port
from tests.harness.airflow import RunningAirflow, eventually
from tests.servers.postgres import postgres

# Airflow's own limits for noticing an edit or a dead process are minutes.
IMPATIENT = {
    "AIRFLOW__CORE__MIN_SERIALIZED_DAG_UPDATE_INTERVAL": "0",
    "AIRFLOW__CORE__PARALLELISM": "12",
    "AIRFLOW__DAG_PROCESSOR__DAG_BUNDLE_CONFIG_LIST": json.dumps(
        [{**bundle, "kwargs": {"refresh_interval": 3}} for bundle in BUNDLES]
    ),
    "AIRFLOW__DAG_PROCESSOR__BUNDLE_REFRESH_CHECK_INTERVAL": "1",
    "AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "600",
    "AIRFLOW__OOZIE__CHECK_INTERVAL": "1",
    "AIRFLOW__SCHEDULER__ORPHANED_TASKS_CHECK_INTERVAL": "5",
    "AIRFLOW__SCHEDULER__SCHEDULER_HEALTH_CHECK_THRESHOLD": "20",
    "AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT": "60",
    "AIRFLOW__SCHEDULER__TASK_QUEUED_TIMEOUT": "60",
    "AIRFLOW__SCHEDULER__TASK_QUEUED_TIMEOUT_CHECK_INTERVAL": "10",
    "AIRFLOW__TRIGGERER__TRIGGERER_HEALTH_CHECK_THRESHOLD": "20",
    "AIRFLOW__WORKERS__MISSING_DAG_RETRY_DELAY": "10",
}


def run_path(dag_id, run_id):
    return f"/dags/{dag_id}/dagRuns/{quote(run_id)}"


class ProductionAirflow(RunningAirflow):
    def __init__(self, database, **arguments):
        super().__init__(**arguments)
        self.database = database
        self._orphans = []

    def kill(self, service, *, with_children=True):
        root = self.processes.pop(service)
        children = []
        with suppress(psutil.NoSuchProcess):
            children = psutil.Process(root.pid).children(recursive=True)
        root.kill()
        root.wait()
        self._orphans += children
        if with_children:
            _kill(children)

    def revive(self):
        """As a process manager would. The scheduler exits when its database is away."""
        for _ in range(10):
            for service, process in list(self.processes.items()):
                if process.poll() is not None:
                    self.kill(service, with_children=False)
            with suppress(SetupError):
                return self.start(*(name for name in SERVICES if name not in self.processes))
        return self.check()

    def __exit__(self, *error):
        super().__exit__(*error)
        _kill(self._orphans)

    @contextmanager
    def twins(self, *services):
        """A second of each of these services, or of all. No test kills them."""
        twin, port = copy.copy(self), free_port()
        twin.processes, twin.environment = {}, dict(self.environment)
        if not services:
            twin.environment["AIRFLOW__API__PORT"] = str(port)
            twin.environment["AIRFLOW__API__BASE_URL"] = f"http://127.0.0.1:{port}"
        try:
            twin.start(*services or SERVICES)
            yield twin
        finally:
            twin.stop(*SERVICES)

    def parse(self, dag_id):
        """Waits until the DAG processor has been through the DAG once more."""

        def details():
            return self.api.get(f"/dags/{dag_id}")

        before = details()
        self.api.send("PUT", f"/parseDagFile/{before['file_token']}")
        eventually(lambda: details()["last_parsed_time"] != before["last_parsed_time"], "a parse")

    @contextmanager
    def editing(self, dag_id):
        """Afterwards, waits until Airflow has stored the edit."""

        def stored():
            return self.database.query(
                f"SELECT dag_hash FROM serialized_dag WHERE dag_id = '{dag_id}'", "airflow"
            )

        before = stored()
        yield
        eventually(lambda: stored() != before, f"the edit of {dag_id}")

    def db_clean(self, dag_id, *options):
        """Of everything until now."""
        now = (datetime.now(UTC) + timedelta(minutes=1)).isoformat()
        command = [self.python, "-m", "airflow", "db", "clean", "--yes", "--skip-archive"]
        command += ["--clean-before-timestamp", now, "--dag-ids", dag_id]
        command += options or ["--tables", "dag_run,task_instance,xcom,asset_event,log"]
        done = subprocess.run(command, env=self.environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    def delete_dag(self, dag_id):
        """Waits until a parse has brought the DAG back."""
        file = self.api.get(f"/dags/{dag_id}")["fileloc"]
        self.api.send("DELETE", f"/dags/{dag_id}")
        Path(file).touch()
        self.wait_for_dag(dag_id)

    def clear(self, dag_id, run_id, task_ids, *, downstream=True):
        """Returns the tasks that were cleared."""
        body = {"dag_run_id": run_id, "task_ids": task_ids, "include_downstream": downstream}
        body |= {"dry_run": False, "only_failed": False}
        reply = self.api.send("POST", f"/dags/{dag_id}/clearTaskInstances", body)
        return [task["task_id"] for task in reply["task_instances"]]

    def resume(self, dag_id, run_id):
        states = self.states(dag_id, run_id)
        return self.clear(dag_id, run_id, [name for name in states if states[name] == "failed"])

    def oozie(self, method, path, user="admin", **options):
        reply = httpx.request(
            method,
            f"{self.url}/oozie/{path}",
            auth=(user, self.password),
            timeout=120,
            trust_env=False,
            **options,
        )
        assert reply.is_success, reply.text
        return reply

    def page(self, dag_id, run_id):
        return self.oozie("GET", "view/run", params={"dag_id": dag_id, "run_id": run_id}).text

    def stored_text(self):
        tables = self.database.query(
            "SELECT tablename FROM pg_tables WHERE schemaname = 'public'", "airflow"
        )
        rows = (self.database.query(f'SELECT t::text FROM "{t}" t', "airflow") for (t,) in tables)
        logs = (file for file in self.home.rglob("*") if file.suffix in (".log", ".json"))
        return "\n".join([*map(str, rows), *(file.read_text(errors="replace") for file in logs)])


def _kill(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


@contextmanager
def production_airflow(folder, settings=None, prepare=None, *, impatient=True):
    (folder / "dags").mkdir(exist_ok=True)
    with postgres() as database:
        database.query("CREATE DATABASE airflow")
        uri = database.uri("airflow").replace("postgres://", "postgresql+psycopg://")
        airflow = ProductionAirflow(
            database,
            home=folder / "home",
            dags=folder / "dags",
            sandbox=folder / "sandbox",
            port=free_port(),
            settings={
                **(IMPATIENT if impatient else {}),
                "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": uri,
                **(settings or {}),
            },
        )
        migrate = [airflow.python, "-m", "airflow", "db", "migrate"]
        done = subprocess.run(migrate, env=airflow.environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        if prepare:
            prepare(airflow)
        # The workers of a killed scheduler keep its connection open, and with it its locks.
        # This comes last, since on a busy machine a migration idles for longer.
        database.query("ALTER DATABASE airflow SET idle_in_transaction_session_timeout = '20s'")
        with airflow:
            yield airflow
