"""What each earlier release stored opens whole, and goes on, with today's code."""

import os
import subprocess
import sys

import pytest

from airflow_oozie.standalone.servers import SERVICES
from tests.coordinator.support import DATA, application, event
from tests.harness import apps
from tests.harness.airflow import eventually
from tests.harness.command import call
from tests.harness.production import production_airflow
from tests.production.support import WITNESS, Application, scheduled
from tests.servers.support import TOOLS

pytestmark = pytest.mark.slow

RELEASES = {1: TOOLS / "releases/2347e46", 2: TOOLS / "releases/2fb22b4"}
"""By their format versions."""
SETTINGS = """\
defaults: {user.name: tester}
folders:
  failed:
    properties: {table: wrong}
jobs:
  - file: waiting/job.properties
    resume: 2024-03-02T00:00Z
    imported_from: 0000001-240101000000000-oozie-oozi-C
"""
XML = {"Content-Type": "application/xml"}


def convert_with(release, source, output):
    command = [sys.executable, "-m", "airflow_oozie", "convert", source, "-o", output]
    subprocess.run(command, env=os.environ | release, check=True, capture_output=True)


def deploy(airflow, folder, release):
    finished, failed, nested, waiting, suspended, killed = applications = [
        Application(airflow, name)
        for name in ("finished", "failed", "nested", "waiting", "suspended", "killed")
    ]
    child = {"child/workflow.xml": finished.chain("inner"), "child/witness.sh": WITNESS}
    calls = apps.action("call", apps.sub_workflow("${wf:appPath()}/child"))
    handled = apps.action("a", apps.FAILING, error="call")
    apps.application(finished.folder, apps.workflow(handled, calls), child)
    prints = apps.shell("sh", "-c", "echo tok''en=Planted-$((4 + 4))", more="<capture-output/>")
    uses = failed.action("b", "${table}", "${wf:actionData('a')['token']}")
    files = {"witness.sh": WITNESS}
    apps.application(failed.folder, apps.workflow(apps.action("a", prints, ok="b"), uses), files)
    # A path that only the run knows makes the sub-workflow run inside one task.
    names = apps.shell("echo", "child=child", more="<capture-output/>")
    calls = apps.sub_workflow("${wf:appPath()}/${wf:actionData('a')['child']}")
    child = {"child/workflow.xml": nested.chain("one", "two"), "child/witness.sh": WITNESS}
    nodes = apps.action("a", names, ok="call"), apps.action("call", calls)
    apps.application(nested.folder, apps.workflow(*nodes), child)
    inputs = event("in", "waiting") + event("newest", "waiting", "latest(0)")
    coordinators = [
        (waiting, waiting.folder, waiting.daily(3, inputs=inputs)),
        (
            converted := Application(airflow, "converted"),
            folder / "source/converted",
            converted.daily(1),
        ),
    ]
    for app, where, coordinator in coordinators:
        application(where, coordinator, app.chain("a", argument="${input}"), files)
    for app in (suspended, killed):
        apps.application(app.folder, app.chain("a", "b"), files)
    convert_with(release, folder / "source/converted", airflow.dags)
    (airflow.dags / "airflow-oozie.yaml").write_text(SETTINGS)
    return [*applications, converted]


