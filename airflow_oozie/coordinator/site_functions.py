"""A site's own coordinator functions, which Oozie took from `ELService.ext.functions.coord-*`.

Oozie wanted one version of a function for each phase. Here one serves all of them.
"""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from types import MethodType

from airflow_oozie import el
from airflow_oozie.coordinator.errors import CoordinatorError
from airflow_oozie.core.extensions import registered
from airflow_oozie.el.expressions import Functions


@dataclass(frozen=True)
class CoordinatorCall:
    """The first argument of a site's function."""

    properties: Mapping[str, str]
    evaluate: Callable[[str], str]
    """Evaluates EL text with the built-in functions of the element that makes the call."""
    write_time: Callable[[datetime], str]
    nominal: datetime | None

    @property
    def nominal_time(self) -> datetime:
        """The nominal time: in the dataset's zone inside an instance, else in the coordinator's."""
        if self.nominal is None:
            raise el.ELError("there is no nominal time in an element that is fixed at submission")
        return self.nominal

    def functions(self) -> Functions:
        return {name: MethodType(function, self) for name, function in site_functions().items()}


@functools.cache
def site_functions() -> Functions:
    tables = (point.load() for point in registered("coordinator_functions"))
    return {name: _guarded(name, function) for table in tables for name, function in table.items()}


def _guarded(name: str, function: Callable[..., object]) -> Callable[..., object]:
    @functools.wraps(function)
    def guarded(call: CoordinatorCall, *arguments: object) -> object:
        try:
            value = function(call, *arguments)
            if isinstance(value, datetime) and value.tzinfo is None:
                raise el.ELError(f"function [{name}] gave a time with no time zone")
            return call.write_time(value) if isinstance(value, datetime) else value
        except (el.ELError, CoordinatorError):
            raise
        except Exception as error:
            # It is called at load, where a fault must stop this job and no other.
            raise el.ELError(f"function [{name}] failed: {error!r}") from error

    return guarded
