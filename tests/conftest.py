import os
import tempfile
from pathlib import Path

import pytest

LONGEST = (
    *("product", "running", "yarn", "cluster", "operating", "actions", "production"),
    *("coordinator", "chaos", "sqoop", "conformance", "storage", "backends"),
)

# Importing Airflow writes to its home, and reads the settings of the developer's own.
_home = tempfile.TemporaryDirectory(prefix="airflow-oozie-tests-")
for name in [name for name in os.environ if name.startswith("AIRFLOW_")]:
    if name not in ("AIRFLOW_OOZIE_CACHE", "AIRFLOW__OOZIE__MAVEN_URL"):
        del os.environ[name]
os.environ.update(AIRFLOW_HOME=_home.name, AIRFLOW__CORE__LOAD_EXAMPLES="False")
_tests = Path(__file__).parent
os.environ["PYTHONPATH"] = f"{_tests.parent}{os.pathsep}{_tests / 'harness/startup'}"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """In CI, only a test that reads the reference material may skip."""
    report = yield
    if report.skipped and os.environ.get("CI") and " is absent" not in str(report.longrepr):
        report.outcome = "failed"
    return report


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Under xdist, a folder's tests share their servers, and the longest folders start first."""

    def folder(item):
        return item.path.relative_to(_tests).parts[0]

    if "long" not in config.option.markexpr:
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("long")])
        items[:] = [item for item in items if not item.get_closest_marker("long")]
    items.sort(key=lambda item: (*LONGEST, folder(item)).index(folder(item)))
    for item in items:
        item.add_marker(pytest.mark.xdist_group(folder(item)))
