"""The DAG run, the REST API and the pages give one status, and it is true."""

import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.harness import apps
from tests.harness.airflow import eventually
from tests.harness.production import run_path
from tests.production.support import Application, scheduled, together

pytestmark = pytest.mark.slow

STEPS = """
from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG

from airflow_oozie.elements import Job
from airflow_oozie.operators import EndOperator, Workflow

with DAG("steps"), Workflow(job=Job(), name="steps", start="fails") as workflow:
    BashOperator(**workflow.step("fails", ok="end", error="lost"), bash_command="false")
    BashOperator(
        **workflow.step("lost", ok="end", error="end"),
        bash_command='[ {{ params.get("fate") }} != killed ] || (sleep 3; kill $PPID; sleep 60)',
    )
    EndOperator(task_id="end")
"""


def everywhere(app, run):
    """The run's state, and its status over REST, which the page must agree with."""
    state, status = app.airflow.wait_for_run(*run), app.status(run[1])
    assert f'class="status {status}"' in app.airflow.page(*run).partition("</h1>")[0]
    return state, status


def mark(airflow, run, task_id, state):
    airflow.api.send("PATCH", f"{run_path(*run)}/taskInstances/{task_id}", {"new_state": state})


def kill_task(app, run, node):
    program = psutil.Process(app.reaches(node))
    psutil.Process(app.airflow.tasks(*run)[node]["pid"]).kill()
    program.kill()
    (app.scratch / f"{node}.pid").unlink()


@pytest.mark.each_airflow
@together
def test_a_lost_action_fails_the_job_and_clearing_resumes_it(airflow):
    app = Application(airflow, "lost")
    app.set("b.gate")
    run = app.deploy(app.chain("a", "b", "c", error="end")).trigger()
    kill_task(app, run, "b")
    app.set("b.gate", False)
    assert everywhere(app, run) == ("failed", "FAILED")
    assert app.journal == ["a"]
    airflow.resume(*run)
    assert everywhere(app, run) == ("success", "SUCCEEDED")
    assert app.journal == ["a", "b", "c"]


@together
def test_an_interrupted_action_is_retried_as_far_as_retry_max_allows(airflow):
    app = Application(airflow, "retried")
    app.set("a.gate")
    once = 'retry-max="1" retry-interval="0"'
    run = app.deploy(apps.workflow(app.action("a", error="end", attributes=once))).trigger()
    kill_task(app, run, "a")
    kill_task(app, run, "a")
    assert everywhere(app, run) == ("failed", "FAILED")
    assert (airflow.xcom(*run, "a")["retries"], app.journal) == (1, [])


@together
def test_an_action_that_never_started_takes_no_transition(airflow):
    app = Application(airflow, "unstarted")
    app.set("a.gate")
    run = app.deploy(app.chain("a", "b", error="end")).trigger()
    app.reaches("a")
    mark(airflow, run, "b", "failed")
    app.set("a.gate", False)
    assert everywhere(app, run) == ("failed", "FAILED")


@together
def test_a_job_whose_end_never_ran_has_failed(airflow):
    app = Application(airflow, "endless")
    app.set("a.gate")
    run = app.deploy(app.chain("a")).trigger()
    app.reaches("a")
    mark(airflow, run, "end", "failed")
    app.set("a.gate", False)
    assert everywhere(app, run) == ("failed", "FAILED")


@together
def test_a_job_with_no_ending_has_failed(airflow):
    app = Application(airflow, "stuck")
    app.set("a.gate")
    run = app.deploy(app.chain("a", "b")).trigger()
    app.reaches("a")
    mark(airflow, run, "b", "skipped")
    app.set("a.gate", False)
    assert everywhere(app, run) == ("failed", "FAILED")
    assert "<code>b</code> was to run next, but its task is skipped" in airflow.page(*run)


@pytest.mark.each_airflow
@together
def test_a_node_that_is_cleared_alone_and_fails_turns_the_run_red(airflow):
    app = Application(airflow, "spoilt")
    run = app.deploy(app.chain("a", "b", "c")).trigger()
    assert everywhere(app, run) == ("success", "SUCCEEDED")
    app.set("b.fails")
    airflow.clear(*run, ["b"], downstream=False)
    assert everywhere(app, run) == ("failed", "KILLED")


@together
def test_a_coordinator_counts_no_green_run_whose_work_is_undone(airflow):
    app = Application(airflow, "waved")
    app.deploy(app.chain("a"), app.daily(1))
    app.wait_for_state(scheduled(1), "wait_for_in", "deferred")
    airflow.api.send("PATCH", run_path(app.name, scheduled(1)), {"state": "success"})
    assert app.status() == "KILLED"


@together
def test_only_its_own_failure_takes_another_operators_error_transition(airflow):
    apps.write(airflow.dags, {"steps.py": STEPS})
    airflow.wait_for_dag("steps")
    handled, killed = (airflow.api.trigger("steps", {"fate": fate}) for fate in ("well", "killed"))
    assert airflow.wait_for_run("steps", handled) == "success"
    assert airflow.states("steps", handled)["lost"] == "success"
    assert airflow.wait_for_run("steps", killed) == "failed"


