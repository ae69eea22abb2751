"""`cutover` asks the Airflow that will run a job, and leaves Oozie alone until it is ready."""

import re

import httpx
import pytest

from airflow_oozie.standalone.servers import free_port
from tests.coordinator import support as coordinators
from tests.harness import apps
from tests.harness.airflow import eventually
from tests.harness.command import spawn
from tests.harness.production import production_airflow
from tests.servers.oozie import oozie as real_oozie
from tests.servers.oozie_stand_in import oozie_stand_in

pytestmark = pytest.mark.slow

SETTINGS = """\
properties: {queueName: mine}
airflow:
  pool: etl
  on_failure:
    - {notifier: airflow.providers.smtp.notifications.smtp.SmtpNotifier, to: ops@example.org}
"""


@pytest.mark.long
@pytest.mark.parametrize("server", [oozie_stand_in, real_oozie])
def test_each_kind_of_unready_airflow_is_refused(server, tmp_path):
    settings = {"AIRFLOW__OOZIE__SANDBOX": "", "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "True"}
    with server() as oozie, production_airflow(tmp_path, settings) as airflow:
        # The shell has all that Airflow lacks.
        shell = oozie.connection | {"OOZIE_URL": oozie.url, "AIRFLOW_URL": airflow.url}
        shell |= {"AIRFLOW_USERNAME": "admin", "AIRFLOW_PASSWORD": airflow.password}
        shell["AIRFLOW_VAR_OOZIE_SECRET_LOAD_DBPASSWORD"] = "Planted-1"
        [(name, storage)] = oozie.connection.items()

        def command(name, *more):
            user = [] if name == "doctor" else ["--user", "etl"]
            return spawn(name, *["-o"] * (name == "pull"), airflow.dags, *user, *more, env=shell)

        def problems():
            done = command("cutover", "--job", "load", "--yes", "--json")
            assert done.status == 1, done.stderr
            [move] = done.json["coordinators"]
            assert command("status", "--json").json["coordinators"][0]["where"] == "oozie"
            return sorted(line.split(".")[0].removeprefix("Problem: ") for line in move["problems"])

        coordinator = coordinators.coordinator(
            end="2024-03-02T00:00Z",
            controls={"timeout": -1},
            datasets=coordinators.dataset(),
            inputs=coordinators.event(),
            app_path="${nameNode}/apps/load",
        ).replace('name="test"', 'name="load"')
        fails = apps.decision("a", {"b": "${dbPassword eq 'another'}"}, default="fail")
        files = {
            "coordinator.xml": coordinator,
            "workflow.xml": apps.workflow(fails, apps.action("b")),
        }
        oozie.put({f"/apps/load/{file}": text for file, text in files.items()})
        named = ["load"] * (server is oozie_stand_in)
        job_id = oozie.submit(
            "coord", *named, "/apps/load", dbPassword="Planted-1", queueName="default"
        )
        (airflow.dags / "airflow-oozie.yaml").write_text(SETTINGS)
        assert [command(name).status for name in ("pull", "verify")] == [0, 0]
        airflow.wait_for_dag("load")
        airflow.wait_for_dag("oozie_doctor")
        airflow.api.send("PATCH", "/dags/load", {"is_paused": False})

        kinds = [line.split()[0] for line in problems()]
        assert kinds == ["hdfs", "notifier", "pool", "variable"]
        assert (command("doctor").status, airflow.api.runs("load")) == (1, [])

        def add(connection_id, **fields):
            airflow.api.send("POST", "/connections", {"connection_id": connection_id, **fields})

        port = int(re.findall(r"\d+", storage)[-1])
        add(
            name.removeprefix("AIRFLOW_CONN_").lower(),
            conn_type="http",
            host="127.0.0.1",
            port=port,
        )
        add("smtp_default", conn_type="smtp", host="127.0.0.1", port=free_port())
        airflow.api.send("POST", "/pools", {"name": "etl", "slots": 2})
        variable = {"key": "oozie_secret_load_dbPassword", "value": "Planted-1"}
        airflow.api.send("POST", "/variables", variable)
        airflow.stop("triggerer")
        airflow.environment[name] = f"http://127.0.0.1:{free_port()}"
        airflow.start("triggerer")
        [problem] = problems()
        assert problem.endswith("in the triggerer")

        airflow.stop("triggerer")
        del airflow.environment[name]
        airflow.start("triggerer")
        before = (airflow.dags / "airflow-oozie.yaml").read_text()
        done = command("cutover", "--yes")
        assert done.status == 0, done.stdout + done.stderr
        assert "`queueName` is `default` in Oozie, and `mine` in Airflow." in done.stdout
        assert (airflow.dags / "airflow-oozie.yaml").read_text() == before
        assert command("switch-off").status == 1

        oozie.put({"/data/d/20240301/_SUCCESS": ""})
        eventually(lambda: [r["state"] for r in airflow.api.runs("load")] == ["failed"], "its run")
        status = command("status")
        assert (status.status, "1 failed" in status.stdout) == (1, True)
        assert "KILLED in Airflow, and not given to Oozie: 2024-03-01" in command("handback").stdout
        assert "Planted" not in done.stdout + str(
            airflow.database.query("SELECT conf FROM dag_run", "airflow")
        )

        query = {"action": "kill", "user.name": "etl"}
        httpx.put(f"{oozie.url}/v2/job/{job_id}", params=query, trust_env=False).raise_for_status()
        eventually(lambda: command("switch-off").status == 0, "Oozie to be idle")
        archive = tmp_path / "history.jsonl"
        assert command("pull", "--history", archive, "--jars", tmp_path / "jars").status == 0
    assert "Planted" not in archive.read_text()
    assert spawn("verify", airflow.dags, "--replies", archive).stdout.startswith("same")
