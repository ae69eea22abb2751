"""Finds, before anything runs, the expressions that would fail their node."""

import functools
import re
from collections.abc import Iterable, Mapping

from airflow_oozie import el
from airflow_oozie.converter import codes
from airflow_oozie.converter.read.workflow_source import WrittenText
from airflow_oozie.core.diagnostics import Location, Report
from airflow_oozie.core.files.schema import suggest
from airflow_oozie.el.expressions import EXPRESSION, Functions
from airflow_oozie.workflow.scope import bind_to


def check_expressions(
    texts: Iterable[WrittenText], consequence: str, properties: Mapping[str, str], report: Report
) -> dict[str, Location]:
    """Reports what cannot be parsed or called, and returns the variables that have no value."""
    undefined: dict[str, Location] = {}
    for text, where in texts:
        if "{" not in text:
            continue
        try:
            template = el.parse(text)
        except el.ELUnsupported as error:
            report.add(codes.UNSUPPORTED_EXPRESSION, _line_of("{", text, where), str(error))
            continue
        except el.ELError as error:
            report.add(codes.BAD_EXPRESSION, _faulty_line(text, where), f"{error}; {consequence}")
            continue
        for name, count in sorted(template.calls):
            _check_call(name, count, _line_of(name, text, where), consequence, report)
            if name == "wf:user" and "user.name" not in properties:
                undefined.setdefault("user.name", _line_of(name, text, where))
        for name in sorted(template.variables):
            if name not in properties and name not in el.CONSTANTS:
                undefined.setdefault(name, _line_of(name, text, where))
    return undefined


def report_undefined(
    name: str, where: Location, consequence: str, properties: Mapping[str, str], report: Report
) -> None:
    fix = suggest(name, properties)
    for known in properties:
        if known.startswith((f"{name}.", f"{name}-")):
            fix = f"`{known}` cannot be an EL variable. If you mean it, write wf:conf('{known}')."
    message = f"the property `{name}` is not defined; {consequence}"
    report.add(codes.UNDEFINED_PROPERTY, where, message, fix)


@functools.cache
def _functions() -> Functions:
    return bind_to(object())


def _check_call(name: str, count: int, where: Location, consequence: str, report: Report) -> None:
    if name not in _functions():
        fix = suggest(name, _functions()) or "Register the function (docs/guides/extending.md)."
        message = f"there is no function `{name}`; {consequence}"
        report.add(codes.BAD_EXPRESSION, where, message, fix)
    elif not el.accepts(_functions()[name], count):
        message = f"`{name}` does not take {count} arguments; {consequence}"
        report.add(codes.BAD_EXPRESSION, where, message)


def _line_of(word: str, text: str, where: Location) -> Location:
    holder = (e for e in EXPRESSION.finditer(text) if re.search(rf"(?<!\w){re.escape(word)}", e[0]))
    return _moved(where, text, next((found.start() for found in holder), 0))


def _faulty_line(text: str, where: Location) -> Location:
    for found in EXPRESSION.finditer(text):
        try:
            el.parse(found[0])
        except el.ELError:
            return _moved(where, text, found.start())
    return where


def _moved(where: Location, text: str, offset: int) -> Location:
    return Location(where.file, where.line + text.count("\n", 0, offset))
