import re

import httpx
import pytest
from playwright.sync_api import expect

from tests.harness import apps
from tests.harness.airflow import eventually
from tests.harness.browser import screenshot, signed_in
from tests.operating import estate

pytestmark = pytest.mark.slow

REPORT = "/dags/sales.report/runs/scheduled__2024-03-02T00:00:00+00:00/plugin/oozie-run"
ALL = estate.QUIET + 9


@pytest.fixture(scope="module")
def failed(airflow):
    """The address of a failed run's tab."""
    airflow.api.send("PATCH", "/dags/web.load-002", {"is_paused": True})
    run_id = airflow.api.trigger("sales.export")
    assert airflow.wait_for_run("sales.export", run_id) == "failed"
    states = lambda: [run["state"] for run in airflow.api.runs("sales.clicks")]  # noqa: E731
    eventually(lambda: states() == ["success"] * 2 + ["running"] * 2, "the clicks")
    return f"/dags/sales.export/runs/{run_id}/plugin/oozie-run"


def tab(page, address):
    page.goto(address)
    page.on("dialog", lambda dialog: pytest.fail("A user's markup ran."))
    return page.frame_locator("iframe")


def fits(frame):
    return frame.locator("html").evaluate("html => html.scrollWidth <= html.clientWidth")


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_each_page_answers_in_one_look(airflow, failed, theme):
    with signed_in(airflow, theme) as page:
        frame = tab(page, "/plugin/oozie-applications")
        rows = frame.locator("tbody:visible")
        expect(rows).to_have_count(ALL)
        assert frame.locator("html.dark").count() == (theme == "dark")
        assert rows.first.get_attribute("data-state") == "broken"
        assert rows.nth(12).bounding_box()["y"] < 800
        screenshot(page, f"applications-{theme}")

        frame = tab(page, REPORT)
        banner = frame.locator(".banner")
        expect(banner).to_contain_text(re.compile(r"clicks lacks 4\d of 48\. It times out at 20"))
        expect(banner).to_contain_text("/02/29/11/_SUCCESS to .../03/01/23/_SUCCESS (37 instances)")
        expect(banner).to_contain_text("rates lacks 1 of 1")
        expect(banner.locator(".writer")).to_contain_text(
            re.compile("2024-02-29T03:00Z is WAITING")
        )
        assert fits(frame)
        screenshot(page, f"waiting-{theme}")

        frame = tab(page, failed)
        expect(frame.locator(".banner")).to_contain_text("load/copy failed")
        expect(frame.locator(".banner")).to_contain_text("its handler alert failed too")
        expect(frame.locator(".log")).to_have_text("ERROR 1205: table <b>orders</b> is locked")
        expect(frame.get_by_role("row", name=re.compile("^fail KILLED")).first).to_be_visible()
        assert fits(frame)
        screenshot(page, f"killed-{theme}")

        frame = tab(page, "/dags/sales.clicks/plugin/oozie-dag")
        frame.get_by_role("link", name="Calendar").click()
        expect(frame.locator(".calendar .success")).to_have_count(2)
        expect(frame.locator(".calendar .unfinished")).to_have_count(2)
        screenshot(page, f"calendar-{theme}")

        page.get_by_role("button", name="Show Graph").click()
        expect(page.locator(".react-flow")).to_be_visible()
        for address in (failed, "/dags/sales.clicks/plugin/oozie-dag"):
            frame = tab(page, address)
            assert frame.locator(".why").first.bounding_box()["width"] > 250
            screenshot(page, f"beside-the-graph-{address.split('/')[2]}-{theme}")
            assert fits(frame)


