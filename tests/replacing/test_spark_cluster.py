"""Unchanged XML on a Spark cluster with object storage, and no HDFS or YARN.

Airflow runs with its production backend, and has no connection to a name node or resource manager.
"""

import os
import shutil
from contextlib import ExitStack
from dataclasses import dataclass

import psutil
import pytest

from airflow_oozie.backends.engines.downloads import listed_jars
from tests.harness import apps
from tests.harness.airflow import eventually, running_airflow
from tests.harness.command import call, connecting, spawn
from tests.replacing.support import delete, hive, hive2, settings, spark
from tests.servers import spark as servers
from tests.servers.mariadb import mariadb
from tests.servers.object_stores import azurite
from tests.servers.support import free_port
from tests.shared import SHARED, needs_shared

pytestmark = [pytest.mark.slow, pytest.mark.long]

LAKE = f"wasbs://demohdi@{servers.ACCOUNT}"
TUTORIALS = SHARED / "tutorials"
PASSWORD = "Planted-Pw-5150"
SQL = {"target": "sql", "conn_id": "thrift"}
TARGETS = {
    "spark-submit": {"target": "spark-submit", "conn_id": "spark"},
    "livy": {"target": "livy", "conn_id": "livy", "staging": f"{LAKE}/staging"},
}
REPORT = """
import sys
from pyspark import SparkFiles
from pyspark.sql import SparkSession
from columns import NAMES

spark = SparkSession.builder.getOrCreate()
assert spark.conf.get("spark.app.password") == "Planted" + "-Pw-5150"
logger = open(SparkFiles.get("logger")).read()
rows = spark.read.csv(sys.argv[1]).toDF(*NAMES).where(f"Logger = '{logger}'")
rows.selectExpr("Level", "int(Message) AS n").createTempView("stages")
report = spark.sql("SELECT Level, avg(n), sum(n) FROM stages GROUP BY Level")
report.write.csv(sys.argv[2], sep="\\t")
"""
GATED = """
import os, sys, time
from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
open(f"{sys.argv[1]}/began-{spark.sparkContext.applicationId}", "w").close()
while not os.path.exists(f"{sys.argv[1]}/go"):
    time.sleep(0.2)
sys.exit(int(open(f"{sys.argv[1]}/go").read()))
"""
RETRIED = 'retry-max="1" retry-interval="0"'


@dataclass
class Site:
    airflow: object
    cluster: servers.SparkCluster
    store: object
    database: object
    connections: dict
    livy: ExitStack
    livy_port: int

    def put(self, source, target=LAKE):
        done = spawn("fs", "put", source, target, env=self.connections)
        assert done.status == 0, done.stderr

    def deploy(self, source, name, **options):
        (self.airflow.dags / name).mkdir()
        self.airflow.configure(name, **options)
        self.airflow.drop(source, name)

    def trigger(self, dag_id):
        self.airflow.wait_for_dag(dag_id)
        return dag_id, self.airflow.api.trigger(dag_id)

    def start(self, folder, *nodes, files, **replace):
        definition = apps.workflow(*nodes)
        apps.application(folder, definition, files, nameNode=LAKE, dbPassword=PASSWORD)
        self.deploy(folder, folder.name, replace=replace)
        return self.trigger(folder.name)

    def succeeds(self, run, node):
        assert self.airflow.wait_for_run(*run) == "success", self.airflow.log(*run, node)[-6000:]

    def kill_task(self, run, node):
        psutil.Process(self.airflow.tasks(*run)[node]["pid"]).kill()

    def restart_livy(self, mode="client"):
        self.livy.close()
        self.livy.enter_context(servers.livy(self.cluster, self.livy_port, mode))

    def assert_same_rows(self, expected, path, *options):
        done = spawn("compare", expected, f"{LAKE}{path}", *options, env=self.connections)
        print(done.stdout)
        assert done.status == 0, done.stdout + done.stderr


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder, azure_port, livy_port = tmp_path_factory.mktemp("site"), free_port(), free_port()
    with ExitStack() as stack:
        store = stack.enter_context(azurite("demohdi", azure_port))
        database = stack.enter_context(mariadb())
        cluster = stack.enter_context(servers.standalone(folder / "spark", azure_port))
        thrift = stack.enter_context(servers.thrift_server(cluster, f"{LAKE}/warehouse"))
        connections = {
            "AIRFLOW_CONN_OOZIE_AZURE_DEMOSTORE": store.connection,
            "AIRFLOW_CONN_OOZIE_DB_DEMOSQLDBSERVER_DATABASE_WINDOWS_NET": database.uri("demosqldb"),
            "AIRFLOW_CONN_THRIFT": thrift,
            "AIRFLOW_CONN_SPARK": cluster.connection,
            "AIRFLOW_CONN_LIVY": servers.livy_connection(livy_port),
        }
        environment = {
            **connections,
            **cluster.environment,
            "PATH": f"{servers.SPARK_HOME / 'bin'}{os.pathsep}{os.environ['PATH']}",
            "AIRFLOW__OOZIE__SANDBOX": "",
            "AIRFLOW__OOZIE__CHECK_INTERVAL": "2",
            "AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "600",
        }
        livy = stack.enter_context(ExitStack())
        airflow = stack.enter_context(running_airflow(folder, environment))
        made = Site(airflow, cluster, store, database, connections, livy, livy_port)
        made.restart_livy()
        yield made


