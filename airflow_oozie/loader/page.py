"""The Markdown on a DAG's page: its warnings, properties and source, with secrets masked."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from airflow_oozie.converter.compile import Application
from airflow_oozie.converter.read.job_input import JobInput
from airflow_oozie.coordinator.codes import NO_RESUME_POINT, RESUMES_NOW
from airflow_oozie.core.diagnostics import Diagnostic, render, shown
from airflow_oozie.core.files.configuration import values
from airflow_oozie.secrets.vault import MASK, Secret

_MARKUP = re.compile(r"(?![A-Za-z0-9 /.-])[\0-\x7f]")


def page(application: Application, root: Path, texts: Iterable[tuple[str, str, str]] = ()) -> str:
    """`texts` are its `listings`."""
    sections = []
    if application.plan and application.plan.notice:
        sections.append(application.plan.notice)
    if problems := warnings(application, root):
        sections.append(f"### Problems\n\n{_fenced(problems, 'text')}")
    for title, language, text in texts:
        heading = _MARKUP.sub(r"\\\g<0>", title)
        sections.append(f"### {heading}\n\n{_fenced(text, language)}")
    return "\n\n".join(sections) + "\n"


def warnings(application: Application, root: Path) -> str:
    return "\n".join(render(found, root) for found in steady_diagnostics(application))


def steady_diagnostics(application: Application) -> list[Diagnostic]:
    """Leaves out those that change with the clock, and would make a new DAG version each period."""
    timely = (NO_RESUME_POINT, RESUMES_NOW)
    return [found for found in application.diagnostics if found.code not in timely]


def listings(application: Application, root: Path) -> Iterator[tuple[str, str, str]]:
    """Titles, languages and texts. A broken job shows none: its secrets may not all be known."""
    job = application.job
    if job is None or application.plan is None:
        return
    yield "Properties", "properties", _properties(job)
    for file, source in job.sources.items():
        yield (
            shown(file, root),
            "xml",
            job.finder.vault.redact_xml(source, job.finder.is_secret).strip(),
        )


def _properties(job: JobInput) -> str:
    texts = values(job.entries)
    lines = []
    for name, value in job.finder.protect_properties(texts).items():
        visible = job.finder.vault.redact(texts[name], name)
        hidden = isinstance(value, Secret) and (
            job.finder.is_secret(name) or visible == texts[name]
        )
        lines.append(f"{name}={MASK if hidden else visible}")
    return "\n".join(lines)


def _fenced(text: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"
