"""What a target cannot do is said at load, with file and line."""

from pathlib import Path

import pytest

from tests.harness import apps
from tests.harness.command import diagnostics
from tests.product.test_docs import block
from tests.replacing.support import delete, hive, hive2, settings, spark

BASH = "airflow.providers.standard.operators.bash.BashOperator"
SUBMIT = {"target": "spark-submit", "conn_id": "spark"}
LIVY = {"target": "livy", "conn_id": "livy", "staging": "s3a://jobs/staging"}
EMR = {
    "target": "emr-serverless",
    "conn_id": "aws",
    "staging": "s3://jobs/staging",
    "application_id": "00abc",
    "execution_role_arn": "arn:aws:iam::123456789012:role/spark",
}
SQL = {"target": "sql", "conn_id": "warehouse"}
FILES = {"job.hql": "select 1;", "lib/job.py": ""}


def errors(folder, body, replace, files=FILES):
    apps.application(folder / "app", apps.workflow(apps.action("a", body)), files)
    settings(folder, replace=replace)
    found = [one for one in diagnostics(folder, "--no-spark-sql") if one["severity"] == "error"]
    return list(
        dict.fromkeys((Path(one["file"]).name, one["line"], one["message"]) for one in found)
    )


@pytest.mark.parametrize(
    ("tag", "target", "body", "option"),
    [
        ("spark", SUBMIT, spark("job.py", options="--queue etl"), "--queue"),
        ("spark", SUBMIT, spark("job.py", mode="cluster"), "mode"),
        ("spark", EMR, spark("job.py", options="--conf spark.yarn.tags=a"), "spark.yarn.tags"),
        ("spark", EMR, spark("job.py", options="--proxy-user bob"), "--proxy-user"),
        ("spark", LIVY, spark("job.py", options="--keytab k"), "--keytab"),
        ("spark", LIVY, spark("job.py", options="--supervise"), "--supervise"),
        ("spark", LIVY, spark("job.py", options="--files s3a://b/x#y"), "#y"),
        (
            "hive",
            SQL,
            hive(head="<launcher><env>A=1</env></launcher>"),
            "oozie.launcher.env",
        ),
        ("hive2", SQL, hive2("select 1", tail="<argument>--force=true</argument>"), "--force"),
        (
            "shell",
            {"operator": BASH, "bash_command": "{{ action.exec | shell }}"},
            apps.shell("echo", "lost"),
            "arguments",
        ),
    ],
)
def test_an_option_is_refused_until_it_is_ignored(tmp_path, tag, target, body, option):
    [(file, line, message)] = errors(tmp_path, body, {tag: target})
    assert (file, line) == ("workflow.xml", 3)
    assert f"cannot honour `{option}`" in message
    assert errors(tmp_path, body, {tag: {**target, "ignore": [option]}}) == []


@pytest.mark.parametrize(
    ("number", "body"),
    [(0, hive()), (0, spark("job.py")), (1, spark("job.py")), (2, apps.shell("x"))],
)
def test_the_guides_settings_are_accepted(tmp_path, number, body):
    apps.application(tmp_path / "app", apps.workflow(apps.action("a", body)), FILES)
    text = block("guides/replacing.md", "yaml", number)
    apps.write(tmp_path, {"airflow-oozie.yaml": text, "finance/README": ""})
    assert diagnostics(tmp_path, "--no-spark-sql") == []


def test_work_cannot_be_ignored(tmp_path):
    body = hive(head=delete("hcat://metastore:9083/db/t/day=1"))
    files = {"job.hql": "select 1;\n\ndfs -rm /a;\nselect '${typo}';"}
    found = errors(tmp_path, body, {"hive": {**SQL, "ignore": ["*"]}}, files)
    assert [where[:2] for where in found] == [("job.hql", 3), ("job.hql", 4), ("workflow.xml", 3)]


def test_a_value_that_only_a_run_knows_is_no_fault(tmp_path):
    files = {"job.hql": "select '${id}';"}
    assert errors(tmp_path, hive("job.hql", "id=${wf:id()}"), {"hive": SQL}, files) == []
    assert errors(tmp_path, spark("job.py", options="${wf:id()}"), {"spark": SUBMIT}) == []


def test_a_query_and_a_job_xml_file_are_checked(tmp_path):
    [(_, line, _)] = errors(tmp_path, hive2("\nselect 1;\n!ls"), {"hive2": SQL})
    assert line == 5
    files = {**FILES, "site.xml": apps.configuration({"mapreduce.job.queuename": "etl"})}
    body = spark("job.py", head="<job-xml>site.xml</job-xml>")
    [(_, _, message)] = errors(tmp_path, body, {"spark": SUBMIT}, files)
    assert "mapreduce.job.queuename" in message


@pytest.mark.parametrize(
    ("replace", "message"),
    [
        ({"hiv": SQL}, "not a type of action"),
        ({"hiv": "keep"}, "not a type of action"),
        ({"sub-workflow": {"operator": BASH}}, "not a type of action"),
        ({"hive": {"target": "trino"}}, "one of spark-submit, livy, emr-serverless, sql"),
        ({"hive": ["sql"]}, "expected `name: value`"),
        ({"pig": SQL}, "only hive and hive2"),
        ({"hive": {"target": "sql"}}, "`hive.conn_id`"),
        ({"hive": {**SQL, "staging": "x"}}, "`hive.staging`"),
        ({"spark": {**EMR, "staging": "gs://b"}}, "`spark.staging`"),
        ({"spark": {**LIVY, "conf": {"fs.s3a.secret.key": "Planted-77"}}}, "holds a secret"),
        ({"hive": {"operator": "no.Such"}}, "cannot be imported"),
        ({"hive": {"operator": BASH, "retries": 3}}, "`retries` cannot be an argument"),
        ({"hive": {"operator": BASH, "env": {"A": "{{ action.jar }}"}}}, "`action.jar` is not"),
        ({"hive": {"operator": BASH, "cwd": "{{ ds }}"}}, "`ds` is not one of"),
        ({"hive": {"operator": BASH, "cwd": "{{ folder"}}, "in a template for `hive`"),
        ({"hive": {"operator": BASH, "cwd": "{{ folder | nope }}"}}, "nope"),
    ],
)
def test_faulty_settings(tmp_path, replace, message):
    found = errors(tmp_path, hive(), replace)
    assert {where[:2] for where in found} <= {("airflow-oozie.yaml", 2), ("airflow-oozie.yaml", 3)}
    assert message in str(found)
    assert "Planted" not in str(found)
