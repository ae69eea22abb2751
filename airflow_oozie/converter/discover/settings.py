"""The settings file: what was given on the `oozie` command line, or decided by the server."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from airflow_oozie.actions.replacing.settings import WrittenTarget
from airflow_oozie.converter.discover.airflow_block import merged
from airflow_oozie.core.diagnostics import Diagnostic, Located
from airflow_oozie.core.files.configuration import Entry

FILE_NAME = "airflow-oozie.yaml"


@dataclass(frozen=True)
class Replacement:
    """An Airflow operator that runs in an action's place."""

    operator: Entry
    arguments: Mapping[str, object]


@dataclass(frozen=True)
class ChosenTarget:
    """The target that runs every action of one type.

    `written` is None for `keep`, which undoes a wider choice.
    """

    written: WrittenTarget | None
    where: Located


def chosen_at(
    where: Located, written: Mapping[str, WrittenTarget | None]
) -> dict[str, ChosenTarget]:
    return {tag: ChosenTarget(target, where) for tag, target in written.items()}


@dataclass(frozen=True)
class Options:
    """The settings that can be given for the whole dags folder, for one folder, or for one job."""

    properties: Mapping[str, Entry] = field(default_factory=dict)
    defaults: Mapping[str, Entry] = field(default_factory=dict)
    paths: Mapping[str, Path] = field(default_factory=dict)
    rewrite: Mapping[str, str] = field(default_factory=dict)
    """Addresses and path prefixes, and what is to stand for each in every evaluated value."""
    hide: frozenset[str] = frozenset()
    show: frozenset[str] = frozenset()
    require: frozenset[str] = frozenset()
    """Secret properties that the job is to have although none of its local files uses them."""
    variables: Mapping[str, Entry] = field(default_factory=dict)
    """The Variable to hold a secret, by the secret's property or its text."""
    allow_overrides: frozenset[str] = frozenset()
    replace: Mapping[str, Replacement] = field(default_factory=dict)
    """The operators that run in place of actions, by task id."""
    targets: Mapping[str, ChosenTarget] = field(default_factory=dict)
    """The `replace` that stands outside a job, by type of action."""
    airflow: Mapping[str, Any] = field(default_factory=dict)
    """The values from which an `AirflowBlock` is made."""
    airflow_nodes: tuple[Entry, ...] = ()
    """The nodes that the job's own block names."""
    resume: Entry | None = None
    also_run: tuple[Entry, ...] = ()
    pause: Entry | None = None
    site: Path | None = None
    dag_id: str | None = None
    imported_from: str | None = None
    """The Oozie job that it replaces."""
    silence: frozenset[str] = frozenset()
    """The codes of warnings that are not to be shown."""
    coordinators: Mapping[str, "Options"] = field(default_factory=dict)
    """The settings of a bundle's coordinators, by the name of each one's entry in the bundle."""
    faults: tuple[Diagnostic, ...] = ()
    """The errors in these settings. A job must not run with half of its settings."""

    @property
    def timing(self) -> dict[str, Any]:
        """The arguments of a coordinator's timetable that say which of its times are Airflow's."""
        given = {
            "resume": self.resume and self.resume.value,
            "also_run": [entry.value for entry in self.also_run],
            "pause": self.pause and self.pause.value,
            "imported_from": self.imported_from,
        }
        return {name: value for name, value in given.items() if value}

    @property
    def written_targets(self) -> dict[str, WrittenTarget | None]:
        return {tag: chosen.written for tag, chosen in self.targets.items()}

    def over(self, wider: "Options") -> "Options":
        return Options(
            properties={**wider.properties, **self.properties},
            defaults={**wider.defaults, **self.defaults},
            paths={**wider.paths, **self.paths},
            rewrite={**wider.rewrite, **self.rewrite},
            hide=(wider.hide - self.show) | self.hide,
            show=(wider.show - self.hide) | self.show,
            require=wider.require | self.require,
            variables={**wider.variables, **self.variables},
            replace={**wider.replace, **self.replace},
            targets={**wider.targets, **self.targets},
            allow_overrides=wider.allow_overrides | self.allow_overrides,
            airflow=merged(wider.airflow, self.airflow),
            airflow_nodes=self.airflow_nodes,
            # A resume point for a whole folder must not start a job that Oozie is still running.
            resume=self.resume or (None if self.imported_from else wider.resume),
            also_run=self.also_run,
            pause=self.pause or wider.pause,
            site=self.site or wider.site,
            dag_id=self.dag_id,
            imported_from=self.imported_from,
            silence=wider.silence | self.silence,
            coordinators=self.coordinators,
            faults=(*wider.faults, *self.faults),
        )

    def amended(self, by: "Options") -> "Options":
        """The options of one job, overridden by more that are for the same job."""
        imported_from = by.imported_from or self.imported_from
        entries = {
            name: own.amended(by.coordinators.get(name, Options()))
            for name, own in self.coordinators.items()
        }
        return dataclasses.replace(
            by.over(self),
            airflow_nodes=(*self.airflow_nodes, *by.airflow_nodes),
            resume=by.resume or self.resume,
            also_run=by.also_run or self.also_run,
            dag_id=self.dag_id,
            imported_from=imported_from,
            coordinators={**by.coordinators, **entries},
        )


@dataclass(frozen=True)
class Settings:
    everywhere: Options = field(default_factory=Options)
    folders: Mapping[Path, Options] = field(default_factory=dict)
    jobs: Mapping[Path, list[Options]] = field(default_factory=dict)
    environment: "Settings | None" = None
    """The overlay of the chosen environment, which wins over all the rest."""

    def for_file(self, file: Path, own: Options | None = None) -> list[Options]:
        """The options of each job that a file gives. `own` is what a DAG file says itself."""
        wider, own = self._around(file), own or Options()
        listed = self.jobs.get(file) or [Options()]
        jobs = (dataclasses.replace(own, dag_id=job.dag_id).amended(job) for job in listed)
        return [self._in_environment(file, job.over(wider)) for job in jobs]

    def _around(self, file: Path) -> Options:
        options = self.everywhere
        for folder in reversed(file.parents):
            if folder in self.folders:
                options = self.folders[folder].over(options)
        return options

    def _in_environment(self, file: Path, options: Options) -> Options:
        if self.environment is None:
            return options
        wider = self.environment._around(file)
        overlay = Options(imported_from=options.imported_from).over(wider)
        # What it says of a whole bundle wins over what the rest says of one of its entries.
        entries = {
            name: dataclasses.replace(
                own,
                properties={k: wider.properties.get(k, v) for k, v in own.properties.items()},
                resume=own.resume if own.imported_from else wider.resume or own.resume,
                pause=wider.pause or own.pause,
            )
            for name, own in options.coordinators.items()
        }
        options = dataclasses.replace(options.amended(overlay), coordinators=entries)
        for job in self.environment.jobs.get(file, ()):
            if job.dag_id in (None, options.dag_id):
                options = options.amended(job)
        return options
