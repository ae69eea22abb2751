"""A run keeps what it began with, and a clear reads today's files."""

import httpx
import pytest

from tests.coordinator.support import DATA, dataset, event
from tests.harness import apps
from tests.harness.airflow import eventually
from tests.harness.production import run_path
from tests.production.support import WITNESS, Application, scheduled, together

pytestmark = pytest.mark.slow


@together
def test_moving_the_start_leaves_each_day_one_run(airflow):
    app = Application(airflow, "moved")
    controls = {"concurrency": 1, "throttle": 1}
    app.deploy(app.chain("a", argument="${day}"), app.daily(3, hour=2, controls=controls))
    for day in (1, 2):
        app.wait_for_state(scheduled(day, 2), "wait_for_in", "deferred")
    app.replace("coordinator.xml", "T02:00Z", "T03:00Z")
    app.publish(1, 2, 3)
    eventually(lambda: app.status() == "SUCCEEDED", "the catch-up", pause=3)
    assert sorted(app.journal) == ["a 01", "a 02", "a 03"]
    actions = airflow.oozie("GET", f"v2/job/{app.job_id()}").json()["actions"]
    assert [(a["actionNumber"], a["nominalTime"][5:22]) for a in actions] == [
        (1, "01 Mar 2024 02:00"),
        (2, "02 Mar 2024 02:00"),
        (3, "03 Mar 2024 03:00"),
    ]


@together
def test_the_workflow_gets_the_path_that_was_waited_for(airflow):
    app = Application(airflow, "repathed")
    app.deploy(app.chain("a", argument="${input}"), app.daily(1))
    run = app.name, scheduled(1)
    app.wait_for_state(run[1], "wait_for_in", "deferred")
    app.replace("coordinator.xml", "/data/repathed/", "/data/elsewhere/")
    app.publish(1)
    assert airflow.wait_for_run(*run) == "success"
    assert app.journal == [f"a {DATA}/repathed/20240301"]

    # Nothing has waited for today's path, so it may not be used until the sensor is cleared too.
    airflow.clear(*run, ["admit"])
    assert airflow.wait_for_run(*run) == "failed"
    app.publish(1, folder="elsewhere")
    airflow.clear(*run, ["wait_for_in"])
    assert airflow.wait_for_run(*run) == "success"
    assert app.journal[1:] == [f"a {DATA}/elsewhere/20240301"]


@together
def test_a_run_does_not_start_without_an_input_that_an_edit_removed(airflow):
    app = Application(airflow, "unfed")
    parts = {"datasets": dataset("unfed") + dataset("late"), "values": {}}
    inputs = event("in", "unfed")
    app.deploy(app.chain("a"), app.daily(1, inputs=inputs + event("more", "late"), **parts))
    app.publish(1)
    app.wait_for_state(scheduled(1), "wait_for_more", "deferred")
    app.edit("coordinator.xml", app.daily(1, inputs=inputs, **parts))
    assert airflow.wait_for_run(app.name, scheduled(1)) == "failed"
    assert "edited after this run began" in airflow.page(app.name, scheduled(1))
    assert app.journal == []


@together
def test_a_finished_node_that_is_renamed_does_not_run_again(airflow):
    app = Application(airflow, "renamed")
    app.set("b.gate")
    run = app.deploy(app.chain("a", "b", "c", argument="old")).trigger()
    app.reaches("b")
    app.edit("workflow.xml", app.chain("first", "b", "c", argument="new"))
    eventually(lambda: airflow.states(*run).get("first") in ("skipped", "success"), "the new task")
    app.set("b.gate", False)
    assert airflow.wait_for_run(*run) == "success"
    assert app.journal == ["a old", "b old", "c old"]
    assert app.status(run[1]) == "SUCCEEDED"


@together
def test_a_node_that_is_inserted_reaches_later_runs_only(airflow):
    app = Application(airflow, "inserted")
    app.set("a.gate")
    run = app.deploy(app.chain("a", "b", argument="${value}"), value="old").trigger()
    app.reaches("a")
    app.write("job.properties", apps.properties("inserted", value="new"))
    app.write("workflow.xml", app.chain("a", "added", "b", argument="${value}"))
    eventually(lambda: "added" in airflow.states(*run), "the new task")
    app.set("a.gate", False)
    assert airflow.wait_for_run(*run) == "success"
    assert app.journal == ["a old", "b old"]
    assert airflow.wait_for_run(*app.trigger()) == "success"
    assert app.journal[2:] == ["a new", "added new", "b new"]


