"""Turns this process into a throw-away Airflow that holds one DAG."""

import os
import pickle
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from airflow_oozie.converter.emit.packages import import_root
from airflow_oozie.converter.plan.model import DagPlan
from airflow_oozie.errors import SetupError
from airflow_oozie.standalone import home

if TYPE_CHECKING:
    from airflow_oozie.standalone.runner import LocalScheduler

BUNDLE = "run"
_STUB = """\
import pickle
from pathlib import Path

from airflow_oozie.loader.build import build_dag

dag = build_dag(pickle.loads(Path(__file__).with_suffix(".plan").read_bytes()))
"""


@contextmanager
def private_airflow(
    dag: DagPlan | Path, sandbox: Path, connect: Sequence[str] = ()
) -> Iterator["LocalScheduler"]:
    """`dag` is a plan, or a converted file. Call it once, before Airflow is imported."""
    if "airflow" in sys.modules:
        raise SetupError("An extension has imported Airflow, so this run would use your own.")
    with tempfile.TemporaryDirectory(prefix="airflow-oozie-") as scratch, _stdout_to_stderr():
        folder = Path(scratch)
        file = dag if isinstance(dag, Path) else _write_stub(dag, folder / "dags")
        sys.path.append(str(import_root(file)[0]))
        bundle = {
            "name": BUNDLE,
            "classpath": "airflow.dag_processing.bundles.local.LocalDagBundle",
            "kwargs": {"path": str(file.parent)},
        }
        home.prepare(folder)
        variables = home.environment(folder, sandbox, [bundle]) | home.connections(connect)
        os.environ.clear()
        os.environ.update(
            variables,
            AIRFLOW__LOGGING__LOGGING_LEVEL="ERROR",
            # Tasks write side by side, and SQLite would wait only five seconds for its lock.
            AIRFLOW__DATABASE__SQL_ALCHEMY_CONN=f"sqlite:///{folder}/airflow.db?timeout=60",
            # A supervisor can take this long to notice that its task has exited.
            AIRFLOW__WORKERS__MIN_HEARTBEAT_INTERVAL="1",
        )
        from airflow_oozie.standalone.runner import LocalScheduler

        with LocalScheduler(BUNDLE, file) as runner:
            yield runner


def _write_stub(plan: DagPlan, folder: Path) -> Path:
    folder.mkdir()
    (folder / "job.plan").write_bytes(pickle.dumps(plan))
    (folder / "job.py").write_text(_STUB)
    return folder / "job.py"


@contextmanager
def _stdout_to_stderr() -> Iterator[None]:
    """Airflow logs to standard output, which is for the result alone."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)
