"""The triggers' shared pace, and their blocking calls from the triggerer's loop."""

import asyncio
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, Self, TypeVar

from airflow.triggers.base import BaseTrigger
from asgiref.sync import sync_to_async

from airflow_oozie.services.options import check_interval as check_interval
from airflow_oozie.state.serial import from_json as from_json
from airflow_oozie.state.serial import to_json as to_json

T = TypeVar("T")


def seconds_until(seconds: float, *wake_at: datetime | None) -> float:
    """The given number of seconds, cut short so as not to pass any of the times."""
    now = datetime.now(UTC)
    ahead = [(moment - now).total_seconds() for moment in wake_at if moment]
    return max(min([seconds, *ahead]), 0)


async def pause(seconds: float, *wake_at: datetime | None) -> None:
    await asyncio.sleep(seconds_until(seconds, *wake_at))


async def in_thread(function: Callable[[], T]) -> T:
    """Runs a function in a thread that can call Airflow's API, unlike `asyncio.to_thread`'s."""
    # Unshielded, it drops a cancellation's message, without which Airflow calls no `on_kill`.
    return await asyncio.shield(sync_to_async(function, thread_sensitive=False)())


class StateTrigger(BaseTrigger):
    """A trigger whose one argument is a dataclass as JSON."""

    def __init__(self, state: dict[str, Any]) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.state = state

    @classmethod
    def of(cls, state: object) -> Self:
        return cls(to_json(state))

    def serialize(self) -> tuple[str, dict[str, Any]]:
        return f"{type(self).__module__}.{type(self).__name__}", {"state": self.state}