@together
def test_a_run_that_loses_a_node_fails_and_says_why(airflow):
    app = Application(airflow, "cut")
    app.set("a.gate")
    run = app.deploy(app.chain("a", "b", "c", error="end")).trigger()
    app.reaches("a")
    app.edit("workflow.xml", app.chain("a", "c", error="end"))
    eventually(lambda: airflow.states(*run)["b"] == "removed", "the task to go")
    app.set("a.gate", False)
    assert airflow.wait_for_run(*run) == "failed"
    assert (app.status(run[1]), app.journal) == ("FAILED", ["a"])
    assert "The edit removed `b`" in airflow.page(*run)
    airflow.clear(*run, ["c"])
    assert airflow.wait_for_run(*run) == "success"
    assert app.journal == ["a", "c"]


@together
def test_an_earlier_runs_page_shows_what_ran_then(airflow):
    app = Application(airflow, "remembered")
    app.set("load.fails")
    run = app.deploy(app.chain("load", argument="was-here")).trigger()
    assert airflow.wait_for_run(*run) == "failed"
    before = airflow.page(*run)
    assert "load failed, and the job reached the kill node fail" in before
    assert "was-here" in before
    app.edit("workflow.xml", app.chain("import", argument="is-here"))
    # What comes before <main> tells when the page was made.
    assert airflow.page(*run).split("<main")[1] == before.split("<main")[1]


@pytest.mark.each_airflow
@together
def test_a_clear_reads_mended_properties_and_keeps_real_overrides(airflow):
    app = Application(airflow, "mended")
    app.set("a.fails")
    app.deploy(app.chain("a", argument="${table}/${zone}"), table="wrong", zone="east")
    params = airflow.api.get("/dags/mended/details")["params"]
    run = app.trigger({name: param["value"] for name, param in params.items()} | {"zone": "west"})
    assert airflow.wait_for_run(*run) == "failed"
    mended = apps.properties("mended", table="right", zone="north", **{"user.name": "other"})
    app.edit("job.properties", mended)
    app.set("a.fails", False)
    airflow.resume(*run)
    assert airflow.wait_for_run(*run) == "success"
    assert app.journal == ["a right/west"]


@together
def test_a_coordinators_cleared_workflow_has_mended_properties_and_its_instances(airflow):
    app = Application(airflow, "requeued")
    app.set("a.fails")
    app.publish(1)
    values = {"given": "${table} ${coord:dataIn('in')}"}
    app.deploy(app.chain("a", argument="${given}"), app.daily(1, values=values), table="wrong")
    run = app.name, scheduled(1)
    eventually(app.runs, "a run")
    assert airflow.wait_for_run(*run) == "failed"
    app.replace("job.properties", "wrong", "right")
    app.replace("coordinator.xml", "/data/requeued/", "/data/absent/")
    app.set("a.fails", False)
    airflow.resume(*run)
    assert airflow.wait_for_run(*run) == "success"
    assert app.journal == [f"a right {DATA}/requeued/20240301"]


@together
def test_an_edited_xcom_has_no_say(airflow):
    app = Application(airflow, "altered")
    app.set("a.gate")
    run = app.deploy(app.chain("a", "b", argument="honest")).trigger()
    app.reaches("a")
    forged = {"key": "oozie_submission", "value": {"actual": {"prog": "forged"}}}
    airflow.api.send("POST", f"{run_path(*run)}/taskInstances/start/xcomEntries", forged)
    app.set("a.gate", False)
    app.set("b.gate")
    app.reaches("b")
    outcome = airflow.xcom(*run, "a") | {"status": "ERROR", "transition": "fail"}
    path = f"{run_path(*run)}/taskInstances/a/xcomEntries/oozie_outcome"
    airflow.api.send("PATCH", path, {"value": outcome})
    app.set("b.gate", False)
    assert (airflow.wait_for_run(*run), app.journal) == ("success", ["a honest", "b honest"])