def test_the_list_filters_searches_sorts_and_opens(airflow, failed):
    with signed_in(airflow) as page:
        frame = tab(page, "/plugin/oozie-applications")
        rows = frame.locator("tbody:visible")
        for state, names in {
            "not scheduling": ["finance.ledger"],
            "waiting": ["sales.clicks", "sales.report"],
            "paused": ["web.load-002"],
            "broken": ["finance.misspelt"],
        }.items():
            frame.get_by_role("button", name=f"{len(names)} {state}", exact=True).click()
            expect(rows).to_contain_text(names)
            expect(rows).to_have_count(len(names))
        frame.get_by_role("button", name="Details of finance.misspelt").click()
        expect(rows.locator("pre:visible")).to_contain_text("workflow.xml:3")
        frame.get_by_role("button", name=f"{ALL} all").click()
        frame.get_by_role("searchbox").fill("sales-team revenue")
        expect(rows).to_have_count(3)
        expect(frame.locator("tbody", has_text="sales.clicks")).not_to_contain_text("resume point")
        frame.get_by_role("searchbox").fill("")
        frame.get_by_role("button", name="Last run").click()
        expect(rows.first.locator("td").nth(2)).to_contain_text("20")
        for _ in range(2):
            frame.get_by_role("button", name="Behind").click()
        expect(rows.first).to_contain_text(re.compile(r"finance\.ledger.*Set resume", re.DOTALL))


@pytest.mark.parametrize(
    ("user", "listed", "may_rerun"),
    [("viewer", ALL, False), ("user", ALL, True), ("seller", 3, True)],
)
def test_each_role_sees_and_may_do_its_share(airflow, failed, user, listed, may_rerun):
    with signed_in(airflow, user=user) as page:
        frame = tab(page, "/plugin/oozie-applications")
        expect(frame.locator("tbody")).to_have_count(listed)
        frame = tab(page, failed)
        expect(frame.locator(".log")).to_contain_text("is locked")
        expect(frame.get_by_role("button")).to_have_count(int(may_rerun))
    other = httpx.get(
        f"{airflow.url}/oozie/view/dag?dag_id=finance.ledger", auth=(user, airflow.password)
    )
    assert other.status_code == (403 if user == "seller" else 200)


def test_a_team_sees_its_graph_and_no_import_error_of_another(airflow, failed):
    with signed_in(airflow, user="seller") as page:
        page.goto("/dags/sales.export")
        page.get_by_role("button", name="Show Graph").click()
        expect(page.locator(".react-flow__node").first).to_be_visible()
        assert page.request.get("/api/v2/importErrors").status == 403


def test_back_returns_to_the_same_month_and_the_same_search(airflow, failed):
    with signed_in(airflow) as page:
        frame = tab(page, "/plugin/oozie-applications")
        frame.get_by_role("searchbox").fill("sales.clicks")
        frame.get_by_role("link", name="sales.clicks").click()
        frame.get_by_role("link", name="Calendar").wait_for()
        page.go_back()
        expect(frame.get_by_role("searchbox")).to_have_value("sales.clicks")
        frame.get_by_role("link", name="sales.clicks").click()
        frame.get_by_role("link", name="Calendar").click()
        frame.locator(".calendar a").first.click()
        expect(frame.locator("h1")).to_contain_text("SUCCEEDED")
        page.go_back()
        expect(frame.locator("nav b")).to_have_text("February 2024")


def test_an_open_list_follows_a_change_and_keeps_its_search(airflow, failed):
    airflow.api.send("PATCH", "/dags/web.load-005", {"is_paused": True})
    with signed_in(airflow) as page:
        frame = tab(page, "/plugin/oozie-applications")
        frame.get_by_role("searchbox").fill("web.load-005")
        expect(frame.locator("tbody:visible")).to_contain_text(["paused"])
        airflow.api.send("PATCH", "/dags/web.load-005", {"is_paused": False})
        expect(frame.locator("tbody:visible")).to_contain_text(["idle"])
        expect(frame.locator("tbody:visible")).to_have_count(1)
        expect(frame.get_by_role("searchbox")).to_be_focused()


def test_a_waiting_run_follows_its_data_and_leads_to_the_writer(airflow, failed):
    with signed_in(airflow) as page:
        frame = tab(page, REPORT)
        expect(frame.locator(".banner")).to_contain_text("lacks 45 of 48")
        apps.write(airflow.sandbox, {f"clicks/2024/02/29/0{hour}/_SUCCESS": "" for hour in (3, 2)})
        expect(frame.locator(".banner")).to_contain_text("lacks 43 of 48")
        expect(frame.locator(".writer")).to_contain_text("None of its nominal times")
        frame.locator(".writer").get_by_role("link").click()
        page.wait_for_url("**/dags/sales.clicks/**")


