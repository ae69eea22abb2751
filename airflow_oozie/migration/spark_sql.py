"""Names the Hive statements of a job that Spark's parser rejects."""

import dataclasses
import itertools
from collections.abc import Iterator

from airflow_oozie.actions.hive import Hive, Hive2
from airflow_oozie.actions.replacing.hive_statements import VARIABLE, Statement
from airflow_oozie.converter.check.hive_scripts import RUN_TIME_VALUE, hive_statements
from airflow_oozie.converter.codes import SPARK_REJECTS
from airflow_oozie.converter.compile import Application, masked
from airflow_oozie.core.diagnostics import Location, Report
from airflow_oozie.migration.spark_parser import Rejection, rejection

_GUESSES = ("x", "1")
"""A value that only a run will know may stand for a name or for a constant."""
_MOST_GUESSES = 64


def with_spark_rejections(application: Application) -> Application:
    """Raises `SetupError` if the job has statements, and the parser cannot be asked."""
    job = application.job
    if job is None or SPARK_REJECTS.name in job.options.silence:
        return application
    report = Report()
    refused = {(found.file, found.line) for found in application.errors}
    for workflow in (*job.workflows, *job.undrawn):
        for name, action in workflow.actions.items():
            if not isinstance(action, Hive | Hive2):
                continue
            for where, statement in hive_statements(job, workflow, name, action):
                if (where.file, where.line) not in refused and (found := _judge(statement)):
                    place = Location(where.file, where.line + found.line - 1)
                    report.add(SPARK_REJECTS, place, f"Spark rejects this: {found.reason}")
    added = masked(report, job.finder.vault)
    return dataclasses.replace(application, diagnostics=[*application.diagnostics, *added])


def _judge(statement: Statement) -> Rejection | None:
    if statement.fault and not statement.undefined:
        return Rejection(1, statement.fault)
    pieces = VARIABLE.sub(RUN_TIME_VALUE, statement.text).split(RUN_TIME_VALUE)
    found = []
    for text in itertools.islice(_guessed(pieces), _MOST_GUESSES):
        if (one := rejection(text)) is None:
            return None
        found.append(one)
    furthest = max(found, key=lambda one: one.line)
    if len(pieces) == 1:
        return furthest
    return Rejection(
        furthest.line, f"{furthest.reason} (values that only a run knows were guessed)"
    )


def _guessed(pieces: list[str]) -> Iterator[str]:
    """The uniform guesses come first, since a statement may have too many values to try all."""
    yield from (guess.join(pieces) for guess in _GUESSES)
    for values in itertools.product(_GUESSES, repeat=len(pieces) - 1):
        yield "".join(map(str.__add__, pieces, [*values, ""]))
