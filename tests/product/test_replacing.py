"""The guide's replacements, as it prints them, and what a template can read."""

import json
import re
import textwrap

import boto3
import pytest

from airflow_oozie.loader.live import load_folder
from tests.coordinator import support as coordinators
from tests.harness import apps
from tests.harness.command import call, connecting, diagnostics, spawn
from tests.harness.dags import anatomy, assert_clean_under_ruff, generated_dag
from tests.product.test_docs import block
from tests.servers.hadoop import hiveserver2
from tests.servers.object_stores import s3

GUIDE = "guides/replacing.md"
DAY = {"day": "${coord:formatTime(coord:nominalTime(), 'yyyy-MM-dd')}"}
BASH = "airflow.providers.standard.operators.bash.BashOperator"
COUNT = apps.shell("count.sh", "${day}", more="<capture-output/>")
COUNTED = apps.mkdir("${wf:actionData('count')['rows']}")


def run(path, sandbox, env=None):
    options = ["--sandbox", sandbox, "--nominal-time", "2024-03-02T00:00Z", "--json"]
    done = spawn("run", path, *options, *connecting(env or {}), env=env)
    [result] = done.json["runs"]
    return result, done.stdout + done.stderr


def replacing(folder, workflow, replace, **values):
    definition = coordinators.coordinator(values=DAY, controls={"execution": "LAST_ONLY"})
    coordinators.application(folder / "sales", definition, workflow, **values)
    jobs = [{"file": "sales/job.properties", "replace": replace}]
    return apps.write(folder, {"airflow-oozie.yaml": json.dumps({"jobs": jobs})})


@pytest.mark.slow
def test_the_guides_three_replacements_in_a_converted_file(tmp_path):
    chain = [
        apps.action("count", ok="load"),
        apps.action("load", ok="model"),
        apps.action("model", ok="after"),
        apps.action("after", COUNTED),
    ]
    apps.write(tmp_path, {"landing/2024-03-02.csv": "a\nb\n"})
    values = {"landing": tmp_path / "landing", "table": "sales"}
    source = replacing(tmp_path / "apps", apps.workflow(*chain, start="count"), {}, **values)
    call("convert", source, "-o", tmp_path / "dags")
    text = (file := tmp_path / "dags/sales.py").read_text()
    text = re.sub(
        r"(?s)(Workflow\(.*?\)),\n\):\n.*?(?=    FsOperator\(\s+task_id=\"after)",
        r"\1 as workflow,\n):\n",
        text,
    )
    examples = "".join(textwrap.indent(block(GUIDE, "python", n), "    ") for n in range(3))
    with hiveserver2(tmp_path) as port, s3("jobs") as aws:
        login = {"aws_access_key_id": "id", "aws_secret_access_key": "key"}
        emr = boto3.client("emr-serverless", **login, **json.loads(aws.connection)["extra"])
        application = emr.create_application(name="x", releaseLabel="emr-7.0.0", type="SPARK")
        examples = examples.replace("00f1abcdef123456", application["applicationId"])
        file.write_text(text.replace("\n):\n", f"\n):\n{examples}"))
        table = "CREATE TABLE sales (id INT) PARTITIONED BY (day STRING)"
        env = {
            "AIRFLOW_CONN_WAREHOUSE": f"hiveserver2://etl@127.0.0.1:{port}/default",
            "AIRFLOW_CONN_AWS_DEFAULT": aws.connection,
        }
        from pyhive import hive

        cursor = hive.connect("127.0.0.1", port, username="etl").cursor()
        cursor.execute(table)
        result, output = run(file, tmp_path / "sandbox", env)
        assert result["status"] == "SUCCEEDED", output[-5000:]
        cursor.execute("SHOW PARTITIONS sales")
        assert cursor.fetchall() == [("day=2024-03-02",)]
        ids = {"applicationId": application["applicationId"]}
        [job] = emr.list_job_runs(**ids)["jobRuns"]
        submitted = emr.get_job_run(**ids, jobRunId=job["id"])["jobRun"]["jobDriver"]["sparkSubmit"]
    assert submitted["entryPointArguments"] == ["2024-03-02", "2"]
    assert (tmp_path / "sandbox/data/2").is_dir()


