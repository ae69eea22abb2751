"""An action outlives Airflow's processes, runs once, and ends when its run is killed."""

import json
import re
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import requests

from airflow_oozie.standalone.servers import SERVICES
from tests.cluster.support import is_running
from tests.harness import apps, site
from tests.harness.airflow import eventually
from tests.harness.production import production_airflow, run_path
from tests.production.support import WITNESS, Application
from tests.servers.gateway import Handler, serving
from tests.servers.yarn import NAME_NODE, RESOURCE_MANAGER
from tests.yarn.support import CLUSTER, WITHOUT_JAVA, YarnBench, http

pytestmark = pytest.mark.slow
UNDRAWN = apps.sub_workflow("${wf:appPath()}/${wf:run() ge 0 ? 'child' : ''}")
PLAIN_DAG = """
from pathlib import Path

from airflow.sdk import DAG

from airflow_oozie.elements import Job
from airflow_oozie.operators import ShellOperator

with DAG("plain"):
    ShellOperator(
        task_id="a",
        exec="witness.sh",
        arguments=["plain", "a"],
        files=["witness.sh"],
        name_node=NAME_NODE,
        resource_manager="rm:8032",
        job=Job(properties={"user.name": "tester"}),
        folder=Path(__file__).parent,
    )
"""


class Standby(Handler):
    def answer(self, body):
        return 307, {"Location": RESOURCE_MANAGER + self.path}, b"This is standby RM."


@pytest.fixture(scope="module")
def on_submit():
    """What to do instead of passing on the next submission of each node's launcher."""
    return {}


@pytest.fixture(scope="module")
def airflow(cluster, on_submit, tmp_path_factory):
    class Active(Handler):
        def answer(self, body):
            def forward():
                try:
                    return self.forward(RESOURCE_MANAGER + self.path, body)
                except requests.ConnectionError:
                    return 502, {}, b""

            node = re.search(rb":A=(\w+):ID=", body)
            return on_submit.pop(node and node[1].decode(), lambda send: send())(forward)

    with serving(Standby) as standby, serving(Active) as active:
        hosts = http(f"127.0.0.1:{standby},127.0.0.1:{active}")
        # The connection lives in a site's secrets backend, and task state in its state backend.
        settings = WITHOUT_JAVA | site.SETTINGS | {"AIRFLOW_CONN_OOZIE_YARN_RM": ""}
        del settings["AIRFLOW__CORE__XCOM_BACKEND"]
        with production_airflow(tmp_path_factory.mktemp("airflow"), settings) as started:
            site.add_connection(started, "oozie_yarn_rm", **json.loads(hosts))
            yield started


def gated(airflow, name, *nodes):
    app = Application(airflow, name, NAME_NODE)
    for node in nodes:
        app.set(f"{node}.gate")
    return app


def with_child(app, child):
    files = {"child/workflow.xml": child, "child/witness.sh": WITNESS}
    return app.deploy(apps.workflow(apps.action("a", UNDRAWN)), files=files)


def with_job(app, node):
    """A streaming job whose mapper is the witness. A later node reads its counters."""
    YarnBench(app.scratch).put(f"/{app.name}/in/line", "one\n")
    settings = {
        "mapred.input.dir": f"/{app.name}/in",
        "mapred.output.dir": f"/{app.name}/${{wf:id()}}",
        "mapred.map.tasks": "1",
    }
    mapper = f"<streaming><mapper>mapper.sh</mapper></streaming>{apps.configuration(settings)}"
    job = apps.action(
        node, f"<map-reduce>{CLUSTER}{mapper}<file>mapper.sh</file></map-reduce>", "b"
    )
    counted = app.action("b", f"${{hadoop:counters('{node}')[RECORDS][MAP_IN]}}")
    script = WITNESS.replace("\n", f"\ncat; set -- {app.name} {node}\n", 1)
    workflow = apps.workflow(job, counted, start=node)
    return app.deploy(workflow, files={"mapper.sh": script}, **{"oozie.use.system.libpath": "true"})


def deferred(app, run, task_id="a"):
    app.wait_for_state(run[1], task_id, "deferred")
    return run


def ends(process_id):
    return eventually(lambda: not is_running(process_id), "the program to end", timeout=90)


def together(*scenarios):
    with ThreadPoolExecutor(len(scenarios)) as pool:
        return [future.result() for future in [pool.submit(scenario) for scenario in scenarios]]


@pytest.mark.each_airflow
def test_a_task_that_dies_while_it_submits_runs_the_action_once(airflow, cluster, on_submit):
    def dying(node, *, is_received):
        app = gated(airflow, f"dies-{node}")

        def kill_task(send):
            if is_received:
                send()
            [run] = app.runs()
            psutil.Process(airflow.tasks(app.name, run["dag_run_id"])[node]["pid"]).kill()
            return 502, {}, b""

        on_submit[node] = kill_task
        run = app.deploy(app.chain(node)).trigger()
        assert airflow.wait_for_run(*run) == "success"
        # Airflow may spend one more try, if a deferral ends before its executor has caught up.
        assert (app.journal, airflow.tasks(*run)[node]["try_number"] > 1) == ([node], True)
        assert len([a for a in cluster.applications() if f":A={node}:" in a["name"]]) == 1
        assert "Exit code of the Shell command 0" in airflow.log(*run, node)

    together(lambda: dying("before", is_received=False), lambda: dying("after", is_received=True))


