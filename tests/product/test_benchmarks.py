"""Every benchmark still runs. The sizes are tiny, and no figure is looked at."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.registry import BENCHMARKS, NEEDING_ROOT

ROOT = Path(__file__).parents[2]
COMMANDS = {
    **{name: ["benchmarks", name] for name in BENCHMARKS | NEEDING_ROOT},
    "waiting-sensors": ["benchmarks.waiting_sensors", "--runs=2", "--samples=1", "--interval=1"],
    "converted-code": ["benchmarks.converted_code", "dags"],
}
LONG = ("yarn-shell",)
"""Its other side is a real Oozie, which CI does not build."""


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[pytest.mark.long] if n in LONG else []) for n in COMMANDS]
)
def test_a_benchmark_runs(name):
    command = [sys.executable, "-m", *COMMANDS[name]]
    environment = os.environ | {"OOZIE_BENCHMARK_TINY": "1"}
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-4000:]
    assert len(done.stdout.splitlines()) > 2, "it printed no figure"