@pytest.mark.slow
@pytest.mark.each_airflow
def test_the_guides_replacement_in_a_dropped_in_job(tmp_path):
    workflow = apps.workflow(
        apps.action("count", COUNT, ok="b"), apps.action("b", COUNTED), start="count"
    )
    dags = replacing(tmp_path / "dags", workflow, {}, landing=tmp_path)
    apps.write(
        tmp_path, {"2024-03-02.csv": "a\n", "dags/airflow-oozie.yaml": block(GUIDE, "yaml", -1)}
    )
    result, output = run(dags / "sales", tmp_path / "sandbox")
    assert (result["status"], (tmp_path / "sandbox/data/1").is_dir()) == ("SUCCEEDED", True), output


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("echo {{ oozie.dai }}", "dai"),
        ("echo {{ dai }}", "dai"),
        ("echo ${day}", "is not EL"),
        ("echo {{ oozie.pinPwd }}", "too short"),
    ],
)
def test_a_name_that_cannot_be_read_fails_the_job(tmp_path, command, cause):
    first = (
        "echo {{ params.day }} {{ params.appDir }} {{ oozie.dbPwd }} | tee " + f"{tmp_path}/seen"
    )
    replace = {
        "a": {"operator": BASH, "bash_command": first},
        "unused": {"operator": BASH, "bash_command": "{{ oozie.absent }}"},
        "b": {"operator": BASH, "bash_command": command},
    }
    nodes = [
        apps.action("a", ok="b", error="unused"),
        apps.action("b", error="end"),
        apps.action("unused"),
    ]
    dags = replacing(
        tmp_path / "dags", apps.workflow(*nodes), replace, dbPwd="Planted-1", pinPwd="7x"
    )
    result, output = run(dags / "sales", tmp_path / "sandbox")
    assert (tmp_path / "seen").read_text() == f"2024-03-02 {apps.NAME_NODE}/apps/sales Planted-1\n"
    assert [(a["name"], a["status"]) for a in result["actions"]] == [("a", "OK"), ("b", "FAILED")]
    assert (cause in result["actions"][1]["error_message"], "Planted" in output) == (True, False)


def test_an_unknown_action_in_a_sub_workflow_is_replaced_live_and_converted(tmp_path):
    child = apps.workflow(apps.action("a", '<impala xmlns="uri:acme:1"><x>${absent}</x></impala>'))
    parent = apps.workflow(apps.action("a", apps.sub_workflow("${appDir}/child")))
    replace = {"a.a": {"operator": BASH, "bash_command": "007", "retries": 2, "append_env": True}}
    dags = apps.write(
        replacing(tmp_path / "dags", parent, replace), {"sales/child/workflow.xml": child}
    )
    live = load_folder(dags)["sales"]
    task = live.task_dict["a.a"]
    assert (task.bash_command, task.retries, task.append_env) == ("007", 2, True)
    assert call("convert", dags, "-o", tmp_path / "out").status == 0
    assert anatomy(generated_dag(tmp_path / "out/sales.py")) == anatomy(live)
    assert_clean_under_ruff(tmp_path / "out")


@pytest.mark.parametrize(
    ("replace", "cause"),
    [
        ({"b": {"operator": BASH}}, "no action whose task is `b`"),
        ({"end": {"operator": BASH}}, "no action whose task is `end`"),
        ({"a": {"operator": "absent.Operator"}}, "cannot be imported"),
        ({"a": {"operator": "os.system"}}, "not an Airflow operator"),
        ({"a": {"bash_command": "x"}}, "needs `operator`"),
        ({"a": {"operator": BASH, "env": {"PGPASSWORD": "Planted-1"}}}, "holds a secret"),
    ],
)
def test_a_faulty_replacement_is_refused(tmp_path, replace, cause):
    found = diagnostics(replacing(tmp_path, apps.workflow(apps.action("a")), replace))
    assert {cause in d["message"] for d in found if d["severity"] == "error"} == {True}


def test_an_operator_that_refuses_its_arguments_breaks_only_its_own_job(tmp_path):
    replacing(tmp_path, apps.workflow(apps.action("a")), {"a": {"operator": BASH, "comand": "x"}})
    apps.application(tmp_path / "other", apps.workflow(apps.action("a")))
    assert sorted(load_folder(tmp_path)) == ["other", "sales--broken"]
