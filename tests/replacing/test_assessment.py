"""`check` and `doctor` say what still needs Hadoop, and what Spark would reject."""

from pathlib import Path

import pytest
from bs4 import BeautifulSoup

from airflow_oozie.converter.applications import discover
from airflow_oozie.converter.discover.estate import Estate
from airflow_oozie.migration.needs import examine
from tests.coordinator import support as coordinators
from tests.harness import apps
from tests.harness.command import call, diagnostics
from tests.replacing.support import hive, hive2, settings, spark

SQL = {"target": "sql", "conn_id": "thrift"}
SHELL = """# hadoop fs -ls is only a comment
echo "loading the hive table"
rows=$(hdfs dfs -cat hdfs://archive:8020/a | wc -l)
/usr/bin/beeline -p Planted-31 -f x.hql
"""


def write_estate(folder):
    nodes = [
        apps.action("a", hive(), "b"),
        apps.action("b", hive2("select 1"), "c"),
        apps.action("c", spark("job.py"), "d"),
        apps.action("d", apps.shell("run.sh", more="<file>run.sh</file>")),
    ]
    files = {"job.hql": "select 1", "lib/job.py": 'run(["hadoop", "distcp"])', "run.sh": SHELL}
    apps.application(folder / "mixed", apps.workflow(*nodes), files)
    coordinator = coordinators.coordinator(
        datasets=coordinators.dataset(), inputs=coordinators.event()
    )
    workflow = apps.workflow(apps.action("a", hive()))
    coordinators.application(folder / "moved", coordinator, workflow, {"job.hql": "select 1"})
    cloud = {"replace": {"hive": SQL, "hive2": SQL}, "rewrite": {"hdfs://namenode": "s3a://lake"}}
    return settings(folder, environments={"old": {}, "cloud": cloud})


def report(folder, environment):
    file = folder / "report.html"
    done = call("check", folder, "--environment", environment, "--report", file, "--no-spark-sql")
    assert done.status == 0, done.stdout
    assert "Planted" not in file.read_text()
    return BeautifulSoup(file.read_text(), "html.parser")


def rows(table):
    return {tuple(cell.text for cell in row.select("td")) for row in table.select("tr:has(td)")}


def test_the_report_lists_each_jobs_ties_and_what_has_replaced_them(tmp_path):
    page = report(write_estate(tmp_path), "cloud")
    assert rows(page.select("table.ties")[0]) == {
        ("engine hive", "mixed/workflow.xml:3", "sql"),
        ("engine hive2", "mixed/workflow.xml:4", "sql"),
        ("engine spark", "mixed/workflow.xml:5", "nothing"),
        ("address rm:8032", "mixed/workflow.xml:3", "sql"),
        ("address rm:8032", "mixed/workflow.xml:5", "nothing"),
        ("address jdbc:hive2://old-server:10000", "mixed/workflow.xml:4", "sql"),
        ("address hdfs://namenode:8020", "mixed/workflow.xml:3", "s3a://lake"),
        ("address hdfs://archive:8020", "mixed/run.sh:3", "nothing"),
        ("command hdfs dfs", "mixed/run.sh:3", "nothing"),
        ("command beeline", "mixed/run.sh:4", "nothing"),
        ("command hadoop distcp", "mixed/lib/job.py:1", "nothing"),
    }
    assert {jobs for _, _, jobs in rows(page.select_one("#hadoop table"))} == {"mixed"}
    assert page.select_one("#free a").text == "moved"
    page = report(tmp_path, "old")
    assert ("hive", "engine", "mixed, moved") in rows(page.select_one("#hadoop table"))
    assert page.select_one("#free") is None


def test_a_replaced_action_needs_its_targets_connection_and_no_cluster(tmp_path):
    estate = Estate(root=write_estate(tmp_path), environment="cloud")
    jobs = discover(estate, estate.files_under(tmp_path / "moved"))
    found = {(one.kind, one.name, one.state) for one in examine(jobs, lambda name: None)}
    assert found == {("s3", "lake", "gap"), ("target", "sql", "gap")}


@pytest.mark.slow
def test_check_names_each_statement_that_sparks_parser_rejects(tmp_path):
    script = """set hive.exec.parallel=true;
        add jar udf.jar; create temporary function f as 'a.B';
        create external table t (a string) row format serde 'a.B' location '${root}';
        select transform(a) using 'cat' as (b) from t;
        alter table ${run} add partition (day=${run});
        alter table t
          drop partition (day < '2020');
        create temporary macro twice(x int) x * 2;
        dfs -ls /;
        select 1 from t where ${run} in in (2);"""
    nodes = [
        apps.action("a", hive("job.hql", "root=/data", "run=${wf:run()}"), "b"),
        apps.action("b", hive2("select 1;\nshow locks '${dbPassword}'")),
    ]
    files = {"job.hql": script}
    apps.application(tmp_path / "app", apps.workflow(*nodes), files, dbPassword="Planted-31")
    found = diagnostics(tmp_path)
    assert [(Path(one["file"]).name, one["line"], one["code"]) for one in found] == [
        *(("job.hql", line, "spark-rejects") for line in (7, 8, 9, 10)),
        ("workflow.xml", 5, "spark-rejects"),
    ]
    assert "Syntax error at or near '<'" in found[0]["message"]
    assert "Planted" not in str(found)
    assert diagnostics(settings(tmp_path, silence=["spark-rejects"])) == []
