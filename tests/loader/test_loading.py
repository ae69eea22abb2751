"""The bundle and the one-file loader, without a running Airflow."""

import shutil
import socket
import subprocess

import pytest
from airflow.dag_processing.dagbag import BundleDagBag
from airflow.sdk import DAG
from airflow.sdk.exceptions import AirflowFailException
from airflow.serialization.serialized_objects import LazyDeserializedDAG

from airflow_oozie.elements import Job
from airflow_oozie.loader.bundle import OozieBundle
from airflow_oozie.loader.live import load_folder, load_job
from airflow_oozie.operators import EndOperator, FsOperator, Workflow
from airflow_oozie.operators.spare_tries import SPARE_TRIES
from tests.harness import apps
from tests.harness.command import call

WORKFLOW = apps.workflow(apps.action("a"))


@pytest.fixture
def dags(tmp_path, monkeypatch):
    monkeypatch.setenv("AIRFLOW__DAG_PROCESSOR__DAG_BUNDLE_STORAGE_PATH", str(tmp_path / "stubs"))
    apps.application(tmp_path / "dags/good", WORKFLOW)
    apps.application(tmp_path / "dags/bad", apps.workflow(apps.action("a", ok="nowhere")))
    return tmp_path / "dags"


def parsed(bundle):
    return BundleDagBag(dag_folder=bundle.path, bundle_path=bundle.path, bundle_name=bundle.name)


def test_a_broken_application_with_an_owner_gets_a_placeholder_that_is_theirs(dags):
    block = "{owner: sales, tags: [revenue], access_control: {Sales: [can_read]}}"
    apps.write(dags, {"airflow-oozie.yaml": f"folders: {{bad: {{airflow: {block}}}}}"})
    bundle = OozieBundle(name="oozie", path=str(dags))
    bundle.initialize()
    bag = parsed(bundle)
    assert len(bag.import_errors) == 1
    for dag in (bag.dags["bad--broken"], load_folder(dags)["bad--broken"]):
        assert (dag.owner, dag.tags) == ("sales", {"oozie", "broken", "revenue"})
        assert dag.access_control == {"Sales": {"DAGs": {"can_read"}}}
        assert "bad/workflow.xml:3" in dag.description
    apps.application(dags / "bad", WORKFLOW)
    bundle.refresh()
    assert sorted(parsed(bundle).dag_ids) == ["bad", "good", "oozie_doctor"]


def test_the_bundle_follows_the_folder(dags):
    bundle = OozieBundle(name="oozie", path=str(dags))
    bundle.initialize()
    bag = parsed(bundle)
    assert sorted(bag.dag_ids) == ["good", "oozie_doctor"]
    assert "bad/workflow.xml:3: error: <ok> leads to `nowhere`" in bag.import_errors["bad.py"]
    assert '# <start to="a"/>' in (bundle.path / "good.py").read_text()

    untouched = (bundle.path / "good.py").stat().st_mtime_ns
    apps.application(dags / "bad", WORKFLOW)
    bundle.refresh()
    assert sorted(parsed(bundle).dag_ids) == ["bad", "good", "oozie_doctor"]
    assert (bundle.path / "good.py").stat().st_mtime_ns == untouched

    shutil.rmtree(dags / "good")
    bundle.refresh()
    assert sorted(parsed(bundle).dag_ids) == ["bad", "oozie_doctor"]


@pytest.mark.parametrize(("given", "expected"), [(None, [10, 30]), (5, [5, 5])])
def test_a_large_folder_is_looked_at_less_often(dags, given, expected):
    bundle = OozieBundle(name="oozie", path=str(dags), refresh_interval=given)
    bundle.initialize()
    small = bundle.refresh_interval
    for number in range(200):
        apps.application(dags / f"more{number}", WORKFLOW)
    bundle.refresh()
    assert [small, bundle.refresh_interval] == expected


