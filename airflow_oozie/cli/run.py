"""`airflow-oozie run`."""

import argparse
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from airflow_oozie.cli import output, run_coordinator
from airflow_oozie.cli.options import (
    UsageError,
    add_connect_argument,
    announce_connections,
    command_line_entries,
    existing_path,
)
from airflow_oozie.cli.selection import announce_running, converted_files, one_application
from airflow_oozie.converter.discover.estate import Estate
from airflow_oozie.converter.plan.model import DagPlan
from airflow_oozie.core import paths
from airflow_oozie.core.diagnostics import Refusal
from airflow_oozie.core.files.configuration import values
from airflow_oozie.core.manual import entry_of, manual_folder
from airflow_oozie.errors import SetupError
from airflow_oozie.standalone.session import private_airflow


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path", type=existing_path, metavar="PATH", help="an application, or a converted DAG file"
    )
    parser.add_argument(
        "--sandbox",
        type=Path,
        default=Path("sandbox"),
        metavar="ROOT",
        help="the folder that stands for the cluster's storage (default: ./sandbox)",
    )
    add_connect_argument(parser)
    parser.add_argument("--dag-id", help="which job to run, if PATH gives several")
    run_coordinator.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    try:
        if file := _converted_file(args):
            announce_running([file])
            return _run_workflow(file, values(command_line_entries(args)), args)
        found = one_application(args.path, args, sandbox=True, converted=False)
        if output.refused(found, as_json=args.json):
            return 1
        if found[0].plan is None:
            raise UsageError("this is a bundle; choose one of its coordinators with --dag-id")
        return _run_workflow(found[0].plan, {}, args)
    except (SetupError, Refusal) as error:
        print(f"airflow-oozie: {error}", file=sys.stderr)
        return 1


def _converted_file(args: argparse.Namespace) -> Path | None:
    """It is chosen by name, since it may be run only inside the private Airflow."""
    path: Path = args.path
    if not path.is_dir():
        return path if path.suffix == ".py" else None
    estate = Estate(root=path)
    files = [file for file in converted_files(path, estate) if args.dag_id in (None, file.stem)]
    if len(files) > 1 and not estate.files:
        choices = "".join(f"\n  {file}" for file in files)
        raise UsageError(f"{path} holds several jobs; name one file:{choices}")
    return files[0] if len(files) == 1 and (args.dag_id or not estate.files) else None


def open_sandbox(args: argparse.Namespace) -> Path:
    root = paths.normal(args.sandbox)
    root.mkdir(parents=True, exist_ok=True)
    print(f"Running in the sandbox {root}", file=sys.stderr)
    return root


def print_result(result: Mapping[str, Any]) -> None:
    width = max((len(action["name"]) for action in result["actions"]), default=0)
    for action in result["actions"]:
        to = f"-> {action['transition']}" if action["transition"] else ""
        failure = action["error_message"] if action["status"] != "OK" else None
        print(f"{action['name']:{width}}  {action['status']:6}  {to}  {failure or ''}".rstrip())
    print(f"{result['status']}: {result['message']}" if result["message"] else result["status"])
    for code in sorted({a["error_code"] for a in result["actions"] if a["status"] == "FAILED"}):
        print(f"What to do about {code}: {manual_folder()}/{entry_of(code)}", file=sys.stderr)


def _run_workflow(dag: DagPlan | Path, conf: Mapping[str, str], args: argparse.Namespace) -> int:
    result: dict[str, Any]
    with private_airflow(dag, open_sandbox(args), args.connect) as runner:
        announce_connections(args.connect)
        if runner.timetable:
            result = {"runs": run_coordinator.run_all(runner, conf, args)}
        elif args.nominal_time:
            raise UsageError("a workflow has no nominal time; give its properties with -D")
        else:
            result = runner.run(conf=conf)
    if args.json:
        output.print_json(result)
    else:
        for one in result.get("runs", [result]):
            print(f"{one['nominal_time']}\n" if "nominal_time" in one else "", end="")
            print_result(one)
    if "runs" in result:
        return 0 if run_coordinator.succeeded(result["runs"]) else 1
    return 0 if result["status"] == "SUCCEEDED" else 1
