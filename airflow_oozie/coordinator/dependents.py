"""Finds the periods of other coordinators that read what a range of one's periods wrote."""

import graphlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property

from airflow_oozie.coordinator.action import MaterializedAction
from airflow_oozie.coordinator.assets import asset_uri
from airflow_oozie.coordinator.datasets import ResolvedDataset
from airflow_oozie.coordinator.errors import CoordinatorError
from airflow_oozie.coordinator.instances import Instances
from airflow_oozie.coordinator.model import Coordinator, Event
from airflow_oozie.coordinator.schedule import Schedule
from airflow_oozie.coordinator.scope import CoordinatorScope
from airflow_oozie.core import paths

MOST_PERIODS = 50_000
_SECOND = timedelta(seconds=1)

Period = tuple[str, datetime]
"""A DAG id and a nominal time."""


@dataclass(eq=False)
class DataJob:
    """A coordinator, as far as its data goes. Its methods raise `CoordinatorError` or `ELError`."""

    dag_id: str
    coordinator: Coordinator
    schedule: Schedule
    scope: CoordinatorScope
    _times: dict[tuple[str, bool, datetime], list[datetime]] = field(default_factory=dict)
    _places: dict[tuple[str, datetime], str] = field(default_factory=dict)

    @cached_property
    def datasets(self) -> dict[str, ResolvedDataset]:
        return {one.name: ResolvedDataset.of(one, self.scope) for one in self.coordinator.datasets}

    @cached_property
    def prefixes(self) -> dict[str, str]:
        """Gives, for each dataset, the prefix that all its instances' places share."""
        templates = {name: dataset.uri_template for name, dataset in self.datasets.items()}
        return {name: self._place(text).partition("${")[0] for name, text in templates.items()}

    def instances(self, event: Event, nominal: datetime) -> Instances:
        action = MaterializedAction(
            coordinator=self.coordinator,
            schedule=self.schedule,
            scope=self.scope,
            dag_id=self.dag_id,
            nominal_time=nominal,
            actual_time=nominal,
        )
        return action.instances(event)

    def times(self, event: Event, nominal: datetime) -> list[datetime]:
        """`latest` and `future` are taken to have found every instance there, and on time."""
        key = (event.name, event in self.coordinator.outputs, nominal)
        if key not in self._times:
            found = self.instances(event, nominal)
            series, times = found.dataset.series, list(found.times)
            for search in found.searches:
                sign, origin = -1 if search.function == "latest" else 1, series.index_at(nominal)
                numbers = (origin + sign * n for n in range(search.nearest, search.furthest + 1))
                times += [series[number] for number in numbers if number >= 0]
            self._times[key] = times
        return self._times[key]

    def places(self, event: Event, nominal: datetime) -> Iterator[str]:
        for time in self.times(event, nominal):
            if (event.dataset, time) not in self._places:
                uri = self.datasets[event.dataset].uri(time)
                self._places[event.dataset, time] = self._place(uri)
            yield self._places[event.dataset, time]

    def length(self, event: Event, at: datetime) -> timedelta:
        return self.datasets[event.dataset].series.shift(at, 1) - at

    def _place(self, uri: str) -> str:
        """One spelling for each folder, with a partition's keys as folders."""
        home = self.scope.rewrite(self.scope.properties.get("nameNode", ""))
        return asset_uri(uri, paths.file_system(home)).replace(";", "/")


class _Outputs:
    """The periods that write each place. A reader may name a folder above or below it."""

    def __init__(self) -> None:
        self._at: dict[str, list[Period]] = defaultdict(list)
        self._below: dict[str, list[Period]] = defaultdict(list)

    def add(self, place: str, period: Period) -> None:
        self._at[place].append(period)
        for folder in _folders_above(place):
            self._below[folder].append(period)

    def writers(self, place: str) -> Iterator[Period]:
        yield from self._below.get(place, ())
        for folder in (place, *_folders_above(place)):
            yield from self._at.get(folder, ())


