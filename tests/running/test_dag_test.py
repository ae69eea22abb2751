"""`airflow dags test` has no scheduler, and so no listener that would open its run."""

import os
import subprocess
import sys

import pytest

from airflow_oozie.standalone import home
from airflow_oozie.standalone.servers import BUNDLES
from tests.harness import apps
from tests.harness.command import call
from tests.product.test_docs import block

pytestmark = pytest.mark.slow


def dags_test(folder, dag_id):
    home.prepare(folder / "home")
    (folder / "sandbox").mkdir()
    environment = os.environ | home.environment(folder / "home", folder / "sandbox", BUNDLES[:1])
    command = [sys.executable, "-m", "airflow", "dags", "test", dag_id]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]


def test_a_converted_file_runs_under_dags_test(tmp_path):
    apps.application(tmp_path / "app", apps.workflow(apps.action("a", ok="b"), apps.action("b")))
    assert call("convert", tmp_path / "app", "-o", tmp_path / "home/dags").status == 0
    dags_test(tmp_path, "app")
    assert sorted(path.name for path in (tmp_path / "sandbox/data").iterdir()) == ["a", "b"]


def test_the_guides_plain_dag_runs_under_dags_test(tmp_path):
    apps.write(tmp_path, {"home/dags/plain.py": block("guides/writing.md", "python", 2)})
    dags_test(tmp_path, "plain-landing")
    assert any(tmp_path.glob("sandbox/data/landing/20??-??-??"))
