"""Decides whether a run's inputs are there, after Oozie's `CoordInputLogicEvaluatorPhaseOne`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal

from airflow_oozie.coordinator.datasets import ResolvedDataset
from airflow_oozie.coordinator.hcat import is_hcat
from airflow_oozie.coordinator.instances import Instances, Search
from airflow_oozie.coordinator.model import Condition

_MISSES_BEFORE_FOLDERS = 8
Instance = tuple[str, datetime]
"""A data-in's name and an instance's time. Unlike a URI, it can hold no secret."""
Chosen = Mapping[str, Sequence[Instance] | None]
"""The instances that `coord:dataIn` gives for each name that storage decides.

A name's value is None if its condition is unmet.
"""


@dataclass(frozen=True, kw_only=True)
class RequiredInputs:
    """The inputs that one sensor waits for. The condition's EL is evaluated already."""

    condition: Condition
    inputs: Mapping[str, Instances]
    since: datetime
    """When the wait began, for a condition's `wait`."""


@dataclass(frozen=True)
class Availability:
    chosen: Chosen | None
    """The instances that `coord:dataIn` is to give, or None until the inputs are there."""
    missing: Sequence[str] = ()


@dataclass(frozen=True)
class _ConditionResult:
    state: Literal["met", "unmet", "waiting"]
    instances: Sequence[Instance] = ()


class InputCheck:
    """Checks the inputs again and again. It never asks about a done flag that it has found."""

    def __init__(
        self, need: RequiredInputs, exists: Callable[[str], bool], found: Iterable[str] = ()
    ) -> None:
        self.found = set(found)
        self._need = need
        self._exists = exists

    def check(self, now: datetime, *, thorough: bool = True) -> Availability:
        """Looks in storage for the required inputs, and says which instances are missing.

        Unless `thorough`, the check stops at an input's first missing instance, as Oozie does.
        """
        check = _OneCheck(self._need, self._exists, self.found, now - self._need.since, thorough)
        if check.evaluate(self._need.condition).state != "met":
            return Availability(None, list(check.missing))
        return Availability(self._choose())

    def _choose(self) -> Chosen:
        # Oozie works out each name anew from what it has found, and asks storage nothing more.
        recall = _OneCheck(
            self._need, lambda marker: False, self.found, timedelta.max, thorough=True
        )
        chosen: dict[str, Sequence[Instance] | None] = {}
        for condition in self._need.condition.walk():
            if condition.name:
                result = recall.evaluate(condition)
                chosen[condition.name] = result.instances if result.state == "met" else None
        for name, instances in self._need.inputs.items():
            if instances.searches or instances.is_settled:
                result = recall.evaluate(Condition(data_in=name, min="0"))
                chosen[name] = result.instances
        return chosen


@dataclass
class _OneCheck:
    need: RequiredInputs
    exists: Callable[[str], bool]
    found: set[str]
    waited: timedelta
    thorough: bool
    missing: dict[str, None] = field(default_factory=dict)
    absent: set[str] = field(default_factory=set)
    folders: dict[str, bool] = field(default_factory=dict)

    def evaluate(
        self, condition: Condition, minimum: str | None = None, wait: str | None = None
    ) -> _ConditionResult:
        # `min` is inherited all the way down, but `wait` only by a group's own data-ins.
        minimum = condition.min or minimum
        wait = condition.wait or (wait if condition.operator == "data-in" else None)
        if condition.operator == "or":
            results = (self.evaluate(child, minimum, wait) for child in condition.of)
            return next(
                (result for result in results if result.state != "unmet"), _ConditionResult("unmet")
            )
        if condition.operator == "and":
            instances: list[Instance] = []
            for child in condition.of:
                result = self.evaluate(child, minimum, wait)
                if result.state != "met":
                    return result
                # OozieJexlInterpreter appends the left side's instances to the right side's.
                instances[:0] = result.instances
            return _ConditionResult("met", instances)
        names = [child.data_in for child in condition.of] or [condition.data_in]
        available, is_complete = self._gather(names, every=self.thorough or minimum is not None)
        if not is_complete and wait and self.waited < timedelta(minutes=int(wait)):
            return _ConditionResult("waiting")
        if is_complete or (minimum is not None and 0 <= int(minimum) <= len(available)):
            return _ConditionResult("met", available)
        return _ConditionResult("unmet")

    def _gather(self, names: Sequence[str], *, every: bool) -> tuple[list[Instance], bool]:
        """Takes each instance from the first of the inputs that has it."""
        available: list[Instance] = []
        is_complete = True
        for times in zip(*(self.need.inputs[name].times for name in names), strict=False):
            choices = list(zip(names, times, strict=True))
            if choice := next(filter(self._has, choices), None):
                available.append(choice)
                continue
            self.missing[" or ".join(map(self._marker, choices))] = None
            is_complete = False
            if not every:
                break
        searched: list[Instance] = []
        for search in self.need.inputs[names[0]].searches if is_complete else ():
            hits = self._search(names[0], search)
            searched += hits[search.nearest :]
            if len(hits) <= search.furthest:
                template = self.need.inputs[names[0]].dataset.uri_template
                self.missing[f"{search} of {template} ({len(hits)} found)"] = None
                is_complete = False
        return searched + available, is_complete

    def _search(self, name: str, search: Search) -> list[Instance]:
        hits: list[Instance] = []
        dataset, misses = self.need.inputs[name].dataset, 0
        for moment in search.candidates(dataset):
            if misses >= _MISSES_BEFORE_FOLDERS and self._lies_in_absent_folder(dataset, moment):
                continue
            if not self._has((name, moment)):
                misses += 1
                continue
            hits.append((name, moment))
            if len(hits) > search.furthest:
                break
        return hits

    def _lies_in_absent_folder(self, dataset: ResolvedDataset, moment: datetime) -> bool:
        """One question about a year's or a month's folder rules out every instance in it."""
        uri = dataset.uri(moment)
        if is_hcat(uri) or dataset.marker(moment) in self.found:
            return False
        # A folder that only this instance lies in would cost as much as the instance does.
        template = dataset.uri_template
        levels = range(
            template.count("/", 0, template.find("${")),
            template.count("/", 0, template.rfind("${")),
        )
        # The bucket or host is no folder, even if the time is part of its name.
        for folder in (
            "/".join(uri.split("/")[: level + 1])
            for level in levels
            if level > 2 or "//" not in uri
        ):
            if folder not in self.folders:
                self.folders[folder] = self.exists(folder)
            if not self.folders[folder]:
                return True
        return False

    def _marker(self, instance: Instance) -> str:
        return self.need.inputs[instance[0]].dataset.marker(instance[1])

    def _has(self, instance: Instance) -> bool:
        marker = self._marker(instance)
        if marker not in self.found and marker not in self.absent:
            (self.found if self.exists(marker) else self.absent).add(marker)
        return marker in self.found
