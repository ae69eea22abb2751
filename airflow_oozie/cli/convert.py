"""`airflow-oozie convert`."""

import argparse
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from airflow_oozie.cli import output
from airflow_oozie.cli.options import UsageError, add_details_argument, existing_path
from airflow_oozie.cli.problems import Problems
from airflow_oozie.cli.selection import applications
from airflow_oozie.converter import codes
from airflow_oozie.converter.compile import Application
from airflow_oozie.converter.emit.export import Export, export
from airflow_oozie.converter.emit.packages import shared_package
from airflow_oozie.core import paths
from airflow_oozie.core.diagnostics import shown


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=existing_path, metavar="PATH")
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="DIR")
    parser.add_argument(
        "--dags-folder",
        type=Path,
        metavar="TOP",
        help="the top of the dags folder, at or above DIR, so that no file has to change sys.path",
    )
    parser.add_argument("--force", action="store_true", help="overwrite files that were edited")
    add_details_argument(parser)


def run(args: argparse.Namespace) -> int:
    folder = paths.normal(args.output)
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{args.output} is not a folder")
    if args.environment:
        raise UsageError("a converted file serves every environment, so choose none")
    try:
        package = args.dags_folder and shared_package(folder, paths.normal(args.dags_folder))
    except ValueError as error:
        raise UsageError(f"--dags-folder cannot be used: {error}") from None
    compiled = applications(args.paths, args, converted=False, for_every_environment=True)
    found = list(_without_clashes(compiled))
    sound = [application for application in found if application.plan and not application.errors]
    done = export(sound, folder, force=args.force, package=package)
    exports = dict(zip(map(id, sound), done, strict=True))
    described, problems = [], Problems()
    variables: dict[str, str] = {}
    for application in found:
        application, result = _outcome(application, exports.get(id(application)))
        described.append(output.describe(application) | result)
        problems.add(application)
        variables = result["variables"] | variables
        if not args.json and (args.details or len(found) <= output.FEW_JOBS):
            written = result["output"] and f"wrote {shown(Path(result['output']), Path.cwd())}"
            print(written or output.headline(application))
        if args.details and not args.json:
            output.print_diagnostics(application, sys.stdout)
    if args.json:
        output.print_json({"apps": described})
    else:
        for variable, origin in sorted(variables.items()):
            print(f"Set the Airflow Variable {variable} to {origin}.")
        for line in (*(() if args.details else problems.lines()), *problems.summary()):
            print(line)
        refused = sum(not entry["ok"] for entry in described)
        print(f"{sum(bool(entry['output']) for entry in described)} written, {refused} refused")
    return 0 if all(entry["ok"] for entry in described) else 1


def _without_clashes(found: Iterable[Application]) -> Iterator[Application]:
    dag_ids: set[str] = set()
    variables: dict[str, str] = {}
    for application in found:
        if application.plan and application.job:
            if application.dag_id in dag_ids:
                message = f"another job has just been written as `{application.dag_id}`"
                code = codes.DUPLICATE_DAG_ID
                application = application.with_diagnostic(code, message, application.file)
            dag_ids.add(application.dag_id)
        for name, value in application.job.finder.named_values.items() if application.job else ():
            if variables.setdefault(name, value) != value:
                message = f"another job has a different secret for the Variable `{name}`"
                code = codes.BAD_SETTINGS
                application = application.with_diagnostic(code, message, application.file)
        yield application


def _outcome(application: Application, done: Export | None) -> tuple[Application, dict[str, Any]]:
    nothing: dict[str, Any] = {"output": None, "variables": {}}
    if done is None:
        return application, nothing
    if done.edited:
        message = "the file was edited, or not written by `convert`, so nothing was overwritten"
        return application.with_diagnostic(codes.OUTPUT_EDITED, message, *done.edited), nothing
    for file, kind in done.withheld.items():
        message = f"the file holds {kind}, so it was not copied and will be read from storage"
        application = application.with_diagnostic(codes.FILE_WITHHELD, message, file)
    message = f"it has its own copy of a workflow that `{application.dag_id}` imports"
    application = application.with_diagnostic(codes.WORKFLOW_REPEATED, message, *done.repeated_in)
    return application, {"output": str(done.dag_file), "variables": done.variables}
