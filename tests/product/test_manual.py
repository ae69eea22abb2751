"""The tutorial's output is real, each error code is explained, and the site builds."""

import ast
import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import lxml.html
import pytest
from fastapi.testclient import TestClient

from airflow_oozie.core.backend import LOST
from airflow_oozie.core.manual import address_of
from airflow_oozie.errors import SetupError
from airflow_oozie.server.app import app
from tests.harness import apps
from tests.product.test_docs import ROOT, page
from tests.product.test_names import MODULES


@contextmanager
def second_terminal(command, folder, env):
    """Gives the variables that the demo tells its user to export."""
    demo = subprocess.Popen(
        [*command.split(), "--port", "0"], cwd=folder, env=env, stdout=subprocess.PIPE, text=True
    )
    try:
        export, *pairs = demo.stdout.readline().split()
        assert export == "export"
        yield dict(pair.split("=", 1) for pair in pairs)
    finally:
        demo.terminate()
        assert demo.wait() == 0


@pytest.mark.slow
def test_the_tutorial_prints_what_it_shows(tmp_path):
    text = page("tutorial.md")
    apps.write(tmp_path, dict(re.findall(r"as\s`([\w/.]+)`:\n\n```\w+\n(.*?)```", text, re.DOTALL)))
    env = {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}

    def type_in(part):
        typed = "".join(re.findall(r"```console\n(.*?)```", part, re.DOTALL))
        for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", typed, re.MULTILINE):
            # Each command has a shell of its own, so the job's id is carried over.
            keeps_id = '; echo "$id"' if command.startswith("id=") else ""
            done = subprocess.run(
                command + keeps_id,
                shell=True,
                cwd=tmp_path,
                env=env,
                capture_output=True,
                text=True,
            )
            if keeps_id:
                env["id"] = done.stdout.strip()
                continue
            shown = re.sub(r"\d{7}-\d{15}-oozie-airf-W", env.get("id", ""), shown)
            status = int(command.startswith("airflow-oozie run") and "KILLED" in shown)
            assert (done.stdout, done.returncode) == (shown, status), done.stderr

    before, demo, after = re.split(r"```\n(airflow-oozie demo .*)\n```", text)
    type_in(before)
    with second_terminal(demo, tmp_path, env) as exported:
        env |= exported
        type_in(after)
        tab = httpx.get(
            f"{env['OOZIE_URL']}/view/run",
            params={"dag_id": "orders", "run_id": env["id"]},
            auth=(env["OOZIE_USERNAME"], env["OOZIE_PASSWORD"]),
            timeout=60,
            trust_env=False,
        )
    kept = lxml.html.fromstring(tab.text).xpath("//tr[.//*[contains(@class, 'kept')]]/td[1]")
    assert [cell.text_content() for cell in kept] == ["prepare"]


def codes_that_fail_a_job():
    """Yields each code that is given to a `SetupError`, or chosen for an outcome's `code`."""
    yield from (SetupError("").code, LOST)
    for node in (node for tree in MODULES.values() for node in ast.walk(tree)):
        match node:
            case ast.Call(func=ast.Name(id="SetupError") | ast.Attribute(attr="__init__")):
                sources = [*node.args[1:], *(k.value for k in node.keywords if k.arg == "code")]
            case ast.Assign(targets=[ast.Name(id="code")]):
                sources = [node.value]
            case _:
                sources = []
        for part in (part for source in sources for part in ast.walk(source)):
            if isinstance(part, ast.Constant) and re.fullmatch(r"[A-Z][A-Z_0-9]+", str(part.value)):
                yield part.value


def test_each_code_that_fails_a_job_links_to_its_own_entry():
    codes, server = set(codes_that_fail_a_job()), TestClient(app)
    [address] = {address_of(code, "").removeprefix("/oozie").partition("#")[0] for code in codes}
    shown = lxml.html.fromstring(server.get(address).text)
    entries = {cell.find("a").get("id"): cell.text_content() for cell in shown.xpath("//td[a/@id]")}
    assert entries == {address_of(code, "").partition("#")[2]: code for code in codes}


def test_the_server_shows_the_manuals_pages_and_images_and_no_other_file():
    server = TestClient(app)
    assert "<table>" in server.get("/manual/guides/runs.md").text
    assert server.get("/manual/images/killed.png").headers["content-type"] == "image/png"
    for name in ("absent.md", "..%2FREADME.md", "guides"):
        assert server.get(f"/manual/{name}").status_code == 404


def build_site(root, site):
    command = [sys.executable, "-m", "mkdocs", "build", "--site-dir", site]
    return subprocess.run(command, cwd=root, capture_output=True, text=True)


def test_the_manual_builds_as_a_searchable_site(tmp_path):
    done = build_site(ROOT, tmp_path)
    assert done.returncode == 0, done.stderr
    assert "OVERRIDE_REFUSED" in (tmp_path / "search/search_index.json").read_text("utf-8")


@pytest.mark.parametrize("target", ["absent.md", "index.md#absent", "../absent.py"])
def test_a_broken_link_fails_the_build(tmp_path, target):
    apps.write(tmp_path, {"docs/index.md": f"# Start\n\nSee [this]({target}).\n"})
    (tmp_path / "scripts").mkdir()
    for name in ("mkdocs.yml", "scripts/site_hooks.py"):
        shutil.copy(ROOT / name, tmp_path / name)
    done = build_site(tmp_path, tmp_path / "site")
    assert (done.returncode, "absent" in done.stderr) == (1, True), done.stderr
