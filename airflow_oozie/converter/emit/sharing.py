"""Finds what the jobs of one conversion have in common, and so is written once."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

from airflow_oozie.converter.emit.comments import Comment, comments_in
from airflow_oozie.converter.plan.model import ChildCall, DagPlan, WorkflowPlan
from airflow_oozie.converter.read.job_input import JobInput
from airflow_oozie.converter.read.secret_finder import SecretFinder
from airflow_oozie.secrets.vault import Secret
from airflow_oozie.workflow.job import Values

Planned = tuple[JobInput, DagPlan]
INCLUDES = "<include>"


def definition_sources(plan: DagPlan) -> Iterator[Path]:
    yield plan.workflow.source
    yield from (child.source for child in plan.workflow.descendants())
    if plan.coordinator:
        yield from (plan.coordinator.source, *plan.coordinator.included)


class Sharing:
    def __init__(self, jobs: Sequence[Planned]) -> None:
        uses = Counter(source for _, plan in jobs for source in definition_sources(plan))
        self.sources = {source for source, count in uses.items() if count > 1}
        """Those that become modules. A sub-workflow or an included file always does."""
        self.properties: dict[Path, Values] = {}
        """What most jobs of one properties file or bundle have."""
        self._finders: dict[Path, list[SecretFinder]] = {}
        by_file: dict[Path, list[Values]] = {}
        for job, plan in jobs:
            self.sources.update(child.source for child in plan.workflow.descendants())
            self.sources.update(plan.coordinator.included if plan.coordinator else ())
            by_file.setdefault(job.file, []).append(plan.job.properties)
            for folder in {file.parent for file in (job.file, *job.sources)}:
                finders = self._finders.setdefault(folder, [])
                if not finders or job.finder.origins or job.options.hide:
                    finders.append(job.finder)
        for file, all_values in by_file.items():
            if len(all_values) > 1 and file not in uses and (common := _common(all_values)):
                self.properties[file] = common
        self.open_calls = _open_calls([plan for _, plan in jobs])
        """For each source, the nodes whose sub-workflow depends on the job, or `INCLUDES`."""
        self._comments = cache(self._read_comments)

    def comments(self, file: Path, job: JobInput, within: str = "") -> list[Comment]:
        """Masked for every job that reads files in that folder."""
        self._finders.setdefault(file.parent, [job.finder])
        return self._comments(file, within)

    def _read_comments(self, file: Path, within: str) -> list[Comment]:
        return comments_in(file, self._finders[file.parent], within) if file.is_file() else []


def _open_calls(plans: Sequence[DagPlan]) -> dict[Path, set[str]]:
    called: dict[tuple[Path, str], set[object]] = {}

    def shape(workflow: WorkflowPlan) -> object:
        calls = (call for call in workflow.body if isinstance(call, ChildCall))
        children = {call.arguments["group_id"]: shape(call.workflow) for call in calls}
        for node, child in children.items():
            called.setdefault((workflow.source, node), set()).add(child)
        return workflow.source, tuple(children.items())

    for plan in plans:
        shape(plan.workflow)
        if coordinator := plan.coordinator:
            called.setdefault((coordinator.source, INCLUDES), set()).add(
                tuple(coordinator.included)
            )
    found: dict[Path, set[str]] = {}
    for (source, node), shapes in called.items():
        if len(shapes) > 1:
            found.setdefault(source, set()).add(node)
    return found


def same(one: str | Secret, other: str | Secret | None) -> bool:
    return _identity(one) == _identity(other)


def _identity(value: str | Secret | None) -> object:
    """Each job has its own Variable for a secret, so the secret itself is compared."""
    if isinstance(value, Secret):
        return value if value.value is None else (value.value,)
    return value


def _common(all_values: Sequence[Values]) -> Mapping[str, str | Secret]:
    common = {}
    for name in all_values[0]:
        if all(name in values for values in all_values):
            counts = Counter(_identity(values[name]) for values in all_values)
            [(usual, count)] = counts.most_common(1)
            if count > 1:
                common[name] = next(v[name] for v in all_values if _identity(v[name]) == usual)
    return common