@together
def test_a_value_that_is_asked_for_is_text(airflow):
    apps.write(
        airflow.dags, {"asks/workflow.xml": apps.workflow(apps.action("a", apps.mkdir("${id}")))}
    )
    airflow.wait_for_dag("asks__workflow")
    # The form sends what is typed as a number if the schema allows one.
    params = airflow.api.get("/dags/asks__workflow/details")["params"]
    assert params["id"]["schema"]["type"] == "string"
    for number in (1.10, 12345678901234567890123):
        with pytest.raises(httpx.HTTPStatusError):
            airflow.api.trigger("asks__workflow", {"id": number, "nameNode": apps.NAME_NODE})


@together
def test_a_cleared_sub_workflow_is_called_with_mended_properties(airflow):
    app = Application(airflow, "called")
    app.set("inner.fails")
    call = apps.action("a", apps.sub_workflow("${wf:appPath()}/child", given="${table}"))
    child = {
        "child/workflow.xml": app.chain("inner", argument="${given}"),
        "child/witness.sh": WITNESS,
    }
    run = app.deploy(apps.workflow(call), files=child, table="wrong").trigger()
    assert airflow.wait_for_run(*run) == "failed"
    app.replace("job.properties", "wrong", "right")
    app.set("inner.fails", False)
    airflow.resume(*run)
    assert airflow.wait_for_run(*run) == "success"
    assert app.journal == ["inner right"]


@together
def test_queued_and_cleared_runs_keep_their_day_when_the_datasets_move_too(airflow):
    app = Application(airflow, "shifted")
    app.publish(1, 2)
    datasets = dataset("shifted", initial="2024-02-01T02:00Z")
    app.set("a.gate")
    app.deploy(app.chain("a", argument="${input}"), app.daily(2, hour=2, datasets=datasets))
    app.reaches("a")
    airflow.api.send("PATCH", "/dags/shifted", {"is_paused": True})
    body = {"logical_date": "2024-03-02T02:30:00Z", "dag_run_id": "queued"}
    airflow.api.send("POST", "/dags/shifted/dagRuns", body)
    app.replace("coordinator.xml", "T02:00Z", "T03:00Z")
    app.set("a.gate", False)
    airflow.api.send("PATCH", "/dags/shifted", {"is_paused": False})
    eventually(lambda: app.status() == "SUCCEEDED", "all three runs", pause=3)
    airflow.oozie(
        "PUT", f"v2/job/{app.job_id()}?action=coord-rerun&type=date&scope=2024-03-01T02:00Z"
    )
    assert airflow.wait_for_run("shifted", scheduled(1, 2)) == "success"
    assert sorted(line[-4:] for line in app.journal) == ["0301", "0301", "0302", "0302"]


@together
def test_a_clear_counts_after_an_edit_has_lowered_retry_max(airflow):
    app = Application(airflow, "lowered")
    retried = apps.workflow(app.action("a", attributes='retry-max="1"'))
    app.deploy(retried, app.daily(1)).wait_for_state(scheduled(1), "wait_for_in", "deferred")
    app.edit("workflow.xml", app.chain("a"))
    app.publish(1)
    assert airflow.wait_for_run("lowered", scheduled(1)) == "success"
    airflow.clear("lowered", scheduled(1), ["a"])
    assert airflow.wait_for_run("lowered", scheduled(1)) == "success"
    assert app.journal == ["a", "a"]


@together
def test_a_workflows_runs_still_open_once_the_job_is_a_coordinator(airflow):
    app = Application(airflow, "promoted")
    run = app.deploy(app.chain("a")).trigger()
    assert airflow.wait_for_run(*run) == "success"
    app.write(
        "coordinator.xml",
        app.daily(1, start="2999-01-01T00:00Z", end="2999-02-01T00:00Z", app_path="/apps/promoted"),
    )
    app.replace("job.properties", "oozie.wf.application", "oozie.coord.application")
    assert (app.status(run[1]), app.status()) == ("SUCCEEDED", "RUNNING")
    assert "SUCCEEDED" in airflow.oozie("GET", "view/dag?dag_id=promoted").text
