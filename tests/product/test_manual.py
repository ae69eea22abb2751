"""The tutorial's output is real, each error code is explained, and the site builds."""

import ast
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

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


@pytest.mark.slow
def test_the_tutorial_prints_what_it_shows(tmp_path):
    text = page("tutorial.md")
    apps.write(tmp_path, dict(re.findall(r"as\s`([\w/.]+)`:\n\n```\w+\n(.*?)```", text, re.DOTALL)))
    typed = "".join(re.findall(r"```console\n(.*?)```", text, re.DOTALL))
    steps = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", typed, re.MULTILINE)
    assert sum(command.startswith("airflow-oozie run") for command, _ in steps) == 3
    env = {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    for command, shown in steps:
        done = subprocess.run(
            command, shell=True, cwd=tmp_path, env=env, capture_output=True, text=True
        )
        assert (done.stdout, done.returncode) == (shown, int("KILLED" in shown)), done.stderr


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
