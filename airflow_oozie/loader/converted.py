"""Runs a converted DAG file, and reads back the jobs that it made."""

import dataclasses
import runpy
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

from airflow_oozie.converter import codes
from airflow_oozie.converter.compile import Application, masked
from airflow_oozie.converter.converted import ConvertedDag, check_converted
from airflow_oozie.converter.discover.estate import Estate
from airflow_oozie.converter.emit.packages import import_root
from airflow_oozie.converter.emit.record import MODULES_FOLDER
from airflow_oozie.converter.plan.model import CoordinatorPlan, DagPlan, WorkflowPlan
from airflow_oozie.core.diagnostics import Location, Report
from airflow_oozie.operators import CoordinatorApp, Workflow
from airflow_oozie.operators.workflow import WorkflowTasks, closed_workflows
from airflow_oozie.secrets.vault import Vault
from airflow_oozie.timetable import CoordinatorTimetable


def read_converted(file: Path, estate: Estate) -> list[Application]:
    workflows: list[Workflow] = []
    token = closed_workflows.set(workflows)
    try:
        with own_modules(file), redirect_stdout(sys.stderr):
            runpy.run_path(str(file))
    except (Exception, SystemExit) as error:  # noqa: BLE001 (the file is the user's program)
        return [_refused(file, error)]
    finally:
        closed_workflows.reset(token)
    return [check_converted(_as_dag(file, workflow), estate) for workflow in workflows]


@contextmanager
def own_modules(file: Path) -> Iterator[None]:
    """Lets a DAG file import its shared modules, as Airflow would, and forgets them afterwards.

    Another folder's shared modules have the same names, and these may be edited later.
    """
    path, writes_bytecode = list(sys.path), sys.dont_write_bytecode
    root, top = import_root(file)
    _forget_modules(top)
    sys.path.insert(0, str(root))
    sys.dont_write_bytecode = True
    try:
        yield
    finally:
        sys.path[:], sys.dont_write_bytecode = path, writes_bytecode
        _forget_modules(top)


def _forget_modules(top: str) -> None:
    for name in [name for name in sys.modules if name.partition(".")[0] in (top, MODULES_FOLDER)]:
        del sys.modules[name]


def _refused(file: Path, error: BaseException) -> Application:
    frames = traceback.extract_tb(error.__traceback__)
    places = [Location(Path(frame.filename), frame.lineno or 1) for frame in frames]
    cause = str(error)
    if isinstance(error, SyntaxError):
        places.append(Location(Path(error.filename or file), error.lineno or 1))
        cause = error.msg
    own = [p for p in places if p.file == file or p.file.parent == file.parent / MODULES_FOLDER]
    report = Report()
    report.add(codes.BAD_DAG_FILE, [Location(file), *own][-1], f"{type(error).__name__}: {cause}")
    diagnostics = masked(report, Vault())
    return Application(
        dag_id="", file=file, kind="workflow", diagnostics=diagnostics, is_converted=True
    )


def _as_dag(file: Path, workflow: Workflow) -> ConvertedDag:
    app = workflow.coordinator if isinstance(workflow.coordinator, CoordinatorApp) else None
    plan = DagPlan(
        dag_id=workflow.dag.dag_id,
        job=workflow.job,
        workflow=WorkflowPlan(file, workflow.definition),
        coordinator=_coordinator(file, workflow, app),
        airflow={name: getattr(workflow.airflow, name) for name in ("on_failure", "on_sla_miss")},
    )
    return ConvertedDag(
        file=file,
        plan=plan,
        lines=dict(_lines(workflow)),
        coordinator_line=app.made_at if app else workflow.made_at[""],
        imported_from=app.imported_from if app else None,
        own_properties=(app or workflow).own_properties,
    )


def _coordinator(
    file: Path, workflow: Workflow, app: CoordinatorApp | None
) -> CoordinatorPlan | None:
    timetable = workflow.dag.timetable
    if app is None or not isinstance(timetable, CoordinatorTimetable):
        return None
    timing = {**dataclasses.asdict(timetable.resume_settings), "kick_off": timetable.kick_off}
    return CoordinatorPlan(source=file, written=app.written, timing=timing)


def _lines(workflow: WorkflowTasks) -> Iterator[tuple[str, Location]]:
    yield from ((workflow.prefix + name, where) for name, where in workflow.made_at.items())
    for group in workflow.groups.values():
        yield from _lines(group)
