"""The docs say what the code does."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from airflow_oozie import el
from airflow_oozie.actions.registry import action_tags, action_type, operator_name
from airflow_oozie.cli.main import COMMANDS
from airflow_oozie.coordinator.instances import MOST_INSTANCES
from airflow_oozie.core import limits
from airflow_oozie.operators.spare_tries import SPARE_TRIES
from airflow_oozie.provider import get_provider_info
from airflow_oozie.workflow.scope import registered_functions
from tests.harness import apps
from tests.harness.command import call

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def block(name, language, number=0):
    return re.findall(rf"```{language}\n(.*?)```", page(name), re.DOTALL)[number]


def test_the_support_table_matches_the_registries():
    actions, functions = page("reference/support.md").split("## Workflow functions")
    rows = dict(re.findall(r"^\| `([\w-]+)` \| `?([\w ]+?)`? \|", actions, re.MULTILINE))
    operators = {tag: operator_name(action_type(tag)) for tag in action_tags()}
    assert all(action_type(tag).tag == tag for tag in operators)
    assert rows == operators
    assert set(re.findall(r"`([\w:]+)`", functions)) == {
        *el.BASIC_FUNCTIONS,
        *registered_functions(),
    }


def test_the_diagnostics_page_is_current():
    listed = subprocess.check_output([sys.executable, ROOT / "scripts/list-diagnostics"], text=True)
    assert page("reference/diagnostics.md") == listed, "Run scripts/list-diagnostics into the page."
    names = re.findall(r"^\| `([\w-]+)`", listed, re.MULTILINE)
    assert len(names) == len(set(names))


def test_the_properties_page_is_current():
    listed = subprocess.check_output([sys.executable, ROOT / "scripts/list-properties"], text=True)
    assert page("reference/properties.md") == listed, "Run scripts/list-properties into the page."


def test_commands_and_limits_are_listed():
    assert [name for name in COMMANDS if f"`{name}" not in page("reference/cli.md")] == []
    for figure in (
        f"{limits.FILE_BYTES >> 20} MiB",
        f"{limits.NODES:,}",
        limits.XML_DEPTH,
        limits.EL_DEPTH,
        f"{MOST_INSTANCES:,}",
    ):
        assert f"| {figure} |" in page("reference/limits.md")


def test_each_extra_and_each_option_is_listed():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"][
        "optional-dependencies"
    ]
    assert [name for name in extras if f"`{name}`" not in page("guides/deploying.md")] == []
    options = get_provider_info()["config"]["oozie"]["options"]
    assert [name for name in options if f"`{name}`" not in page("reference/settings.md")] == []


def test_the_pages_agree_on_the_spare_retries():
    word = {3: "three", 10: "ten"}[SPARE_TRIES]
    assert f"{word} for a lost task" in page("reference/concepts.md")
    assert f"{word} Airflow retries" in page("guides/runs.md")
    assert f"`retry-max` plus {word}" in page("guides/writing.md")


@pytest.mark.parametrize("extra", [0, 1])
def test_a_literal_property_is_held_to_the_stated_limit(tmp_path, extra):
    value = "x " * (limits.PROPERTY_CHARACTERS // 2 - 1) + "xx" + "x" * extra
    apps.application(tmp_path / "app", apps.workflow(apps.action("a")), large=value)
    done = call("check", tmp_path)
    assert (done.status != 0, "size limit" in done.stdout) == (bool(extra), bool(extra))


@pytest.mark.parametrize("file", PAGES, ids=lambda file: file.name)
def test_links_lead_somewhere(file):
    for target, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", file.read_text("utf-8")
    ):
        linked = file.parent / target if target else file
        assert linked.exists(), target
        if anchor:
            text = linked.read_text("utf-8")
            headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings]
            assert anchor in slugs or f'<a id="{anchor}">' in text


def test_the_settings_example_is_accepted(tmp_path):
    apps.application(tmp_path / "sales/daily", apps.workflow(apps.action("a")))
    apps.write(
        tmp_path, {"airflow-oozie.yaml": block("reference/settings.md", "yaml"), "common/x": ""}
    )
    found = call("check", tmp_path, "--json").json["apps"]
    assert [(app["dag_id"], app["diagnostics"]) for app in found] == [
        ("sales-east", []),
        ("sales-west", []),
    ]


def test_the_one_file_loader_example_loads(tmp_path):
    from airflow.dag_processing.dagbag import DagBag

    apps.application(tmp_path / "app", apps.workflow(apps.action("a")))
    apps.write(
        tmp_path, {"oozie.py": block("guides/deploying.md", "python"), "bad/workflow.xml": "<"}
    )
    bag = DagBag(tmp_path)
    assert (sorted(bag.dag_ids), bag.import_errors) == (["app", "bad__workflow--broken"], {})
