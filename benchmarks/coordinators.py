"""What a job's bookkeeping costs, under a real scheduler on PostgreSQL."""

import itertools
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from benchmarks.estate import Shape, write_application
from benchmarks.measure import in_turns, report, sized
from benchmarks.running import TRUE, run_seconds
from tests.coordinator import support as coordinators
from tests.harness import apps
from tests.harness.airflow import eventually
from tests.harness.production import IMPATIENT, ProductionAirflow, production_airflow

PERIODS, INTERVAL = sized((15, 15), (1, 2))
BY_HAND = """
from datetime import datetime
from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.sensors.filesystem import FileSensor
from airflow.sdk import DAG

with DAG("{name}", schedule="@daily", start_date=datetime(2024, 3, 1), catchup=True,
         end_date=datetime(2024, 3, {days}), max_active_runs=1):
    path = "{sandbox}/data/{name}/{{{{ ds_nodash }}}}/_SUCCESS"
    # Airflow can lose a task whose trigger fires before the executor has seen it defer.
    wait = FileSensor(task_id="wait", filepath=path, deferrable=True, poke_interval={interval},
                      retries=3, retry_delay=1)
    wait >> BashOperator(task_id="a", bash_command="true")
"""


@contextmanager
def airflow_on(folder: Path, *dag_ids: str) -> Iterator[ProductionAirflow]:
    """With Airflow's defaults in place of the tests', but for a smaller executor."""
    kept = ("AIRFLOW__CORE__PARALLELISM", "AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL")
    settings = {
        "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "True",
        "AIRFLOW_CONN_FS_DEFAULT": "fs://",
        **{name: IMPATIENT[name] for name in kept},
    }
    with production_airflow(folder, settings, impatient=False) as airflow:
        for dag_id in dag_ids:
            airflow.wait_for_dag(dag_id)
        yield airflow


def write_pair(scratch: Path, number: int, days: int) -> tuple[str, str]:
    """A coordinator and the DAG that one would write for it, each with a dataset of its own."""
    ours, by_hand = f"ours{number}", f"by_hand{number}"
    xml = coordinators.coordinator(
        end=f"2024-03-{days + 1:02}T00:00Z",
        datasets=coordinators.dataset(ours),
        inputs=coordinators.event("in", ours),
    )
    coordinators.application(scratch / "dags" / ours, xml, apps.workflow(apps.action("a", TRUE)))
    text = BY_HAND.format(name=by_hand, days=days, sandbox=scratch / "sandbox", interval=INTERVAL)
    apps.write(scratch / "dags", {f"{by_hand}.py": text})
    return ours, by_hand


def unpause(airflow: ProductionAirflow, dag_id: str) -> None:
    airflow.api.send("PATCH", f"/dags/{dag_id}", {"is_paused": False})


def moments(airflow: ProductionAirflow, query: str) -> list[datetime]:
    """Asks the database, since polling the API would take CPU from what is measured."""
    return [row[0] for row in airflow.database.query(query, "airflow")]


def catch_up(scratch: Path, turns: int = 3) -> None:
    pairs = [write_pair(scratch, number, PERIODS) for number in range(sized(turns, 1))]
    for name in itertools.chain(*pairs):
        days = (f"{name}/202403{day:02}" for day in range(1, PERIODS + 1))
        coordinators.publish(scratch / "sandbox", *days)

    def seconds(names: Iterator[str]) -> float:
        unpause(airflow, name := next(names))
        began = datetime.now(UTC)
        query = f"SELECT end_date FROM dag_run WHERE dag_id = '{name}' AND state = 'success'"
        eventually(lambda: len(moments(airflow, query)) == PERIODS, name, timeout=900)
        return (max(moments(airflow, query)) - began).total_seconds()

    with airflow_on(scratch, *itertools.chain(*pairs)) as airflow:
        sides = (partial(seconds, iter(names)) for names in zip(*pairs, strict=True))
        what = f"Catching up {PERIODS} periods, against hand-written"
        report(what, *in_turns(turns, *sides), limit=1)


def first_action(scratch: Path, turns: int = 7) -> None:
    """The marker is written half an interval after one of the trigger's checks, as on average."""
    pairs = [write_pair(scratch, number, 1) for number in range(sized(turns, 1))]

    def seconds(names: Iterator[str]) -> float:
        unpause(airflow, name := next(names))
        of_dag = f"FROM task_instance WHERE dag_id = '{name}'"
        taken = (
            f"SELECT 1 FROM trigger WHERE triggerer_id > 0 AND id IN (SELECT trigger_id {of_dag})"
        )
        eventually(lambda: moments(airflow, taken), "the trigger", pause=0.1)
        time.sleep(INTERVAL / 2)
        coordinators.publish(scratch / "sandbox", f"{name}/20240301")
        written = datetime.now(UTC)
        done = f"SELECT end_date FROM dag_run WHERE dag_id = '{name}' AND state = 'success'"
        eventually(lambda: moments(airflow, done), name)
        [started] = moments(airflow, f"SELECT start_date {of_dag} AND task_id = 'a'")
        return (started - written).total_seconds()

    with airflow_on(scratch, *itertools.chain(*pairs)) as airflow:
        sides = (partial(seconds, iter(names)) for names in zip(*pairs, strict=True))
        what = "From the last marker to the first action, against hand-written"
        report(what, *in_turns(turns, *sides), limit=1.2)


def handler(scratch: Path) -> None:
    calling = apps.sub_workflow("${nameNode}/apps/handler")
    five = [TRUE] * sized(5, 1)
    for shape in (Shape("five", five), Shape("handled", five, calling), Shape("handler", five[:2])):
        write_application(scratch / "dags", shape)
    with airflow_on(scratch, "five", "handled") as airflow:
        for dag_id in ("five", "handled"):
            unpause(airflow, dag_id)
        sides = (partial(run_seconds, airflow, dag_id) for dag_id in ("handled", "five"))
        report("A sub-workflow handler, against none", *in_turns(15, *sides), limit=1.1)
