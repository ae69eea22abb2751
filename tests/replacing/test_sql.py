"""Hive actions on an SQL connection that is not Hive's: a real PostgreSQL."""

import threading

import pytest

from tests.harness import apps
from tests.replacing.support import delete, hive, trigger
from tests.servers.postgres import postgres
from tests.servers.support import wait_until

pytestmark = pytest.mark.slow
SQL = {"target": "sql", "conn_id": "warehouse", "ignore": ["*.*"]}
SLEEPING = "FROM pg_stat_activity WHERE query = 'select pg_sleep(60)' AND state = 'active'"


@pytest.fixture(scope="module")
def server():
    with postgres() as running:
        yield running


@pytest.fixture(autouse=True)
def connected(server, stage, monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_WAREHOUSE", server.uri("postgres"))
    monkeypatch.setenv("AIRFLOW__OOZIE__SANDBOX_CONNECTIONS", "warehouse")
    apps.write(stage.sandbox, {"out/old": ""})


def run_script(stage, script, *parameters, target=SQL, error="fail", **properties):
    body = hive("job.hql", *parameters, head=delete("${nameNode}/out"))
    node = apps.action("a", body, error=error, attributes='retry-max="1" retry-interval="0"')
    files = {"job.hql": script}
    return trigger(stage, node, files=files, replace={"hive": target}, **properties).run()


def test_statements_run_until_one_fails(stage, server, capfd):
    script = """set hive.exec.parallel=true;
        drop table ${t}; create table ${t} (v text);
        insert into ${t} values ('100%; ${p}');
        select '${p}'::int;
        insert into ${t} values ('never');"""
    run = run_script(stage, script, "t=rows", "p=${dbPassword}", dbPassword="Planted-41")
    assert server.query("SELECT v FROM rows") == [("100%; Planted-41",)]
    assert (run.status, (stage.sandbox / "out").exists()) == ("KILLED", False)
    assert run.xcoms["a"]["error_message"].startswith("job.hql:4: invalid input syntax")
    log = "".join(capfd.readouterr())
    assert "create table rows" in log
    assert "Planted" not in log + str(run.xcoms) + str(run.errors)


def test_a_setting_that_the_server_refuses_fails_the_job_before_prepare(stage):
    run = run_script(stage, "select 1", target={**SQL, "ignore": []}, error="end")
    assert (run.status, (stage.sandbox / "out/old").exists()) == ("FAILED", True)
    assert "cannot be given `fs.defaultFS`" in run.errors["a"]


def test_the_sandbox_uses_only_a_connection_that_is_named(stage, monkeypatch):
    monkeypatch.setenv("AIRFLOW__OOZIE__SANDBOX_CONNECTIONS", "")
    run = run_script(stage, "select 1", error="end")
    assert (run.status, "--connect warehouse" in run.errors["a"]) == ("FAILED", True)


def test_a_lost_session_takes_no_transition_and_is_not_retried(stage, server):
    ending = f"SELECT pg_terminate_backend(pid) {SLEEPING}"
    killer = threading.Thread(target=wait_until, args=(lambda: server.query(ending), "it", 60))
    killer.start()
    run = run_script(stage, "select pg_sleep(60)", error="end")
    killer.join()
    assert (run.status, run.launched.count("a")) == ("FAILED", 1)
    assert "may or may not have finished" in run.errors["a"]


def test_a_kill_in_a_fork_cancels_the_statement(stage, server):
    wait = f"do 'begin while not exists (select {SLEEPING.replace(chr(39), chr(39) * 2)}) loop "
    wait += "perform pg_stat_clear_snapshot(); end loop; raise division_by_zero; end'"
    arms = [apps.action(name, hive(f"{name}.hql"), ok="join") for name in ("slow", "broken")]
    child = apps.workflow(apps.fork("a", "slow", "broken"), *arms, apps.join("join"))
    files = {"workflow.xml": child, "slow.hql": "select pg_sleep(60)", "broken.hql": wait}
    apps.write(stage.sandbox / "apps/child", files)
    node = apps.action("a", apps.sub_workflow("${nameNode}/apps/child"))
    run = trigger(stage, node, replace={"hive": SQL}).run()
    statuses = {one["name"]: one["status"] for one in run.xcoms["a"]["child"]["actions"]}
    assert (statuses["slow"], statuses["broken"]) == ("KILLED", "ERROR")
    assert server.query(f"SELECT pid {SLEEPING}") == []
