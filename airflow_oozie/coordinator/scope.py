"""The EL variables and functions that every part of a coordinator can use."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from airflow_oozie import el
from airflow_oozie.coordinator import date_format, java_calendar
from airflow_oozie.coordinator.clock import Clock, time_zone
from airflow_oozie.coordinator.frequency import FixedFrequency, read_frequency
from airflow_oozie.coordinator.site_functions import CoordinatorCall
from airflow_oozie.core.files.text import trim
from airflow_oozie.el.expressions import Functions

TIME_VARIABLES = ("YEAR", "MONTH", "DAY", "HOUR", "MINUTE")


@dataclass(frozen=True)
class CoordinatorScope:
    properties: Mapping[str, str]
    clock: Clock
    more_functions: Functions = field(default_factory=dict)
    """The EL functions that need a backend or a vault, such as `hadoop:conf`."""
    rewrite: Callable[[str], str] = str
    """The job's `rewrite`, for the addresses that the coordinator itself goes to."""

    def evaluate(
        self,
        text: str,
        functions: Functions | None = None,
        constants: Mapping[str, object] | None = None,
    ) -> str:
        variables = {**constants, **self.properties} if constants else self.properties
        return el.evaluate(trim(text), variables, {**self._functions, **(functions or {})})

    def plain(self, text: str) -> str:
        """Evaluates as at submission, when `${YEAR}` and its kin stand for themselves."""
        return self.evaluate(text, constants={name: f"${{{name}}}" for name in TIME_VARIABLES})

    def frequency(self, text: str) -> FixedFrequency | str:
        return read_frequency(trim(text), self.properties, self._functions)

    def with_site_functions(
        self,
        built_in: Functions,
        nominal_time: datetime | None = None,
        write_time: Callable[[datetime], str] | None = None,
    ) -> Functions:
        """Gives the built-in EL functions together with the site's.

        A site's function replaces a built-in one of its name, as in Oozie.
        """

        def evaluate(text: str) -> str:
            return el.evaluate(text, self.properties, {**self._common_functions, **built_in})

        write_time = write_time or self.clock.format
        call = CoordinatorCall(self.properties, evaluate, write_time, nominal_time)
        return {**built_in, **call.functions()}

    @property
    def date_functions(self) -> Functions:
        return {
            "coord:dateOffset": self.date_offset,
            "coord:dateTzOffset": self.date_tz_offset,
            "coord:formatTime": self.format_time,
            "coord:epochTime": self.epoch_time,
        }

    @cached_property
    def _functions(self) -> Functions:
        return self.with_site_functions(self._common_functions)

    @property
    def _common_functions(self) -> Functions:
        return {"coord:conf": self.conf, "coord:user": self.user, **self.more_functions}

    def conf(self, name: str) -> str | None:
        return self.properties.get(name)

    def user(self) -> str:
        if "user.name" not in self.properties:
            raise el.UndefinedVariable("user.name")
        return self.properties["user.name"]

    def date_offset(self, time: str, amount: int, unit: str) -> str:
        start, clock = self.clock.parse(time), self.clock
        return clock.format(
            java_calendar.add(start, amount, java_calendar.parse_unit(unit), clock.zone)
        )

    def date_tz_offset(self, time: str, zone: str) -> str:
        return self.clock.format(self.clock.parse(time), time_zone(zone))

    def format_time(self, time: str, pattern: str) -> str:
        return date_format.format_time(self.clock.parse(time).astimezone(self.clock.zone), pattern)

    def epoch_time(self, time: str, in_milliseconds: str) -> str:
        seconds = int(self.clock.parse(time).timestamp())
        return str(seconds * 1000 if in_milliseconds.lower() == "true" else seconds)
