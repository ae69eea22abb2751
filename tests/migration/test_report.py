import json
import shlex
import zipfile
from collections import Counter
from pathlib import Path

import lxml.html
import pytest
import yaml

from tests.coordinator import support as coordinators
from tests.harness import apps
from tests.harness.browser import new_page, screenshot
from tests.harness.command import call
from tests.migration import replies
from tests.shared import SHARED, needs_shared


@pytest.fixture
def estate(tmp_path):
    folder = tmp_path / "estate"
    replies.application(folder / "reader")
    writes = (
        replies.COORDINATOR.replace("input-events", "output-events")
        .replace("data-in", "data-out")
        .replace("dataIn", "dataOut")
    )
    apps.write(replies.application(folder / "writer"), {"coordinator.xml": writes})
    for name in ("reader", "writer"):
        file = folder / name / "job.properties"
        file.write_text(file.read_text().replace("/daily", f"/{name}"))
    export = (
        '<sqoop xmlns="uri:oozie:sqoop-action:1.0"><resource-manager>rm:8032</resource-manager>'
        "<name-node>${nameNode}</name-node>"
        "<command>export --connect jdbc:mysql://db.example.org/shop"
        " --table t --export-dir /x</command></sqoop>"
    )
    files = {"poll.sh": "#!/bin/sh\noozie job -password Planted -info $1\n# oozie job -run\n"}
    apps.application(folder / "exporter", apps.workflow(apps.action("a", export)), files)
    with zipfile.ZipFile(folder / "exporter/tool.jar", "w", zipfile.ZIP_DEFLATED) as jar:
        jar.writestr("a/Submit.class", b"\xca\xfe org/apache/oozie/client/OozieClient")
    for name in ("b1", "b2"):
        apps.application(folder / name, apps.workflow(apps.action("a", ok="nowhere")))
    apps.application(folder / "<script>", apps.workflow(apps.action("a", "<fs><oops/></fs>")))
    apps.write(folder, {"airflow-oozie.yaml": "defaults: {user.name: etl}\nresume: now"})
    return folder


def test_a_name_in_a_message_is_set_as_code(estate, tmp_path):
    call("check", estate, "--report", tmp_path / "report.html")
    page = lxml.html.fromstring((tmp_path / "report.html").read_text())
    assert "nowhere" in page.xpath("//li/code/text()")
    assert "<code>" not in page.text_content()


def test_the_report_says_what_is_needed(estate, tmp_path):
    assert call("check", estate, "--report", tmp_path / "report.html").status == 1
    text = (tmp_path / "report.html").read_text()
    page = lxml.html.fromstring(text)

    def rows(section):
        return [
            [cell.text_content() for cell in row]
            for row in page.xpath(f"//*[@id='{section}']//table[not(@class='ties')]/tr[td]")
        ]

    assert [page.get_element_by_id(name).text for name in ("ready", "blocked")] == ["3", "3"]
    assert page.xpath("//*[@id='blockers']//@data-code") == [
        "unknown-transition",
        "unknown-element",
    ]
    assert {"oozie_db_db_example_org__shop", "oozie_hdfs_namenode"} <= {
        row[0] for row in rows("connections")
    }
    assert page.xpath("//*[@id='feeds']//text/text()") == ["writer", "reader"]
    for job, other in (("reader", "writer"), ("writer", "reader")):
        [anchor] = page.xpath(f"//*[@id='feeds']//a[text='{job}']/@href")
        assert rows(anchor[1:]) == [["hdfs://namenode/logs/${MONTH}/${DAY}", other]]
    order = [step.xpath("a/text()")[0] for step in page.xpath("//*[@id='order']//li")]
    assert order[:3] == ["exporter", "reader", "writer"]
    assert [row[:2] for row in rows("calls")] == [
        ["exporter/poll.sh", "line 2"],
        ["exporter/tool.jar", "a/Submit.class"],
    ]
    assert len(page.xpath("//svg[@class='flow']")) == 4
    assert "`" not in page.text_content()
    assert page.xpath("//script | //@src | //a[not(starts-with(@href, '#'))]") == []
    assert "Planted" not in text


def test_the_report_hides_no_reader_no_blocked_writer_and_nothing_left_to_do(tmp_path):
    uri = "/data/d/${'$'}{MONTH + 0}"
    both = {"datasets": coordinators.dataset(uri=uri), "end": "2030-01-01T00:00Z"}
    for number in range(9):
        reads = coordinators.coordinator(inputs=coordinators.event(), **both)
        coordinators.application(tmp_path / f"reader{number}", reads)
    writes = coordinators.coordinator(outputs=coordinators.event(tag="data-out"), **both)
    coordinators.application(tmp_path / "bad-graph", writes, apps.workflow(apps.action("b")))
    call("check", tmp_path, "--report", tmp_path / "report.html")
    page = lxml.html.parse(tmp_path / "report.html").getroot()
    [writer] = page.xpath("//details[summary[contains(., 'bad-graph')]]//table[@class='datasets']")
    assert ("${MONTH + 0}" in writer.text_content(), len(writer.xpath(".//a"))) == (True, 9)
    assert page.xpath("//*[@id='outside']") == []
    assert page.xpath("//*[@id='first']//*[@data-code='no-resume-point']//b/text()") == ["9"]


def test_the_pre_commit_hook_and_sarif(estate, monkeypatch):
    [hook] = yaml.safe_load((Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text())
    monkeypatch.chdir(estate)
    assert call(*shlex.split(hook["entry"])[1:], *hook["args"], "--sarif", "out.sarif").status == 1
    [run] = json.loads(Path("out.sarif").read_text())["runs"]
    assert {result["ruleId"] for result in run["results"]} == {
        rule["id"] for rule in run["tool"]["driver"]["rules"]
    }
    places = [result["locations"][0]["physicalLocation"] for result in run["results"]]
    assert {"artifactLocation": {"uri": "b1/workflow.xml"}, "region": {"startLine": 3}} in places


@needs_shared
@pytest.mark.slow
def test_in_a_browser_the_corpus_report_agrees_with_the_json(tmp_path):
    file = tmp_path / "report.html"
    found = call(
        "check", SHARED / "corpus", "-D", "user.name=tester", "--json", "--report", file
    ).json["apps"]
    causes = Counter(
        code
        for app in found
        for code in {d["code"] for d in app["diagnostics"] if d["severity"] == "error"}
    )
    with new_page() as page:
        page.goto(file.as_uri())
        assert int(page.inner_text("#total")) == len(found)
        assert int(page.inner_text("#ready")) == sum(app["ok"] for app in found)
        shown = [
            (c.get_attribute("data-code"), int(c.locator(".count").inner_text()))
            for c in page.locator("#blockers .cause").all()
        ]
        assert dict(shown) == causes
        assert [count for _, count in shown] == sorted(causes.values(), reverse=True)
        screenshot(page, "report")
        page.locator("#graphs summary", has_text="apache__oozie/demo/workflow.xml").click()
        page.locator("#graphs svg:visible").scroll_into_view_if_needed()
        screenshot(page, "report-graph")
