"""The waiting page and the rerun button in a browser, with data in HDFS and actions in YARN."""

import pytest
from playwright.sync_api import expect

from tests.harness.airflow import eventually
from tests.harness.browser import screenshot, signed_in
from tests.harness.production import production_airflow
from tests.production.support import Application, scheduled
from tests.servers.yarn import NAME_NODE
from tests.yarn.support import WITHOUT_JAVA

pytestmark = [pytest.mark.slow, pytest.mark.long]


@pytest.fixture(scope="module")
def airflow(cluster, tmp_path_factory):
    with production_airflow(tmp_path_factory.mktemp("airflow"), WITHOUT_JAVA) as started:
        yield started


def launches(cluster, node):
    return [one["id"] for one in cluster.applications() if f":A={node}:" in one["name"]]


def test_a_period_waits_for_hdfs_fails_in_yarn_and_is_rerun_from_its_page(airflow, cluster):
    app = Application(airflow, "paged", NAME_NODE)
    app.set("paged-load.fails")
    app.deploy(app.chain("paged-copy", "paged-load"), app.daily(1))
    app.wait_for_state(scheduled(1), "wait_for_in", "deferred")
    with signed_in(airflow) as page:
        page.goto(f"/dags/paged/runs/{scheduled(1)}/plugin/oozie-run")
        frame = page.frame_locator("iframe")
        banner = frame.locator(".banner")
        expect(banner).to_contain_text("in lacks 1 of 1")
        expect(banner).to_contain_text(f"{NAME_NODE}/data/paged/20240301/_SUCCESS")
        expect(banner).to_contain_text("It was last checked in full at")
        screenshot(page, "waiting-for-hdfs")

        app.publish(1)
        assert airflow.wait_for_run("paged", scheduled(1)) == "failed"
        expect(banner).to_contain_text("paged-load failed")
        [failed] = launches(cluster, "paged-load")
        expect(frame.get_by_role("row", name="paged-load ERROR")).to_contain_text(failed)
        screenshot(page, "failed-in-yarn")

        app.set("paged-load.fails", False)
        frame.get_by_role("button", name="Rerun failed nodes").click()
        eventually(lambda: app.status(scheduled(1)) == "SUCCEEDED", "the rerun")
        expect(frame.locator("h1")).to_contain_text("SUCCEEDED")
        expect(frame.get_by_role("row", name="paged-copy OK")).to_contain_text("kept from before")
    assert app.journal == ["paged-copy", "paged-load"]
    assert [len(launches(cluster, node)) for node in app.journal] == [1, 2]
