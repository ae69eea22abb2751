"""A cluster path is paired with a local file on evidence, and a broken job strands no workflow."""

import os
from pathlib import Path

import pytest

from tests.converter.test_discovery import PATH, WORKFLOW, found, naming
from tests.harness import apps

POM = "<project/>"
IMPORTS = "## This is a classpath-based import file (this header is required)\n"
COORDINATOR_PATH = "oozie.coord.application.path"


def calling(*paths):
    names = ["a", *(f"call{number}" for number in range(1, len(paths))), "end"]
    nodes = zip(names, paths, names[1:], strict=False)
    return apps.workflow(*(apps.action(n, apps.sub_workflow(p), ok=ok) for n, p, ok in nodes))


def coordinator(app_path):
    return (
        '<coordinator-app xmlns="uri:oozie:coordinator:0.4" name="daily" frequency="1440" '
        'start="2020-01-01T00:00Z" end="2020-01-02T00:00Z" timezone="UTC">'
        f"<action><workflow><app-path>{app_path}</app-path></workflow></action></coordinator-app>"
    )


def scheduling(path, **values):
    return apps.properties("", **{PATH: None, COORDINATOR_PATH: path}, **values)


def paired(job, root):
    return {
        uri.removeprefix(apps.NAME_NODE): file.removeprefix(f"{root}/")
        for uri, file in job["pairings"].items()
    }


def codes(job):
    return [problem["code"] for problem in job["diagnostics"]]


@pytest.mark.parametrize(
    ("child", "others"),
    [
        ("/jobs/billing/workflow", {}),
        ("/jobs/billing/load", {"nightly/load/workflow.xml": WORKFLOW}),
        ("/jobs/billing/load", {"elsewhere/deep/load/workflow.xml": WORKFLOW}),
        ("/jobs/billing/load", {"load/workflow.xml": WORKFLOW}),
        ("/jobs/billing/app/load", {"nightly/app/load/workflow.xml": WORKFLOW}),
        ("/jobs/billing/app/load", {"other/app/load/workflow.xml": WORKFLOW}),
        ("/jobs/billing/load.xml", {"nightly/workflow/load.xml": WORKFLOW}),
        ("/jobs/load", {"load/workflow.xml": WORKFLOW, "load/job.properties": naming("/b/load")}),
    ],
)
def test_a_child_is_read_from_storage_rather_than_from_a_namesake(child, others, tmp_path):
    files = {
        "nightly/job.properties": naming("/jobs/nightly/workflow"),
        "nightly/workflow/workflow.xml": calling(child),
    }
    job = found(apps.write(tmp_path, files | others))["nightly"]
    assert list(paired(job, tmp_path).values()) == ["nightly/workflow/workflow.xml"]
    assert codes(job) == ["file-not-local"]


@pytest.mark.parametrize(
    ("child", "local", "others"),
    [
        ("/jobs/billing", "billing/workflow.xml", {}),
        ("/shared/util/load", "util/load/workflow.xml", {}),
        ("/lib/pig", "x/pig/hdfs/workflow.xml", {"x/pig/job.properties": naming("/lib/pig")}),
    ],
)
def test_a_child_is_paired_on_evidence(child, local, others, tmp_path):
    apps.application(tmp_path / "nightly", calling(child), **{PATH: "/jobs/nightly"})
    job = found(apps.write(tmp_path, {local: WORKFLOW, **others}))["nightly"]
    assert paired(job, tmp_path)[f"{child}/workflow.xml"] == local


def test_a_job_is_refused_rather_than_given_a_namesake(tmp_path):
    files = {"deploy/x.properties": naming("/apps/x"), "team/x/workflow.xml": WORKFLOW}
    [job] = found(apps.write(tmp_path, files)).values()
    assert codes(job) == ["definition-not-found"]
    assert "only a folder's name suggests team/x/workflow.xml" in job["diagnostics"][0]["message"]


