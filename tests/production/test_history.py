"""Each nominal time runs once, whatever is backfilled, deleted or killed."""

import json
import time

import pytest

from tests.harness.airflow import eventually
from tests.harness.production import run_path
from tests.production.support import Application, scheduled, together

pytestmark = pytest.mark.slow

ONE_AT_A_TIME = {"concurrency": 1, "throttle": 1}


def backfill(app, day):
    moment = f"2024-03-{day:02}T00:00:00Z"
    body = {"dag_id": app.name, "from_date": moment, "to_date": moment}
    app.airflow.api.send("POST", "/backfills", body)
    [run] = eventually(lambda: [r for r in app.runs() if r["run_type"] == "backfill"], "a backfill")
    return app.name, run["dag_run_id"]


def is_idle(app):
    """Whether a parse leaves the DAG with nothing to run."""
    app.airflow.parse(app.name)
    time.sleep(3)
    is_due = app.airflow.api.get(f"/dags/{app.name}")["next_dagrun_run_after"]
    return not is_due and all(run["state"] in ("success", "failed") for run in app.runs())


@together
def test_a_backfill_ahead_of_a_catch_up_loses_and_repeats_no_day(airflow):
    app = Application(airflow, "overtaken")
    app.deploy(app.chain("a", argument="${day}"), app.daily(5, controls=ONE_AT_A_TIME))
    app.wait_for_state(scheduled(2), "wait_for_in", "deferred")
    app.publish(4)
    run = backfill(app, 4)
    assert airflow.wait_for_run(*run) == "success"
    airflow.parse(app.name)
    airflow.api.send("DELETE", run_path(*run))
    airflow.parse(app.name)
    app.publish(1, 2, 3, 5)
    eventually(lambda: app.status() == "SUCCEEDED", "the catch-up", pause=3)
    assert sorted(app.journal) == [f"a 0{day}" for day in range(1, 6)]


@together
def test_deleting_runs_repeats_none(airflow):
    app = Application(airflow, "tidied")
    app.publish(1, 2)
    app.deploy(app.chain("a", argument="${day}"), app.daily(2))
    eventually(lambda: app.status() == "SUCCEEDED", "both runs", pause=3)
    for day in (2, 1):
        airflow.api.send("DELETE", run_path(app.name, scheduled(day)))
        assert is_idle(app)
        assert len(app.runs()) == day - 1
    assert sorted(app.journal) == ["a 01", "a 02"]


@together
def test_a_killed_coordinator_stays_killed_through_a_rerun(airflow):
    app = Application(airflow, "killed")
    app.publish(1)
    app.deploy(app.chain("a", argument="${day}"), app.daily(6, controls=ONE_AT_A_TIME))
    app.wait_for_state(scheduled(3), "wait_for_in", "deferred")
    airflow.oozie("PUT", f"v2/job/{app.job_id()}?action=kill")
    airflow.oozie("PUT", f"v2/job/{app.job_id()}?action=resume")
    app.publish(2, 3, 4, 5, 6)
    app.set("a.gate")
    airflow.oozie("PUT", f"v2/job/{app.job_id(scheduled(1))}?action=rerun")
    app.wait_for_state(scheduled(1), "a", "running")
    airflow.parse(app.name)
    assert app.status() == "KILLED"
    app.set("a.gate", False)
    assert airflow.wait_for_run(app.name, scheduled(1)) == "success"
    assert (app.status(), len(app.runs()), app.journal) == ("KILLED", 3, ["a 01", "a 01"])
    # As after the kill, unpausing it would take up the schedule.
    dag = airflow.api.get("/dags/killed")
    assert (dag["is_paused"], dag["next_dagrun_logical_date"][:10]) == (True, "2024-03-04")


@together
def test_resume_now_stands_still_once_the_dag_is_unpaused(airflow):
    """Or else a scheduler that is down at the first nominal time would never make its run."""
    app = Application(airflow, "new")
    app.deploy(app.chain("a"), app.daily(1, start="2999-01-01T00:00Z", end="2999-02-01T00:00Z"))
    with airflow.editing("new"):
        airflow.configure("new", resume="now")
        airflow.parse("new")

    def resumed():
        airflow.parse("new")
        record = json.loads(airflow.api.get("/variables/oozie.coordinator.new")["value"])
        return record["history"].get("resumed")

    assert resumed() == resumed() is not None
    airflow.api.send("PATCH", "/dags/new", {"is_paused": True})
    assert resumed() is None


@together
def test_a_coordinator_at_its_pause_time_has_not_succeeded(airflow):
    app = Application(airflow, "paused")
    app.publish(1, 2)
    app.deploy(
        app.chain("a", argument="${day}"),
        app.daily(2, start="2999-01-01T00:00Z", end="2999-02-01T00:00Z"),
    )
    with airflow.editing("paused"):
        airflow.configure("paused", pause="2024-03-02T00:00Z")
        airflow.parse("paused")
    app.edit("coordinator.xml", app.daily(2))
    eventually(app.runs, "the first run")
    eventually(lambda: is_idle(app), "the pause")
    assert (app.status(), app.journal) == ("PAUSED", ["a 01"])


@together
def test_a_resumed_run_that_is_queued_does_not_keep_the_running_ones_at_their_gate(airflow):
    app = Application(airflow, "jammed")
    app.publish(2)
    app.set("a.fails")
    app.deploy(app.chain("a", argument="${day}"), app.daily(4, controls=ONE_AT_A_TIME))
    app.wait_for_state(scheduled(3), "wait_for_in", "deferred")
    assert airflow.run_state(app.name, scheduled(2)) == "failed"
    app.set("a.fails", False)
    airflow.resume(app.name, scheduled(2))
    app.publish(1, 3, 4)
    eventually(lambda: app.status() == "SUCCEEDED", "the catch-up", pause=3)
    assert sorted(app.journal) == [f"a 0{day}" for day in range(1, 5)]


@together
def test_a_rerun_is_not_kept_behind_the_runs_that_wait_for_its_output(airflow):
    app = Application(airflow, "chained")
    app.publish(1)
    app.set("a.fails")
    app.deploy(app.chain("a", argument="${day}"), app.daily(3, controls=ONE_AT_A_TIME))
    app.wait_for_state(scheduled(3), "wait_for_in", "deferred")
    app.set("a.fails", False)
    airflow.resume(app.name, scheduled(1))
    airflow.parse(app.name)
    assert airflow.wait_for_run(app.name, scheduled(1)) == "success"
    assert app.journal == ["a 01"]
