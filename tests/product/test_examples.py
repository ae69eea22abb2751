"""The examples in dags/, and the ways in which the README says to run them."""

import json
import os
import shutil
import signal
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import httpx
import psutil
import pytest
import yaml

from airflow_oozie.loader.live import load_folder
from tests.harness.command import call, connecting, spawn
from tests.harness.dags import anatomy, assert_clean_under_ruff, generated_dag

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "dags"


def expected_report():
    totals = defaultdict(lambda: [0, 0, 0])
    for log in EXAMPLES.glob("log-report/sample-storage/**/*.log"):
        for _, _, path, status, size in map(str.split, log.read_text().splitlines()):
            section = totals[path.split("/")[1]]
            section[:] = section[0] + 1, section[1] + (int(status) >= 500), section[2] + int(size)
    assert totals
    return sorted([section, *map(str, numbers)] for section, numbers in totals.items())


def test_each_example_is_the_same_dag_live_and_generated(tmp_path):
    converted = call("convert", EXAMPLES, "-o", tmp_path, "--json").json["apps"]
    live = load_folder(EXAMPLES)
    assert {app["dag_id"] for app in converted} == live.keys() >= {"log-report", "report-export"}
    for app in converted:
        assert app["diagnostics"] == []
        assert anatomy(generated_dag(app["output"])) == anatomy(live[app["dag_id"]])
    assert_clean_under_ruff(tmp_path)


@pytest.mark.slow
def test_the_examples_own_tests_pass_as_a_user_would_run_them(tmp_path):
    shutil.copytree(EXAMPLES, tmp_path / "dags")
    command = [sys.executable, "-m", "pytest", "-q", "dags"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@pytest.mark.slow
def test_the_demo_runs_the_examples_on_loopback_and_stops_at_ctrl_c(tmp_path):
    command = [sys.executable, "-m", "airflow_oozie", "demo", "--json", "--port", "0"]
    with (
        (tmp_path / "stderr").open("w") as stderr,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=stderr, text=True) as demo,
    ):
        try:
            printed = "".join(iter(lambda: demo.stdout.readline() or "}\n", "}\n")) + "}"
            assert printed != "}", (tmp_path / "stderr").read_text()
            result = json.loads(printed)
            started = psutil.Process(demo.pid).children(recursive=True)
            pids = {process.pid for process in started}
            sockets = [c for c in psutil.net_connections() if c.pid in pids]
            listening = {c.laddr.ip for c in sockets if c.status == psutil.CONN_LISTEN}
            anonymous = httpx.get(f"{result['url']}/api/v2/dags", trust_env=False)
        finally:
            demo.send_signal(signal.SIGINT)
    assert {run["dag_id"]: run["state"] for run in result["runs"]} == dict.fromkeys(
        load_folder(EXAMPLES), "success"
    )
    assert sorted(result["tables"]["section_traffic"]) == expected_report()
    assert (listening, anonymous.status_code, demo.returncode) == ({"127.0.0.1"}, 401, 0)
    assert psutil.wait_procs(started, timeout=30)[1] == []


@pytest.mark.slow
def test_the_export_example_mails_when_it_fails(tmp_path):
    report = tmp_path / "data/log-report/2025-03-03"
    report.mkdir(parents=True)
    (report / "part-r-00000").write_text("docs\t1\t0\t9\n")
    (report / "_SUCCESS").touch()
    no_table = {"AIRFLOW_CONN_OOZIE_DB_WAREHOUSE_EXAMPLE_ORG": f"sqlite:///{tmp_path}/empty.db"}
    done = spawn(
        "run",
        EXAMPLES / "report-export",
        "--sandbox",
        tmp_path,
        "--json",
        *connecting(no_table),
        env=no_table,
    )
    [run] = done.json["runs"]
    assert [action["name"] for action in run["actions"]] == ["has-rows", "export", "alert", "fail"]
    assert run["status"] == "KILLED"
    [mail] = tmp_path.glob(".*/mail/*")
    assert "Subject: export-report failed" in mail.read_text()


@pytest.mark.slow
def test_an_installed_copy_runs_the_pig_example(tmp_path):
    def run(*command):
        environment = {
            k: v for k, v in os.environ.items() if k not in ("VIRTUAL_ENV", "PYTHONPATH")
        }
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    requirement = f"airflow-oozie @ git+{ROOT.as_uri()}"
    pins = run("uv", "export", "--project", ROOT, "--frozen", "--no-hashes", "--no-emit-project")
    (tmp_path / "pins.txt").write_text(pins)
    run("uv", "venv", "--python", sys.executable, "environment")
    install = ["uv", "pip", "install", "--python", "environment", "--constraint", "pins.txt"]
    # Only the package itself may be built: everything else must come as a wheel.
    run(*install, "--only-binary", ":all:", "--no-binary", "airflow-oozie", requirement)

    assert any(tmp_path.glob("environment/lib/*/site-packages/airflow_oozie/manual/index.md"))
    [example] = tmp_path.glob("environment/lib/*/site-packages/airflow_oozie/examples/log-report")
    shutil.copytree(example / "sample-storage", tmp_path / "sandbox")
    assert run("environment/bin/airflow-oozie", "run", example).endswith("SUCCEEDED\n")
    parts = tmp_path.glob("sandbox/data/log-report/2025-03-03/part-*")
    rows = [line.split("\t") for part in parts for line in part.read_text().splitlines()]
    assert sorted(rows) == expected_report()


@pytest.mark.slow
def test_the_compose_file_is_valid_and_publishes_on_loopback_only():
    standalone = shutil.which("docker-compose", path=f"{ROOT}/.tools/bin:{os.environ['PATH']}")
    compose = [standalone] if standalone else ["docker", "compose"]
    done = subprocess.run([*compose, "config"], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    services = yaml.safe_load(done.stdout)["services"]
    assert services.keys() >= {"airflow", "postgres", "mysql", "azurite", "mail"}
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert ports
    assert all("127.0.0.1" in str(port) for port in ports)