@pytest.mark.parametrize(
    ("deployed", "called", "is_paired"),
    [
        ("/apps/sales", "/apps/billing", False),
        ("/apps/sales", "/apps/sales/flow", True),
        ("/apps/coordinators/daily", "/apps/workflows/daily", True),
    ],
)
def test_the_workflow_beside_a_coordinator(deployed, called, is_paired, tmp_path):
    files = {
        "sales/job.properties": scheduling(deployed),
        "sales/coordinator.xml": coordinator(called),
        "sales/workflow.xml": WORKFLOW,
    }
    job = found(apps.write(tmp_path, files))["sales"]
    assert ("sales/workflow.xml" in paired(job, tmp_path).values()) == is_paired == job["ok"]


@pytest.mark.parametrize("names", [("load", "purge"), ("purge", "load")])
def test_one_file_does_not_stand_for_two_of_a_bundles_coordinators(names, tmp_path):
    entries = "".join(
        f'<coordinator name="{n}"><app-path>/coords/{n}</app-path></coordinator>' for n in names
    )
    files = {
        "b/job.properties": apps.scheduled("bundle", "b"),
        "b/bundle.xml": f'<bundle-app xmlns="uri:oozie:bundle:0.2" name="b">{entries}</bundle-app>',
        "b/load/coordinator.xml": coordinator("/coords/load"),
        "b/load/workflow.xml": WORKFLOW,
    }
    assert {name: job["ok"] for name, job in found(apps.write(tmp_path, files)).items()} == {
        "b": False
    }


def module(name, build="pom.xml"):
    return {
        f"{name}/{build}": POM,
        f"{name}/src/main/client/job.properties": naming(f"/user/etl/{name}-job/app"),
        f"{name}/src/main/xml/workflow.xml": WORKFLOW,
    }


@pytest.mark.parametrize("build", ["pom.xml", "build.gradle"])
def test_each_build_module_is_one_job(build, tmp_path):
    noise = {"pom.xml": POM, "tidy/src/test/resources/workflow.xml": WORKFLOW}
    apps.write(tmp_path, module("tidy", build) | module("sweep", build) | noise)
    jobs = found(tmp_path)
    for name in ("tidy", "sweep"):
        assert paired(jobs.pop(f"{name}.src.main.client"), tmp_path) == {
            f"/user/etl/{name}-job/app/workflow.xml": f"{name}/src/main/xml/workflow.xml"
        }
    assert list(jobs) == ["tidy.src.test.resources__workflow"]
    [alone] = found(tmp_path / "tidy/src/main/client/job.properties").values()
    assert alone["ok"]


def test_a_module_of_many_applications_is_no_evidence_for_one(tmp_path):
    apps.application(tmp_path / "jobs/kept", WORKFLOW)
    files = {"pom.xml": POM, "samples/job.properties": naming("/apps/lost")}
    assert codes(found(apps.write(tmp_path, files))["samples"]) == ["definition-not-found"]
    apps.write(tmp_path, {"jobs/bare/workflow.xml": WORKFLOW})
    assert codes(found(tmp_path)["samples"]) == ["definition-not-found"]