class DependentPeriods:
    """`has_run` says whether a period has run, and so has read the data as it was."""

    def __init__(
        self,
        jobs: Iterable[DataJob],
        has_run: Callable[[DataJob, datetime], bool],
        now: datetime,
    ) -> None:
        self._jobs = {job.dag_id: job for job in jobs}
        self._has_run = has_run
        self._now = now
        self._outputs = _Outputs()
        self._found: dict[Period, None] = {}
        self._readers: dict[str, list[tuple[DataJob, Event]]] = {}

    def of(self, job: DataJob, times: Sequence[datetime]) -> dict[Period, list[Period]]:
        """Each period with those whose output it reads, in an order in which they can run."""
        self._jobs[job.dag_id] = job
        pending = [(job, self._add(job, times))]
        while pending:
            writer, written = pending.pop()
            for output in writer.coordinator.outputs:
                instances = [time for nominal in written for time in writer.times(output, nominal)]
                for reader, event in self._readers_of(writer, output) if instances else ():
                    first, last = min(instances), max(instances)
                    slack = max(writer.length(output, last), reader.length(event, last))
                    reading = self._reading(reader, event, first - slack, last + slack)
                    if added := self._add(reader, list(reading)):
                        pending.append((reader, added))
        needs = {period: self._needs(period) for period in sorted(self._found)}
        try:
            return {one: needs[one] for one in graphlib.TopologicalSorter(needs).static_order()}
        except graphlib.CycleError as error:
            names = ", ".join(sorted({dag_id for dag_id, _ in error.args[1]}))
            raise CoordinatorError(f"these read each other's output in a circle: {names}") from None

    def _add(self, job: DataJob, times: Sequence[datetime]) -> list[datetime]:
        added = [time for time in times if (job.dag_id, time) not in self._found]
        if len(self._found) + len(added) > MOST_PERIODS:
            raise CoordinatorError(f"that would be over {MOST_PERIODS:,} periods")
        for time in added:
            self._found[job.dag_id, time] = None
            for output in job.coordinator.outputs:
                for place in job.places(output, time):
                    self._outputs.add(place, (job.dag_id, time))
        return added

    def _readers_of(self, writer: DataJob, output: Event) -> list[tuple[DataJob, Event]]:
        prefix = writer.prefixes[output.dataset]
        if prefix not in self._readers:
            self._readers[prefix] = [
                (job, event)
                for job in self._jobs.values()
                for event in job.coordinator.inputs
                if prefix.startswith(own := job.prefixes[event.dataset]) or own.startswith(prefix)
            ]
        return self._readers[prefix]

    def _reading(
        self, job: DataJob, event: Event, first: datetime, last: datetime
    ) -> Iterator[datetime]:
        """A later period never reads earlier instances, so the search spreads out from `first`."""
        begin = job.schedule.nominal_time(min(first, self._now))
        while (before := job.schedule.at_or_before(begin - _SECOND)) and any(
            time >= first for time in job.times(event, before)
        ):
            begin = before
        for nominal in job.schedule.since(begin):
            if nominal > self._now or min(job.times(event, nominal), default=first) > last:
                return
            if (job.dag_id, nominal) in self._found:
                continue
            if any(self._writers(job, event, nominal)) and self._has_run(job, nominal):
                yield nominal

    def _writers(self, job: DataJob, event: Event, nominal: datetime) -> Iterator[Period]:
        for place in job.places(event, nominal):
            for dag_id, time in self._outputs.writers(place):
                # A job that keeps one folder up to date reads only what its earlier periods wrote.
                if dag_id != job.dag_id or time < nominal:
                    yield dag_id, time

    def _needs(self, period: Period) -> list[Period]:
        job, nominal = self._jobs[period[0]], period[1]
        inputs = job.coordinator.inputs
        return sorted({one for event in inputs for one in self._writers(job, event, nominal)})


def _folders_above(place: str) -> Iterator[str]:
    while "/" in place:
        place = place.rpartition("/")[0]
        yield place
