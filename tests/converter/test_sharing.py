"""What was shared in XML stands once in Python, and an edit to it is never lost."""

import json
import shutil
import subprocess
import sys

import pytest

from airflow_oozie.converter.emit.record import digest
from airflow_oozie.loader.live import load_folder
from airflow_oozie.operators.workflow import workflow_of
from tests.coordinator import support as coordinators
from tests.harness import apps
from tests.harness.command import call, spawn
from tests.harness.dags import anatomy, assert_clean_under_ruff, generated_dag

MAIL = apps.workflow(apps.action("a", apps.shell("x.sh", "first", more="<file>x.sh</file>")))


def calling(path):
    return apps.workflow(apps.action("a", apps.sub_workflow(f"${{nameNode}}/apps/{path}")))


@pytest.fixture
def estate(tmp_path):
    apps.write(tmp_path / "apps/util/mail", {"workflow.xml": MAIL, "x.sh": "echo one"})
    for name in ("east", "west"):
        apps.application(tmp_path / "apps" / name, calling("util/mail"))
    return tmp_path / "apps"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def convert(source, out, *options):
    return call("convert", source, "-o", out, "--json", *options)


def codes(done):
    return [found["code"] for app in done.json["apps"] for found in app["diagnostics"]]


def modules(out):
    return sorted(file.stem for file in out.glob("oozie_shared/[!_]*.py"))


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def child_arguments(out, dag_id):
    return generated_dag(out / f"{dag_id}.py").task_dict["a.a"].step.action.arguments


def assert_as_live(estate, out):
    live = load_folder(estate)
    assert live.keys() == {file.stem for file in out.glob("*.py")}
    for dag_id, dag in live.items():
        assert anatomy(generated_dag(out / f"{dag_id}.py")) == anatomy(dag)
    assert_clean_under_ruff(out)


@pytest.mark.parametrize("sources", [["."], ["east", "west"], ["west", "."]])
def test_a_sub_workflow_and_its_script_stand_once(estate, out, sources):
    for source in sources:
        assert convert(estate / source, out).status == 0
    assert (modules(out), len(list(out.rglob("x.sh")))) == (["mail"], 1)
    assert_as_live(estate, out)


def test_a_later_job_takes_the_edited_module_and_script_as_they_are(estate, out):
    convert(estate / "east", out)
    [script] = out.rglob("x.sh")
    edit(out / "oozie_shared/mail.py", "first", "ours")
    edit(script, "one", "two")
    assert convert(estate / "west", out).status == 0
    assert (child_arguments(out, "west"), script.read_text()) == (["ours"], "echo two")

    edit(estate / "util/mail/workflow.xml", "first", "theirs")
    assert codes(convert(estate, out)) == ["output-edited"] * 2
    assert child_arguments(out, "east") == ["ours"]
    assert convert(estate, out, "--force").status == 0
    assert (child_arguments(out, "east"), script.read_text()) == (["theirs"], "echo one")


def test_a_job_that_is_not_converted_again_keeps_the_workflow_that_it_had(estate, out):
    convert(estate, out)
    edit(estate / "util/mail/workflow.xml", "first", "second")
    convert(estate / "east", out)
    assert [child_arguments(out, name) for name in ("east", "west")] == [["second"], ["first"]]


def test_two_folders_of_one_name_keep_their_own_scripts(tmp_path, out):
    for team in ("red", "blue"):
        files = {
            "x.sh": team,
            "airflow-oozie.yaml": f"jobs: [{{file: job.properties, dag_id: {team}}}]",
        }
        convert(apps.application(tmp_path / team / "app", MAIL, files), out)
        shutil.rmtree(tmp_path / team)
    for team in ("red", "blue"):
        folder = workflow_of(generated_dag(out / f"{team}.py")).definition.folder
        assert (folder / "x.sh").read_text() == team


def test_a_shared_workflow_whose_child_differs_by_job_stands_once(estate, out):
    apps.write(estate / "util", {"other/workflow.xml": apps.workflow(apps.action("a"))})
    apps.write(estate / "util", {"wrap/workflow.xml": calling("util/${child}")})
    for name, child in (("east", "mail"), ("west", "other")):
        apps.application(estate / name, calling("util/wrap"), child=child)
    convert(estate, out)
    convert(estate / "west", out)
    assert modules(out) == ["mail", "other", "wrap"]
    assert "wrap.calling(a_child=other)" in (out / "west.py").read_text()
    assert_as_live(estate, out)


def test_a_bundle_its_coordinator_and_included_datasets_stand_once(tmp_path, out):
    entries = "".join(
        f'<coordinator name="{zone}"><app-path>${{appDir}}</app-path>'
        f"{apps.configuration({'zone': zone, 'sets': sets})}</coordinator>"
        for zone, sets in (("eu", "old"), ("us", "old"), ("jp", "new"))
    )
    definition = coordinators.coordinator(
        datasets="<include>${appDir}/${sets}.xml</include>",
        inputs=coordinators.event("in", "${zone}"),
        parameters={"zone": None, "slots": "2"},
        controls={"concurrency": "${slots}"},
    )
    files = {
        "bundle.xml": f'<bundle-app name="all" xmlns="uri:oozie:bundle:0.2">{entries}</bundle-app>',
        "old.xml": f"<datasets>{coordinators.dataset('eu')}{coordinators.dataset('us')}</datasets>",
        "new.xml": f"<datasets>{coordinators.dataset('jp')}</datasets>",
    }
    coordinators.application(tmp_path / "apps/all", definition, files=files, kind="bundle")
    assert convert(tmp_path / "apps", out).status == 0
    assert modules(out) == ["all_coordinator", "all_job_properties", "new", "old", "oozie_all"]
    text = "".join(file.read_text() for file in out.rglob("*.py"))
    assert [text.count(value) for value in ('"tester"', "data/eu/", "2024-03-03", '"2"')] == [1] * 4
    assert_as_live(tmp_path / "apps", out)