@pytest.mark.parametrize("spelling", [str, lambda text: "\ufeff" + text.replace("\n", " \r\n")])
def test_children_and_scripts_that_an_import_file_lists(spelling, tmp_path):
    main, resources = "main/src/main/resources/org/main", "src/main/resources/org"
    links = "one classpath org/union/app\ntwo\tclasspath org/union/app\nfar classpath org/absent\n"
    script = apps.workflow(apps.action("a", apps.shell("run.sh", more="<file>bin/run.sh</file>")))
    files = {
        "pom.xml": POM,
        f"{main}/job.properties": naming("/apps/main"),
        f"{main}/workflow.xml": calling(*(f"${{wf:appPath()}}/{n}" for n in ("one", "two", "far"))),
        f"{main}/import.txt": spelling(IMPORTS + links),
        f"parts/{resources}/union/app/workflow.xml": script,
        f"parts/{resources}/union/app/import.txt": f"{IMPORTS}bin classpath org/scripts\n",
        f"parts/{resources}/scripts/run.sh": "true\n",
        "parts/target/classes/org/union/app/workflow.xml": "",
        ".airflowignore": "target/",
    }
    [job] = found(apps.write(tmp_path, files)).values()
    pairings = paired(job, tmp_path)
    child = f"parts/{resources}/union/app/workflow.xml"
    assert [pairings[f"/apps/main/{name}/workflow.xml"] for name in ("one", "two")] == [child] * 2
    [warning] = job["diagnostics"]
    assert "/apps/main/far` has no local copy" in warning["message"]


SOUND = {
    "jobs/daily/job.properties": scheduling("/apps/jobs/daily", flow="/apps/flows/load"),
    "jobs/daily/coordinator.xml": coordinator("${flow}"),
    "flows/load/workflow.xml": calling("/apps/flows/child"),
    "flows/child/workflow.xml": WORKFLOW,
    "unrelated/workflow.xml": WORKFLOW,
}


@pytest.mark.parametrize(
    ("file", "damage"),
    [
        ("jobs/daily/coordinator.xml", lambda text: text.replace("</action>", "")),
        ("jobs/daily/coordinator.xml", lambda text: text.replace("1440", "${absent}")),
        ("jobs/daily/job.properties", lambda text: text + "bad=\\uZZZZ\n"),
        ("jobs/daily/job.properties", lambda text: text + "a=${b}\nb=${a}\n"),
        ("flows/load/workflow.xml", lambda text: text.replace("</workflow-app>", "")),
        ("flows/load/workflow.xml", lambda text: text.replace('to="end"', 'to="nowhere"')),
    ],
)
def test_a_broken_job_does_not_turn_its_workflows_into_jobs(file, damage, tmp_path):
    before = found(apps.write(tmp_path, SOUND))
    after = found(apps.write(tmp_path, {file: damage(SOUND[file])}))
    assert list(before) == list(after) == ["jobs.daily", "unrelated__workflow"]
    assert (before["jobs.daily"]["ok"], after["jobs.daily"]["ok"]) == (True, False)


@pytest.mark.parametrize(
    "broken",
    [
        {"job.properties": scheduling("/apps/app"), "coordinator.xml": ""},
        {"job.properties": naming("/apps/app") + "bad=\\u12"},
        {"job.xml": apps.configuration({PATH: "/apps/app"})[:-5]},
        {"coordinator.xml": "<coordinator-app"},
    ],
)
def test_nor_the_workflow_beside_it(broken, tmp_path):
    apps.write(tmp_path / "app", {"workflow.xml": WORKFLOW, **broken})
    assert [job["ok"] for job in found(tmp_path).values()] == [False]


def test_one_job_is_paired_without_searching_the_whole_estate(tmp_path, monkeypatch, oozie):
    for number in range(50):
        files = {"job.properties": naming(f"/apps/app{number}"), "workflow.xml": WORKFLOW}
        apps.write(tmp_path / f"app{number}", files)
    apps.write(tmp_path, {"airflow-oozie.yaml": "", "cluster.properties": "queue=default"})
    listed, scandir = set(), os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: listed.add(Path(path)) or scandir(path))
    oozie.load(tmp_path / "app40/job.properties")
    assert 0 < sum(folder.parent == tmp_path for folder in listed) < 5


def test_a_path_that_is_not_found_names_its_undefined_property(tmp_path):
    apps.write(tmp_path, {"job.properties": f"app=sales\n{PATH}=hdfs://${{host}}/apps/${{app}}"})
    [job] = found(tmp_path).values()
    assert "the property `host` is not defined" in job["diagnostics"][0]["message"]
