"""Coordinators catch up while files are edited, runs are cleared or deleted, and services die.

Airflow has a cluster policy, and a site's own backends for XComs, task state and secrets.

`OOZIE_TEST_CHAOS=1-20 pytest -s -m long tests/chaos/test_chaos.py` runs long rounds with these
seeds, and with two of each service.
A seed fixes the events and their order. Where they meet a run depends on the machine.
"""

import json
import os
from contextlib import nullcontext, suppress
from random import Random

import httpx
import pytest

from tests.chaos.ordeal import Ordeal
from tests.harness import site
from tests.harness.airflow import eventually
from tests.harness.production import production_airflow
from tests.servers import sharelib
from tests.servers.network import only_loopback
from tests.servers.yarn import NAME_NODE
from tests.yarn.support import WITHOUT_JAVA

pytestmark = [pytest.mark.slow, pytest.mark.long]

FIRST, _, LAST = os.environ.get("OOZIE_TEST_CHAOS", "0").partition("-")


@pytest.mark.parametrize("seed", range(int(FIRST), int(LAST or FIRST) + 1))
def test_every_nominal_time_runs_once_and_green_means_done(seed, tmp_path):
    assert_no_faults(seed, tmp_path)


@pytest.mark.parametrize("seed", range(int(FIRST), int(LAST or FIRST) + 1))
def test_on_yarn_no_action_is_lost_or_repeated(seed, tmp_path):
    sharelib.download()
    with only_loopback(), sharelib.launcher_cluster():
        assert_no_faults(seed, tmp_path, WITHOUT_JAVA, NAME_NODE)


def assert_no_faults(seed, tmp_path, more_settings=None, name_node=None):
    rounds, days = (2, 16) if seed else (1, 8)
    settings = {
        "AIRFLOW__CORE__PARALLELISM": "6",
        "AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "30",
        "AIRFLOW__OOZIE__CHECK_INTERVAL": "4",
        **site.SETTINGS,
        **(more_settings or {}),
    }
    with (
        production_airflow(tmp_path, settings, site.install_policy) as airflow,
        airflow.twins() if seed else nullcontext() as twin,
    ):
        ordeal = Ordeal(airflow, Random(seed), days, name_node, twin)
        ordeal.run(rounds)
        ordeal.publish(everything=True)
        for app in ordeal.applications:
            airflow.parse(app.name)

        def is_over():
            airflow.revive()
            with suppress(httpx.HTTPError):
                return ordeal.mend()
            return False

        eventually(is_over, "every run to succeed", timeout=900, pause=3)
        faults = ordeal.verdict()
        deeds = sum(len(app.deeds()) for app in ordeal.applications)
        figures = {"seed": seed, "runs": len(ordeal.runs), "actions": deeds, **ordeal.events}
        print(json.dumps(figures | {"faults": len(faults)}))
        assert faults == []
        assert ordeal.events.keys() >= {
            "edit",
            "backfill",
            "clear",
            "crash database",
            "kill scheduler",
            "db clean",
            "move folder",
        }
        assert (airflow.home / "noticed").exists()
