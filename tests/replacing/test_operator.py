"""Any operator replaces a type of action, and the node keeps what Oozie gave it."""

import gc
from contextlib import suppress

import pytest
from airflow.sdk import BaseOperator
from airflow.sdk.execution_time.context import set_current_context
from airflow.triggers.base import BaseTrigger, TriggerEvent

from airflow_oozie.operators.workflow import workflow_of
from tests.harness import apps
from tests.harness.command import call, diagnostics
from tests.harness.dags import assert_clean_under_ruff, generated_dag
from tests.replacing.support import Lost, delete, settings, trigger

pytestmark = pytest.mark.each_airflow
BASH = {
    "operator": "airflow.providers.standard.operators.bash.BashOperator",
    "bash_command": "bash {{ action.exec | shell }} {{ action.arguments | shell }}",
    "cwd": "{{ folder }}",
    "env": {"WHO": "operator"},
}
RETRIED = 'retry-max="1" retry-interval="0"'
STARTS = []


class Ready(BaseTrigger):
    def serialize(self):
        return f"{__name__}.Ready", {}

    async def run(self):
        yield TriggerEvent("ready")


class Deferring(BaseOperator):
    def __init__(self, *, words, **kwargs):
        super().__init__(**kwargs)
        self.words = words

    def execute(self, context):
        STARTS.append(self.words)
        if self.words == ["lose"]:
            raise Lost
        self.defer(trigger=Ready(), method_name="finish")

    def finish(self, context, event):
        return {"event": event}


DEFERRING = {
    "operator": "tests.replacing.test_operator.Deferring",
    "words": "{{ action.arguments }}",
    "ignore": ["exec"],
}


@pytest.fixture(autouse=True)
def in_a_task():
    STARTS.clear()
    with set_current_context({}):
        yield


def script(*arguments, head=""):
    body = apps.shell("job.sh", *arguments, more="<file>job.sh</file><capture-output/>")
    return body.replace("<exec>", f"{head}<exec>")


def test_it_gets_the_fields_and_files_after_prepare(stage, tmp_path):
    apps.write(stage.sandbox, {"out/old": ""})
    text = "it's $(id) {{ 1 + 1 }}"
    files = {"job.sh": f'[[ ! -e {stage.sandbox}/out ]] && echo "seen=$WHO $1"'}
    nodes = [apps.action("a", script("${text}", head=delete("${nameNode}/out")))]
    run = trigger(stage, *nodes, files=files, replace={"shell": BASH}, text=text).run()
    assert run.status == "SUCCEEDED", run.errors
    assert run.xcoms["a"]["data"] == {"seen": f"operator {text}"}


@pytest.mark.parametrize(("failures", "status"), [(1, "SUCCEEDED"), (2, "KILLED")])
def test_it_keeps_retry_max(stage, tmp_path, failures, status):
    files = {"job.sh": f"echo >> {tmp_path}/tries; (($(wc -l < {tmp_path}/tries) > {failures}))"}
    node = apps.action("a", script(), attributes=RETRIED)
    run = trigger(stage, node, files=files, replace={"shell": BASH}).run()
    assert (run.status, (tmp_path / "tries").read_text()) == (status, "\n\n")


def test_in_a_sub_workflow_inside_one_task_a_kill_stops_it(stage, tmp_path):
    """The child's path is known only at run time, so its nodes have no tasks."""
    wait = f"until [[ -e {tmp_path}/began ]]; do sleep 0.05; done; false"
    slow = f"echo $WHO > {tmp_path}/began; sleep 60; touch {tmp_path}/finished"
    arms = [apps.action(name, script(name), ok="join") for name in ("slow", "broken")]
    child = apps.workflow(apps.fork("a", "slow", "broken"), *arms, apps.join("join"))
    files = {"workflow.xml": child, "job.sh": f"if [[ $1 == slow ]]; then {slow}; else {wait}; fi"}
    apps.write(stage.sandbox / "apps/child", files)
    node = apps.action("a", apps.sub_workflow("${nameNode}/apps/child"))
    run = trigger(stage, node, replace={"shell": BASH}).run()
    statuses = {one["name"]: one["status"] for one in run.xcoms["a"]["child"]["actions"]}
    assert (run.status, statuses["slow"], statuses["broken"]) == ("KILLED", "KILLED", "ERROR")
    assert (tmp_path / "began").read_text() == "operator\n"
    assert not (tmp_path / "finished").exists()


