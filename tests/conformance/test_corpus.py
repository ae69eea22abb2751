"""Real applications either load, live and generated alike, or get a diagnostic."""

import argparse
from pathlib import Path

import pytest

from airflow_oozie.cli.selection import applications
from airflow_oozie.converter.discover import scan
from airflow_oozie.converter.emit.export import export
from airflow_oozie.loader.build import build_dag
from benchmarks.converted_code import measure
from tests.harness.command import call
from tests.harness.dags import anatomy, assert_clean_under_ruff, generated_dag
from tests.shared import SHARED, needs_shared

CORPUS = SHARED / "corpus"
REFUSALS = Path(__file__).with_name("corpus-refusals.txt")
"""Each job that does not load: its file, then the codes of its errors."""


@needs_shared
@pytest.mark.slow
def test_every_definition_loads_or_is_explained(tmp_path):
    args = argparse.Namespace(config=None, defines=[("user.name", "tester")])
    covered, refused = set(), []
    everything = list(applications([CORPUS], args))
    planned = [application for application in everything if application.plan]
    for application, done in zip(planned, export(planned, tmp_path, force=False), strict=True):
        assert anatomy(generated_dag(done.dag_file)) == anatomy(build_dag(application.plan))
    for application in everything:
        covered |= application.uses
        for found in application.diagnostics:
            assert 1 <= found.line <= len(found.file.read_bytes().splitlines()), found
        if not application.plan and (application.errors or application.kind != "bundle"):
            codes = sorted({error.code.name for error in application.errors})
            refused.append(" ".join([str(application.file.relative_to(CORPUS)), *codes]))
    assert {file for file in CORPUS.rglob("*.xml") if scan.definition_kind(file)} <= covered
    assert sorted(refused) == REFUSALS.read_text().splitlines()
    assert_clean_under_ruff(tmp_path)
    checked = call("check", tmp_path, "--json", "--no-spark-sql").json["apps"]
    assert {app["dag_id"]: app["ok"] for app in checked} == {one.dag_id: True for one in planned}


@needs_shared
@pytest.mark.slow
def test_the_python_is_no_longer_than_the_xml_and_says_each_thing_once(tmp_path):
    args = argparse.Namespace(config=None, defines=[("user.name", "tester")])
    figures = measure(CORPUS, args, tmp_path)
    assert figures.python_lines <= figures.xml_lines
    assert (figures.comments > 1000, figures.lost, figures.repeated) == (True, [], [])
