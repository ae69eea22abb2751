"""The statements of a Hive action, as far as they are known at load."""

import dataclasses
from collections.abc import Iterator

from airflow_oozie.actions.hive import Hive, Hive2
from airflow_oozie.actions.launch.staging import split_link
from airflow_oozie.actions.parts import map_text
from airflow_oozie.actions.replacing.hive_statements import VARIABLE, HiveSession, Statement
from airflow_oozie.converter.check.application_files import local_file
from airflow_oozie.converter.read.job_input import CheckedWorkflow, JobInput
from airflow_oozie.core.diagnostics import Location, Refusal
from airflow_oozie.core.files.text import read_text
from airflow_oozie.core.files.xml import Element
from airflow_oozie.el.expressions import EXPRESSION

RUN_TIME_VALUE = "\ue000"
"""Stands in a statement for a value that only a run will know."""


def hive_statements(
    job: JobInput, workflow: CheckedWorkflow, name: str, action: Hive | Hive2
) -> Iterator[tuple[Location, Statement]]:
    """A script that has no local copy gives none."""
    where = workflow.source.nodes[name]
    file = local_file(job, workflow, split_link(action.script)[0]) if action.script else None
    action = map_text(action, lambda text: EXPRESSION.sub(RUN_TIME_VALUE, text))
    if file:
        try:
            script, first_line = read_text(file), 1
        except Refusal:
            return
    else:
        children = where.walk() if isinstance(where, Element) else ()
        query = next((child for child in children if child.tag == "query"), None)
        blank = query.text[: -len(query.text.lstrip())] if query else ""
        first_line = query.text_line + blank.count("\n") if query else where.line
        script = action.query or ""
    session = HiveSession.of(action, action.configuration)
    names = [*session.variables, *session.settings, *session.unknown_options]
    has_unknown_names = any(RUN_TIME_VALUE in one for one in names)
    has_unread_settings = bool(action.job_xml) or any("hive-site.xml" in f for f in action.files)
    for statement in session.statements(script):
        is_setting = (statement.undefined or "").startswith("hiveconf:")
        if statement.undefined and (has_unknown_names or (is_setting and has_unread_settings)):
            text = VARIABLE.sub(RUN_TIME_VALUE, statement.text)
            statement = dataclasses.replace(statement, text=text, fault=None, undefined=None)
        yield Location(file or where.file, first_line + statement.line - 1), statement
