"""The engines, addresses and commands for which a job needs the Hadoop cluster."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from airflow_oozie.actions.base import Action, ClusterAction
from airflow_oozie.actions.codes import NEEDS_SQOOP
from airflow_oozie.actions.parts import map_text
from airflow_oozie.converter.compile import Application
from airflow_oozie.converter.read.job_input import CheckedWorkflow, JobInput
from airflow_oozie.converter.read.static_scope import StaticScope, is_known
from airflow_oozie.core.diagnostics import Located, Location
from airflow_oozie.core.rewrite import Rewriter
from airflow_oozie.migration import inventory
from airflow_oozie.workflow.model import Step

_ENGINES = ("hive", "hive2", "spark", "spark3", "pig", "map-reduce", "distcp", "java")
_ADDRESS = re.compile(
    r"\b(?:(?:s?web)?hdfs|viewfs|hcat|thrift|jdbc:hive2|jdbc:impala)://(?:[^\s/@]*@)?[\w.:-]*"
)
# Words are apart by blanks in a shell, and by quotes and commas in a Python list.
_COMMAND = re.compile(
    r"""(?<![\w.-])(?:(?:hadoop|hdfs|yarn|mapred|sqoop|hbase)["',\s]+"""
    r"(?:fs|dfs|dfsadmin|fsck|getconf|jar|distcp|job|streaming|application|logs|classpath"
    r"|credential|import|export|eval|shell)\b"
    r"""|(?:hive|pig)(?=["',\s]+-)|beeline\b|impala-shell\b|spark[23]?-(?:submit|shell|sql)\b)"""
    r"|^\s*(?:dfs|fs)(?=\s+-)"
)
_COMMENT = re.compile(r"\s*(#|//|--\s)")
_LARGEST_SEARCHED = 16 * 1024 * 1024


@dataclass(frozen=True)
class Tie:
    kind: Literal["engine", "address", "command"]
    name: str
    where: Location
    replaced_by: str | None = None
    """The replacement that the chosen environment has for this engine, address or command."""


def hadoop_ties(application: Application) -> list[Tie]:
    """Each address stands once, and each engine and command wherever it is used."""
    job = application.job
    if job is None:
        return []
    rewrite = inventory.rewriter_of(application)
    workflows = (*job.workflows, *job.undrawn)
    found = [tie for workflow in workflows for tie in _of_workflow(job, workflow, rewrite)]
    found += _addresses(sorted(job.needs.in_storage), job.where, rewrite)
    if job.coordinator:
        scope = StaticScope("", job.coordinator.scope.properties)
        templates = (scope.evaluate(one.uri_template) for one in job.coordinator.written.datasets)
        found += _addresses(templates, job.where, rewrite)
    found += (tie for file in _scripts(job) for tie in _in_script(file))
    once: dict[object, Tie] = {}
    for tie in found:
        # As a part of a URL, an ordinary word that is also a password stays.
        name = job.finder.vault.redact(f"/{tie.name}")[1:]
        key = (name, tie.replaced_by, None if tie.kind == "address" else tie.where)
        once.setdefault(key, Tie(tie.kind, name, tie.where, tie.replaced_by))
    return list(once.values())


def _of_workflow(job: JobInput, workflow: CheckedWorkflow, rewrite: Rewriter) -> Iterator[Tie]:
    for name, tag in workflow.source.types.items():
        step, where = workflow.definition.nodes.get(name), _place(workflow.source.nodes[name])
        if name in workflow.actions:
            target = inventory.target_of(job, tag)
            label = target.label if target else None
            yield from _of_action(workflow.actions[name], where, label, rewrite)
        elif tag in _ENGINES and isinstance(step, Step) and step.action is None:
            yield Tie("engine", tag, where, "an operator of its own")


def _of_action(
    action: Action, where: Location, target: str | None, rewrite: Rewriter
) -> Iterator[Tie]:
    if action.tag in _ENGINES or any(code is NEEDS_SQOOP for code, _ in action.problems()):
        yield Tie("engine", action.tag, where, target)
    if isinstance(action, ClusterAction) and action.resource_manager:
        manager = rewrite(action.resource_manager)
        yield Tie("address", manager if is_known(manager) else "a resource manager", where, target)
    texts: list[str] = []
    map_text(action, lambda text: texts.append(text) or text)  # type: ignore[func-returns-value]
    if server := getattr(action, "jdbc_url", None):
        texts.remove(server)
        yield from (Tie("address", one, where, target) for one in _ADDRESS.findall(server))
    yield from _addresses(texts, where, rewrite)
    program = getattr(action, "exec", None) or getattr(action, "command", None)
    if action.tag in ("shell", "ssh"):
        words = [*getattr(action, "arguments", ()), *getattr(action, "split_arguments", ())]
        yield from _commands(" ".join([program or "", *words]), where)
    for line in (getattr(action, "query", None) or "").splitlines():
        yield from _commands(line, where)


def _addresses(texts: Iterable[str], where: Located, rewrite: Rewriter) -> Iterator[Tie]:
    for text in texts:
        for found in _ADDRESS.finditer(text):
            moved = rewrite(text[found.start() :])
            if still := _ADDRESS.match(moved):
                yield Tie("address", still[0], _place(where))
            else:
                yield Tie("address", found[0], _place(where), "/".join(moved.split("/")[:3]))


def _commands(line: str, where: Location) -> Iterator[Tie]:
    """Only the command is quoted, since the rest of the line may hold a password."""
    for found in _COMMAND.findall(line):
        yield Tie("command", " ".join(re.findall(r"[\w-]+", found)), where)


def _scripts(job: JobInput) -> list[Path]:
    files = {file for one in job.needs.files for file in (one, *one.rglob("*")) if file.is_file()}
    return sorted(file for file in files if file.suffix not in inventory.NEVER_SEARCHED)


def _in_script(file: Path) -> Iterator[Tie]:
    """A script is used as it is, so no setting can replace what it names."""
    with suppress(OSError), file.open("rb") as stream:
        if b"\0" in (start := stream.read(4096)):
            return
        text = (start + stream.read(_LARGEST_SEARCHED)).decode(errors="replace")
        for number, line in enumerate(text.split("\n"), 1):
            if not _COMMENT.match(line):
                yield from _commands(line, Location(file, number))
                yield from _addresses([line], Location(file, number), Rewriter.of({}))


def _place(where: Located) -> Location:
    return Location(where.file, where.line)
