"""Clean-ups, deletions and moves under a real scheduler lose no period, and repeat none."""

import time

import pytest

from tests.harness import apps
from tests.harness.airflow import eventually
from tests.production.support import Application, scheduled, together

pytestmark = pytest.mark.slow

XML = {"Content-Type": "application/xml"}


def waiting_for_two_of_three_days(airflow, name):
    app = Application(airflow, name)
    app.publish(1)
    app.deploy(app.chain("a", argument="${day}"), app.daily(3))
    for day in (2, 3):
        app.wait_for_state(scheduled(day), "wait_for_in", "deferred")
    assert airflow.wait_for_run(name, scheduled(1)) == "success"
    return app


def assert_each_day_runs_once(app):
    app.publish(2, 3)
    eventually(lambda: app.status() == "SUCCEEDED", "the periods", pause=3)
    assert sorted(app.journal) == ["a 01", "a 02", "a 03"]


@together
def test_periods_that_wait_outlast_db_clean(airflow):
    app = waiting_for_two_of_three_days(airflow, "cleaned")
    airflow.db_clean(app.name)
    assert scheduled(1) not in [run["dag_run_id"] for run in app.runs()]
    airflow.parse(app.name)
    assert_each_day_runs_once(app)


@together
def test_periods_that_wait_outlast_their_dag(airflow):
    app = waiting_for_two_of_three_days(airflow, "deleted")
    airflow.delete_dag(app.name)
    assert_each_day_runs_once(app)


@together
def test_periods_that_wait_follow_their_folder(airflow):
    app = Application(airflow, "here")
    app.publish(1)
    coordinator = app.daily(3).replace('name="test"', 'name="moving"', 1)
    app.deploy(app.chain("a", argument="${day}"), coordinator)
    app.wait_for_state(scheduled(3), "wait_for_in", "deferred")
    assert airflow.wait_for_run(app.name, scheduled(1)) == "success"
    app.folder.rename(airflow.dags / "there")
    airflow.wait_for_dag("there")
    eventually(lambda: "here" not in airflow.api.dags(), "the old DAG to go")
    airflow.parse("there")
    app.publish(2, 3)
    eventually(lambda: len(airflow.api.runs("there")) == 2, "the runs")
    assert [airflow.wait_for_run("there", scheduled(day)) for day in (2, 3)] == ["success"] * 2
    assert sorted(app.journal) == ["a 01", "a 02", "a 03"]


@pytest.mark.each_airflow
@together
def test_captured_data_and_a_status_outlast_db_clean(airflow):
    app = Application(airflow, "tidy")
    app.set("b.fails")
    prints = apps.shell("echo", "day=05", more="<capture-output/>")
    uses = app.action("b", "/data/${wf:actionData('a')['day']}")
    run = app.deploy(apps.workflow(apps.action("a", prints, ok="b"), uses)).trigger()
    assert airflow.wait_for_run(*run) == "failed"
    airflow.db_clean(app.name, "--tables", "xcom")
    app.set("b.fails", False)
    airflow.resume(*run)
    assert (airflow.wait_for_run(*run), app.journal) == ("success", ["b /data/05"])
    airflow.db_clean(app.name, "--tables", "task_instance")
    assert (airflow.states(*run), app.status(run[1])) == ({}, "SUCCEEDED")


@together
def test_a_submitted_coordinators_future_does_not_stop_the_deployed_one(airflow):
    app = Application(airflow, "shared")
    period = {"start": "${start}", "end": "${end}", "controls": {"throttle": 1}}
    values = {"start": "2024-03-01T00:00Z", "end": "2024-03-09T00:00Z"}
    app.deploy(app.chain("a", argument="${day}"), app.daily(1, **period), **values)
    future = {"start": "2999-03-01T00:00Z", "end": "2999-04-10T00:00Z"}
    body = apps.configuration({"oozie.coord.application.path": "/apps/shared", **future})
    job = airflow.oozie("POST", "v2/jobs", content=body, headers=XML).json()["id"]
    time.sleep(3)
    assert scheduled(8) not in [run["dag_run_id"] for run in app.runs()]
    app.publish(*range(1, 9))
    eventually(lambda: len(app.journal) == 8, "the deployed coordinator", pause=3)
    airflow.oozie("PUT", f"v2/job/{job}?action=kill")