def test_a_worker_scans_only_when_its_stub_is_missing(dags, monkeypatch):
    OozieBundle(name="oozie", path=str(dags)).initialize()
    apps.application(dags / "later", WORKFLOW)
    for dag_id, is_written in (("good", False), ("later", True)):
        monkeypatch.setenv("_AIRFLOW_PARSING_CONTEXT_DAG_ID", dag_id)
        bundle = OozieBundle(name="oozie", path=str(dags))
        bundle.initialize()
        assert (bundle.path / "later.py").exists() == is_written


def test_a_new_worker_compiles_only_its_own_job(dags, monkeypatch):
    whole = OozieBundle(name="processor", path=str(dags))
    whole.initialize()
    page = load_folder(dags)["good"].doc_md
    monkeypatch.setenv("_AIRFLOW_PARSING_CONTEXT_DAG_ID", "good")
    worker = OozieBundle(name="worker", path=str(dags))
    worker.initialize()
    written = {stub.name: stub.read_text() for stub in worker.path.iterdir()}
    assert written == {"good.py": (whole.path / "good.py").read_text()}
    assert {name: dag.doc_md for name, dag in load_folder(dags).items()} == {"good": page}


def test_the_one_file_loader_shows_a_broken_application_as_a_dag(dags):
    found = load_folder(dags)
    assert (found["good"].tags, found["bad--broken"].tags) == (
        {"oozie", "workflow"},
        {"oozie", "broken"},
    )
    assert "bad" not in found
    assert "bad/workflow.xml:3" in found["bad--broken"].doc_md
    with pytest.raises(AirflowFailException, match="nowhere"):
        found["bad--broken"].tasks[0].execute({})


def test_parsing_again_makes_no_new_version(dags):
    first, second = (LazyDeserializedDAG.from_dag(load_folder(dags)["good"]) for _ in range(2))
    assert first.hash == second.hash


def test_a_workflow_with_no_values_asks_for_them(tmp_path):
    head = apps.configuration({"day": None, "zone": "east"}, "parameters")
    definition = apps.workflow(apps.action("a", apps.mkdir("${day}/${zone}/${dbPwd}")), head=head)
    apps.write(tmp_path, {"app/workflow.xml": definition})
    params = load_folder(tmp_path)["app__workflow"].params
    assert {name for name in params if not params.get_param(name).has_value} == {"day", "nameNode"}


def test_loading_opens_no_connection_and_starts_no_program(tmp_path, monkeypatch):
    schema = 'xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:schemaLocation="a http://127.0.0.1:9/a"'
    nodes = [
        apps.action("a", apps.shell("touch", "${fs:exists(nameNode)}"), ok="b"),
        apps.action("b", apps.sub_workflow("${nameNode}/only/in/storage")),
    ]
    apps.application(tmp_path / "app", apps.workflow(*nodes).replace("name=", f"{schema} name=", 1))
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("It connected."))
    monkeypatch.setattr(
        subprocess.Popen, "__init__", lambda *_, **__: pytest.fail("It ran a program.")
    )
    assert call("check", tmp_path / "app").status == 0
    assert "broken" not in load_folder(tmp_path)["app"].tags


def test_a_node_has_spare_retries_unless_the_dag_gives_its_own():
    for given, retries in (({}, SPARE_TRIES), ({"retries": 5}, 5)):
        with DAG("own", default_args=given) as dag, Workflow(job=Job(), name="own", start="a"):
            FsOperator(task_id="a", ok="end", error="end")
            EndOperator(task_id="end")
        assert [dag.task_dict[name].retries for name in ("a", "end")] == [retries] * 2


def test_a_workers_old_stub_loads_the_folder_that_has_its_dag_id_now(tmp_path):
    for name in ("old", "new"):
        apps.application(tmp_path / name, apps.workflow(apps.action(name), start=name))
    entries = {"old": "retired", "new": "sales"}
    jobs = "".join(f"  - {{file: {k}/job.properties, dag_id: {v}}}\n" for k, v in entries.items())
    apps.write(tmp_path, {"airflow-oozie.yaml": f"jobs:\n{jobs}"})
    assert "new" in load_job(tmp_path, "old/job.properties", "sales").task_ids
