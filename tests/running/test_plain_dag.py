"""Our operators in a DAG that has no `Workflow`, under a real scheduler."""

import pytest

from tests.harness import apps
from tests.harness.airflow import eventually

pytestmark = pytest.mark.slow

# The script counts its runs, fails as often as it is told to, and prints properties.
STEP = """#!/bin/sh
echo "$2" >> "$1"
[ "$(wc -l < "$1")" -gt "$3" ] || exit 1
echo "said=$2"
echo "db_password=s3cret-Plain-77"
"""
DAG_FILE = """
from pathlib import Path

from airflow.sdk import DAG, task

from airflow_oozie.elements import Job
from airflow_oozie.operators import ShellOperator

job = Job(properties={"user.name": "tester", "notes": NOTES})


def step(name, said, failures=0, **arguments):
    return ShellOperator(
        task_id=name,
        exec="step.sh",
        files=["step.sh"],
        arguments=["${notes}/" + name, "${said}", str(failures)],
        capture_output=True,
        name_node="hdfs://namenode:8020",
        resource_manager="rm:8032",
        properties={"said": said},
        **arguments,
    )


shared = {"job": job, "folder": Path(__file__).parent, "retries": 1, "retry_delay": 1}
with DAG("unwired", default_args=shared):
    first = step("first", "{{ dag_run.conf['word'] }}", failures=1)
    second = step("second", "{{ ti.xcom_pull('first')['said'] }} again", failures=2, retries=0)
    first >> second >> step("handler", "handled", trigger_rule="one_failed")
    second >> task(lambda: None, task_id="after")()
"""


@pytest.mark.each_airflow
def test_actions_retry_pass_values_fail_and_run_again_as_any_task_does(airflow, tmp_path):
    source = DAG_FILE.replace("NOTES", repr(str(tmp_path)))
    apps.write(airflow.dags / "unwired", {"step.sh": STEP, "unwired.py": source})
    airflow.wait_for_dag("unwired")

    def run_once(word):
        body = {"dag_run_id": "one", "logical_date": None, "conf": {"word": word, "notes": "/x"}}
        airflow.api.send("POST", "/dags/unwired/dagRuns", body)
        return airflow.wait_for_run("unwired", "one")

    def noted(name):
        return (tmp_path / name).read_text().splitlines()

    assert run_once("hello") == "failed"
    assert airflow.states("unwired", "one") == {
        "first": "success",
        "second": "failed",
        "handler": "success",
        "after": "upstream_failed",
    }
    assert (noted("first"), noted("second")) == (["hello"] * 2, ["hello again"])
    assert airflow.xcom("unwired", "one", "first", "return_value") == {"said": "hello"}
    assert "`second` failed. " in airflow.log("unwired", "one", "second")
    assert "s3cret-Plain-77" not in airflow.stored_text()

    # A run that is made again under the same id must not believe the deleted one's records.
    airflow.api.send("DELETE", "/dags/unwired/dagRuns/one", None)
    assert run_once("anew") == "failed"
    assert (noted("first")[2:], noted("second")[1:]) == (["anew"], ["anew again"])

    body = {"dag_run_id": "one", "task_ids": ["second", "after"], "only_failed": False}
    airflow.api.send("POST", "/dags/unwired/clearTaskInstances", {**body, "dry_run": False})
    eventually(lambda: airflow.states("unwired", "one")["after"] == "success", "the rerun")
    assert (len(noted("first")), len(noted("second"))) == (3, 3)