def test_an_operator_that_defers_is_waited_for(stage):
    node = apps.action("a", apps.shell("x", "1", "2", more="<capture-output/>"))
    run = trigger(stage, node, replace={"shell": DEFERRING}).run()
    assert (run.xcoms["a"]["data"], STARTS) == ({"event": "ready"}, [["1", "2"]]), run.errors


def test_a_property_may_have_the_name_of_a_method(stage):
    target = {**DEFERRING, "words": ["{{ oozie.items }}"]}
    trigger(stage, apps.action("a", apps.shell("x")), replace={"shell": target}, items="3").run()
    assert STARTS == [["3"]]


def test_a_lost_task_does_not_start_it_again_even_within_retry_max(stage):
    node = apps.action("a", apps.shell("x", "lose"), attributes=RETRIED)
    run = trigger(stage, node, replace={"shell": DEFERRING})
    with suppress(Lost):
        run.run()
    # A process that dies lets go of its locks.
    gc.collect()
    run.set_state("a", "up_for_retry")
    assert (run.run().status, run.xcoms["a"]["error_code"], len(STARTS)) == ("FAILED", "JA017", 1)


@pytest.mark.parametrize(
    ("body", "target", "message"),
    [
        (script(), {**BASH, "cwd": "{{ folder }}/{{ oozie.absent }}"}, "absent"),
        (script(), {**BASH, "colour": 1}, "colour"),
        (script("${dbPassword}"), BASH, "a secret that Airflow cannot mask"),
        (
            script(head=apps.configuration({"${wf:id()}": "1"})),
            BASH,
            "no template reads `action.configuration`",
        ),
    ],
)
def test_one_that_cannot_start_fails_the_job_and_deletes_nothing(stage, body, target, message):
    apps.write(stage.sandbox, {"out/old": ""})
    body = body.replace("</name-node>", f"</name-node>{delete('${nameNode}/out')}")
    node = apps.action("a", body, error="end")
    files = {"job.sh": "true"}
    run = trigger(stage, node, files=files, replace={"shell": target}, dbPassword="q7z").run()
    assert (run.status, (stage.sandbox / "out/old").exists()) == ("FAILED", True)
    assert message in run.errors["a"]


@pytest.mark.parametrize("form", ["dropped in", "converted"])
@pytest.mark.parametrize(
    ("environment", "expected"),
    [
        ("prod", {"usual": "operator", "own": "folder", "kept": ""}),
        ("test", {"usual": "test", "own": "test", "kept": "test"}),
    ],
)
def test_the_narrower_choice_wins_and_an_environment_over_all(
    stage, tmp_path, monkeypatch, form, environment, expected
):
    def by(who):
        return {"replace": {"shell": {**BASH, "env": {"WHO": who}}}}

    child = {"child/workflow.xml": apps.workflow(apps.action("a", script()))}
    for name in expected:
        caller = apps.workflow(apps.action("a", apps.sub_workflow("${wf:appPath()}/child")))
        files = {**child, "child/job.sh": 'echo "who=$WHO"'}
        apps.application(stage.dags_folder / name, caller, files)
    everywhere = {**by("operator"), "environments": {"prod": {}, "test": by("test")}}
    folders = {"own": by("folder"), "kept": {"replace": {"shell": "keep"}}}
    settings(stage.dags_folder, **everywhere, folders=folders)
    output = settings(tmp_path / "out", **everywhere)
    if form == "converted":
        assert call("convert", stage.dags_folder, "-o", output).status == 0
        assert_clean_under_ruff(output)
        assert "replace" not in (output / "usual.py").read_text()
        assert diagnostics(output, "--environment", environment) == []
    monkeypatch.setenv("AIRFLOW__OOZIE__ENVIRONMENT", environment)
    stage.parse()
    for name, who in expected.items():
        if form == "converted":
            stage.dags[name] = generated_dag(output / f"{name}.py")
            stage.database.deploy(name, workflow_of(stage.dags[name]).record())
        run = stage.trigger(name).run()
        assert (run.status, run.xcoms["a.a"]["data"]) == ("SUCCEEDED", {"who": who}), run.errors
