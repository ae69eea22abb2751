"""The instances that a run is still waiting for, by input."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime

from airflow_oozie.coordinator.assets import asset_uri
from airflow_oozie.coordinator.availability import RequiredInputs
from airflow_oozie.coordinator.ranges import InstanceRange, ranges


@dataclass(frozen=True)
class MissingInput:
    name: str
    asset: str
    instances: int
    """How many the input has in all."""
    ranges: Sequence[InstanceRange]


@dataclass(frozen=True)
class Missing:
    deadline: datetime
    inputs: Sequence[MissingInput]
    searches: Sequence[str]
    """Each `latest` or `future` that has not found enough."""

    def lines(self) -> list[str]:
        return [*(str(one) for found in self.inputs for one in found.ranges), *self.searches]


def describe_missing(
    need: RequiredInputs,
    entries: Sequence[str],
    deadline: datetime,
    default_fs: str | None,
    redact: Callable[[str], str],
) -> Missing:
    """An entry is a marker, several of which one would do, or a search."""
    absent = {marker for entry in entries for marker in (entry, *entry.split(" or "))}
    inputs, explained = [], set[str]()
    for name, found in need.inputs.items():
        markers = {time: found.dataset.marker(time) for time in found.times}
        shown = {time: redact(marker) for time, marker in markers.items() if marker in absent}
        explained.update(markers.values())
        if shown:
            asset = asset_uri(found.dataset.uri_template, default_fs, redact)
            missing = ranges(found.dataset, shown, shown.__getitem__)
            inputs.append(MissingInput(name, asset, len(markers), missing))
    others = (entry for entry in entries if not explained & {entry, *entry.split(" or ")})
    return Missing(deadline, inputs, list(map(redact, others)))