def on_real_hive(tutorial, root, env=None):
    """Runs a tutorial with nothing replaced, in a sandbox, whose engine is Apache Hive."""
    assert spawn("fs", "put", "--sandbox", root, f"{tutorial}/storage/.", "/").status == 0
    done = spawn("run", tutorial / "app", "--sandbox", root, *connecting(env or {}), env=env)
    assert done.status == 0, done.stderr[-5000:]
    return root


@pytest.fixture(scope="module")
def hives_report(site, tmp_path_factory):
    site.put(f"{TUTORIALS}/hive-orc-report/storage/.")
    root = on_real_hive(TUTORIALS / "hive-orc-report", tmp_path_factory.mktemp("hive"))
    return root / "example/report"


@needs_shared
@pytest.mark.parametrize("form", ["dropped-in", "converted"])
def test_same_rows_from_the_orc_tutorial(site, hives_report, tmp_path, form):
    source, name = TUTORIALS / "hive-orc-report/app", f"orc-{form}"
    options = {"replace": {"hive": SQL}, "properties": {"user.name": "tester"}}
    spawn("fs", "rm", "-r", f"{LAKE}/example/report", env=site.connections)
    assert not list(site.store.client.list_blobs("example/report/"))
    if form == "converted":
        shutil.copytree(source, tmp_path / name)
        assert call("convert", settings(tmp_path, **options), "-o", site.airflow.dags).status == 0
    else:
        site.deploy(source, name, **options)
    run = site.trigger(name)
    site.succeeds(run, "load")
    site.assert_same_rows(hives_report, "/example/report", "--delimiter", r"\t")


@needs_shared
def test_same_rows_from_the_hive_and_sqoop_tutorial(site, tmp_path):
    tutorial, database = TUTORIALS / "hdinsight-hive-sqoop", site.database
    database.query("CREATE DATABASE demosqldb")
    database.query((tutorial / "table.sql").read_text(), "demosqldb")
    env = {"AIRFLOW_CONN_OOZIE_DB_DEMOSQLDBSERVER_DATABASE_WINDOWS_NET": database.uri("demosqldb")}
    expected = on_real_hive(tutorial, tmp_path, env) / "tutorials/useoozie/output"
    query = "SELECT * FROM log4jLogsCount ORDER BY 1"
    assert len(exported := database.query(query, "demosqldb")) == 6
    database.query("DELETE FROM log4jLogsCount", "demosqldb")
    site.put(f"{tutorial}/storage/.")
    site.deploy(tutorial / "app", "levels", replace={"hive": SQL})
    site.succeeds(site.trigger("levels__job-xml"), "RunHiveScript")
    site.assert_same_rows(expected, "/tutorials/useoozie/output")
    assert database.query(query, "demosqldb") == exported


