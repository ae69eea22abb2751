"""Airflow's CeleryExecutor on PostgreSQL and Redis, with two workers that share no scratch."""

import contextlib
import os
import subprocess
import sys

import psutil
import pytest

from airflow_oozie.standalone.servers import SERVICES
from tests.actions.support import write
from tests.cluster import gated
from tests.cluster.support import ClusterBench
from tests.harness.airflow import RunningAirflow, eventually
from tests.servers.postgres import postgres
from tests.servers.support import free_port, listens, program, running, state_folder
from tests.servers.yarn import NAME_NODE

pytestmark = pytest.mark.slow
CLUSTER = f"<job-tracker>worker.test:8032</job-tracker><name-node>{NAME_NODE}</name-node>"
WORKERS = ("one", "two")


def shell(name, script, ok, error="fail"):
    return f"""<action name="{name}"><shell xmlns="uri:oozie:shell-action:0.3">{CLUSTER}
        <exec>sh</exec><argument>-c</argument><argument>{script}</argument><capture-output/>
    </shell><ok to="{ok}"/><error to="{error}"/></action>"""


def streaming(name, error, attributes=""):
    return f"""<action name="{name}" {attributes}><map-reduce>{CLUSTER}
        <prepare><delete path="${{data}}/out"/></prepare>
        <streaming><mapper>sh gated.sh</mapper><reducer>cat</reducer></streaming>
        <configuration>
            <property><name>mapred.input.dir</name><value>${{data}}/in</value></property>
            <property><name>mapred.output.dir</name><value>${{data}}/out</value></property>
            <property><name>mapreduce.job.maps</name><value>1</value></property>
            <property><name>mapreduce.job.reduces</name><value>0</value></property>
        </configuration><file>gated.sh</file>
    </map-reduce><ok to="end"/><error to="{error}"/></action>"""


def deploy(folder, start, nodes, properties=""):
    write(
        folder / "workflow.xml",
        f"""<workflow-app xmlns="uri:oozie:workflow:0.5" name="{folder.name}"><start to="{start}"/>
        {nodes}<kill name="fail"><message>failed</message></kill><end name="end"/>
        </workflow-app>""",
    )
    path = f"oozie.wf.application.path={NAME_NODE}/apps/{folder.name}"
    write(folder / "job.properties", f"user.name=tester\n{path}\n{properties}")


def deploy_routes(folder):
    # Each worker has one slot, so two arms that wait for each other are on different workers.
    meet = "touch {0}/{1}; until [ -e {0}/{2} ]; do sleep 0.2; done; echo scratch=$(dirname $PWD)"
    differ = "wf:actionData('left')['scratch'] ne wf:actionData('right')['scratch']"
    nodes = [
        shell("broken", "exit 3", "fail", "both"),
        '<fork name="both"><path start="left"/><path start="right"/></fork>',
        shell("left", meet.format(folder, "left", "right"), "met"),
        shell("right", meet.format(folder, "right", "left"), "met"),
        '<join name="met" to="choose"/><decision name="choose"><switch>',
        f"<case to=\"end\">${{{differ} and wf:errorCode('broken') eq '1'}}</case>",
        '<default to="fail"/></switch></decision>',
    ]
    deploy(folder / "dags/routes", "broken", "".join(nodes))


def deploy_lost(folder):
    bench = ClusterBench(folder, "worker")
    bench.put("in/text", "line\n")
    write(folder / "dags/lost/gated.sh", gated.MAPPER.format(folder))
    nodes = streaming("job", "again", 'retry-max="1" retry-interval="0"') + streaming(
        "again", "fail"
    )
    deploy(folder / "dags/lost", "job", nodes, f"data={bench.home}")


class CeleryAirflow(RunningAirflow):
    def start(self, *services):
        migrate = [sys.executable, "-m", "airflow", "db", "migrate"]
        subprocess.run(migrate, env=self.environment, check=True, capture_output=True)
        for name in WORKERS:
            (scratch := self.home / name).mkdir()
            worker = ["celery", "worker", "-c", "1", "-H", f"{name}@test", "--skip-serve-logs"]
            with (self.home / f"{name}.log").open("ab") as log:
                self.workers[name] = subprocess.Popen(
                    [sys.executable, "-m", "airflow", *worker, "--pid", self.home / f"{name}.pid"],
                    env=self.environment | {"TMPDIR": str(scratch)},
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
        super().start("api-server", "scheduler", "dag-processor")

    def stop(self, *services):
        self.processes |= self.workers
        super().stop(*SERVICES, *WORKERS)


@pytest.fixture(scope="module")
def airflow(cluster):
    port = free_port()
    redis = [program("redis-server"), "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with (
        state_folder() as folder,
        postgres() as database,
        running(redis, folder / "redis.log", lambda: listens(port)),
    ):
        deploy_routes(folder)
        deploy_lost(folder)
        url = database.uri("postgres").replace("postgres:", "postgresql+psycopg:", 1)
        settings = {
            **{k: v for k, v in os.environ.items() if k.startswith("AIRFLOW_CONN_")},
            "AIRFLOW__OOZIE__SANDBOX": "",
            "AIRFLOW__CORE__EXECUTOR": "CeleryExecutor",
            "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": url,
            "AIRFLOW__CELERY__BROKER_URL": f"redis://127.0.0.1:{port}/0",
            "AIRFLOW__CELERY__RESULT_BACKEND": f"db+{url}",
            "AIRFLOW__CELERY__OPERATION_TIMEOUT": "60",
            "AIRFLOW__CELERY__SYNC_PARALLELISM": "1",
            "AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "600",
        }
        places = {name: folder / name for name in ("home", "dags", "sandbox")}
        servers = CeleryAirflow(**places, port=free_port(), settings=settings)
        servers.workers = {}
        with servers:
            yield servers


def test_an_error_path_and_a_decision_on_what_two_workers_captured(airflow):
    airflow.wait_for_dag("routes")
    run = airflow.api.trigger("routes")
    assert airflow.wait_for_run("routes", run) == "success"
    assert airflow.states("routes", run)["broken"] == "failed"
    used = {airflow.xcom("routes", run, arm)["data"]["scratch"] for arm in ("left", "right")}
    assert used == {str(airflow.home / name) for name in WORKERS}


def lose_the_task(airflow):
    """As when a machine dies: the guard that would kill the job goes too."""
    roots = [psutil.Process(worker.pid) for worker in airflow.workers.values()]
    family = [process for root in roots for process in root.children(recursive=True)]
    (task,) = [p.parent() for p in family if p.is_running() and p.name() == "java"]
    task.suspend()
    for process in (*task.children(recursive=True), task):
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()


@pytest.mark.long
def test_a_lost_task_s_job_is_killed_before_a_retry_and_before_the_job_fails(airflow, cluster):
    folder = airflow.home.parent
    airflow.wait_for_dag("lost")
    run = airflow.api.trigger("lost")

    def has_started(count):
        assert airflow.run_state("lost", run) != "failed", airflow.log("lost", run, "job")
        return len(gated.lines(folder / "started")) == count

    for count in (1, 2):
        eventually(lambda count=count: has_started(count), f"job {count}")
        lose_the_task(airflow)
    assert airflow.wait_for_run("lost", run) == "failed"
    assert airflow.xcom("lost", run, "job")["error_code"] == "JA017"
    assert airflow.states("lost", run)["again"] == "skipped"
    first, second = [job for job in cluster.applications() if "W=lost:" in job["name"]]
    assert [first["state"], second["state"]] == ["KILLED", "KILLED"]
    assert first["finishedTime"] < second["startedTime"]
    assert gated.lines(folder / "effects") == []