def test_a_failure_notifies_once_and_the_button_reruns_only_what_failed(airflow, failed, mailbox):
    [notice] = [message for message in mailbox.messages if "sales.export" in message["Subject"]]
    assert "failed at load/copy" in notice["Subject"]
    assert "exit code [1]" in notice.get_body().get_content()
    run_id = failed.split("/")[4]
    address, query = f"{airflow.url}/oozie/view/rerun", {"dag_id": "sales.export", "run_id": run_id}
    for user, headers in (("viewer", {"X-Oozie-Page": "1"}), ("admin", {})):
        reply = httpx.put(address, params=query, headers=headers, auth=(user, airflow.password))
        assert reply.status_code == 403
    (airflow.sandbox / "locked").unlink()
    with signed_in(airflow, user="seller") as page:
        frame = tab(page, failed)
        button = frame.get_by_role("button", name="Rerun failed nodes")
        for answer, said in (
            (lambda route: route.abort(), "The request failed"),
            (lambda route: route.fulfill(status=502, body="Bad gateway"), "answered 502"),
        ):
            page.route("**/view/rerun?*", answer, times=1)
            button.click()
            expect(frame.get_by_role("alert")).to_contain_text(said)
        button.click()
        expect(frame.locator("h1")).to_contain_text("SUCCEEDED")
        expect(page.get_by_test_id("state-badge").filter(has_text="Success").first).to_be_visible()


def test_a_run_says_that_its_application_no_longer_loads(airflow, failed):
    apps.write(airflow.dags, {"sales/export/workflow.xml": "<workflow-app"})
    query = f"view/run?dag_id=sales.export&run_id={failed.split('/')[4]}"
    eventually(lambda: "does not load now" in airflow.oozie("GET", query).text, "the banner")


def test_a_team_sees_its_application_that_is_broken_from_the_start(airflow, failed):
    apps.application(airflow.dags / "sales/new", apps.workflow(apps.action("a", ok="nowhere")))
    listed = lambda: airflow.oozie("GET", "view/applications", user="seller").text  # noqa: E731
    eventually(lambda: "sales/new/workflow.xml:3" in listed(), "the broken row", pause=3)
    assert "misspelt" not in listed()


def test_the_range_button_reruns_a_period_that_it_has_first_shown(airflow, failed):
    [first, *_] = airflow.api.runs("sales.clicks")
    run = ("sales.clicks", first["dag_run_id"])
    written = airflow.sandbox / "clicks/2024/02/29/00"
    assert written.exists()
    with signed_in(airflow) as page:
        frame = tab(page, "/dags/{}/runs/{}/plugin/oozie-run".format(*run))
        frame.get_by_role("link", name="Rerun this period and all that depends on it").click()
        expect(frame.locator("h1")).to_contain_text("PLANNED")
        periods = frame.locator("#periods-1")
        expect(periods).to_contain_text("2024-02-29T01:00Z")
        expect(frame.get_by_role("row", name="sales.report sales.clicks")).to_be_visible()
        assert (written.exists(), fits(frame)) == (True, True)
        screenshot(page, "range-rerun")
        frame.get_by_role("button", name="Rerun these periods").click()
        expect(frame.get_by_role("button", name="Start no more of them")).to_be_visible()
        eventually(lambda: not written.exists(), "the data-out to be deleted")
        assert airflow.wait_for_run(*run) == "success"
        expect(periods).to_contain_text("01:00Z SUCCEEDED")
    assert airflow.tasks(*run)["admit"]["try_number"] == 2


def test_an_error_code_opens_its_entry_in_the_manual(airflow):
    run = ("finance.load-003", airflow.api.trigger("finance.load-003", {"user.name": "root"}))
    assert airflow.wait_for_run(*run) == "failed"
    with signed_in(airflow) as page:
        frame = tab(page, "/dags/{}/runs/{}/plugin/oozie-run".format(*run))
        link = frame.locator(".banner").get_by_role("link", name="What to do about")
        link.wait_for()
        screenshot(page, "failed")
        with page.context.expect_page() as opened:
            link.click()
        entry = opened.value.locator("tr:has(:target)")
        expect(entry).to_contain_text("OVERRIDE_REFUSED")
        expect(entry).to_be_in_viewport()
        assert fits(opened.value)
        screenshot(opened.value, "troubleshooting")