@needs_shared
@pytest.mark.parametrize("target", TARGETS)
def test_same_rows_from_the_report_in_pyspark(site, hives_report, tmp_path, target):
    output = f"/{target}/report"
    site.store.client.upload_blob(f"{output[1:]}/stale", b"Spark refuses a folder that exists.")
    body = spark(
        "report.py",
        "${nameNode}/example/data",
        f"${{nameNode}}{output}",
        options="--py-files columns.py --conf spark.app.password=${dbPassword}",
        head=delete(f"${{nameNode}}{output}"),
        files=["logger.txt#logger"],
    )
    files = {
        "lib/report.py": REPORT,
        "lib/columns.py": "NAMES = 'Key Row Time Date Level Logger Message'.split()",
        "logger.txt": "CBComInsMemberGameInfoStages",
    }
    folder = tmp_path / f"report-{target}"
    run = site.start(folder, apps.action("a", body), files=files, spark=TARGETS[target])
    site.succeeds(run, "a")
    site.assert_same_rows(hives_report, output, "--delimiter", r"\t")
    assert PASSWORD not in site.airflow.stored_text()
    assert not [blob for blob in site.store.client.list_blobs("staging/") if blob.size]


def deploy_oozies_example(site, folder, target):
    source = SHARED / "corpus/apache__oozie/spark"
    [jar] = listed_jars(servers.JARS / "oozie-examples.txt")
    files = {name: (source / name).read_bytes() for name in ("workflow.xml", "job.properties")}
    apps.write(folder, {**files, "lib/oozie-examples.jar": jar.read_bytes()})
    text = apps.write(folder.parent, {"data.txt": "".join(f"row {n}\n" for n in range(500))})
    site.put(text / "data.txt", f"{LAKE}/user/{folder.name}/examples/input-data/text/data.txt")
    properties = {"nameNode": LAKE, "user.name": folder.name}
    site.deploy(folder, folder.name, replace={"spark": TARGETS[target]}, properties=properties)
    return site.trigger(folder.name)


@needs_shared
@pytest.mark.parametrize("target", TARGETS)
def test_same_rows_from_oozies_spark_example(site, tmp_path, target):
    name = f"copy-{target}"
    site.succeeds(deploy_oozies_example(site, tmp_path / name, target), "spark-node")
    site.assert_same_rows(tmp_path / "data.txt", f"/user/{name}/examples/output-data/spark")


def begun(folder, count=1):
    eventually(lambda: len(list(folder.glob("began-*"))) >= count, "the Spark job")


def gated(site, folder, target, attributes="", *more):
    body = spark("gated.py", folder, name=folder.name)
    node = apps.action("s" if more else "a", body, "join" if more else "end", attributes=attributes)
    replace = {"spark": TARGETS[target], "shell": after_it_has_begun(folder)}
    return site.start(folder, *more, node, files={"lib/gated.py": GATED}, **replace)


def assert_ended(site, name):
    eventually(lambda: not site.cluster.applications(name, only_active=True), "its end", 60)


def test_livys_job_outlasts_the_triggerer_and_an_outage_and_fails_as_oozies(site, tmp_path):
    folder, airflow = tmp_path / "outlasting", site.airflow
    site.livy.close()
    run = gated(site, folder, "livy")
    eventually(lambda: "Livy gave no answer" in airflow.log(*run, "a"), "the wait for Livy")
    site.restart_livy()
    begun(folder)
    eventually(lambda: airflow.states(*run)["a"] == "deferred", "the deferral")
    airflow.stop("triggerer")
    (folder / "go").write_text("3")
    airflow.start("triggerer")
    assert airflow.wait_for_run(*run) == "failed"
    outcome = airflow.xcom(*run, "a")
    assert (outcome["status"], outcome["transition"]) == ("ERROR", "fail")
    assert len(site.cluster.applications(folder.name)) == 1


def test_a_job_that_livy_has_forgotten_is_not_submitted_again(site, tmp_path):
    run = gated(site, folder := tmp_path / "forgotten", "livy")
    begun(folder)
    site.restart_livy()
    try:
        assert site.airflow.wait_for_run(*run) == "failed"
    finally:
        (folder / "go").write_text("0")
    outcome = site.airflow.xcom(*run, "a")
    assert (outcome["status"], outcome["error_code"]) == ("FAILED", "JA017")
    assert len(site.cluster.applications(folder.name)) == 1


@needs_shared
def test_a_driver_that_livy_does_not_follow_is_no_success(site, tmp_path):
    site.restart_livy("cluster")
    try:
        run = deploy_oozies_example(site, tmp_path / "detached", "livy")
        assert site.airflow.wait_for_run(*run) == "failed"
    finally:
        site.restart_livy()
    assert "livy.spark.deploy-mode" in site.airflow.xcom(*run, "spark-node")["error_message"]


