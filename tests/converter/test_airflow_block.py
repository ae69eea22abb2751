from datetime import timedelta

import pytest

from airflow_oozie.loader.live import load_folder
from tests.coordinator import support as coordinators
from tests.harness import apps
from tests.harness.command import call, diagnostics
from tests.harness.dags import anatomy, assert_clean_under_ruff, generated_dag

SETTINGS = """
airflow:
  tags: [hadoop]
  pool: cluster
  actions: {shell: {queue: edge, pool: edge}}
  on_failure:
    notifier: airflow.providers.smtp.notifications.smtp.SmtpNotifier
    to: oncall@example.org
folders:
  app:
    airflow: {owner: sales, tags: sales, access_control: {Sales: [can_read]}, priority_weight: 5}
jobs:
  - file: app/job.properties
    airflow:
      nodes: {call: {execution_timeout: 2h}, call.a: {pool: small}}
"""


@pytest.fixture
def dags(tmp_path):
    workflow = apps.workflow(
        apps.action("a", apps.shell("true"), ok="b"),
        apps.action("b", ok="call"),
        apps.action("call", apps.sub_workflow("${appDir}/child")),
    )
    child = {"child/workflow.xml": apps.workflow(apps.action("a"))}
    waiting = coordinators.coordinator(datasets=coordinators.dataset(), inputs=coordinators.event())
    coordinators.application(tmp_path / "dags/app", waiting, workflow, child)
    return apps.write(tmp_path / "dags", {"airflow-oozie.yaml": SETTINGS})


def test_actions_get_the_most_specific_value_and_bookkeeping_gets_none(dags):
    dag = load_folder(dags)["app"]
    given = {
        task.task_id: (task.pool, task.queue, task.priority_weight, task.execution_timeout)
        for task in dag.tasks
        if task.pool != "default_pool" or task.queue != "default" or task.priority_weight != 1
    }
    assert given == {
        "a": ("edge", "edge", 5, None),
        "b": ("cluster", "default", 5, None),
        "call.a": ("small", "default", 5, timedelta(hours=2)),
    }
    assert (dag.owner, dag.tags) == ("sales", {"hadoop", "sales", "oozie", "coordinator"})
    assert dag.access_control == {"Sales": {"DAGs": {"can_read"}}}


def test_a_converted_file_takes_the_block_along_and_heeds_the_settings_where_it_lies(
    dags, tmp_path
):
    out = tmp_path / "out"
    call("convert", dags, "-o", out)
    assert_clean_under_ruff(out)
    assert anatomy(generated_dag(out / "app.py")) == anatomy(load_folder(dags)["app"])
    apps.write(out, {"airflow-oozie.yaml": "airflow: {pool: cluster}"})
    call("convert", dags, "-o", out)
    apps.write(out, {"airflow-oozie.yaml": "airflow: {pool: bigger, owner: other}"})
    dag = generated_dag(out / "app.py")
    assert (dag.task_dict["b"].pool, dag.owner) == ("bigger", "sales")


@pytest.mark.parametrize(
    ("old", "new", "line", "said"),
    [
        ("pool: cluster", "pol: cluster", 4, "`pool`"),
        ("2h", "soon", 15, "90s, 30m"),
        ("shell:", "shel:", 5, "no such type"),
        ("call.a:", "call.b:", 15, "no action"),
        ("can_read", "read", 11, "permission"),
        ("SmtpNotifier", "Smtp", 1, "cannot be imported"),
        ("to: oncall", "too: oncall", 1, "takes no `too`"),
        ("to: oncall@example.org", "to: a\n    token: Planted", 6, "holds a secret"),
    ],
)
def test_a_fault_is_found_before_anything_runs(dags, old, new, line, said):
    apps.write(dags, {"airflow-oozie.yaml": SETTINGS.replace(old, new)})
    [found, *_] = [found for found in diagnostics(dags) if found["severity"] == "error"]
    assert (found["line"], said in found["message"] + found["fix"]) == (line, True), found
    assert "Planted" not in str(found)


def test_the_trigger_form_offers_the_defaults_of_parameters(tmp_path):
    head = apps.configuration({"region": "east", "dbPassword": "Planted", "day": "1"}, "parameters")
    apps.application(tmp_path / "app", apps.workflow(apps.action("a"), head=head), day="2")
    params = load_folder(tmp_path)["app"].params.dump()
    assert [params.get(name) for name in ("region", "dbPassword", "day")] == ["east", None, "2"]


def test_every_task_outlives_a_lost_try(dags):
    """A cluster policy can have Airflow launch even those that do no work."""
    retries = {task.task_id: task.retries for task in load_folder(dags)["app"].tasks}
    assert retries.keys() >= {"start", "release", "admit", "notify_failure.over"}
    assert {name for name, count in retries.items() if count < 10} == {"notify_failure"}
