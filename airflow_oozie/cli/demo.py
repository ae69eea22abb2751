"""`airflow-oozie demo`."""

import argparse
import os
import shutil
import signal
import sqlite3
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import yaml

import airflow_oozie
from airflow_oozie.backends.engines.local import prefetch
from airflow_oozie.cli import output
from airflow_oozie.cli.options import (
    UsageError,
    add_connect_argument,
    announce_connections,
    command_line_entries,
    existing_path,
)
from airflow_oozie.cli.selection import applications
from airflow_oozie.converter.compile import Application
from airflow_oozie.converter.discover.settings import FILE_NAME
from airflow_oozie.core import paths
from airflow_oozie.core.files.configuration import values
from airflow_oozie.errors import SetupError
from airflow_oozie.standalone import home
from airflow_oozie.standalone.servers import Servers, free_port

_ROWS_SHOWN = 10
_USUAL_PORT = 8080


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path",
        nargs="?",
        type=existing_path,
        metavar="DIR",
        help="a folder of your own applications, to serve with ./sandbox in place of the examples",
    )
    parser.add_argument(
        "--port",
        type=int,
        help=f"the UI's port (default: {_USUAL_PORT}, or another if that is in use)",
    )
    parser.add_argument("--exit", action="store_true", help="stop once the examples have run")
    add_connect_argument(parser)


def run(args: argparse.Namespace) -> int:
    # SIGINT too: a process that a script starts in the background inherits it as ignored.
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)
    if args.path and (not args.path.is_dir() or args.exit or command_line_entries(args)):
        raise UsageError("DIR must be a folder, and takes none of --exit, -D and --config")
    found = list(applications([args.path or _examples_folder()], args, sandbox=True))
    if output.refused(found, as_json=args.json):
        return 1
    try:
        args.port = _chosen_port(args.port)
        with tempfile.TemporaryDirectory(prefix="airflow-oozie-demo-") as folder:
            return (_serve if args.path else _demonstrate)(found, Path(folder), args)
    except SetupError as error:
        print(f"airflow-oozie: {error}", file=sys.stderr)
        return 1


def _chosen_port(asked: int | None) -> int:
    """Raises `SetupError` if the port that was asked for is in use. 0 asks for any port."""
    port = free_port(_USUAL_PORT if asked is None else asked)
    if asked and port != asked:
        raise SetupError(f"Port {asked} is in use. Give another with --port, or 0 for any.")
    if asked is None and port != _USUAL_PORT:
        _say(f"Port {_USUAL_PORT} is in use, so Airflow takes port {port}.")
    return port


def _examples_folder() -> Path:
    """In the wheel, or else in the checkout."""
    package = Path(airflow_oozie.__file__).parent
    return package / "examples" if (package / "examples").is_dir() else package.parent / "dags"


def _demonstrate(examples: Sequence[Application], folder: Path, args: argparse.Namespace) -> int:
    prefetch(["pig", "hive"])
    dags, sandbox = folder / "dags", folder / "sandbox"
    shutil.copytree(_examples_folder(), dags)
    for sample in dags.glob("*/sample-storage"):
        shutil.copytree(sample, sandbox, dirs_exist_ok=True)
    if given := values(command_line_entries(args)):
        with (dags / FILE_NAME).open("a", encoding="utf-8") as settings:
            yaml.safe_dump({"properties": given}, settings)

    with _airflow(folder, dags, sandbox, args) as airflow:
        _say("Running the examples...")
        runs = _run_examples(airflow, examples)
        tables = _exported_tables(sandbox)
        _report({"url": airflow.url, "runs": runs, "tables": tables}, as_json=args.json)
        if not args.exit:
            _say(
                f"Copy your own applications into {dags}. Ctrl-C stops Airflow and removes it all."
            )
            _wait_until_stopped(airflow)
    return 0 if all(run["state"] == "success" for run in runs) else 1


def _serve(found: Sequence[Application], folder: Path, args: argparse.Namespace) -> int:
    """Leaves it to the user to start the workflows. A coordinator schedules itself."""
    with _airflow(folder, paths.normal(args.path), paths.normal(Path("sandbox")), args) as airflow:
        while {one.dag_id for one in found if one.plan} - airflow.api.dags().keys():
            _check(airflow)
            time.sleep(1)
        _say(
            "To use `airflow-oozie job` in another terminal, run this there. Ctrl-C stops Airflow."
        )
        login = f"OOZIE_USERNAME=admin OOZIE_PASSWORD={airflow.password}"
        if args.json:
            output.print_json({"url": airflow.url})
        else:
            print(f"export OOZIE_URL={airflow.url}/oozie {login}")
        sys.stdout.flush()
        _wait_until_stopped(airflow)
    return 0


@contextmanager
def _airflow(
    folder: Path, dags: Path, sandbox: Path, args: argparse.Namespace
) -> Iterator[Servers]:
    _say(f"Starting Airflow, with the sandbox {sandbox} in place of a cluster...")
    # Reading a connection imports Airflow, which writes to its home.
    os.environ["AIRFLOW_HOME"] = str(folder / "command")
    announce_connections(args.connect)
    with Servers(
        home=folder / "home",
        dags=dags,
        sandbox=sandbox,
        port=args.port,
        settings=home.connections(args.connect),
    ) as airflow:
        _say(f"Airflow is at {airflow.url} (user admin, password {airflow.password}).")
        yield airflow


def _wait_until_stopped(airflow: Servers) -> None:
    try:
        while True:
            airflow.check()
            time.sleep(1)
    except KeyboardInterrupt:
        _say("Stopping Airflow...")


def _check(airflow: Servers) -> None:
    airflow.check()
    if errors := airflow.api.import_errors():
        raise SetupError("".join(errors.values()))


def _run_examples(airflow: Servers, examples: Sequence[Application]) -> list[dict[str, str]]:
    waiting = {example.dag_id: example.kind == "workflow" for example in examples}
    finished = []
    while waiting:
        _check(airflow)
        for dag_id in sorted(waiting.keys() & airflow.api.dags().keys()):
            if waiting[dag_id]:
                airflow.api.trigger(dag_id)
                waiting[dag_id] = False
            states = [run["state"] for run in airflow.api.runs(dag_id)]
            if states and set(states) <= {"success", "failed"}:
                finished += [{"dag_id": dag_id, "state": state} for state in states]
                del waiting[dag_id]
        if any(run["state"] == "failed" for run in finished):
            break
        time.sleep(1)
    return finished


def _exported_tables(sandbox: Path) -> dict[str, list[Any]]:
    tables = {}
    for file in sorted(sandbox.glob(".*/databases/*.sqlite")):
        with closing(sqlite3.connect(file)) as database:
            for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'"):
                quoted = name.replace('"', '""')
                tables[name] = database.execute(f'SELECT * FROM "{quoted}"').fetchmany(_ROWS_SHOWN)
    return tables


def _report(result: dict[str, Any], *, as_json: bool) -> None:
    if as_json:
        output.print_json(result)
    else:
        for run in result["runs"]:
            print(f"{run['dag_id']}: {run['state']}")
        for name, rows in result["tables"].items():
            print(f"\nExported to the table {name}:")
            print("".join(f"  {'  '.join(f'{value!s:10}' for value in row)}\n" for row in rows))
    sys.stdout.flush()


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