def test_an_earlier_job_that_holds_the_same_workflow_is_named(estate, out):
    apps.write(estate, {"airflow-oozie.yaml": ""})
    apps.write(estate / "util/mail", {"job.properties": apps.properties("util/mail")})
    convert(estate / "util/mail", out)
    assert codes(convert(estate / "east", out)) == ["workflow-repeated"]
    assert codes(convert(estate / "util/mail", out)) == []
    assert "ShellOperator" not in (out / "util.mail.py").read_text()


def test_a_script_that_was_edited_under_format_version_1_is_not_left_behind(estate, out):
    old = {"east.py": b"old", "oozie_files/east/util/mail/x.sh": b"echo one"}
    record = json.dumps({name: digest(data) for name, data in old.items()})
    apps.write(out, {**old, "oozie_files/east/.written.json": record})
    edit(script := out / "oozie_files/east/util/mail/x.sh", "one", "two")
    [refusal] = convert(estate / "east", out).json["apps"][0]["diagnostics"]
    assert (refusal["code"], refusal["file"]) == ("output-edited", str(script))
    edit(script, "two", "one")
    assert convert(estate / "east", out).status == 0
    assert child_arguments(out, "east") == ["first"]


def test_editing_a_property_moves_the_schedule_the_controls_and_the_assets(tmp_path, out):
    definition = coordinators.coordinator(
        end="${end}",
        controls={"concurrency": "${slots}", "throttle": 1},
        datasets=coordinators.dataset(),
        inputs=coordinators.event(),
    )
    values = {"end": "2024-03-05T00:00Z", "slots": "2"}
    convert(coordinators.application(tmp_path / "app", definition, **values), out)
    file = out / "app.py"
    assert [file.read_text().count(text) for text in ("2024-03-05", "namenode")] == [1, 1]
    for old, new in (("03-05", "03-09"), ('"2"', '"7"'), ("namenode", "moved")):
        edit(file, old, new)
    edit(file, 'dag_id="app"', 'dag_id="app", description="Ours", tags=["mine"]')
    dag = generated_dag(file)
    assert (len(coordinators.scheduled(file)), dag.max_active_runs) == (8, 8)
    assert dag.task_dict["wait_for_in"].inlets[0].uri.startswith("hdfs://moved")
    assert (dag.description, dag.tags) == ("Ours", {"mine", "oozie", "coordinator"})


def variables(done):
    return [sorted(app["variables"]) for app in done.json["apps"]]


def test_a_password_in_a_shared_workflow_is_one_variable(estate, out):
    edit(estate / "util/mail/workflow.xml", "first", "--password=Planted-1")
    assert variables(convert(estate, out)) == [["oozie_secret_util_mail"]] * 2
    assert (modules(out), any("Planted" in f.read_text() for f in out.rglob("*.py"))) == (
        ["mail"],
        False,
    )
    assert_as_live(estate, out)


def test_the_settings_make_one_variable_of_many_jobs_password(estate, out):
    apps.write(estate, {"airflow-oozie.yaml": "secrets: {variables: {dbPwd: warehouse}}"})
    login = apps.workflow(apps.action("a", apps.shell("x", "--password", "Planted-1")))
    for name in ("east", "west"):
        apps.application(estate / name, login, dbPwd="Planted-1")
    shutil.rmtree(estate / "util")
    assert variables(convert(estate, out)) == [["warehouse"]] * 2
    edit(estate / "west/job.properties", "Planted-1", "Planted-2")
    done = convert(estate, out)
    assert (codes(done), "Planted" in done.stdout) == (["bad-settings"], False)


@pytest.mark.parametrize("below", ["", "sales/moved"])
def test_files_that_know_their_place_leave_the_path_alone(estate, out, below):
    assert convert(estate, out / below, "--dags-folder", out).status == 0
    # The folder remembers its place for later conversions.
    assert convert(estate, out / below, "--force").status == 0
    file = out / below / "east.py"
    assert "sys.path" not in file.read_text()
    assert anatomy(generated_dag(file)) == anatomy(load_folder(estate)["east"])
    assert call("check", out).status == 0
    assert_clean_under_ruff(out / below, top=out)


@pytest.mark.slow
def test_such_a_file_runs_and_loads_under_airflows_own_rules(estate, out, tmp_path):
    assert convert(estate, out / "sales", "--dags-folder", out).status == 0
    bag = f"BundleDagBag({str(out)!r}, bundle_path=Path({str(out)!r}))"
    imports = "from pathlib import Path; from airflow.dag_processing.dagbag import BundleDagBag"
    code = f"{imports}; bag = {bag}; assert sorted(bag.dags) == ['east', 'west'], bag.import_errors"
    subprocess.run([sys.executable, "-c", code], check=True)
    done = spawn("run", out / "sales/east.py", "--sandbox", tmp_path / "sandbox")
    assert done.stdout.endswith("SUCCEEDED\n"), done.stderr


@pytest.mark.parametrize(
    ("below", "said"),
    [("../other", "not inside"), ("my-team", "named `my-team`"), ("email", "its own `email`")],
)
def test_a_place_that_python_cannot_import_from_is_refused(estate, out, below, said):
    done = convert(estate, out / below, "--dags-folder", out)
    assert (done.status, said in done.stderr, out.exists()) == (2, True, False)
