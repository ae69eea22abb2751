"""The HTML report of `check --report`, as one self-contained page."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote

import jinja2
from markupsafe import Markup

from airflow_oozie.converter.codes import NO_USER_TO_RUN_AS
from airflow_oozie.converter.compile import Application
from airflow_oozie.coordinator.codes import NO_RESUME_POINT
from airflow_oozie.core.diagnostics import Code, Diagnostic, shown
from airflow_oozie.core.markup import prose
from airflow_oozie.migration import inventory
from airflow_oozie.migration.hadoop_ties import Tie, hadoop_ties
from airflow_oozie.migration.report.data_flow import DataFlow
from airflow_oozie.migration.variables import variables_needed
from airflow_oozie.services.connections import Address
from airflow_oozie.workflow import drawing

_PRECONDITIONS = (NO_RESUME_POINT, NO_USER_TO_RUN_AS)
"""Warnings with which a job loads, and does not run."""


@dataclass(frozen=True)
class _ReportRow:
    """What the page needs of an application. The rest of it is let go."""

    number: int
    dag_id: str
    file: Path
    kind: str
    diagnostics: list[Diagnostic]
    is_ready: bool
    graphs: list[Path]
    datasets: inventory.Datasets
    ties: list[Tie]

    @property
    def remaining_ties(self) -> list[Tie]:
        return [tie for tie in self.ties if tie.replaced_by is None]


def _masked(address: Address, application: Application) -> Address:
    redact = application.job.finder.vault.redact if application.job else str
    # As a part of a URL, an ordinary word that is also a password stays.
    host, database = (redact(f"/{text}")[1:] for text in (address.host, address.database))
    return replace(address, host=host, database=database)


class EstateReport:
    def __init__(self, base: Path, environment: str = "") -> None:
        self._environment = environment
        self._base = base
        self._entries: list[_ReportRow] = []
        self._graphs: dict[Path, Markup] = {}
        self._users: dict[Address, list[_ReportRow]] = defaultdict(list)
        self._variables: set[str] = set()

    def add(self, application: Application) -> None:
        workflows = application.job.workflows if application.job else []
        drawn = {checked.source.root.file: checked for checked in workflows if checked.graph}
        for file, checked in drawn.items():
            if file not in self._graphs and checked.graph:
                self._graphs[file] = Markup(drawing.draw(checked.graph, checked.source.types))
        entry = _ReportRow(
            number=len(self._entries),
            dag_id=application.dag_id or application.file.name,
            file=application.file,
            kind=application.kind,
            diagnostics=application.diagnostics,
            is_ready=not application.errors,
            graphs=list(drawn),
            datasets=inventory.datasets(application),
            ties=hadoop_ties(application),
        )
        self._entries.append(entry)
        for address in inventory.addresses(application):
            self._users[_masked(address, application)].append(entry)
        self._variables.update(variables_needed([application]))

    def render(self, folders: Iterable[Path]) -> str:
        """`folders` are searched for scripts and jars that call Oozie."""
        templates = jinja2.Environment(
            loader=jinja2.PackageLoader(__package__),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
        )
        entries = self._entries
        templates.filters.update(
            shown=lambda file: shown(file, self._base),
            jobs=lambda numbers: [entries[number] for number in numbers],
            prose=prose,
            unquote=unquote,
        )
        flow = DataFlow([entry.datasets for entry in entries])
        labels = {e.number: (e.dag_id, "" if e.is_ready else "blocked") for e in entries}
        groups = flow.groups()
        drawn = {number for group in groups for number in group}
        connections: dict[str, tuple[Address, dict[int, _ReportRow]]] = {}
        for address, users in self._users.items():
            known = connections.setdefault(address.connection_id, (address, {}))
            known[1].update({user.number: user for user in users})
        return templates.get_template("report.html").render(
            title=self._base.name,
            entries=self._entries,
            kinds=Counter((entry.kind, entry.is_ready) for entry in self._entries),
            blockers=self._by_cause("error"),
            warnings=self._by_cause("warning"),
            connections=sorted(connections.items(), key=lambda item: (-len(item[1][1]), item[0])),
            preconditions=[
                (code, jobs) for code in _PRECONDITIONS if (jobs := self._ready_with(code))
            ],
            variables=sorted(self._variables),
            flow=flow,
            groups=[Markup(flow.draw(group, labels)) for group in groups],
            drawn=drawn,
            order=self._order(flow, drawn),
            calls=[call for folder in folders for call in inventory.oozie_calls(folder)],
            environment=self._environment,
            ties=self._remaining_ties(),
            graphs=self._graphs,
            graph_ids={file: f"graph-{number}" for number, file in enumerate(self._graphs)},
            flow_style=Markup(drawing.STYLE),
        )

    def _remaining_ties(self) -> list[tuple[tuple[str, str], list[_ReportRow]]]:
        """Each kind and name with the jobs that have it, the most first."""
        jobs: dict[tuple[str, str], list[_ReportRow]] = defaultdict(list)
        for entry in self._entries:
            for key in {(tie.kind, tie.name) for tie in entry.remaining_ties}:
                jobs[key].append(entry)
        return sorted(jobs.items(), key=lambda item: (-len(item[1]), item[0]))

    def _ready_with(self, code: Code) -> list[_ReportRow]:
        ready = (entry for entry in self._entries if entry.is_ready)
        return [entry for entry in ready if any(d.code == code for d in entry.diagnostics)]

    def _order(self, flow: DataFlow, connected: set[int]) -> list[tuple[str, list[_ReportRow]]]:
        """Readers go before their writers, so that what moves first feeds nothing."""
        steps: dict[tuple[int, str], list[_ReportRow]] = defaultdict(list)
        last = max(flow.stages.values(), default=0)
        feeding = {
            job for n in connected for link in flow.inputs(n) for job in link.jobs if job != n
        }
        for entry in (entry for entry in self._entries if entry.kind != "bundle"):
            if not entry.is_ready:
                step = last + 2, "Blocked jobs, once they load"
            elif entry.number not in connected:
                step = 0, "Jobs that share no data with another"
            elif entry.number not in feeding:
                step = 1, "Coordinators that feed no other"
            else:
                step = last + 2 - flow.stages[entry.number], "Coordinators that feed those above"
            steps[step].append(entry)
        return [(step[1], steps[step]) for step in sorted(steps)]

    def _by_cause(
        self, severity: str
    ) -> list[tuple[Code, int, dict[Diagnostic, list[_ReportRow]]]]:
        """With the number of jobs, largest first. What many jobs share stands once."""
        causes: dict[Code, dict[Diagnostic, list[_ReportRow]]] = defaultdict(dict)
        for entry in self._entries:
            for found in (found for found in entry.diagnostics if found.code.severity == severity):
                causes[found.code].setdefault(found, []).append(entry)
        counted = (
            (code, len({job.number for jobs in places.values() for job in jobs}), places)
            for code, places in causes.items()
        )
        return sorted(counted, key=lambda cause: (-cause[1], cause[0].name))
