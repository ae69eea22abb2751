"""One run of a coordinator, which Oozie calls an action: its data and its workflow's properties."""

import dataclasses
import functools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from airflow_oozie.coordinator.availability import Chosen, RequiredInputs
from airflow_oozie.coordinator.data_functions import Uris, input_functions, output_functions
from airflow_oozie.coordinator.datasets import ResolvedDataset
from airflow_oozie.coordinator.errors import CoordinatorError
from airflow_oozie.coordinator.instances import InstanceFinder, Instances
from airflow_oozie.coordinator.model import Condition, Coordinator, Event
from airflow_oozie.coordinator.schedule import Schedule
from airflow_oozie.coordinator.scope import CoordinatorScope
from airflow_oozie.core.files.text import trim
from airflow_oozie.core.ids import PARENT_PROPERTY, deployed_id
from airflow_oozie.el.expressions import Functions

APP_PATH = "oozie.wf.application.path"
NOMINAL_TIME_PROPERTY = "oozie.coord.action.nominal_time"


@dataclass(frozen=True, kw_only=True)
class MaterializedAction:
    """One period of a coordinator. The methods raise `CoordinatorError` or `ELError`."""

    coordinator: Coordinator
    schedule: Schedule
    scope: CoordinatorScope
    dag_id: str
    nominal_time: datetime
    actual_time: datetime
    submitted_id: str | None = None
    """The coordinator's id, if it was submitted through the REST API."""
    fixed_number: int = 0
    """The number that it was given when it was created, which an edit of `start` would shift."""

    @functools.cached_property
    def number(self) -> int:
        return self.fixed_number or self.schedule.count(self.nominal_time)

    @property
    def name(self) -> str:
        """A name that is made from a secret is stored unevaluated."""
        name = self.coordinator.name
        return self.scope.evaluate(name) if "${" in name else name

    @property
    def id(self) -> str:
        return f"{self.submitted_id or deployed_id(self.dag_id, 'C')}@{self.number}"

    @property
    def workflow_path(self) -> str:
        return self.scope.plain(self.coordinator.app_path)

    @functools.cached_property
    def inputs(self) -> Mapping[str, Instances]:
        return {event.name: self.instances(event) for event in self.coordinator.inputs}

    @functools.cached_property
    def output_uris(self) -> Uris:
        outputs = {event.name: self.instances(event) for event in self.coordinator.outputs}
        if any(instances.searches for instances in outputs.values()):
            raise CoordinatorError("a data-out cannot use coord:latest or coord:future")
        return {name: _uris(instances) for name, instances in outputs.items()}

    @property
    def uris_to_clean_up(self) -> list[str]:
        """Lists the data-out URIs that Oozie deletes before a rerun."""
        events = (event for event in self.coordinator.outputs if not event.nocleanup)
        return [uri for event in events for uri in self.output_uris[event.name]]

    def instances(self, event: Event) -> Instances:
        dataset = ResolvedDataset.of(self.coordinator.dataset_of(event), self.scope)
        times = (self.nominal_time, self.actual_time)
        return InstanceFinder(dataset, self.scope, self.schedule.zone, *times).find(event)

    def need(self, names: Sequence[str] | None, since: datetime) -> RequiredInputs:
        """Gives the condition under which the named inputs are there.

        If `names` is None, the condition is the coordinator's input logic, or else all its inputs.
        """
        if names is None and self.coordinator.input_logic is not None:
            condition = self._evaluate_logic(self.coordinator.input_logic)
        else:
            listed = self.inputs if names is None else names
            condition = Condition(operator="and", of=[Condition(data_in=name) for name in listed])
        used = [part.data_in for part in condition.walk() if part.operator == "data-in"]
        if unknown := [name for name in used if name not in self.inputs]:
            raise CoordinatorError(f"there is no data-in named `{unknown[0]}`")
        for part in condition.walk():
            if part.operator == "combine":
                _check_combination([self.inputs[child.data_in] for child in part.of])
        return RequiredInputs(
            condition=condition, inputs={n: self.inputs[n] for n in used}, since=since
        )

    def input_uris(self, chosen: Chosen) -> Uris:
        """A name that storage has not decided stands for itself, as it did in Oozie."""
        logic = self.coordinator.input_logic
        names = [part.name for part in logic.walk() if part.name] if logic else []
        uris: dict[str, Sequence[str]] = {}
        for name in [*self.inputs, *names]:
            if name in self.inputs and not self.inputs[name].searches:
                uris[name] = _uris(self.inputs[name])
            elif (instances := chosen.get(name)) is None:
                uris[name] = [f"${{coord:dataIn('{name}')}}"]
            else:
                uris[name] = [self.inputs[source].dataset.uri(time) for source, time in instances]
        return uris

    def configuration(
        self, chosen: Chosen, data: "MaterializedAction | None" = None
    ) -> dict[str, str]:
        """The evaluated `<configuration>` block, with the dataset instances of `data` if given."""
        functions = (data or self).data_functions(chosen)
        return {
            name: trim(self.scope.evaluate(value, functions))
            for name, value in self.coordinator.configuration.items()
        }

    def workflow_properties(
        self, chosen: Chosen, data: "MaterializedAction | None" = None
    ) -> dict[str, str]:
        """Gives the properties that the workflow gets on top of the coordinator's own."""
        milliseconds = int(self.nominal_time.timestamp()) * 1000
        return {
            **self.configuration(chosen, data),
            APP_PATH: self.workflow_path,
            NOMINAL_TIME_PROPERTY: str(milliseconds),
            PARENT_PROPERTY: self.id,
        }

    @property
    def functions(self) -> Functions:
        """The EL functions that don't depend on the inputs. An SLA block has no others."""
        return self._with_site_functions({})

    def data_functions(self, chosen: Chosen) -> Functions:
        return self._with_site_functions(input_functions(self.input_uris(chosen)))

    def _with_site_functions(self, more: Functions) -> Functions:
        clock = self.scope.clock
        built_in = {
            **self.scope.date_functions,
            **output_functions(self.output_uris),
            "coord:nominalTime": lambda: clock.format(self.nominal_time),
            "coord:actualTime": lambda: clock.format(self.actual_time),
            "coord:actionId": lambda: self.id,
            "coord:name": lambda: self.name,
            **more,
        }
        local = self.nominal_time.astimezone(self.schedule.zone)
        return self.scope.with_site_functions(built_in, local)

    def _evaluate_logic(self, condition: Condition) -> Condition:
        def number(text: str | None, what: str) -> str | None:
            value = trim(self.scope.evaluate(text or "", self.functions))
            if value and not re.fullmatch(r"-1|\d{1,9}", value):
                raise CoordinatorError(f"`{what}` must be a whole number, not `{value}`")
            return value or None

        return dataclasses.replace(
            condition,
            min=number(condition.min, "min"),
            wait=number(condition.wait, "wait"),
            of=[self._evaluate_logic(child) for child in condition.of],
        )


def _uris(instances: Instances) -> list[str]:
    return [instances.dataset.uri(time) for time in instances.times]


def _check_combination(inputs: Sequence[Instances]) -> None:
    if any(instances.searches for instances in inputs):
        raise CoordinatorError("<combine> cannot take coord:latest or coord:future")
    if len(inputs) < 2 or len({len(instances.times) for instances in inputs}) > 1:
        raise CoordinatorError("<combine> needs two or more data-ins with equally many instances")