@together
def test_a_job_that_was_killed_before_it_started_can_be_rerun(airflow):
    app = Application(airflow, "killed-early")
    app.deploy(app.chain("a"))
    airflow.api.send("PATCH", f"/dags/{app.name}", {"is_paused": True})
    run = app.trigger()
    job = f"v2/job/{app.job_id(run[1])}"
    airflow.oozie("PUT", f"{job}?action=kill")
    assert airflow.tasks(*run)["a"]["try_number"] == 0
    body = apps.configuration({"oozie.wf.rerun.failnodes": "true"})
    headers = {"Content-Type": "application/xml"}
    airflow.oozie("PUT", f"{job}?action=rerun", content=body, headers=headers)
    assert (everywhere(app, run), app.journal) == (("success", "SUCCEEDED"), ["a"])


@together
def test_commands_that_reach_a_run_at_once_all_count(airflow):
    app = Application(airflow, "commanded")
    period = {"start": "${start}", "end": "${end}"}
    app.publish(1)
    values = {"start": "2024-03-01T00:00Z", "end": "2024-03-02T00:00Z"}
    app.deploy(app.chain("a"), app.daily(1, **period), **values)
    given = {"oozie.coord.application.path": "/apps/commanded", "start": "2024-03-08T00:00Z"}
    body = apps.configuration(given | {"end": "2024-03-09T00:00Z"})
    headers = {"Content-Type": "application/xml"}
    job = airflow.oozie("POST", "v2/jobs", content=body, headers=headers).json()["id"]
    for lanes in range(4, 7):
        command, status = ("resume", "RUNNING") if lanes % 2 else ("suspend", "SUSPENDED")
        queries = [f"action={command}", f"action=change&value=concurrency%3D{lanes}"]
        with ThreadPoolExecutor() as pool, airflow.database.connect("airflow") as database:
            # Both commands have arrived, and neither can write the controls yet.
            with database.transaction():
                database.execute("SELECT 1 FROM dag_run WHERE dag_id = 'commanded' FOR UPDATE")
                sent = [pool.submit(airflow.oozie, "PUT", f"v2/job/{job}?{q}") for q in queries]
                time.sleep(5)
            for reply in sent:
                reply.result()
        info = airflow.oozie("GET", f"v2/job/{job}").json()
        assert (info["status"], info["concurrency"]) == (status, lanes)
    airflow.oozie("PUT", f"v2/job/{job}?action=kill")


@together
def test_a_captured_secret_goes_with_its_run(airflow):
    app = Application(airflow, "captured")
    app.set("b.fails")
    prints = apps.shell("sh", "-c", "echo tok''en=Planted-$((40 + 2))", more="<capture-output/>")
    uses = app.action("b", "${wf:actionData('a')['token']}")
    run = app.deploy(apps.workflow(apps.action("a", prints, ok="b"), uses)).trigger()
    assert airflow.wait_for_run(*run) == "failed"
    assert "Planted-42" not in airflow.stored_text()
    variables = airflow.api.get("/variables")["variables"]
    assert [found["key"] for found in variables if "captured" in found["key"]] == []
    app.set("b.fails", False)
    airflow.resume(*run)
    assert airflow.wait_for_run(*run) == "success"
    assert app.journal == ["b Planted-42"]


@together
def test_a_submitted_secret_goes_once_its_run_is_deleted(airflow):
    app = Application(airflow, "submitted").deploy(apps.workflow(apps.action("a")))
    kept, gone = (f"{app.job_id('any')[:7]}-24030100000000{n}-oozie-airf-W" for n in (1, 2))
    airflow.api.send("POST", "/dags/submitted/dagRuns", {"dag_run_id": kept, "logical_date": None})
    for job in (kept, gone):
        key = f"oozie_secret_submitted:submitted:{job}:dbPwd"
        airflow.api.send("POST", "/variables", {"key": key, "value": "Planted-7"})
    assert airflow.wait_for_run("submitted", kept) == "success"

    def left():
        found = airflow.api.get("/variables", variable_key_pattern="submitted:submitted")
        return [variable["key"].split(":")[2] for variable in found["variables"]]

    eventually(lambda: left() == [kept], "the other secret to go")


@together
def test_a_broken_application_is_shown_only_to_those_who_may_see_it(airflow):
    for name in ("private-broken", "public-broken"):
        apps.application(airflow.dags / name, apps.workflow(apps.action("a", ok="nowhere")))
    names = {"private-broken.py", "public-broken.py"}
    eventually(lambda: names <= airflow.api.import_errors().keys(), "the import errors")
    assert "private-broken" in airflow.oozie("GET", "view/applications").text
    barred = airflow.oozie("GET", "view/applications", user="barred").text
    assert ("public-broken" in barred, "private-broken" in barred) == (True, False)


@together
def test_a_cleared_action_that_never_starts_does_not_take_its_old_transition(airflow):
    app = Application(airflow, "stale")
    app.set("b.fails")
    run = app.deploy(app.chain("a", "b", error="end")).trigger()
    assert everywhere(app, run) == ("success", "SUCCEEDED")
    app.set("a.gate")
    airflow.clear(*run, ["a"])
    app.wait_for_state(run[1], "a", "running")
    mark(airflow, run, "b", "failed")
    app.set("a.gate", False)
    assert everywhere(app, run) == ("failed", "FAILED")