def test_the_driver_ends_with_a_lost_task_before_a_retry_begins(site, tmp_path):
    run = gated(site, folder := tmp_path / "lost", "spark-submit", RETRIED)
    begun(folder)
    site.kill_task(run, "a")
    begun(folder, 2)
    assert len(site.cluster.applications("lost", only_active=True)) == 1
    (folder / "go").write_text("0")
    site.succeeds(run, "a")


@pytest.mark.parametrize("target", TARGETS)
def test_a_kill_in_a_fork_ends_the_spark_job(site, tmp_path, target):
    folder = tmp_path / f"fork-{target}"
    broken = apps.action("broken", apps.shell("false"), ok="join")
    run = gated(site, folder, target, "", apps.fork("a", "s", "broken"), broken, apps.join("join"))
    assert site.airflow.wait_for_run(*run) == "failed"
    assert site.airflow.xcom(*run, "s")["status"] == "KILLED"
    assert len(site.cluster.applications(folder.name)) == 1
    assert_ended(site, folder.name)
    # Livy leaves the Python process of a driver that it has killed.
    (folder / "go").write_text("0")


def after_it_has_begun(folder):
    pattern = f"{folder}/began-*"
    return {
        "operator": "airflow.providers.standard.operators.bash.BashOperator",
        "bash_command": f"until ls {pattern}; do sleep 1; done 2>/dev/null; {{{{ action.exec }}}}",
    }


def test_a_transform_and_variables_on_the_thrift_server(site, tmp_path):
    script = """-- A comment; it's no statement.
        set hivevar:out=${root}/transformed;
        add file upper.sh;
        insert overwrite directory '${out}'
        select transform(v) using 'bash upper.sh' as (w) from (select 'a\\;b' v) t;"""
    nodes = [
        apps.action("a", hive("job.hql", "root=${nameNode}", tail="<file>upper.sh</file>"), "b"),
        apps.action("b", hive2("select 1;\nselect raise_error('no ${dbPassword}');\nselect 2")),
    ]
    files = {"job.hql": script, "upper.sh": "tr a-z A-Z"}
    run = site.start(tmp_path / "transform", *nodes, files=files, hive=SQL, hive2=SQL)
    assert site.airflow.wait_for_run(*run) == "failed"
    assert site.airflow.xcom(*run, "a")["status"] == "OK", site.airflow.log(*run, "a")[-6000:]
    site.assert_same_rows(apps.write(tmp_path / "expected", {"part": "A;B\n"}), "/transformed")
    [kept] = [b for b in site.store.client.list_blob_names() if b.endswith("/upper.sh")]
    assert kept.startswith("user/tester/.airflow-oozie/added/")
    outcome = site.airflow.xcom(*run, "b")
    assert (outcome["status"], outcome["error_message"][:10]) == ("ERROR", "<query>:2:")
    assert PASSWORD not in site.airflow.stored_text()


@pytest.mark.parametrize("accident", ["kill-node", "lost-task"])
def test_a_statement_ends_on_the_thrift_server(site, tmp_path, accident):
    def cancelled_stages():
        return (site.cluster.folder / "thrift/log").read_text().count(" was cancelled")

    folder, before = tmp_path / accident, cancelled_stages()
    script = f"select transform(id) using 'bash wait.sh {folder}' from range(1)"
    files = {"job.hql": script, "wait.sh": "echo $$ >> $1/began-pid; exec sleep 600"}
    slow = hive(tail="<file>wait.sh</file>")
    nodes = [apps.action("a", slow, attributes=RETRIED)]
    if accident == "kill-node":
        broken = apps.action("broken", apps.shell("false"), ok="join")
        arms = [apps.action("s", slow, "join"), broken]
        nodes = [apps.fork("a", "s", "broken"), *arms, apps.join("join")]
    shell = after_it_has_begun(folder)
    run = site.start(folder, *nodes, files=files, hive=SQL, shell=shell)
    begun(folder)
    if accident == "lost-task":
        site.kill_task(run, "a")
    assert site.airflow.wait_for_run(*run) == "failed"
    [pid] = (folder / "began-pid").read_text().split()
    try:
        eventually(lambda: cancelled_stages() > before, "the statement's end", 60)
    finally:
        # Spark leaves the program of a cancelled TRANSFORM running.
        psutil.Process(int(pid)).kill()
