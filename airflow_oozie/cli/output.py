"""How applications and their diagnostics are printed."""

import json
import sys
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TextIO

from airflow_oozie.converter.compile import Application
from airflow_oozie.core.diagnostics import render, shown

FEW_JOBS = 10
"""The largest number of jobs for which each job gets a line of its own."""
_IN_OOZIE = "Airflow schedules nothing for a pulled job until `airflow-oozie cutover` has moved it"
_OUT_OF_CONTAINERS = (
    "unless the resource manager's connection is of type http, shell and java actions run on "
    "the worker or edge node, not in a YARN container"
)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def describe(application: Application) -> dict[str, Any]:
    """An entry of `check --json`."""
    return {
        "path": str(application.file),
        "kind": application.kind,
        "dag_id": application.dag_id,
        "ok": not application.errors,
        "diagnostics": [
            {
                "code": found.code.name,
                "severity": found.code.severity,
                "file": str(found.file),
                "line": found.line,
                "message": found.message,
                "text": found.text,
                "fix": found.fix,
                "oozie_code": found.code.oozie_code,
            }
            for found in application.diagnostics
        ],
        "notes": notes(application),
        "pairings": {uri: str(file) for uri, file in application.pairings.items()},
    }


def notes(application: Application) -> list[str]:
    """Lists the ways in which a job behaves differently here although nothing is wrong."""
    replaced = application.job.options.written_targets if application.job else {}
    moved = dict.fromkeys(
        f"`{name}`"
        for workflow in (application.job.workflows if application.job else ())
        for name, action in workflow.actions.items()
        if action.tag in ("shell", "java") and not replaced.get(action.tag)
    )
    timing = (
        application.plan.coordinator.timing
        if application.plan and application.plan.coordinator
        else {}
    )
    is_oozies = timing.get("imported_from") and not timing.get("resume")
    return [
        *[f"{_OUT_OF_CONTAINERS}: {', '.join(moved)}"] * bool(moved),
        *[f"{_IN_OOZIE}: {timing.get('imported_from')}"] * bool(is_oozies),
    ]


def grouped_notes(of_all: list[str]) -> list[str]:
    by_kind = defaultdict(list)
    for note in of_all:
        by_kind[note.partition(": ")[0]].append(note)
    return [
        f"note: {kind}: in {len(own)} jobs" if len(own) > 1 else f"note: {own[0]}"
        for kind, own in by_kind.items()
    ]


def print_diagnostics(application: Application, stream: TextIO) -> None:
    for found in application.diagnostics:
        print(render(found, Path.cwd()), file=stream)


def headline(application: Application) -> str:
    verdict = "refused" if application.errors else "ok"
    identity = f" ({application.kind} {application.dag_id})" if application.dag_id else ""
    return f"{verdict}: {shown(application.file, Path.cwd())}{identity}"


def refused(applications: Iterable[Application], *, as_json: bool) -> bool:
    """Prints the errors, if any application has one. The warnings are `check`'s to list."""
    found = list(applications)
    diagnostics = dict.fromkeys(one for application in found for one in application.diagnostics)
    errors = [one for one in diagnostics if one.is_error]
    if errors and as_json:
        print_json({"apps": [describe(application) for application in found]})
    elif errors:
        print("\n".join(render(error, Path.cwd()) for error in errors), file=sys.stderr)
    elif count := len(diagnostics):
        print(f"`airflow-oozie check` has {count} warning{'s' * (count > 1)}.", file=sys.stderr)
    return bool(errors)
