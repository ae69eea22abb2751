"""An action outside a `Workflow` runs once for each time that Airflow means it to."""

import pytest
from airflow.sdk import DAG

from airflow_oozie.elements import Job, Mkdir
from airflow_oozie.operators import (
    EndOperator,
    FsOperator,
    ShellOperator,
    SubWorkflowOperator,
    Workflow,
)
from airflow_oozie.operators.workflow import workflow_of
from airflow_oozie.state.ledger import RUNS, run_prefix
from tests.harness import apps
from tests.state.rehearsal import Rehearsal

JOB = Job(properties={"user.name": "tester"})
CLUSTER = {"name_node": apps.NAME_NODE, "resource_manager": "rm:8032", "job": JOB}


@pytest.fixture
def witness(tmp_path):
    return tmp_path / "witness"


def started(stage, make):
    with DAG("plain") as dag:
        make()
    dag.fileloc = str(stage.dags_folder / "plain.py")
    stage.dags["plain"] = dag
    if workflow := workflow_of(dag):
        stage.database.deploy("plain", workflow.record())
        return stage.trigger("plain")
    stage.database.prepare()
    row = stage.database.create_run("plain", "one", task_ids=dag.task_ids, state="running")
    return Rehearsal(stage, row.key)


def noting(witness, then="true"):
    arguments = ["-c", f"echo ran >> {witness}; {then}"]
    return ShellOperator(task_id="a", exec="sh", arguments=arguments, retries=2, **CLUSTER)


def test_a_task_that_is_launched_again_repeats_no_success(stage, witness):
    run = started(stage, lambda: noting(witness))
    assert [run.launch("a"), run.launch("a")] == ["success"] * 2
    assert witness.read_text() == "ran\n"


def test_an_action_whose_end_is_unknown_is_not_retried(stage, witness):
    run = started(stage, lambda: noting(witness, then="kill -9 $$"))
    assert [run.launch("a"), run.launch("a")] == ["failed"] * 2
    assert "JA017" in run.errors["a"]
    assert witness.read_text() == "ran\n"


def test_an_action_runs_beside_a_workflow_of_the_same_dag(stage, witness):
    def make():
        with Workflow():
            EndOperator(task_id="end")
        noting(witness)

    run = started(stage, make).run()
    assert (run.status, run.states["a"], witness.read_text()) == ("SUCCEEDED", "success", "ran\n")


def test_airflows_retry_resumes_a_sub_workflow_at_its_failed_node(stage, witness):
    move = '<fs><move source="hdfs://namenode:8020/in" target="/out"/></fs>'
    first = apps.shell("sh", "-c", f"echo ran >> {witness}")
    child = apps.workflow(apps.action("a", first, ok="b"), apps.action("b", move))
    apps.write(stage.sandbox, {"apps/child/workflow.xml": child})
    arguments = {"app_path": f"{apps.NAME_NODE}/apps/child", "job": JOB, "retries": 1}
    given = {"nameNode": apps.NAME_NODE}
    run = started(stage, lambda: SubWorkflowOperator(task_id="a", configuration=given, **arguments))
    assert run.launch("a") == "up_for_retry"
    (stage.sandbox / "in").touch()
    assert (run.launch("a"), witness.read_text()) == ("success", "ran\n")
    assert (stage.sandbox / "out").exists()


def test_the_records_go_with_the_run(stage, witness):
    run = started(stage, lambda: noting(witness))
    run.launch("a")
    assert stage.database.read_below([run_prefix(RUNS, run.key)])
    stage.database.delete_run(run.row)
    stage.keep_house()
    assert not stage.database.read_below([run_prefix(RUNS, run.key)])


def test_an_expression_about_another_node_fails_the_task(stage):
    command = Mkdir("hdfs://namenode:8020/data/${wf:actionData('b')['day']}")
    run = started(stage, lambda: FsOperator(task_id="a", commands=[command], job=JOB))
    assert run.launch("a") == "up_for_retry"
    assert "only a `Workflow` knows" in run.errors["a"]
    assert not (stage.sandbox / "data").exists()


def test_a_template_cannot_choose_the_program(stage):
    properties = {"program": "{{ dag_run.conf['program'] }}"}
    run = started(
        stage,
        lambda: ShellOperator(task_id="a", exec="${program}", properties=properties, **CLUSTER),
    )
    run.dag.task_dict["a"].render_template_fields({"dag_run": {"conf": {"program": "true"}}})
    assert run.launch("a") == "up_for_retry"
    assert "OVERRIDE_REFUSED" in run.errors["a"]


def test_the_settings_rewrite_its_paths(stage):
    apps.write(stage.dags_folder, {"airflow-oozie.yaml": "rewrite: {/data: /shadow}\n"})
    command = Mkdir("hdfs://namenode:8020/data/day")
    run = started(stage, lambda: FsOperator(task_id="a", commands=[command], job=JOB))
    assert run.launch("a") == "success"
    assert not (stage.sandbox / "data").exists()
    assert (stage.sandbox / "shadow/day").is_dir()