@pytest.mark.parametrize("version", [pytest.param(1, marks=pytest.mark.long), 2])
def test_runs_settings_and_generated_files_of_a_release(version, tmp_path):
    assert RELEASES[version].is_dir(), "Run scripts/install-test-servers."
    release = {"PYTHONPATH": str(RELEASES[version]), "PYTHONSAFEPATH": "1"}
    paused = {"AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "True"}
    with production_airflow(tmp_path, release | paused) as airflow:
        everything = deploy(airflow, tmp_path, release)
        finished, failed, nested, waiting, suspended, killed, converted = everything
        for app in everything:
            airflow.wait_for_dag(app.name)
        eventually(
            lambda: "Resumes" in airflow.api.dags()["waiting"]["timetable_description"], "settings"
        )
        # Until then, a run's `table` would count as an override, which a clear keeps.
        eventually(lambda: "table" in airflow.api.get("/dags/failed/details")["params"], "params")
        for app in everything:
            airflow.api.send("PATCH", f"/dags/{app.name}", {"is_paused": False})

        def submit(app):
            app.set("a.gate")
            body = apps.configuration({"oozie.wf.application.path": f"/apps/{app.name}"})
            job = airflow.oozie("POST", "v2/jobs?action=start", content=body, headers=XML).json()[
                "id"
            ]
            app.reaches("a")
            return job

        failed.set("b.fails")
        nested.set("two.fails")
        nested_run = nested.trigger()
        waiting.publish(2)
        finished_run, failed_run = finished.trigger(), failed.trigger({"table": "wrong"})
        suspended_job, killed_job = submit(suspended), submit(killed)
        airflow.oozie("PUT", f"v2/job/{killed_job}?action=kill")
        airflow.oozie("PUT", f"v2/job/{suspended_job}?action=suspend")
        suspended.set("a.gate", False)
        suspended.wait_for_state(suspended_job, "b", "up_for_reschedule")
        waiting.wait_for_state(scheduled(3), "wait_for_in", "deferred")
        converted.wait_for_state(scheduled(1), "wait_for_in", "deferred")
        ends = [finished_run, failed_run, ("waiting", scheduled(2)), nested_run]
        assert [airflow.wait_for_run(*run) for run in ends] == ["success", "failed"] * 2
        jobs = [
            finished.job_id(finished_run[1]),
            failed.job_id(failed_run[1]),
            suspended_job,
            killed_job,
        ]
        jobs += [waiting.job_id(), waiting.job_id(scheduled(2)), converted.job_id()]
        jobs += [nested.job_id(nested_run[1])]

        def told():
            """Each field of each job and action, but for the task that looks for a resume."""
            infos = [airflow.oozie("GET", f"v2/job/{job}").json() for job in jobs]
            parts = [*infos, *(action for info in infos for action in info.pop("actions"))]
            return {
                (part.get("id") or part["coordJobId"], field): value
                for part in parts
                for field, value in part.items()
                if not field.startswith("lastMod") and part.get("id") != f"{suspended_job}@b"
            }

        before = told()
        statuses = [before[job, "status"] for job in jobs[:5]]
        assert statuses == ["SUCCEEDED", "KILLED", "SUSPENDED", "KILLED", "RUNNING"]
        stored = airflow.stored_text()
        assert ("oozie.airflow.workflow" in stored, "oozie-ledger" in stored) == (
            version > 1,
            False,
        )

        airflow.stop(*SERVICES)
        airflow.environment["PYTHONPATH"] = os.environ["PYTHONPATH"]
        source = tmp_path / "source/converted/workflow.xml"
        if version == 1:
            assert call("convert", source.parent, "-o", airflow.dags).status == 0
        airflow.start("api-server")
        airflow.revive()
        for app in everything:
            airflow.parse(app.name)
        assert told() == before
        assert "b failed, and the job reached the kill node" in airflow.page(*failed_run)

        with airflow.editing("failed"):
            (airflow.dags / "airflow-oozie.yaml").write_text(SETTINGS.replace("wrong", "right"))
        failed.set("b.fails", False)
        nested.set("two.fails", False)
        airflow.resume(*failed_run)
        airflow.resume(*nested_run)
        airflow.oozie("PUT", f"v2/job/{suspended_job}?action=resume")
        waiting.publish(3)
        converted.publish(1)
        runs = [failed_run, ("suspended", suspended_job), ("waiting", scheduled(3))]
        runs += [("converted", scheduled(1)), nested_run]
        assert [airflow.wait_for_run(*run) for run in runs] == ["success"] * 5
        assert (failed.journal, suspended.journal) == (["b right Planted-8"], ["a", "b"])
        assert waiting.journal == [f"a {DATA}/waiting/2024030{day}" for day in (2, 3)]
        assert converted.journal == [f"a {DATA}/converted/20240301"]
        assert len(waiting.runs()) == 2
        # Version 1 kept no record of the nodes inside a task.
        assert nested.journal == (["one", "two"] if version > 1 else ["one", "one", "two"])

        # The record of digests tells that nobody has edited the file.
        source.write_text(source.read_text().replace('name="test"', 'name="renamed"'))
        assert call("convert", source.parent, "-o", airflow.dags).status == 0
        assert "renamed" in (airflow.dags / "converted.py").read_text()