@pytest.mark.each_airflow
def test_a_kill_a_clear_a_kill_node_and_a_timeout_each_end_the_containers(airflow):
    def killed():
        app = gated(airflow, "killed", "a")
        run = deferred(app, with_job(app, "a").trigger())
        mapper = app.reaches("a")
        airflow.api.send("PATCH", run_path(*run), {"state": "failed"})
        ends(mapper)

    def cleared():
        app = gated(airflow, "cleared", "a")
        run = deferred(app, with_child(app, app.chain("a")).trigger())
        first = app.reaches("a")
        airflow.clear(*run, ["a"])
        ends(first)
        app.set("a.gate", False)
        assert (airflow.wait_for_run(*run), app.journal) == ("success", ["a"])

    def forked():
        app = gated(airflow, "forked", "left", "right")
        app.set("right.fails")
        arms = [app.action(node, ok="join") for node in ("left", "right")]
        run = app.deploy(
            apps.workflow(apps.fork("a", "left", "right"), *arms, apps.join("join"))
        ).trigger()
        left = app.reaches("left")
        app.set("right.gate", False)
        ends(left)
        assert (airflow.wait_for_run(*run), app.status(run[1])) == ("failed", "KILLED")

    def timed_out():
        app = gated(airflow, "timed-out", "a")
        app.deploy(app.chain("a", error="end"))
        with airflow.editing(app.name):
            airflow.configure(app.name, airflow={"execution_timeout": "60s"})
        run = deferred(app, app.trigger())
        ends(app.reaches("a"))
        assert (airflow.wait_for_run(*run), app.status(run[1])) == ("failed", "FAILED")
        assert airflow.xcom(*run, "a")["error_code"] == "TIMED_OUT"

    together(killed, cleared, forked, timed_out)


def test_an_action_waits_out_an_outage_of_the_secrets_backend(airflow):
    app = gated(airflow, "sealed")
    app.deploy(app.chain("a", error="end"))
    with site.secrets_outage(airflow):
        run = app.trigger()
        app.wait_for_state(run[1], "a", "running")
        time.sleep(5)
        assert (airflow.states(*run)["a"], app.journal) == ("running", [])
    assert (airflow.wait_for_run(*run), app.journal) == ("success", ["a"])
    assert airflow.xcom(*run, "a")["external_id"].startswith("application_")


def test_results_count_after_airflow_was_down_and_yarn_has_forgotten(airflow, cluster, tmp_path):
    plain, nested, job, doomed = (
        gated(airflow, name, "a") for name in ("plain", "nested", "job", "doomed")
    )
    late = gated(airflow, "late")
    together(
        lambda: plain.deploy(plain.chain("a", "b")),
        lambda: with_child(nested, nested.chain("first", "a", "b")),
        lambda: with_job(job, "a"),
        lambda: doomed.deploy(doomed.chain("a")),
        lambda: late.deploy(late.chain("a", error="end")),
    )
    runs = {app: app.trigger() for app in (plain, nested, job, doomed)}
    programs = {app: app.reaches("a") for app in runs}
    for app, run in runs.items():
        deferred(app, run)

    airflow.kill("triggerer")
    airflow.api.send("PATCH", run_path(*runs.pop(doomed)), {"state": "failed"})
    airflow.revive()
    ends(programs[doomed])

    for service in SERVICES:
        airflow.kill(service)
    airflow.database.crash()
    # An edit reaches later runs only, also where the child is read while the run goes on.
    nested.write("child/workflow.xml", nested.chain("other"))
    for app in runs:
        app.set("a.gate", False)
    eventually(lambda: all(a["runningContainers"] < 1 for a in cluster.applications()), "YARN")
    cluster.stop("ResourceManager")
    airflow.database.start()
    airflow.revive()
    runs[late] = late.trigger()
    late.wait_for_state(runs[late][1], "a", "up_for_reschedule")
    cluster.start("ResourceManager")

    assert [airflow.wait_for_run(*run) for run in runs.values()] == ["success"] * 4
    journals = [app.journal for app in (plain, nested, job, late, doomed)]
    assert journals == [["a", "b"], ["first", "a", "b"], ["a", "b 1"], ["a"], []]
    outcome = airflow.xcom(*runs[job], "a")
    assert outcome["external_id"] not in json.dumps(cluster.applications())
    assert outcome["child_ids"].startswith("job_") and outcome["link"].endswith(
        outcome["external_id"]
    )
    assert YarnBench(tmp_path).files("/user/tester/.airflow-oozie/actions")[1:] == []


@pytest.mark.long
def test_an_action_in_a_plain_dag_defers_and_outlives_airflow(airflow):
    app = Application(airflow, "plain", NAME_NODE)
    app.set("a.gate")
    witness = WITNESS.replace("$OOZIE_SANDBOX", str(airflow.sandbox))
    source = PLAIN_DAG.replace("NAME_NODE", repr(NAME_NODE))
    apps.write(app.folder, {"witness.sh": witness, "plain.py": source})
    airflow.wait_for_dag("plain")
    run = app.trigger()
    app.wait_for_state(run[1], "a", "deferred")
    app.reaches("a")
    for service in ("scheduler", "triggerer"):
        airflow.kill(service)
    app.set("a.gate", False)
    airflow.revive()
    assert (airflow.wait_for_run(*run), app.journal) == ("success", ["a"])
