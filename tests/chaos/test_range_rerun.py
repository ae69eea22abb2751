"""`airflow-oozie rerun` under a real scheduler, with the command killed half-way."""

import itertools
import os
import subprocess
import sys

import pytest

from tests.harness.airflow import eventually
from tests.harness.command import spawn
from tests.harness.production import production_airflow
from tests.production.feeding import JOBS, deploy_chain, journal_of

pytestmark = pytest.mark.slow

RERUN = ["rerun", "hourly", "--from", "2024-03-30T00:00Z", "--to", "2024-04-01T23:00Z"]


@pytest.mark.long
@pytest.mark.parametrize("hours", [12, 1])
def test_three_days_are_rerun_with_all_that_read_them(hours, tmp_path):
    deploy_chain(tmp_path / "dags", tmp_path / "sandbox", hours)
    with production_airflow(tmp_path) as airflow:
        for dag_id in JOBS:
            airflow.wait_for_dag(dag_id)
        login = {"AIRFLOW_URL": airflow.url, "AIRFLOW_USERNAME": "admin"}
        login["AIRFLOW_PASSWORD"] = airflow.password
        # One period has a run of Airflow's own, and the others were Oozie's.
        first = spawn(*RERUN[:4], "--alone", "--yes", env=login)
        assert first.status == 0, first.stdout + first.stderr
        (airflow.sandbox / "feeding.journal").unlink()
        plan = spawn(*RERUN, env=login)
        assert "monthly: 2 to do (2024-04-01T00:00Z, 2024-05-01T00:00Z), after daily" in plan.stdout

        command = [sys.executable, "-m", "airflow_oozie", *RERUN, "--yes"]
        with subprocess.Popen(command, env=os.environ | login) as killed:
            eventually(lambda: len(journal_of(airflow.sandbox)) >= 36 // hours, "half", timeout=600)
            killed.kill()
        done = spawn(*RERUN, "--yes", env=login)
        assert done.status == 0, done.stdout + done.stderr

    days = ["2024-03-30", "2024-03-31", "2024-04-01", "2024-04-02"]
    needs = {
        ("daily", f"{after}T00:00Z"): [("hourly", f"{day}T{h:02}:00Z") for h in range(0, 24, hours)]
        for day, after in itertools.pairwise(days)
    }
    daily = list(needs)
    needs["monthly", "2024-04-01T00:00Z"] = daily[:2]
    needs["monthly", "2024-05-01T00:00Z"] = daily[2:]
    journal = journal_of(tmp_path / "sandbox")
    assert sorted(journal) == sorted({*needs, *(one for own in needs.values() for one in own)})
    assert all(journal.index(one) < journal.index(key) for key in needs for one in needs[key])
